/* What a job's own communication says about its clocks, thinned to the best of each stretch of time
 * for each pair of nodes. */
#ifndef RANKSKEW_EVIDENCE_H
#define RANKSKEW_EVIDENCE_H

#include "aggregator/analyse/clocks.h"

enum reading_kind {
    LOW_BEFORE_HIGH, /* the lower-numbered node's moment came first */
    HIGH_BEFORE_LOW,
    SIMULTANEOUS, /* probably: both left one small collective, or one rendezvous */
    READING_KINDS,
};

/* A moment on each of two nodes, by their own clocks. */
struct reading {
    int64_t own_ns[2]; /* the lower-numbered node's first */
    float slack_ns;    /* under the alignment so far; the least is kept */
    float blocked_ns;  /* how long the later moment's call had lasted */
    bool present;
};

struct edge {
    uint32_t nodes[2];
    struct reading (*readings)[READING_KINDS]; /* for each stretch; NULL past the memory budget */
};

struct evidence {
    const struct clocks *clocks;
    VECTOR(struct edge) edges;
    struct map edge_places;
    size_t stretches;
    double shortest_meeting_ns;
    uint64_t acausal; /* messages that arrive before they are sent, under the alignment so far */
};

/* Replaces what `evidence` held. It starts as {0}. Each edge gets the same place as before. */
void evidence_gather(struct evidence *evidence, const struct clocks *clocks, struct trace *trace,
                     const struct collectives *collectives);
void evidence_clear(struct evidence *evidence);

#endif
