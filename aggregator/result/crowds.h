/* The ranks of an unfinished job, grouped by where they were last seen. */
#ifndef RANKSKEW_CROWDS_H
#define RANKSKEW_CROWDS_H

#include "aggregator/result/summary.h"
#include "aggregator/util/text.h"

struct crowd {
    struct state_row state; /* of its first rank, with the longest time of them all */
    size_t rank_count;
    struct phrase who;
};

typedef VECTOR(struct crowd) crowd_vector;

/* The odd ones out come first: they are the likely culprits. The caller frees the items. */
crowd_vector crowds_gather(const struct summary *summary);

#endif
