/* Records the time for which the program's threads are blocked on a GPU. A wait counts if it is for
 * a signal that GPU work lowers, may block, and does not find its condition met already. */
#ifndef RANKSKEW_ROCM_WAITS_H
#define RANKSKEW_ROCM_WAITS_H

#include "collector/rocm/table.h"

void waits_hook(struct hsa_functions *hooks);
bool waits_start(void);

/* Around a call that blocks on a GPU. Hand the result of the first to the second. */
bool waits_begin(void);
void waits_end(bool is_open);

#endif
