/* Puts all nodes on one clock: that of the lowest rank's node. docs/internals/clocks.md gives the
 * method. */
#ifndef RANKSKEW_CLOCKS_H
#define RANKSKEW_CLOCKS_H

#include "aggregator/clocks/constraints.h"
#include "aggregator/clocks/offset_bounds.h"

struct node_clock {
    bool used;
    bool is_level;     /* its shift is 0 throughout */
    int64_t origin_ns; /* the node's own time at x = 0 */
    int64_t end_ns;
    int64_t zero_ns;    /* the aligned time of the first process's start */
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
    const struct constraints *constraints; /* while they are fitted */
};

extern const struct product clocks_product;

/* Fits the clocks to the constraints, and fills in the leader's summary's nodes. */
extern const struct pass clocks_pass;

/* Converts every time to the job's clock. */
extern const struct pass alignment_pass;

static inline struct clocks *clocks_of(struct trace *trace)
{
    return trace_product(trace, &clocks_product);
}

/* A wait between these nodes that is shorter than this may be an error of alignment. */
double clocks_doubt_ns(const struct clocks *clocks, uint32_t first, uint32_t second);

static inline double clocks_aligned(const struct node_clock *node, int64_t own_ns)
{
    double x = (double)(own_ns - node->origin_ns);
    return x + curve_at(&node->shift, x);
}

/* The job's time, which counts from the start of its first process. */
static inline int64_t clocks_convert_by(const struct node_clock *clock, int64_t own_ns)
{
    int64_t x = own_ns - clock->origin_ns;
    if (clock->is_level)
        return x - clock->zero_ns;
    /* This is floor, without the call. */
    double shift_ns = curve_at(&clock->shift, (double)x) + 0.5;
    int64_t whole_ns = (int64_t)shift_ns;
    return x + whole_ns - ((double)whole_ns > shift_ns) - clock->zero_ns;
}

static inline int64_t clocks_convert(const struct clocks *clocks, uint32_t node, int64_t own_ns)
{
    return clocks_convert_by(&clocks->nodes[node], own_ns);
}

#endif
