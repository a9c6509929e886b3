/* The back end's thread. It passes on the end of each copy at once, and collects the kernels that
 * the program has not waited for. The runtime's own event thread cannot do that, because a
 * program's callbacks may block it. */
#ifndef RANKSKEW_ROCM_MONITOR_H
#define RANKSKEW_ROCM_MONITOR_H

#include <stdbool.h>

bool monitor_start(void);
void monitor_stop(void);

/* Says that there is another copy to watch. */
void monitor_wake(void);

#endif
