/* Adds up the summary's `totals`, one rank at a time. It starts as {summary}. */
#ifndef RANKSKEW_TALLY_H
#define RANKSKEW_TALLY_H

#include "aggregator/result/summary.h"

struct tally {
    struct summary *summary;
    int32_t rank;
    struct map places;
};

/* Valid until the next call. A rank's rows of one kind must be asked for in one go. */
struct total_row *tally_row(struct tally *tally, int32_t rank, enum total_kind kind, name_id name);

/* Also puts the totals in order. */
void tally_finish(struct tally *tally);

/* The rank's row, or NULL. Needs the totals in order. */
const struct total_row *tally_find(const struct summary *summary, int32_t rank,
                                   enum total_kind kind, name_id name);

#endif
