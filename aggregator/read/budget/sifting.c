/* Every rank takes the same steps in the same order, and stops when its pieces are few enough. So,
 * as among the writers, a rank that must keep less keeps a part of what the others keep. */
#include "aggregator/read/budget/sifting.h"

/* A cause shows only in a window that holds several steps of the program. So windows first become
 * fewer, down to USUAL_WINDOWS, and only then shorter. With under FEWEST_WINDOWS, a single
 * short one would set the length of all. */
enum {
    USUAL_WINDOWS = 6,
    FEWEST_WINDOWS = 4,
};

struct pieces {
    struct batch *const *items;
    size_t count;
};

uint64_t sifting_count_events(const struct batch *piece)
{
    uint64_t events = 0;
    for (const struct batch_chunk *chunk = NULL; (chunk = batch_next_chunk(piece, chunk));) {
        if (chunk->table == TABLE_CALLS || chunk->table == TABLE_DEVICE ||
            chunk->table == TABLE_SAMPLES)
            events += chunk->rows;
    }
    return events;
}

static int64_t offset_ns(const struct sieve *sieve, const struct batch *piece, int64_t period_ns)
{
    return piece_offset_ns(piece->commit.base_ns, piece->commit.last_ns, sieve->wall_lead_ns,
                           period_ns);
}

bool sifting_keeps(const struct sieve *sieve, const struct batch *piece)
{
    enum piece_kind kind = piece_kind_of(piece);
    return kind < PIECE_SAMPLES || piece_number_of(piece) >= sieve->end_number[kind] ||
           offset_ns(sieve, piece, sieve->period_ns) <= sieve->reach_ns;
}

static uint64_t count_kept(const struct sieve *sieve, struct pieces pieces)
{
    uint64_t events = 0;
    for (size_t index = 0; index < pieces.count; index++)
        events += sifting_keeps(sieve, pieces.items[index])
                      ? sifting_count_events(pieces.items[index])
                      : 0;
    return events;
}

/* Samples do not count, since they go on during a hang. Nor does the first piece, which mostly
 * spans the program's start. */
static uint64_t count_windows(const struct sieve *sieve, struct pieces pieces, int64_t period_ns)
{
    uint64_t counts[PIECE_STATE] = {0};
    for (size_t index = 0; index < pieces.count; index++)
        counts[piece_kind_of(pieces.items[index])] +=
            piece_number_of(pieces.items[index]) > 0 &&
            offset_ns(sieve, pieces.items[index], period_ns) == 0;
    return max_u64(counts[PIECE_CALLS], counts[PIECE_DEVICE]);
}

static void drop_windows(struct sieve *sieve, struct pieces pieces, uint64_t event_limit,
                         uint64_t fewest)
{
    while (count_kept(sieve, pieces) > event_limit && sieve->period_ns < PIECE_LONGEST_PERIOD_NS &&
           count_windows(sieve, pieces, 2 * sieve->period_ns) >= fewest)
        sieve->period_ns *= 2;
}

void sifting_narrow(struct sieve *sieve, struct batch *const *pieces, size_t count,
                    uint64_t event_limit)
{
    struct pieces all = {pieces, count};
    drop_windows(sieve, all, event_limit, USUAL_WINDOWS);
    while (sieve->reach_ns > 0 && count_kept(sieve, all) > event_limit)
        sieve->reach_ns = sieve->reach_ns / 8 * 7;
    drop_windows(sieve, all, event_limit, FEWEST_WINDOWS);
}
