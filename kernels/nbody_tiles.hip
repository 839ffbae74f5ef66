// Gravity between all pairs of bodies (x, y, z, mass), through tiles in LDS. Each thread keeps as many bodies in
// registers as full occupancy allows, so a few more registers cost a wave. `count` is a multiple of 64.
#include <hip/hip_runtime.h>
#include "markers.hpp"

#ifdef __GFX9__
constexpr int OWN = 5;
#else
constexpr int OWN = 12;
#endif
constexpr int TILE = 64;

struct alignas(16) Body { float x, y, z, mass; };

extern "C" __global__ __launch_bounds__(TILE) void
nbody_tiles(Body* __restrict__ pulls, const Body* __restrict__ bodies, int count, float softening)
{
    __shared__ Body tile[TILE];
    const int first = blockIdx.x * TILE * OWN + threadIdx.x;
    Body own[OWN], pull[OWN] = {};

    sqtt_marker_enter("load_own");
#pragma unroll
    for (int i = 0; i < OWN; i++)
        own[i] = bodies[min(first + i * TILE, count - 1)];
    sqtt_marker_exit("load_own");

    for (int base = 0; base < count; base += TILE) {
        sqtt_marker_enter("share_tile");
        __syncthreads();
        tile[threadIdx.x] = bodies[base + threadIdx.x];
        __syncthreads();
        sqtt_marker_exit("share_tile");

        SQTT_SCOPE("interact");
#pragma unroll 1
        for (int j = 0; j < TILE; j++) {
            const Body other = tile[j];
#pragma unroll
            for (int i = 0; i < OWN; i++) {
                const float dx = other.x - own[i].x, dy = other.y - own[i].y, dz = other.z - own[i].z;
                const float inverse = __builtin_amdgcn_rsqf(dx * dx + dy * dy + dz * dz + softening);
                const float strength = other.mass * inverse * inverse * inverse;
                pull[i].x += dx * strength;
                pull[i].y += dy * strength;
                pull[i].z += dz * strength;
            }
        }
    }

    SQTT_SCOPE("store_pulls");
#pragma unroll
    for (int i = 0; i < OWN; i++)
        if (first + i * TILE < count)
            pulls[first + i * TILE] = pull[i];
}
