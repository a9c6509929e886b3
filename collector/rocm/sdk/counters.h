/* Samples the hardware counters that the options name, on each GPU that this process uses and has
 * been elected for. Without such names, all of these do nothing. */
#ifndef RANKSKEW_SDK_COUNTERS_H
#define RANKSKEW_SDK_COUNTERS_H

#include "collector/rocm/sdk/sdk.h"

/* Only while the SDK is being set up. */
void counters_set_up(void);

/* Starts the sampling thread. It leaves every GPU alone until counters_note_use names it. */
void counters_start(void);

/* Says that the agent has been given work, which also proves that HSA is up. */
void counters_note_use(rocprofiler_agent_id_t agent);

/* Takes a last sample, stops counting for good, and leaves the GPUs to other processes. */
void counters_stop(void);

#endif
