/* Turns what the search for hangs has found into findings and states. */
#ifndef RANKSKEW_VERDICTS_H
#define RANKSKEW_VERDICTS_H

#include "aggregator/analysis/hangs/wait_for_graph.h"
#include "aggregator/summary/findings.h"

/* The arrays have an item for each vertex. */
struct search {
    struct trace *trace;
    struct summary *summary;
    struct wait_for_graph graph;
    rank_vector *waiters; /* the stuck ones that point to it */
    bool *explained;
    int32_t *culprits; /* 1 + the vertex of a finding that it is stuck behind, or 0 */
};

/* Marks the vertices in `reached`, and all that are stuck behind them, as explained. Returns their
 * blocked time, and in `behind` how many ranks were added. */
int64_t verdicts_explain(struct search *search, rank_vector *reached, size_t *behind);

void verdicts_add_blocked_time(struct finding *finding, const struct vertex *vertex);

/* Takes over `finding` and `vertices`, which are those that it names. A finding without a kind is a
 * deadlock if that is certain, and a possible one otherwise. */
void verdicts_add(struct search *search, struct finding *finding, rank_vector *vertices);

/* After the last finding. */
void verdicts_list_states(struct search *search);

/* After the states. A rank that is stuck behind several findings has so far counted only in the
 * cost of the first. This divides its waiting among them, as their ranks are charged for it. */
void verdicts_share_costs(struct search *search);

#endif
