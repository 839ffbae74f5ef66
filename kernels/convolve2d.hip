// A 5x5 convolution summed over channels, with zero padding. A 16x16 workgroup stages its tile and halo in LDS for
// each channel. The weights are the same for all lanes, and should stay scalar loads.
#include <hip/hip_runtime.h>
#include "markers.hpp"

constexpr int TILE = 16, TAPS = 5, SPAN = TILE + TAPS - 1;

extern "C" __global__ __launch_bounds__(256) void
convolve2d(float* __restrict__ out, const float* __restrict__ in, const float* weights, int width, int height, int channels)
{
    __shared__ float patch[SPAN * SPAN];
    const int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    float sum = 0.0f;

    for (int channel = 0; channel < channels; channel++) {
        sqtt_marker_enter("stage_halo");
        for (int at = threadIdx.y * TILE + threadIdx.x; at < SPAN * SPAN; at += TILE * TILE) {
            const int x = left + at % SPAN - TAPS / 2, y = top + at / SPAN - TAPS / 2;
            const bool inside = x >= 0 && x < width && y >= 0 && y < height;
            patch[at] = inside ? in[(channel * height + y) * width + x] : 0.0f;
        }
        __syncthreads();
        sqtt_marker_exit("stage_halo");

        sqtt_marker_enter("filter");
#pragma unroll
        for (int tap = 0; tap < TAPS * TAPS; tap++)
            sum += weights[channel * TAPS * TAPS + tap] * patch[(threadIdx.y + tap / TAPS) * SPAN + threadIdx.x + tap % TAPS];
        sqtt_marker_exit("filter");
        __syncthreads();
    }

    const int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x < width && y < height) {
        SQTT_SCOPE("activate");
        out[y * width + x] = __builtin_fmaxf(sum, 0.0f);
    }
}
