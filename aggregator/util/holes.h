/* Gives the parts of a working file that are done with back to the file system, while the work goes
 * on. Freeing gigabytes at once can take seconds, and what is not yet on disk then never goes. */
#ifndef RANKSKEW_HOLES_H
#define RANKSKEW_HOLES_H

#include "aggregator/util/spill.h"

#include <pthread.h>

struct hole {
    int descriptor;
    uint64_t start;
    uint64_t end;
};

/* It starts as {0}, and must stay in place. */
struct holes {
    struct hole next; /* gathered until it is worth a thread */
    struct hole punched;
    pthread_t thread;
    bool is_punching;
};

/* These items of the spill will not be read again. All calls name the same spill. */
void holes_add(struct holes *holes, const struct spill *spill, uint64_t first, uint64_t count);

/* Call it before the spill is destroyed. */
void holes_finish(struct holes *holes);

#endif
