/* Follows the calls on the host that matter to us: waits, ROCTx ranges, RCCL, and HSA's end. */
#ifndef RANKSKEW_SDK_HOST_CALLS_H
#define RANKSKEW_SDK_HOST_CALLS_H

#include "collector/rocm/sdk/sdk.h"

/* True if counters_stop will be called before HSA shuts down. */
bool host_calls_set_up(rocprofiler_context_id_t context);

#endif
