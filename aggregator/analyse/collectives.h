/* Matches collectives: on one communicator, every rank's n-th is the same one. */
#ifndef RANKSKEW_COLLECTIVES_H
#define RANKSKEW_COLLECTIVES_H

#include "aggregator/trace.h"

/* One collective, as all of its ranks made it. */
struct instance {
    event_ref first;      /* the lowest rank's call */
    event_ref root;       /* 0 if it has none, or the root was not recorded */
    event_ref latest;     /* the call that was entered last; set by collectives_find_latest */
    event_ref mismatched; /* a call of another function or root than `first`, or 0 */
    int64_t latest_entry_ns;
    uint32_t arrivals;
    uint16_t operation; /* of `first`; for a persistent one, the function that prepared it */
};

/* The collectives of one communicator between two pauses, or the starts of one persistent one. */
struct sequence {
    uint32_t communicator;
    uint64_t count;  /* the most calls that a rank made */
    uint64_t fewest; /* among the ranks that were recorded to their exit */
    uint64_t first_instance;
    uint16_t operation; /* of a persistent one; else 0 */
    uint16_t epoch;
    uint64_t trusted; /* instances from this one on are not matched */
};

struct collectives {
    VECTOR(struct sequence) sequences;
    struct instance *instances;
    struct map memberships; /* holds a key for each rank and context in which it has a call */
};

void collectives_match(struct collectives *collectives, struct trace *trace);
void collectives_find_latest(struct collectives *collectives, struct trace *trace);
void collectives_clear(struct collectives *collectives);

/* NULL for a call that has no place in any sequence. */
struct instance *collectives_instance(const struct collectives *collectives,
                                      const struct event *event);

static inline enum operation_kind collectives_kind(const struct trace *trace,
                                                   const struct instance *instance)
{
    return trace->operations.items[instance->operation].kind;
}

/* Whether no rank can have left this call before every rank had entered it. */
bool collectives_synchronise(const struct trace *trace, const struct instance *instance,
                             const struct event *event);

void collectives_add_member(struct collectives *collectives, const struct trace *trace,
                            uint32_t communicator, int32_t rank);
bool collectives_has_member(const struct collectives *collectives, const struct trace *trace,
                            uint32_t communicator, int32_t rank);

#endif
