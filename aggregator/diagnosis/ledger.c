#include "aggregator/diagnosis/ledger.h"

#include "aggregator/analysis/coverage/coverage.h"
#include "aggregator/diagnosis/culprit.h"
#include "aggregator/diagnosis/thresholds.h"

#include <math.h>

/* What it takes to be a finding. Shares are of the time of all ranks together. */
struct threshold {
    double lasting_share;
    double lasting_lead; /* over the other ranks' time in the same activity */
    double moving_share;
};

static const struct threshold usual = {LASTING_SHARE, LASTING_LEAD_RATIO, MOVING_SHARE};
static const struct threshold contended = {CONTENDED_LASTING_SHARE, CONTENDED_LASTING_LEAD_RATIO,
                                           CONTENDED_MOVING_SHARE};

/* Whether even the median rank makes the others wait a good deal. */
static bool is_restless(const struct ledger *ledger)
{
    size_t count = ledger->summary->ranks.count;
    size_t above = 0;
    for (size_t row = 0; row < count; row++)
        above +=
            ledger_share(ledger, ledger->job.work[row].cost_ns * (double)count) > RESTLESS_SHARE;
    return 2 * above > count;
}

void ledger_open(struct ledger *ledger, struct trace *trace, const struct activities *activities,
                 const struct kernel_source *kernels, cure_vector *cures)
{
    struct summary *summary = trace->summary;
    struct usage *work = memory_array(summary->ranks.count, sizeof *work);
    *ledger = (struct ledger){
        .job = {.trace = trace,
                .activities = &ledger->open,
                .kernels = kernels,
                .is_cleared = memory_array(activities->all.count, sizeof(bool)),
                .work = work},
        .summary = summary,
        .open = *activities,
        .cures = cures,
        .contention = contention_find(trace),
        .is_named = memory_array(summary->ranks.count, sizeof(bool)),
    };
    ledger->open.usages = (__typeof__(ledger->open.usages)){0};
    VECTOR_EACH (usage, activities->usages) {
        *VECTOR_ADD(ledger->open.usages) = *usage;
        if (activity_is_own_work(&activities->all.items[usage->activity]))
            usages_add_up(&work[job_row(&ledger->job, usage->rank)], usage);
    }
    int64_t run_ns = coverage_judged_run_ns(summary);
    VECTOR_EACH (row, summary->ranks)
        ledger->judged_ns += (double)(row->world ? coverage_judged_ns(row) : run_ns);
    if (summary->narrowing.judged_ns > 0)
        ledger->judged_ns = summary->narrowing.judged_ns / coverage_time_factor(trace);
    ledger->is_restless = is_restless(ledger);
    while (cures->count < summary->findings.count)
        *VECTOR_ADD(*cures) = (struct cure){0};
}

void ledger_close(struct ledger *ledger)
{
    free(ledger->open.usages.items);
    free(ledger->job.is_cleared);
    free((void *)ledger->job.work);
    free((void *)ledger->job.roles);
    free(ledger->is_named);
}

double ledger_share(const struct ledger *ledger, double time_ns)
{
    return time_ns / ledger->judged_ns;
}

/* Whether samples show far more time in one function, and so explain much of the lead. The
 * scheduler can keep a rank from its CPU, but cannot make it compute or sleep. */
static bool leads_in_cpu_time(const struct candidate *candidate)
{
    double extra_ns = (double)candidate->part.time_ns;
    return candidate->lateness == LATE_ALWAYS && candidate->part.name &&
           candidate->part.kind == PART_FUNCTION && extra_ns >= CPU_LEAD_NS &&
           extra_ns > candidate->time_ns.others &&
           extra_ns > CPU_LEAD_SHARE * contrast_lead(candidate->time_ns);
}

/* A rank that waits in calls which were not traced seems to work. */
static bool may_have_waited(const struct ledger *ledger, const struct candidate *candidate)
{
    double bypass_ns = 0;
    VECTOR_EACH (rank, candidate->ranks)
        bypass_ns += (double)summary_rank(ledger->summary, *rank)->bypass_ns;
    return bypass_ns > 0 && !(bypass_ns / (double)candidate->ranks.count <
                              PART_SHARE * contrast_lead(candidate->time_ns));
}

static bool is_large(const struct ledger *ledger, const struct candidate *candidate)
{
    bool is_own_doing = leads_in_cpu_time(candidate) || candidate_pauses(candidate);
    const struct threshold *threshold =
        ledger_is_contended(ledger) && !is_own_doing ? &contended : &usual;
    double share = ledger_share(ledger, candidate->cost_ns);
    if (!candidate->ranks.count || may_have_waited(ledger, candidate) ||
        candidate->cost_ns < LEAST_COST_PER_RANK_NS * (double)ledger->summary->ranks.count)
        return false;
    if (candidate->lateness != LATE_ALWAYS)
        return share >= threshold->moving_share;
    double least_lead =
        ledger->is_restless && !is_own_doing ? SLOWER_CORE_RATIO : threshold->lasting_lead;
    /* A lead makes each other rank wait for as long, at most. */
    double most_ns = contrast_lead(candidate->time_ns) * (double)ledger->summary->ranks.count;
    return share >= threshold->lasting_share && !(most_ns < PART_SHARE * candidate->cost_ns) &&
           !(candidate->time_ns.late < least_lead * candidate->time_ns.others);
}

bool ledger_is_worth_telling(const struct ledger *ledger, const struct candidate *candidate)
{
    if (!is_large(ledger, candidate))
        return false;
    bool is_evident = !(candidate->evident_ns < EVIDENT_SHARE * candidate->cost_ns);
    if (!is_evident && !findings_has_note(ledger->summary, NOTE_CLOCKS_HIDE_CAUSE))
        findings_add_note(ledger->summary, NOTE_CLOCKS_HIDE_CAUSE);
    return is_evident;
}

bool ledger_has_kind(const struct ledger *ledger, enum finding_kind kind)
{
    bool has = false;
    for (size_t index = 0; index < ledger->summary->findings.count; index++) {
        struct finding finding = findings_get(ledger->summary, index);
        has |= finding.kind == kind;
        finding_clear(&finding);
    }
    return has;
}

static void add_culprit_time(const struct profiled_job *job, const struct candidate *candidate,
                             struct finding *finding)
{
    struct culprit_time time = culprit_measure(job, candidate);
    finding_add_evidence(finding, QUANTITY_SAMPLED_TIME, time.total_ns.late, time.total_ns.others)
        ->subject = time.callee;
    if (time.blocked_ns.late > 0)
        finding_add_evidence(finding, QUANTITY_BLOCKED_TIME, time.blocked_ns.late,
                             time.blocked_ns.others);
    if (time.further_ns.late > 0)
        finding_add_evidence(finding, QUANTITY_FURTHER_THREADS_TIME, time.further_ns.late,
                             time.further_ns.others);
}

static struct place locate(const struct activity *activity, const struct candidate *candidate)
{
    static const enum place_kind kinds[] = {
        [ACTIVITY_UNSEEN] = PLACE_NONE,   [ACTIVITY_STRETCH] = PLACE_CODE,
        [ACTIVITY_REGION] = PLACE_REGION, [ACTIVITY_GPU_WAIT] = PLACE_GPU_WAIT,
        [ACTIVITY_CALL] = PLACE_CALL,     [ACTIVITY_TRACER] = PLACE_TRACER};
    static const enum place_part parts[] = {
        [PART_FUNCTION] = PLACE_CALL_PATH, [PART_KERNEL] = PLACE_KERNEL, [PART_COPY] = PLACE_COPY};
    const struct part *part = &candidate->part;
    struct place place = {.kind = PLACE_CODE};
    if (!candidate->is_pool)
        place = (struct place){.kind = kinds[activity->kind],
                               .name = activity->name,
                               .from_site = activity->sites[0],
                               .to_site = activity->sites[1]};
    place.part = part->name ? parts[part->kind] : PLACE_WHOLE;
    place.part_name = part->name;
    place.path = place.part == PLACE_KERNEL ? candidate->launch_path : part->path;
    return place;
}

/* A pool goes by the name of the program's own code, but may have calls among its members. */
static void add_time_in_calls(const struct ledger *ledger, const struct candidate *pool,
                              struct finding *finding)
{
    double calls_ns = 0;
    VECTOR_EACH (usage, ledger->open.usages) {
        if (pool->is_member[usage->activity] && pool->is_late[job_row(&ledger->job, usage->rank)] &&
            ledger->open.all.items[usage->activity].kind == ACTIVITY_CALL)
            calls_ns += (double)usage->time_ns;
    }
    if (calls_ns > 0)
        finding_add_evidence(finding, QUANTITY_TIME_IN_CALLS, calls_ns / (double)pool->ranks.count,
                             NAN);
}

void ledger_describe(const struct ledger *ledger, const struct candidate *candidate,
                     struct finding *finding)
{
    finding->place = locate(&ledger->open.all.items[candidate->activity], candidate);
    finding->cost_ns = llround(candidate->cost_ns);
    finding_add_evidence(finding, QUANTITY_TIME, candidate->time_ns.late,
                         candidate->lateness == LATE_ALWAYS ? candidate->time_ns.others : NAN);
    if (candidate->is_pool)
        add_time_in_calls(ledger, candidate, finding);
    if (candidate->part.path)
        add_culprit_time(&ledger->job, candidate, finding);
}

static bool is_beyond_doubt(const struct ledger *ledger, const struct finding *finding)
{
    const struct evidence *explained = finding_evidence(finding, QUANTITY_SHARE_EXPLAINED);
    const struct summary *summary = ledger->summary;
    bool is_whole =
        summary->narrowing.judged_ns > 0 || (int64_t)summary->ranks.count == summary->facts.size;
    VECTOR_EACH (row, summary->ranks)
        is_whole &= !row->dropped && !coverage_lacks_calls(row);
    return is_whole && !ledger_is_contended(ledger) &&
           ledger_share(ledger, (double)finding->cost_ns) >= CONFIDENT_COST_SHARE &&
           (!explained || explained->value >= CONFIDENT_EXPLAINS_SHARE);
}

/* With a budget's windows, the cost becomes an estimate for the run. */
static void add_cost(const struct ledger *ledger, struct finding *finding)
{
    const struct trace *trace = ledger->job.trace;
    const struct summary *summary = ledger->summary;
    const struct narrowing *narrowing = &summary->narrowing;
    const struct estimate *estimate = &trace->coverage.estimate;
    double judged_ns = (double)coverage_judged_run_ns(summary);
    double run_ns = (double)summary->facts.window_ns;
    double share = ledger_share(ledger, (double)finding->cost_ns);
    if (estimate->factor > 0) {
        finding_add_evidence(finding, QUANTITY_COST_IN_WINDOWS, (double)finding->cost_ns, NAN);
        finding->cost_ns = llround(estimate->factor * (double)finding->cost_ns);
        if (!isnan(estimate->error))
            finding_add_evidence(finding, QUANTITY_COST_ERROR,
                                 estimate->error * (double)finding->cost_ns, NAN);
        share *= estimate->factor / coverage_time_factor(trace);
        run_ns = judged_ns * coverage_time_factor(trace);
    }
    finding_add_evidence(
        finding, narrowing->judged_ns > 0 ? QUANTITY_SHARE_OF_SELECTION : QUANTITY_SHARE_OF_JOB,
        share, NAN);
    finding_add_evidence(
        finding, narrowing->is_shorter ? QUANTITY_SELECTED_TIME : QUANTITY_RUN_TIME, run_ns, NAN);
    if (trace->coverage.unjudged.count)
        finding_add_evidence(finding, QUANTITY_JUDGED_TIME, judged_ns, NAN);
}

void ledger_enter(struct ledger *ledger, const rank_vector *ranks, struct verdict *verdict)
{
    struct summary *summary = ledger->summary;
    struct finding *finding = &verdict->finding;
    finding->ranks = job_rank_list(&ledger->job, ranks);
    finding->host = summary->nodes.items[summary_rank(summary, ranks->items[0])->node].host;
    finding->saving_ns = UNKNOWN;
    if (finding->confidence == CONFIDENCE_HIGH && !is_beyond_doubt(ledger, finding))
        finding->confidence = CONFIDENCE_MEDIUM;
    add_cost(ledger, finding);
    findings_add(summary, finding);
    *VECTOR_ADD(*ledger->cures) = verdict->cure;
    verdict->cure = (struct cure){0};
    VECTOR_EACH (rank, *ranks)
        ledger->is_named[job_row(&ledger->job, *rank)] = true;
    verdict_clear(verdict);
}

/* `kept` is the share of it that the other ranks have too. */
static void remove_hindrance(struct usage *usage, enum hindrance hindrance, double kept)
{
    usage->time_ns =
        max_i64(0, usage->time_ns - llround((1 - kept) * usage->hindered_ns[hindrance]));
    usage->hindered_ns[hindrance] *= kept;
    usage->covariations[hindrance] = 0;
    double visit_ns = (double)usage->time_ns / fmax(1, (double)usage->visits);
    usage->longest_ns = llround(visit_ns);
    usage->squares = visit_ns * (double)usage->time_ns;
}

void ledger_settle(struct ledger *ledger, const struct candidate *candidate)
{
    struct contrast lost =
        candidate_hindered(candidate, ledger->summary, candidate->usages, candidate->hindrance);
    double kept =
        candidate->lateness == LATE_ALWAYS && lost.others < lost.late ? lost.others / lost.late : 0;
    VECTOR_EACH (usage, ledger->open.usages) {
        if (!candidate->is_member[usage->activity] ||
            !candidate->is_late[job_row(&ledger->job, usage->rank)])
            continue;
        usage->cost_ns *= candidate->left_share;
        usage->evident_ns *= candidate->left_share;
        usage->lead_cost_ns *= candidate->left_share;
        memset(usage->hold_costs_ns, 0, sizeof usage->hold_costs_ns);
        ledger->job.is_cleared[usage->activity] |= candidate->hindrance != HINDRANCE_COUNT;
        if (candidate->hindrance != HINDRANCE_COUNT)
            remove_hindrance(usage, candidate->hindrance, kept);
    }
}

void verdict_clear(struct verdict *verdict)
{
    finding_clear(&verdict->finding);
    free(verdict->cure.changes.items);
    *verdict = (struct verdict){0};
}
