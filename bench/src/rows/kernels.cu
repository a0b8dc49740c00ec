// The peers of the Rust kernels: the same work, with no checks.

extern "C" __global__ void chains(unsigned rounds, float factor, float addend, float* x) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float values[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++) values[chain] = x[i] + chain;
    for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
        for (int k = 0; k < STEPS * CHAINS; k++) values[k % CHAINS] = fmaf(values[k % CHAINS], factor, addend);
    }
    float sum = 0;
    for (int chain = 0; chain < CHAINS; chain++) sum += values[chain];
    x[i] = sum;
}

extern "C" __global__ void __launch_bounds__(TILE)
accelerate(float softening, const float4* __restrict__ bodies, unsigned count, float4* __restrict__ accelerations) {
    __shared__ float4 tile[TILE];
    unsigned i = blockIdx.x * TILE + threadIdx.x;
    float4 me = bodies[i], sum = {};
    for (unsigned first = 0; first < count; first += TILE) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        float4 part = {};
        for (int k = 0; k < TILE; k++) {
            float4 other = tile[k];
            float x = other.x - me.x, y = other.y - me.y, z = other.z - me.z, inverse;
            // What `rsqrtf` is under --use_fast_math.
            asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(fmaf(x, x, fmaf(y, y, fmaf(z, z, softening)))));
            float pull = other.w * inverse * (inverse * inverse);
            part = {fmaf(x, pull, part.x), fmaf(y, pull, part.y), fmaf(z, pull, part.z), 0};
        }
        sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, 0};
        __syncthreads();
    }
    accelerations[i] = sum;
}

extern "C" __global__ void
gather(const float* __restrict__ a, const unsigned* __restrict__ index, unsigned count, float* __restrict__ c) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) c[i] = a[index[i]];
}
