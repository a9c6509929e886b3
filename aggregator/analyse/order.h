/* What can be said of the order of two processes' events before their clocks are aligned. */
#ifndef RANKSKEW_ORDER_H
#define RANKSKEW_ORDER_H

#include "aggregator/trace.h"

/* Whether `ended` had returned well before `begun` was entered. Between nodes this goes by the wall
 * clocks, so it may serve to doubt a match, but never to measure. */
static inline bool order_is_before(const struct process *first, const struct event *ended,
                                   const struct process *second, const struct event *begun)
{
    if (ended->flags & ROW_UNFINISHED)
        return false;
    int64_t lead_ns = begun->entry_ns - ended->exit_ns;
    if (first->node == second->node)
        return lead_ns > 20 * NS_PER_US;
    lead_ns += second->start_realtime_ns - second->start_ns;
    lead_ns -= first->start_realtime_ns - first->start_ns;
    return lead_ns > 50 * NS_PER_MS;
}

#endif
