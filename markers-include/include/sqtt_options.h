/* `sqtt-markers flags` includes this in every compile. It puts the options and the plugin's checksum into
 * the preprocessed source, so that a compiler cache sees them change. It adds nothing to the program. */
#if !defined(SQTT_OPTIONS_H) && !defined(__ASSEMBLER__)
#define SQTT_OPTIONS_H
#pragma GCC system_header

#ifdef SQTT_PLUGIN_CHECKSUM
typedef char __sqtt_plugin_checksum[1 + 0 * SQTT_PLUGIN_CHECKSUM];
#endif

/* SQTT_OPTIONS is the bytes of NAME=VALUE lines. The pass reads this array in device code, and removes it. */
#ifdef SQTT_OPTIONS
#if defined(__HIP_DEVICE_COMPILE__)
__attribute__((device, used))
#elif defined(__AMDGCN__) && !defined(__HIP__)
__attribute__((used))
#else
__attribute__((unused))
#endif
static const unsigned char __sqtt_options[] = {SQTT_OPTIONS, 0};
#endif

#endif
