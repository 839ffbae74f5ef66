/* SQTT markers for C and C++. Compile with -DSQTT_ENABLED=1 -fpass-plugin=libsqttpass.so.
 * Without that definition, and in host code, every function here is empty. */
#ifndef SQTT_MARKER_H
#define SQTT_MARKER_H

#include <stdint.h>

#ifndef SQTT_ENABLED
#define SQTT_ENABLED 0
#endif
#ifndef AMD_SQTT_MARKER_ENABLE
#define AMD_SQTT_MARKER_ENABLE 0
#endif

#define SQTT_FLAG_EXIT_PREV 1u
#define SQTT_FLAG_ENTER 2u
#define AMD_SQTT_MARKER_FLAG_EXIT_PREV SQTT_FLAG_EXIT_PREV
#define AMD_SQTT_MARKER_FLAG_ENTER SQTT_FLAG_ENTER

#ifdef __HIP__
#define SQTT_DETAIL_DEVICE __attribute__((device))
#define SQTT_DETAIL_ANYWHERE __attribute__((host, device, always_inline, nodebug))
#else
#define SQTT_DETAIL_DEVICE
#define SQTT_DETAIL_ANYWHERE __attribute__((always_inline))
#endif
#ifdef __cplusplus
#define SQTT_DETAIL_INLINE SQTT_DETAIL_ANYWHERE inline
#else
#define SQTT_DETAIL_INLINE SQTT_DETAIL_ANYWHERE static inline
#endif

/* Switched on and off, the code differs only in these two macros. That is what lets map mode, which
 * deletes their expansions, give exactly the machine code of a build with markers off. */
#if (SQTT_ENABLED || AMD_SQTT_MARKER_ENABLE) && defined(__AMDGCN__) && \
    (!defined(__HIP__) || defined(__HIP_DEVICE_COMPILE__))

#define SQTT_DETAIL_SENTINEL \
    SQTT_DETAIL_DEVICE __attribute__((error("named SQTT markers need the pass: add -fpass-plugin=libsqttpass.so")))
#ifdef __cplusplus
extern "C" {
#endif
SQTT_DETAIL_SENTINEL void __sqtt_named_marker_enter(const char *name);
SQTT_DETAIL_SENTINEL void __sqtt_named_marker_exit(const char *name);
SQTT_DETAIL_SENTINEL void __sqtt_named_marker_point(const char *name);
SQTT_DETAIL_SENTINEL void __sqtt_named_marker_data(const char *name, uint32_t value);
#ifdef __cplusplus
}
#endif
#define SQTT_DETAIL_NAMED(kind, ...) __sqtt_named_marker_##kind(__VA_ARGS__)

/* Works without the pass, which replaces it. gfx10 and later need four cycles after the M0 write,
 * and gfx9 one. M0 is reserved, so it has to be an output and cannot be a clobber. */
#define SQTT_DETAIL_SEND(word)                                                               \
    __builtin_amdgcn_sched_barrier(0);                                                       \
    __asm__ volatile("s_mov_b32 m0, %1\n\ts_nop 3\n\ts_ttracedata"                           \
                     : "={m0}"(id)                                                           \
                     : "s"((uint32_t)__builtin_amdgcn_readfirstlane(word)));                 \
    __builtin_amdgcn_sched_barrier(0)

#else
#define SQTT_DETAIL_NAMED(kind, ...)
#define SQTT_DETAIL_SEND(word)
#endif

#define SQTT_DETAIL_UNUSED __attribute__((unused))

/* As templates these lose a tie with the numeric overloads, so that `sqtt_marker_point(0)` compiles. */
#ifdef __cplusplus
#define SQTT_DETAIL_BY_NAME template <int = 0> SQTT_DETAIL_INLINE
extern "C++" {
#else
#define SQTT_DETAIL_BY_NAME SQTT_DETAIL_INLINE
#endif

/* Opens the scope `name`, which is a string literal or a choice among literals. */
SQTT_DETAIL_BY_NAME void sqtt_marker_enter(const char *name SQTT_DETAIL_UNUSED) { SQTT_DETAIL_NAMED(enter, name); }
/* Closes the scope `name`. A null or empty name closes the innermost scope. */
SQTT_DETAIL_BY_NAME void sqtt_marker_exit(const char *name SQTT_DETAIL_UNUSED) { SQTT_DETAIL_NAMED(exit, name); }
/* Records that the wave came by. */
SQTT_DETAIL_BY_NAME void sqtt_marker_point(const char *name SQTT_DETAIL_UNUSED) { SQTT_DETAIL_NAMED(point, name); }
/* Records the first active lane's `value`. */
SQTT_DETAIL_INLINE void sqtt_marker_data(const char *name SQTT_DETAIL_UNUSED, uint32_t value SQTT_DETAIL_UNUSED)
{
    SQTT_DETAIL_NAMED(data, name, value);
}

/* The same by number. An exit closes the innermost scope, whatever its argument. */
SQTT_DETAIL_INLINE void sqtt_marker_enter_id(uint32_t id SQTT_DETAIL_UNUSED) { SQTT_DETAIL_SEND(id << 2 | SQTT_FLAG_ENTER); }
SQTT_DETAIL_INLINE void sqtt_marker_exit_id(uint32_t id SQTT_DETAIL_UNUSED) { SQTT_DETAIL_SEND(SQTT_FLAG_EXIT_PREV); }
SQTT_DETAIL_INLINE void sqtt_marker_point_id(uint32_t id SQTT_DETAIL_UNUSED) { SQTT_DETAIL_SEND(id << 2); }

/* The names in the first form of AMD's C header. */
SQTT_DETAIL_INLINE void amd_sqtt_marker_enter_string(const char *name) { sqtt_marker_enter(name); }
SQTT_DETAIL_INLINE void amd_sqtt_marker_exit_string(const char *name) { sqtt_marker_exit(name); }
SQTT_DETAIL_INLINE void amd_sqtt_marker_point_string(const char *name) { sqtt_marker_point(name); }
SQTT_DETAIL_INLINE void amd_sqtt_marker_data_string(const char *name, uint32_t value) { sqtt_marker_data(name, value); }
SQTT_DETAIL_INLINE void amd_sqtt_marker_enter_id(uint32_t id) { sqtt_marker_enter_id(id); }
SQTT_DETAIL_INLINE void amd_sqtt_marker_point_id(uint32_t id) { sqtt_marker_point_id(id); }
SQTT_DETAIL_INLINE void amd_sqtt_marker_exit(void) { sqtt_marker_exit_id(0); }

#ifdef __cplusplus
}
#endif

#define SQTT_POINT(name) sqtt_marker_point(name)
#define SQTT_DATA(name, value) sqtt_marker_data(name, (uint32_t)(value))

#endif
