/* The passes that turn a trace into its summary. Each needs those above it. */
#ifndef RANKSKEW_ANALYSIS_H
#define RANKSKEW_ANALYSIS_H

#include "aggregator/analyse/activities.h"
#include "aggregator/analyse/clocks.h"
#include "aggregator/analyse/collectives.h"

struct path_segment {
    int32_t rank;
    int64_t start_ns;
    int64_t end_ns;
};

struct analysis {
    struct trace *trace;
    struct collectives collectives;
    struct clocks clocks;
    struct activities activities;
    VECTOR(struct path_segment) critical_path; /* in order of time */
};

/* Runs every pass. The trace stays the caller's. */
struct analysis *analysis_run(struct trace *trace);
void analysis_destroy(struct analysis *analysis);

/* Links each completion to its posting, turns starts into postings, and makes peers world ranks. */
void requests_link(struct trace *trace);

/* Pairs sends with receives by MPI's ordering rules, and fills the message matrix. */
void messages_match(struct trace *trace);

/* Then come collectives_match, the clocks, and collectives_find_latest. */

/* Splits each call's time into waiting and transfer. */
void waits_find(struct analysis *analysis);

/* The time at which an event's wait was over. */
static inline int64_t waits_end_ns(const struct trace *trace, const struct event *event)
{
    return min_i64(event->exit_ns, trace_event(trace, event->cause)->entry_ns);
}

const char *waits_pattern_name(enum wait_pattern pattern);

/* Fills each rank's row, its totals, and the job's efficiencies. */
void ranks_summarise(struct analysis *analysis);
void ranks_rate(struct summary *summary); /* the efficiencies alone */
void devices_summarise(struct trace *trace);
void counters_summarise(struct trace *trace);

/* Then comes activities_measure. */

/* Charges every wait to the activities that caused it. */
void blame_charge(struct analysis *analysis);

void critical_follow(struct analysis *analysis);

/* Says where each rank that did not finish was, and finds deadlocks. */
void hangs_find(struct analysis *analysis);

/* Adds the findings on imbalance, and sorts all findings. */
void findings_find(struct analysis *analysis);
void findings_sort(struct summary *summary);

/* Decides whether the job is complete, and notes all that is missing or uncertain. */
void quality_assess(struct analysis *analysis);

#endif
