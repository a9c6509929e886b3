/* Finds the pieces that count in a rank file with a budget: those of its latest whole state. */
#ifndef RANKSKEW_PAGEFILE_H
#define RANKSKEW_PAGEFILE_H

#include "aggregator/read/files/rankreader.h"
#include "aggregator/util/intervals.h"
#include "common/format/pieces.h"

struct found_piece {
    struct batch *batch;
    VECTOR(struct definition_row) notes; /* of the kinds that only pages have */
};

struct found_reel {
    VECTOR(struct found_piece) pieces; /* by number */
    uint64_t open_number;
    VECTOR(struct definition_row) losses; /* each a NOTED_LOSS; in the end, by number */
    interval_vector lost;                 /* the times of all that are not among `pieces` */
};

struct pagefile {
    struct found_piece state;
    struct found_reel reels[PIECE_STATE];
    int64_t period_ns;
    uint64_t unread_events; /* of pieces that are in the file, and were left out */
};

/* Leaves out windows, as if they were lost, to stay near `event_limit`. False if there is no state,
 * as before the first commit. Needs pagefile_clear either way. */
bool pagefile_read(struct pagefile *file, struct rankreader *reader, uint64_t event_limit);
void pagefile_clear(struct pagefile *file);

#endif
