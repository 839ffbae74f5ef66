/* ROCTx under the name that roctracer gave its header. */
#include "rocprofiler-sdk-roctx/roctx.h"
