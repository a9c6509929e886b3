/* Where each rank stood when its record ended. */
#ifndef RANKSKEW_BLOCKED_STATE_H
#define RANKSKEW_BLOCKED_STATE_H

#include "aggregator/analysis/analysis.h"
#include "aggregator/summary/states.h"

struct blocked_state {
    event_ref call; /* that it is blocked in, if that is one of a paradigm; or 0 */
    int64_t for_ns; /* or UNKNOWN */
    int64_t until_ns;
    int64_t waited_ns; /* the part of `for_ns` that was inside calls, and is covered */
    struct stance stance;
    bool has_free_thread; /* another thread is in no call, and might yet make one */
    bool is_polling;      /* it tests or probes, and so returns without any other rank */
    bool is_stuck;        /* in that call, for too long to be the job's ordinary course */
    bool is_overdue;      /* in a collective, for far longer than ever before */
    bool may_serve;       /* others that wait for it may be served by that call */
};

typedef VECTOR(struct blocked_state) blocked_state_vector;

/* All workers call it. The leader gets one for each row of ranks, and frees them. */
blocked_state_vector blocked_states_gather(struct trace *trace);

#endif
