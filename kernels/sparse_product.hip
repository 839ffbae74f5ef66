// y = A * x for a sparse matrix whose rows have a start and a length. Eight lanes share a row and workgroups stride
// over the rows, so trip counts differ between lanes, and some lanes leave a scope early.
#include <hip/hip_runtime.h>
#include "markers.hpp"

constexpr int TEAM = 8;

extern "C" __global__ __launch_bounds__(256) void
sparse_product(float* __restrict__ y, const int* __restrict__ starts, const int* __restrict__ lengths,
               const int* __restrict__ columns, const float* __restrict__ values, const float* __restrict__ x, int rows)
{
    const int member = threadIdx.x % TEAM, teams = gridDim.x * blockDim.x / TEAM;
    for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / TEAM; row < rows; row += teams) {
        SQTT_SCOPE("row");
        const int length = lengths[row];
        if (length == 0) {
            SQTT_POINT("empty_row");
            y[row] = 0.0f;
            continue;
        }

        sqtt_marker_enter("gather");
        float sum = 0.0f;
        for (int entry = starts[row] + member; entry < starts[row] + length; entry += TEAM)
            sum += values[entry] * x[columns[entry]];
        sqtt_marker_exit("gather");

        sqtt_marker_enter("combine");
        for (int distance = TEAM / 2; distance > 0; distance /= 2)
            sum += __shfl_down(sum, distance, TEAM);
        if (member == 0)
            y[row] = sum;
        sqtt_marker_exit("combine");
    }
}
