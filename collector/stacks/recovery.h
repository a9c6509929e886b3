/* Evidence from the code, for the steps that call frame information alone cannot vouch for. */
#ifndef RANKSKEW_STACKS_RECOVERY_H
#define RANKSKEW_STACKS_RECOVERY_H

#include "collector/stacks/step.h"

enum callee {
    CALLEE_UNKNOWN, /* the call goes through a register */
    CALLEE_SAME,
    CALLEE_OTHER, /* or there is no call */
};

/* Whether the call that returns to `address` leads to the function of `frame`. */
enum callee recovery_check_call(const struct rules *rules, const struct memory *memory,
                                uint64_t address, const struct position *frame);

/* Steps without the frame pointer that the rule needs. Of a blocked thread, the kernel tells only
 * the program counter and the stack pointer. */
bool recovery_step(struct rules *rules, const struct rule *rule, struct memory *memory,
                   const struct position *frame, struct position *caller);

#endif
