/* Sets up a process's place in the output directory: DIR/STEP/HOST, its journal and its writer. */
#ifndef RANKSKEW_OUTPUT_H
#define RANKSKEW_OUTPUT_H

#include "collector/journal.h"

enum output_result {
    OUTPUT_READY,
    OUTPUT_IN_MEMORY, /* ready, but the journal will not outlive a kill; `error` says why */
    OUTPUT_FAILED,
};

enum output_result output_open(struct journal *journal, const struct identity *identity,
                               const struct options *options, bool provisional,
                               struct error *error);

#endif
