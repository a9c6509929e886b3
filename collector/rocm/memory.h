/* Records the calls on device memory that return when they are done: allocations, frees, blocking
 * copies and fills. Their times are the call's, taken on the host. */
#ifndef RANKSKEW_ROCM_MEMORY_H
#define RANKSKEW_ROCM_MEMORY_H

#include "collector/rocm/table.h"

void memory_hook(struct hsa_functions *hooks);
void memory_reset(void);

#endif
