// C = A * B^T on the matrix cores, with half-precision inputs. A 256-thread workgroup computes a 128x64 tile from
// slices staged in LDS, and fetches the next slice while it multiplies. M is a multiple of 128, N of 64, K of 32.
// The wave interpreter has no matrix instructions, so this kernel has no launch and gives static figures only.
#include <hip/hip_runtime.h>
#include "markers.hpp"

template <typename T, int N> using Vector = T __attribute__((ext_vector_type(N)));

// One 16x16x16 product. A lane holds INPUTS values along K of one row, and OUTPUTS values of one column.
#if defined(__GFX9__)
constexpr int LANES = 64, INPUTS = 4;
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#elif defined(__GFX12__)
constexpr int LANES = 32, INPUTS = 8;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#else
constexpr int LANES = 32, INPUTS = 16;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#endif
constexpr int OUTPUTS = 256 / LANES, ROWS = 128, COLUMNS = 64, DEPTH = 32;
constexpr int DOWN = ROWS / 16 / (256 / LANES), ACROSS = COLUMNS / 16;

using Fragment = Vector<_Float16, INPUTS>;
using Chunk = Vector<_Float16, 8>;

extern "C" __global__ __launch_bounds__(256) void
gemm_matrix(float* __restrict__ c, const Chunk* __restrict__ a, const Chunk* __restrict__ b, int n, int k)
{
    __shared__ Chunk a_slice[ROWS * DEPTH / 8] __attribute__((aligned(32)));
    __shared__ Chunk b_slice[COLUMNS * DEPTH / 8] __attribute__((aligned(32)));
    const int t = threadIdx.x, lane = t % LANES, first_row = t / LANES * DOWN * 16, pitch = k / 8;
    a += (blockIdx.y * ROWS + t / 4) * pitch + t % 4;
    b += (blockIdx.x * COLUMNS + t / 4) * pitch + t % 4;
    Vector<float, OUTPUTS> sums[DOWN][ACROSS] = {};
    Chunk upper = a[0], lower = a[64 * pitch], right = b[0];

    for (int next = 4; next <= pitch; next += 4) {
        sqtt_marker_enter("stage");
        __syncthreads();
        a_slice[t] = upper;
        a_slice[256 + t] = lower;
        b_slice[t] = right;
        __syncthreads();
        sqtt_marker_exit("stage");

        if (next < pitch) {
            SQTT_SCOPE("prefetch");
            upper = a[next];
            lower = a[64 * pitch + next];
            right = b[next];
        }

        SQTT_SCOPE("matrix_cores");
#pragma unroll
        for (int depth = 0; depth < DEPTH; depth += 16) {
            const auto fragment = [&](const Chunk* slice, int row) {
                const int at = (row + lane % 16) * DEPTH + depth + lane / 16 * INPUTS % 16;
                return reinterpret_cast<const Fragment*>(slice)[at / INPUTS];
            };
#pragma unroll
            for (int tile = 0; tile < DOWN * ACROSS; tile++) {
                auto& sum = sums[tile / ACROSS][tile % ACROSS];
                sum = MULTIPLY(fragment(a_slice, first_row + tile / ACROSS * 16), fragment(b_slice, tile % ACROSS * 16), sum);
            }
        }
    }

    SQTT_SCOPE("write_tile");
    c += (blockIdx.y * ROWS + first_row) * n + blockIdx.x * COLUMNS + lane % 16;
#pragma unroll
    for (int tile = 0; tile < DOWN * ACROSS; tile++)
#pragma unroll
        for (int value = 0; value < OUTPUTS; value++) {
            const int row = INPUTS == 16 ? 2 * value + lane / 16 : lane / 16 * OUTPUTS + value;
            c[(tile / ACROSS * 16 + row) * n + tile % ACROSS * 16] = sums[tile / ACROSS][tile % ACROSS][value];
        }
}
