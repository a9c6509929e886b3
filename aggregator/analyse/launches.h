/* Lets the leader ask about a kernel's launches, which lie with the workers of their ranks. */
#ifndef RANKSKEW_LAUNCHES_H
#define RANKSKEW_LAUNCHES_H

#include "aggregator/trace.h"
#include "aggregator/util/stretches.h"

/* One process's launches of the kernel. */
struct launches {
    name_id code_hash; /* of the first whose code object is known; else 0 */
    uint64_t count;
    double items;    /* of all their grids */
    uint64_t inside; /* how many of them ran in the time asked about */
};

/* Returns one for each process. The caller frees them. */
struct launches *launches_ask(const struct trace *trace, name_id kernel, struct stretch time);

/* The other workers answer until the leader has no more questions. */
void launches_answer(const struct trace *trace);
void launches_dismiss(const struct trace *trace);

#endif
