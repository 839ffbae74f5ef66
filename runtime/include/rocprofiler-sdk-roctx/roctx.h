/* ROCTx: host ranges, marks and capture control. Link with -lsqttroctx or with AMD's library. */
#ifndef SQTT_ROCTX_H
#define SQTT_ROCTX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t roctx_range_id_t;
typedef uint64_t roctx_thread_id_t;

struct hsa_agent_s;
struct ihipStream_t;

/* Notes an instant. Every message is copied, so its buffer may be freed after the call. */
void roctxMarkA(const char* message);

/* Opens a range on this thread's stack. Returns its level, from 0. */
int roctxRangePushA(const char* message);

/* Closes this thread's innermost range. Returns its level, or -1 if there is none. */
int roctxRangePop(void);

/* Opens a range that belongs to the process and may overlap any other. Returns its ID, from 1. */
roctx_range_id_t roctxRangeStartA(const char* message);

/* Closes a started range, from any thread. An ID that is not open changes nothing. */
void roctxRangeStop(roctx_range_id_t id);

/* Switch the profiler's collection off and on. Pass 0: rocprofv3 always acts on the whole process. */
int roctxProfilerPause(roctx_thread_id_t thread);
int roctxProfilerResume(roctx_thread_id_t thread);

/* Stores the Linux ID of this thread. */
int roctxGetThreadId(roctx_thread_id_t* thread);

/* Labels for tools to show. Each returns 0. */
int roctxNameOsThread(const char* name);
int roctxNameHsaAgent(const char* name, const struct hsa_agent_s* agent);
int roctxNameHipDevice(const char* name, int device);
int roctxNameHipStream(const char* name, const struct ihipStream_t* stream);

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)

#ifdef __cplusplus
}
#endif

#endif
