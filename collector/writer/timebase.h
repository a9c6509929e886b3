/* Converts ticks to CLOCK_BOOTTIME, by straight lines between a journal's anchors. */
#ifndef RANKSKEW_TIMEBASE_H
#define RANKSKEW_TIMEBASE_H

#include "collector/journal/journal.h"

struct timebase {
    struct anchor anchors[JOURNAL_ANCHORS + 2]; /* in order */
    size_t anchor_count;
    uint64_t anchors_added;
    /* The line in use: */
    uint64_t from_ticks;
    uint64_t span_ticks;
    int64_t from_ns;
    uint64_t ns_per_tick; /* with 48 binary places */
};

/* For records whose times are in ns already. */
#define TIMEBASE_OF_NANOSECONDS \
    ((struct timebase){.span_ticks = UINT64_MAX, .ns_per_tick = UINT64_C(1) << 48})

void timebase_load(struct timebase *timebase, const struct journal_header *header);

/* Takes an anchor now and keeps it in the journal. Only on the rank's own node. */
void timebase_extend(struct timebase *timebase, struct journal_header *header);

int64_t timebase_convert_slowly(struct timebase *timebase, uint64_t ticks);

static ALWAYS_INLINE uint64_t timebase_scale(const struct timebase *timebase, uint64_t ticks)
{
    return (uint64_t)(__extension__(unsigned __int128) ticks * timebase->ns_per_tick >> 48);
}

static ALWAYS_INLINE int64_t timebase_convert(struct timebase *timebase, uint64_t ticks)
{
    uint64_t since = ticks - timebase->from_ticks;
    if (UNLIKELY(since >= timebase->span_ticks))
        return timebase_convert_slowly(timebase, ticks);
    return (int64_t)((uint64_t)timebase->from_ns + timebase_scale(timebase, since));
}

/* The line in use, as a copy that a loop can keep in registers. */
struct timebase_line {
    uint64_t from_ticks;
    uint64_t span_ticks;
    int64_t from_ns;
    uint64_t ns_per_tick;
};

static inline struct timebase_line timebase_line(const struct timebase *timebase)
{
    return (struct timebase_line){timebase->from_ticks,
                                  min_u64(timebase->span_ticks, UINT64_C(1) << 48),
                                  timebase->from_ns, timebase->ns_per_tick};
}

/* As timebase_scale, for ticks within the span. Taking a product's upper half needs no shift. */
static ALWAYS_INLINE uint64_t timebase_line_scale(struct timebase_line line, uint64_t ticks)
{
    return (uint64_t)(__extension__(unsigned __int128)(ticks << 16) * line.ns_per_tick >> 64);
}

#endif
