/* Records asynchronous copies. A copy has room for one signal, so it carries one of ours, and
 * whoever sees that fall lowers the program's. */
#ifndef RANKSKEW_ROCM_COPIES_H
#define RANKSKEW_ROCM_COPIES_H

#include "collector/rocm/table.h"

/* With this many under way, further copies are left alone and counted as lost. Each takes one of
 * the driver's 4096 events. */
enum {
    COPIES_LIMIT = 1024
};

void copies_hook(struct hsa_functions *hooks);
void copies_reset(void);

/* Passes on and records the copies that have ended. */
void copies_collect(void);
bool copies_are_pending(void);

/* Counts the pending copies as lost. Their ends are still passed on. */
void copies_give_up(void);

/* Our signals of the pending copies. They stay valid until copies_reset. */
uint32_t copies_list_signals(hsa_signal_t signals[COPIES_LIMIT]);

/* For a signal of the program's that is about to be destroyed. */
void copies_forget_signal(hsa_signal_t theirs);

#endif
