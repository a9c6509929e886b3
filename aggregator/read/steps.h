/* Finds the job steps of an output directory, and their files. */
#ifndef RANKSKEW_STEPS_H
#define RANKSKEW_STEPS_H

#include "aggregator/util/memory.h"
#include "common/error.h"

/* What one process left. */
struct source {
    char *stem; /* the path without a suffix */
    bool has_rank_file;
    bool has_journal;
    bool left_out; /* it belongs to another run */
    bool names_other_step;
    bool foreign; /* it does, while other files name this one */
};

struct step {
    char *name;
    char *directory;
    VECTOR(struct source) sources; /* in the order of their paths */
    size_t other_steps;            /* in the same output directory */
    uint64_t fingerprint;          /* changes when any of the files does */
};

/* `path` is an output directory or one step's. With `name` NULL, takes the latest step. */
struct step *step_find(const char *path, const char *name, struct error *error);
void step_destroy(struct step *step);

#endif
