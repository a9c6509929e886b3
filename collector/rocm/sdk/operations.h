/* Records kernels and copies, which reach us through a buffer of the SDK. */
#ifndef RANKSKEW_SDK_OPERATIONS_H
#define RANKSKEW_SDK_OPERATIONS_H

#include "collector/rocm/sdk/launch.h"
#include "collector/rocm/sdk/sdk.h"

rocprofiler_status_t operations_set_up(rocprofiler_context_id_t context);

/* Starts emptying the buffer periodically. */
void operations_start(void);

/* Empties the buffer a last time, or gives up on that after a while. */
void operations_stop(void);

/* Counts as lost what was launched and has not come out of the buffer. */
void operations_count_lost(void);

/* Sets the kind of the calling thread's copies from now on. It begins as LAUNCH_PLAIN. */
void operations_set_copy_kind(enum launch_kind kind);

#endif
