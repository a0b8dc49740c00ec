// The peer of quantized.rs: the same work, with no checks. It leaves its results as floats.

__device__ float from_bf16(unsigned bits) { return __uint_as_float(bits << 16); }

extern "C" __global__ void __launch_bounds__(128)
product(const uint4* __restrict__ weights, const unsigned short* __restrict__ scales, const uint4* __restrict__ x,
        float* __restrict__ y) {
    unsigned row = (blockIdx.x * 128 + threadIdx.x) / 32;
    unsigned lane = threadIdx.x % 32;
    float total = 0;
    for (unsigned block = lane; block < BLOCKS; block += 32) {
        uint4 loaded = weights[row * BLOCKS + block];
        unsigned words[] = {loaded.x, loaded.y, loaded.z, loaded.w};
        float sum = 0;
#pragma unroll
        for (int word = 0; word < 4; word++) {
            uint4 factors = x[block * 4 + word];
            unsigned pairs[] = {factors.x, factors.y, factors.z, factors.w};
#pragma unroll
            for (int nibble = 0; nibble < 8; nibble++) {
                int weight = int(words[word] >> (4 * nibble) & 15) - 8;
                sum += weight * from_bf16(pairs[nibble / 2] >> (nibble % 2 * 16));
            }
        }
        total += sum * from_bf16(scales[row * BLOCKS + block]);
    }
    for (int distance = 16; distance > 0; distance /= 2) total += __shfl_down_sync(~0u, total, distance);
    if (lane == 0) y[row] = total;
}
