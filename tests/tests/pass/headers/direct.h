// Leaves in the code what the later form of AMD's C header does: the named functions are themselves the undefined
// sentinels, and numbers go through inline assembly.
extern "C" {
__device__ void sqtt_marker_enter(const char*);
__device__ void sqtt_marker_exit(const char*);
__device__ void sqtt_marker_point(const char*);
__device__ void sqtt_marker_data(const char*, unsigned);
}

static __device__ __forceinline__ void send(unsigned word)
{
    unsigned m0;
    __builtin_amdgcn_sched_barrier(0);
    asm volatile("s_mov_b32 m0, %1\ns_nop 3\ns_ttracedata" : "={m0}"(m0) : "s"(__builtin_amdgcn_readfirstlane(word)));
    __builtin_amdgcn_sched_barrier(0);
}

static __device__ __forceinline__ void sqtt_marker_enter_id(unsigned number) { send(number << 2 | 2); }
static __device__ __forceinline__ void sqtt_marker_exit_id(unsigned) { send(1); }
static __device__ __forceinline__ void sqtt_marker_point_id(unsigned number) { send(number << 2); }
