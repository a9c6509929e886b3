/* Records a program with `rankskew run` into a temporary directory, and merges the result. */
#ifndef RANKSKEW_TRIAL_H
#define RANKSKEW_TRIAL_H

#include "aggregator/merge/merge.h"
#include "aggregator/util/text.h"

struct trial {
    struct merged merged;
    char *said; /* the program's output */
};

/* `program` has at most four words. After success, the caller clears the trial. */
bool trial_run(struct trial *trial, const char *const *program, struct error *error);
void trial_clear(struct trial *trial);

/* From a line "KEY NUMBER" of the output, or -1. */
int64_t trial_number(const struct trial *trial, const char *key);

#endif
