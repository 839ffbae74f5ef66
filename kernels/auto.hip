// Heat spreading round a ring, without a marker in the source. The pass gives the kernel a scope and, at this
// threshold, `diffuse` too, but not the one-line `mix`.
//
//     SQTT_INSTRUMENT_FUNCTIONS=10 SQTT_IDS_FILE=app.json hipcc -fpass-plugin=libsqttpass.so auto.hip -o app
//     sqtt-markers list-ids app.json
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

constexpr unsigned CELLS = 256;

__device__ float mix(float from, float to, float share) { return from + share * (to - from); }

__device__ float diffuse(float heat, float* ring, int steps)
{
    const unsigned cell = threadIdx.x;
    for (int step = 0; step < steps; step++) {
        ring[cell] = heat;
        __syncthreads();
        const float neighbours = mix(ring[(cell + CELLS - 1) % CELLS], ring[(cell + 1) % CELLS], 0.5f);
        heat = mix(heat, neighbours, 0.25f);
        __syncthreads();
    }
    return heat;
}

__global__ void cool_rings(float* heat, int steps)
{
    __shared__ float ring[CELLS];
    float* own = &heat[blockIdx.x * CELLS + threadIdx.x];
    *own = mix(diffuse(*own, ring, steps), 0.0f, 0.01f);
}

int main()
{
    constexpr unsigned rings = 128;
    std::vector<float> heat(rings * CELLS);
    for (unsigned ring = 0; ring < rings; ring++)
        heat[ring * CELLS] = 100.0f;
    const size_t bytes = heat.size() * sizeof(float);

    float* on_gpu = nullptr;
    hipError_t status = hipMalloc(&on_gpu, bytes);
    if (status == hipSuccess)
        status = hipMemcpy(on_gpu, heat.data(), bytes, hipMemcpyHostToDevice);
    if (status == hipSuccess) {
        cool_rings<<<rings, CELLS>>>(on_gpu, 20);
        status = hipMemcpy(heat.data(), on_gpu, bytes, hipMemcpyDeviceToHost);
    }
    if (status == hipSuccess)
        status = hipFree(on_gpu);
    if (status != hipSuccess) {
        std::fprintf(stderr, "auto: %s\n", hipGetErrorString(status));
        return 1;
    }
    std::printf("%g at the source, %g beside it\n", heat[0], heat[1]);
}
