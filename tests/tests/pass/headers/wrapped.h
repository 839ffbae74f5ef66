// Leaves in the code what AMD's markers.hpp and the first form of its C header do: forced-inline wrappers round
// undefined sentinels, and the builtin between two scheduling barriers for numbers.
#define WRAPPER static __device__ __forceinline__ void
extern "C" {
__device__ void __sqtt_named_marker_enter(const char*);
__device__ void __sqtt_named_marker_exit(const char*);
__device__ void __sqtt_named_marker_point(const char*);
__device__ void __sqtt_named_marker_data(const char*, unsigned);
}

WRAPPER send(unsigned word)
{
    __builtin_amdgcn_sched_barrier(0);
    __builtin_amdgcn_s_ttracedata(word);
    __builtin_amdgcn_sched_barrier(0);
}

WRAPPER ENTER(const char* text) { __sqtt_named_marker_enter(text); }
WRAPPER EXIT(const char* text) { __sqtt_named_marker_exit(text); }
WRAPPER POINT(const char* text) { __sqtt_named_marker_point(text); }
WRAPPER DATA(const char* text, unsigned value) { __sqtt_named_marker_data(text, value); }
WRAPPER ENTER_ID(unsigned number) { send(number << 2 | 2); }
WRAPPER EXIT_ID(EXIT_PARAMETER) { send(1); }
WRAPPER POINT_ID(unsigned number) { send(number << 2); }
