/* Who is charged for the waiting in a call that never returned. Such a call may wait for several
 * ranks, as a collective does, and none of them came later than another. Those that a finding names
 * therefore get equal shares. This reads only the summary, so it serves a selection too. */
#ifndef RANKSKEW_OPEN_BLAME_H
#define RANKSKEW_OPEN_BLAME_H

#include "aggregator/summary/summary.h"
#include "aggregator/util/map.h"
#include "aggregator/util/text.h"

/* The ranks in one of the states' lists `waits_for`, in their order. */
struct awaited_ranks {
    rank_vector all;
    rank_vector named; /* by a finding about a hang */
};

struct open_blame {
    const struct summary *summary;
    struct map findings; /* from a rank to 1 + the index of the hang that names it */
    struct map places;   /* from a list's name to 1 + its place in `lists` */
    struct awaited_ranks *lists;
    size_t list_count;
    size_t *chain_ends; /* for each state, 1 + the state at which its chain of late ranks ends */
};

/* The summary must have all its states, and outlive the result. */
struct open_blame open_blame_create(const struct summary *summary);
void open_blame_clear(struct open_blame *blame);

/* The index of the hang that names the rank, or -1. */
ptrdiff_t open_blame_finding(const struct open_blame *blame, int32_t rank);

/* The ranks that the state's call waits for directly. */
const rank_vector *open_blame_awaited(const struct open_blame *blame,
                                      const struct state_row *state);

struct charge {
    int32_t rank;
    int64_t waited_ns;
};

typedef VECTOR(struct charge) charge_vector;

/* What each rank is charged of the waiting of the states that `is_counted` marks, or of all states
 * if that is NULL. A rank occurs once. The caller frees the items. */
charge_vector open_blame_charges(const struct open_blame *blame, const bool *is_counted);

/* One of `count` shares, which add up to `total_ns` exactly. */
static inline int64_t open_blame_share_ns(int64_t total_ns, size_t index, size_t count)
{
    return total_ns / (int64_t)count + ((int64_t)index < total_ns % (int64_t)count);
}

#endif
