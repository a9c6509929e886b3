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
    /* A wait for this node that is shorter than this may be an error of alignment. */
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

void clocks_clear(struct clocks *clocks);

static inline double clocks_aligned(const struct node_clock *node, int64_t own_ns)
{
    double x = (double)(own_ns - node->origin_ns);
    return x + curve_at(&node->shift, x);
}

#endif
