/* Puts all nodes on one clock: that of the lowest rank's node. docs/clocks.md gives the method. */
#ifndef RANKSKEW_CLOCKS_H
#define RANKSKEW_CLOCKS_H

#include "aggregator/analyse/collectives.h"
#include "aggregator/analyse/corridor.h"

struct node_clock {
    bool used;
    int64_t origin_ns; /* the node's own time at x = 0 */
    int64_t end_ns;
    int64_t wall_ns;    /* CLOCK_REALTIME at the origin */
    struct curve shift; /* aligned time is x + shift(x) */
    uint32_t parent;    /* the node that it was fitted to */
    uint32_t island;    /* the first of the nodes that a chain of communication ties it to */
    /* How far off it is likely to be, against those two: */
    double step_doubt_ns;
    double doubt_ns;
};

struct clocks {
    struct node_clock *nodes; /* one for each of the summary's */
    size_t count;
};

/* Also fills in the summary's nodes. */
void clocks_estimate(struct clocks *clocks, struct trace *trace,
                     const struct collectives *collectives);

/* Converts every time in the trace. */
void clocks_apply(const struct clocks *clocks, struct trace *trace);

/* A wait between these nodes that is shorter than this may be an error of alignment. */
double clocks_doubt_ns(const struct clocks *clocks, uint32_t first, uint32_t second);

void clocks_clear(struct clocks *clocks);

static inline double clocks_aligned(const struct node_clock *node, int64_t own_ns)
{
    double x = (double)(own_ns - node->origin_ns);
    return x + curve_at(&node->shift, x);
}

#endif
