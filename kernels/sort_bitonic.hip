// Sorts each run of `count` keys in LDS, two keys a thread. `count` is twice the workgroup size, a power of two
// up to 512. The steps are short and end at barriers, so markers weigh much.
#include <hip/hip_runtime.h>
#include "markers.hpp"

extern "C" __global__ __launch_bounds__(256) void sort_bitonic(unsigned* __restrict__ keys, unsigned count)
{
    __shared__ unsigned lds[512];
    const unsigned t = threadIdx.x;
    keys += blockIdx.x * count;

    sqtt_marker_enter("load_keys");
    lds[t] = keys[t];
    lds[t + count / 2] = keys[t + count / 2];
    sqtt_marker_exit("load_keys");

    for (unsigned size = 2; size <= count; size *= 2) {
        SQTT_SCOPE("merge");
        SQTT_DATA("size", size);
        const bool ascending = (t & size / 2) == 0;
        for (unsigned stride = size / 2; stride > 0; stride /= 2) {
            __syncthreads();
            SQTT_SCOPE("exchange");
            const unsigned at = 2 * t - (t & (stride - 1));
            const unsigned low = lds[at], high = lds[at + stride];
            if ((low > high) == ascending) {
                lds[at] = high;
                lds[at + stride] = low;
            }
        }
    }
    __syncthreads();

    SQTT_SCOPE("store_keys");
    keys[t] = lds[t];
    keys[t + count / 2] = lds[t + count / 2];
}
