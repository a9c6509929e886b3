/* Chooses which pieces of a file with a budget are read, where a merge may not take them all. */
#ifndef RANKSKEW_SIFTING_H
#define RANKSKEW_SIFTING_H

#include "common/format/pieces.h"

/* What stays of a file: the pieces that begin at most `reach_ns` behind a mark, and its end. A mark
 * is a moment at which the wall clock is a multiple of the period. */
struct sieve {
    int64_t wall_lead_ns; /* CLOCK_REALTIME less CLOCK_BOOTTIME */
    int64_t period_ns;
    int64_t reach_ns;
    uint64_t end_number[PIECE_STATE]; /* the first piece of each kind that belongs to the end */
};

/* Its calls, operations of a GPU and samples. */
uint64_t sifting_count_events(const struct batch *piece);

bool sifting_keeps(const struct sieve *sieve, const struct batch *piece);

/* Makes the sieve finer until the pieces that it keeps have at most `event_limit` events, or only
 * four to seven windows of one piece are left. */
void sifting_narrow(struct sieve *sieve, struct batch *const *pieces, size_t count,
                    uint64_t event_limit);

#endif
