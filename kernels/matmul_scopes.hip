// C = A * B for square matrices whose side is a multiple of 16, in two ways, with a 16x16 workgroup.
// At a side of 8192 either runs far longer than a trace buffer lasts: build with SQTT_MODE=map, and sample.
#include <hip/hip_runtime.h>
#include "markers.hpp"

constexpr int TILE = 16;

extern "C" __global__ __launch_bounds__(TILE * TILE) void
matmul_naive(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int side)
{
    const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0.0f;
    {
        SQTT_SCOPE("dot");
        for (int k = 0; k < side; k++) {
            sqtt_marker_enter("fetch");
            const float left = a[row * side + k], right = b[k * side + column];
            sqtt_marker_exit("fetch");

            SQTT_SCOPE("multiply");
            sum += left * right;
        }
    }
    SQTT_SCOPE("store");
    c[row * side + column] = sum;
}

using Tile = float[TILE][TILE];

__device__ void stage(Tile& tile, const float* __restrict__ matrix, int top, int left, int side)
{
    SQTT_SCOPE("fetch");
    tile[threadIdx.y][threadIdx.x] = matrix[(top + threadIdx.y) * side + left + threadIdx.x];
}

__device__ void wait_for_group()
{
    SQTT_SCOPE("wait");
    __syncthreads();
}

extern "C" __global__ __launch_bounds__(TILE * TILE) void
matmul_tiled(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int side)
{
    __shared__ Tile left, right;
    const int top = blockIdx.y * TILE, first = blockIdx.x * TILE;
    float sum = 0.0f;
    for (int k = 0; k < side; k += TILE) {
        SQTT_SCOPE("tile");
        stage(left, a, top, k, side);
        stage(right, b, k, first, side);
        wait_for_group();
        {
            SQTT_SCOPE("multiply");
#pragma unroll
            for (int i = 0; i < TILE; i++)
                sum += left[threadIdx.y][i] * right[i][threadIdx.x];
        }
        wait_for_group();
    }
    SQTT_SCOPE("store");
    c[(top + threadIdx.y) * side + first + threadIdx.x] = sum;
}
