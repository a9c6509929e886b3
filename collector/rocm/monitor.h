/* The back end's thread. It collects the kernels that the program has not waited for, and the
 * copies that the runtime's event thread misses while a callback of the program blocks it. */
#ifndef RANKSKEW_ROCM_MONITOR_H
#define RANKSKEW_ROCM_MONITOR_H

#include "common/base.h"

bool monitor_start(void);
void monitor_stop(void);

/* Has the thread run `task`, and waits for that no longer than `limit_ns`. */
void monitor_delegate(void (*task)(void), int64_t limit_ns);

#endif
