/* Records allocations and frees of GPU memory, from SDK 0.6 on. */
#ifndef RANKSKEW_SDK_ALLOCATIONS_H
#define RANKSKEW_SDK_ALLOCATIONS_H

#include "collector/rocm/sdk/sdk.h"

void allocations_set_up(rocprofiler_context_id_t context);

#endif
