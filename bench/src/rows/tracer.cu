// The peer of tracer.rs: the same work, with no checks.

__device__ float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float3 operator*(float3 a, float3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ float3 operator*(float3 a, float factor) { return {a.x * factor, a.y * factor, a.z * factor}; }
__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ float3 unit(float3 vector) { return vector * (1.0f / sqrtf(dot(vector, vector))); }

enum Material : unsigned { MATTE, METAL, LAMP };

struct Sphere {
    float3 centre;
    float radius;
    float3 colour;
    float roughness;
    Material material;
};

struct Random {
    unsigned state;

    __device__ explicit Random(unsigned pixel) {
        unsigned mixed = (pixel ^ (pixel >> 16)) * 0x85ebca6bu;
        mixed = (mixed ^ (mixed >> 13)) * 0xc2b2ae35u;
        state = mixed ^ (mixed >> 16);
    }

    __device__ float fraction() {
        state = state * 747796405u + 2891336453u;
        return float(state >> 8) / 16777216.0f;
    }

    __device__ float3 in_ball() {
        while (true) {
            float3 point = float3{fraction(), fraction(), fraction()} * 2.0f - float3{1, 1, 1};
            if (dot(point, point) < 1.0f) return point;
        }
    }
};

extern "C" __global__ void render(unsigned width, unsigned height, unsigned samples, unsigned spheres,
                                  const Sphere* __restrict__ scene, float3* __restrict__ picture) {
    unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= width * height) return;
    Random random(pixel);
    float3 light = {};
    for (unsigned sample = 0; sample < samples; sample++) {
        float x = (float(pixel % width) + random.fraction() - width * 0.5f) / height;
        float y = 0.3f - (float(pixel / width) + random.fraction()) / height;
        float3 origin = {0, 1.5f, 6};
        float3 direction = unit({x, y, -1});
        float3 filter = {1, 1, 1};
        for (int bounce = 0; bounce < 8; bounce++) {
            float nearest = 3e38f;
            int hit = -1;
            for (unsigned position = 0; position < spheres; position++) {
                float3 offset = origin - scene[position].centre;
                float radius = scene[position].radius;
                float along = dot(offset, direction);
                float discriminant = along * along - (dot(offset, offset) - radius * radius);
                if (discriminant <= 0) continue;
                float distance = -along - sqrtf(discriminant);
                if (distance > 0.001f && distance < nearest) {
                    nearest = distance;
                    hit = position;
                }
            }
            if (hit < 0) {
                light = light + filter * float3{0.6f, 0.7f, 1};
                break;
            }
            Sphere sphere = scene[hit];
            origin = origin + direction * nearest;
            float3 normal = (origin - sphere.centre) * (1.0f / sphere.radius);
            filter = filter * sphere.colour;
            if (sphere.material == MATTE) {
                direction = unit(normal + random.in_ball());
            } else if (sphere.material == METAL) {
                float3 mirrored = direction - normal * (2.0f * dot(direction, normal));
                direction = unit(mirrored + random.in_ball() * sphere.roughness);
            } else {
                light = light + filter;
                break;
            }
        }
    }
    picture[pixel] = light * (1.0f / samples);
}
