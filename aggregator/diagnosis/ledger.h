/* The findings so far, and the waiting that none of them has yet. */
#ifndef RANKSKEW_LEDGER_H
#define RANKSKEW_LEDGER_H

#include "aggregator/analysis/replay/predictions.h"
#include "aggregator/diagnosis/candidate.h"
#include "aggregator/diagnosis/contention.h"

struct ledger {
    struct profiled_job job;
    struct summary *summary;
    struct activities open; /* the job's, with usages of its own that lack what findings took */
    cure_vector *cures;
    double judged_ns; /* of all ranks together */
    enum contention contention;
    bool is_restless; /* most ranks are late now and then */
    bool has_noise;   /* which is told once */
    bool *is_named;   /* for each rank's row: a finding has named it */
};

static inline bool ledger_is_contended(const struct ledger *ledger)
{
    return ledger->contention != CONTENTION_NONE;
}

/* A finding in the making. */
struct verdict {
    struct finding finding;
    struct cure cure;
};

/* The ledger must not move afterwards. */
void ledger_open(struct ledger *ledger, struct trace *trace, const struct activities *activities,
                 const struct kernel_source *kernels, cure_vector *cures);
void ledger_close(struct ledger *ledger);

/* Of the time of all ranks together. */
double ledger_share(const struct ledger *ledger, double time_ns);

/* Whether the candidate's cost is large and sure enough for a finding. If only the clocks leave
 * it in doubt, a note says so. */
bool ledger_is_worth_telling(const struct ledger *ledger, const struct candidate *candidate);

bool ledger_has_kind(const struct ledger *ledger, enum finding_kind kind);

/* Sets the finding's place and cost to the candidate's, and adds its times as evidence. */
void ledger_describe(const struct ledger *ledger, const struct candidate *candidate,
                     struct finding *finding);

/* Stores a verdict on those ranks, with less confidence if its cost is small or the job was
 * disturbed, and empties it. */
void ledger_enter(struct ledger *ledger, const rank_vector *ranks, struct verdict *verdict);

/* Takes the candidate's cost, and the time that it lost to its hindrance, out of what is open. So
 * no waiting is in two findings, and a second cause can show. */
void ledger_settle(struct ledger *ledger, const struct candidate *candidate);

void verdict_clear(struct verdict *verdict);

#endif
