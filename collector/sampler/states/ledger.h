/* Turns the spans of one thread into samples of COUNTER_SPENT that neither overlap nor leave a gap.
 * A span off the CPU keeps its place if it reaches a threshold. Shorter ones are summed until the
 * sum does. The threshold rises as the thread uses up its allowance of samples. */
#ifndef RANKSKEW_STATES_LEDGER_H
#define RANKSKEW_STATES_LEDGER_H

#include "collector/sampler/states/threadseries.h"

enum {
    STATE_COUNT = THREAD_BLOCKED + 1,
};

struct ledger {
    struct threadseries_owner owner;
    uint32_t counters[STATE_COUNT];
    double allowance; /* in samples */
    double full_allowance;
    /* The sums cover the time from `written_ns` to `open_ns`, and the open span goes on to
     * `end_ns`. */
    int64_t written_ns;
    int64_t open_ns;
    int64_t end_ns;
    enum thread_state open_state;
    int64_t sums_ns[STATE_COUNT];
    int64_t left_ns[STATE_COUNT]; /* when the thread was last in each state */
};

struct ledger ledger_begin(struct threadseries_owner owner, int64_t time_ns, double allowance);

/* The thread was in `state` from the end of the span before until `end_ns`. */
void ledger_add(struct ledger *ledger, enum thread_state state, int64_t end_ns);

/* The thread was not observed until `end_ns`. */
void ledger_skip(struct ledger *ledger, int64_t end_ns);

/* Writes all that has been added. */
void ledger_flush(struct ledger *ledger);

void ledger_grant(struct ledger *ledger, double samples);

#endif
