// Every kind of marker that a programmer writes by hand, on a kernel that brightens an image.
//
//     SQTT_IDS_FILE=app.json hipcc -DSQTT_ENABLED=1 -fpass-plugin=libsqttpass.so marker.hip -o app
//     sqtt-markers list-ids app.json
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

#include "markers.hpp"

__global__ void brighten(float* image, const float* gains, int pixels)
{
    const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= pixels)
        return;
    SQTT_DATA("first_pixel", pixel);

    sqtt_marker_enter("read");
    float level = image[pixel];
    const float gain = gains[pixel % 4];
    sqtt_marker_exit("read");

    {
        SQTT_SCOPE("adjust");
        level *= gain;
        if (level > 1.0f) {
            SQTT_SCOPE("compress_highlights");
            level = 2.0f - 1.0f / level;
        }
    }
    SQTT_POINT("adjusted");

    // Numbers work as names do, whether they are constants or known only at run time.
    sqtt_marker_point(blockIdx.x);
    sqtt_marker_enter(40u);
    image[pixel] = level;
    sqtt_marker_exit(40u);
}

static bool succeeded(hipError_t status)
{
    if (status != hipSuccess)
        std::fprintf(stderr, "marker: %s\n", hipGetErrorString(status));
    return status == hipSuccess;
}

int main()
{
    constexpr int pixels = 1 << 16;
    std::vector<float> host(pixels, 0.5f);
    host.insert(host.end(), {1.0f, 1.5f, 2.5f, 4.0f});
    const size_t bytes = host.size() * sizeof(float);

    float* device = nullptr;
    if (!succeeded(hipMalloc(&device, bytes)) || !succeeded(hipMemcpy(device, host.data(), bytes, hipMemcpyHostToDevice)))
        return 1;
    brighten<<<pixels / 256, 256>>>(device, device + pixels, pixels);
    if (!succeeded(hipMemcpy(host.data(), device, bytes, hipMemcpyDeviceToHost)) || !succeeded(hipFree(device)))
        return 1;
    std::printf("%g %g %g %g\n", host[0], host[1], host[2], host[3]);
}
