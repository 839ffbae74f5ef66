// Leaves in the code what the later form of AMD's C header does: the named functions are themselves the undefined
// sentinels, and numbers go through a shared function whose assembly takes the M0 gap as a second operand.
#define WRAPPER static __device__ __forceinline__ void
#define FENCED(call) __builtin_amdgcn_sched_barrier(0), call, __builtin_amdgcn_sched_barrier(0)
extern "C" {
__device__ void sqtt_marker_enter(const char*);
__device__ void sqtt_marker_exit(const char*);
__device__ void sqtt_marker_point(const char*);
__device__ void sqtt_marker_data(const char*, unsigned);
}

WRAPPER send(unsigned word)
{
    unsigned uniform = __builtin_amdgcn_readfirstlane(word), m0;
    asm volatile("s_mov_b32 m0, %1\ns_nop %2\ns_ttracedata" : "={m0}"(m0) : "s"(uniform), "i"(3));
}

WRAPPER sqtt_marker_enter_id(unsigned number) { FENCED(send(number << 2 | 2)); }
WRAPPER sqtt_marker_exit_id(unsigned) { FENCED(send(1)); }
WRAPPER sqtt_marker_point_id(unsigned number) { FENCED(send(number << 2)); }
