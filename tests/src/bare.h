// The little of HIP that small test kernels use. It compiles ten times as fast as <hip/hip_runtime.h>.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define KERNEL extern "C" __global__ void
#define NOINLINE __device__ __attribute__((noinline))

struct __index { unsigned x, y, z; };
#define __INDEX(of) \
    (__index{__builtin_amdgcn_##of##_x(), __builtin_amdgcn_##of##_y(), __builtin_amdgcn_##of##_z()})
#define threadIdx __INDEX(workitem_id)
#define blockIdx __INDEX(workgroup_id)
#define blockDim __INDEX(workgroup_size)

__device__ __forceinline__ void __syncthreads()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#ifndef WITHOUT_MARKERS_HPP
#include "markers.hpp"
#endif
