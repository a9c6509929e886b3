/* Reads the files of a step into a trace. */
#ifndef RANKSKEW_LOAD_H
#define RANKSKEW_LOAD_H

#include "aggregator/model/trace.h"
#include "aggregator/read/files/steps.h"

struct load_settings {
    struct team *team;
    const char *writer;  /* the path of rankskew-writer, which recovers journals */
    const char *scratch; /* a directory for working files */
    int64_t run;         /* of a step that holds several, from 1; 0 for the last */
    uint64_t max_events; /* of all files with a budget together; 0 for no limit */
};

/* All workers call it. A damaged or foreign file is skipped, with a note. One of a newer format is
 * a failure. */
struct trace *load_step(struct step *step, const struct load_settings *settings,
                        struct error *error);

#endif
