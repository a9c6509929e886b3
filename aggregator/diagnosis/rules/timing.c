#include "aggregator/diagnosis/rules/timing.h"

#include "aggregator/analysis/coverage/coverage.h"
#include "aggregator/diagnosis/rules/cures.h"
#include "aggregator/diagnosis/thresholds.h"

#include <math.h>

static bool takes_turns(const struct rule_context *context)
{
    return context->candidate->lateness == LATE_IN_TURN;
}

static void add_path_share(const struct rule_context *context, struct finding *finding)
{
    finding_add_evidence(finding, QUANTITY_SHARE_ON_CRITICAL_PATH,
                         fmin(1, context->candidate->on_path_share), NAN);
}

const struct rule timing_taking_turns = {
    .name = RULE_TAKING_TURNS,
    .kind = FINDING_SERIALISATION,
    .confidence = CONFIDENCE_HIGH,
    .fits = takes_turns,
    .add_evidence = add_path_share,
    .cure = cures_overlap_turns,
};

struct phase {
    bool exists;
    double from_ns;
    double to_ns;
};

static double longest_phase_ns(const struct rule_context *context, double run_ns)
{
    const struct candidate *candidate = context->scope;
    double lost_ns = candidate->lateness == LATE_ALWAYS
                         ? candidate->time_ns.late - candidate->time_ns.others
                         : 0;
    double recorded_ns = 0;
    VECTOR_EACH (row, context->trace->summary->ranks)
        recorded_ns = fmax(recorded_ns, fmin(run_ns, (double)coverage_judged_ns(row)));
    /* Where the examined time is cut, a visit's cost may lie beyond the cut, and make it seem calm.
     */
    if (context->trace->coverage.unjudged.count)
        recorded_ns -=
            (double)candidate->usages[job_row(context->job, candidate->ranks.items[0])].longest_ns;
    /* A budget's windows stand for the time between them. */
    return coverage_time_factor(context->trace) *
           fmin(PHASE_RUN_SHARE * (recorded_ns - lost_ns) + lost_ns,
                PHASE_RUN_SHARE_WITH_LOSS * recorded_ns);
}

static double judged_ns(const struct trace *trace, struct phase phase)
{
    struct interval time = {(int64_t)phase.from_ns, (int64_t)phase.to_ns};
    return (double)(time.end_ns - time.start_ns -
                    intervals_overlap_ns(&trace->coverage.unjudged, time));
}

/* The shortest run of bins that holds most of the candidate's cost, beside an even share of what
 * other ranks cost, if that is short enough to be a phase. It must also hold few enough of a
 * budget's windows, since only the other windows can show that the rest of the run was calm. */
static struct phase find_phase(const struct rule_context *context)
{
    const struct candidate *candidate = context->scope;
    const struct activities *activities = context->job->activities;
    double before[PHASE_BINS + 1] = {0};
    for (size_t bin = 0; bin < PHASE_BINS; bin++)
        before[bin + 1] = before[bin] + candidate->cost_by_phase[bin];
    double run_ns = (double)(activities->end_ns - activities->start_ns);
    double bin_ns = run_ns / PHASE_BINS;
    double longest_ns = PHASE_COST_SHARE * longest_phase_ns(context, run_ns);
    double longest_judged_ns = longest_ns / coverage_time_factor(context->trace);
    double background_ns = (before[PHASE_BINS] - candidate->cost_ns) / PHASE_BINS;
    for (size_t width = 1; (double)width * bin_ns < longest_ns; width++) {
        for (size_t first = 0; first + width <= PHASE_BINS; first++) {
            if (before[first + width] - before[first] - background_ns * (double)width <
                PHASE_COST_SHARE * candidate->cost_ns)
                continue;
            double from_ns = (double)activities->start_ns + (double)first * bin_ns;
            struct phase phase = {true, from_ns, from_ns + (double)width * bin_ns};
            if (judged_ns(context->trace, phase) < longest_judged_ns)
                return phase;
        }
    }
    return (struct phase){0};
}

static bool holds_most_launches(const struct rule_context *context, struct phase phase)
{
    if (!context_is_about_kernel(context))
        return false;
    const struct trace *trace = context->trace;
    struct kernel_stats *launches = context->job->kernels->ask(
        trace, context->part.name, (struct interval){(int64_t)phase.from_ns, (int64_t)phase.to_ns});
    struct kernel_stats own =
        launches[trace_number(trace, trace_primary(trace, context->candidate->ranks.items[0]))];
    free(launches);
    return own.count && (double)own.inside / (double)own.count > PHASE_LAUNCH_SHARE;
}

enum finding_when timing_when(const struct rule_context *context)
{
    struct phase phase = takes_turns(context) ? (struct phase){0} : find_phase(context);
    return phase.exists && !holds_most_launches(context, phase)
               ? WHEN_PHASE
               : candidate_when(context->candidate);
}

/* Its own CPU ran for the extra time, or its GPU did. */
static bool is_work(const struct rule_context *context)
{
    return context->shows_work || context->waits_unseen ||
           (context_waits_for_gpu(context) && context->part.name);
}

static bool is_one_phase(const struct rule_context *context)
{
    return context->when == WHEN_PHASE && is_work(context);
}

void timing_add_phase(const struct rule_context *context, struct finding *finding)
{
    struct phase phase = find_phase(context);
    finding_add_evidence(finding, QUANTITY_PHASE_START, phase.from_ns, NAN);
    finding_add_evidence(finding, QUANTITY_PHASE_END, phase.to_ns, NAN);
}

const struct rule timing_one_phase = {
    .name = RULE_ONE_PHASE,
    .kind = FINDING_ONE_PHASE,
    .confidence = CONFIDENCE_MEDIUM,
    .fits = is_one_phase,
    .cure = cures_spread,
};

static bool is_moving(const struct rule_context *context)
{
    return context->when == WHEN_MOVING && is_work(context);
}

const struct rule timing_changing_ranks = {
    .name = RULE_CHANGING_RANKS,
    .kind = FINDING_MOVING_STRAGGLER,
    .confidence = CONFIDENCE_MEDIUM,
    .fits = is_moving,
    .cure = cures_spread,
};
