/* Records the loading and unloading of code objects and their kernels. */
#ifndef RANKSKEW_SDK_CODE_OBJECTS_H
#define RANKSKEW_SDK_CODE_OBJECTS_H

#include "collector/rocm/sdk/sdk.h"

void code_objects_set_up(rocprofiler_context_id_t context);

/* The sink's id for a kernel, also after it has been unloaded. 0 if it is unknown. */
uint32_t code_objects_kernel(uint64_t sdk_kernel_id);

#endif
