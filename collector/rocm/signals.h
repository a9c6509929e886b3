/* The program's completion signals. A GPU writes an operation's times into the signal that it
 * carries, and a traced operation carries one of ours. So the times are kept here, and handed out
 * when the program asks the runtime for them. A null signal is ignored throughout. */
#ifndef RANKSKEW_ROCM_SIGNALS_H
#define RANKSKEW_ROCM_SIGNALS_H

#include "collector/rocm/table.h"

void signals_hook(struct hsa_functions *hooks);
void signals_reset(void);

/* Notes the signal's latest use. `operation` identifies what will supply its times; NULL says
 * that the runtime has them. */
void signals_assign(hsa_signal_t signal, const void *operation);

/* Does nothing if the signal has been assigned again, or destroyed. */
void signals_set_times(hsa_signal_t signal, const void *operation, uint64_t start_ticks,
                       uint64_t end_ticks);

/* Whether work on a GPU has ever been given this signal to lower. */
bool signals_is_completion(hsa_signal_t signal);

/* Makes a signal of our own ready for another operation. */
void signals_arm(hsa_signal_t ours);

#endif
