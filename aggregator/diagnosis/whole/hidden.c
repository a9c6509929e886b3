#include "aggregator/diagnosis/rules/cures.h"
#include "aggregator/diagnosis/thresholds.h"
#include "aggregator/diagnosis/whole/whole.h"

#include <math.h>

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* The lower one, of those that are numbers. NaN if there are fewer than two. */
static double median_of(const double *values, size_t count)
{
    VECTOR(double) known = {0};
    for (size_t row = 0; row < count; row++) {
        if (!isnan(values[row]))
            *VECTOR_ADD(known) = values[row];
    }
    VECTOR_SORT(known, compare_numbers);
    double median = known.count > 1 ? known.items[(known.count - 1) / 2] : NAN;
    free(known.items);
    return median;
}

/* The ranks whose value is above the limit, against the others that have one. Frees the values. */
static struct candidate find_sick(const struct ledger *ledger, bool *is_member, double *values,
                                  double limit)
{
    size_t count = ledger->summary->ranks.count;
    bool *is_late = memory_array(count, sizeof *is_late);
    for (size_t row = 0; row < count; row++)
        is_late[row] = values[row] > limit && !ledger->is_named[row];
    struct candidate sick = candidate_of_ranks(&ledger->job, is_member, is_late, LATE_ALWAYS);
    for (size_t row = 0; row < count; row++)
        sick.compared[row] = sick.is_late[row] || values[row] <= limit;
    if (sick.ranks.count)
        candidate_measure(&sick, &ledger->job);
    sick.part = (struct part){0};
    free(values);
    return sick;
}

/* The program would share out among all ranks what each sick one gained. */
static void tell(struct ledger *ledger, const struct candidate *sick, double lost_ns,
                 struct verdict *verdict)
{
    double all_ns = 0;
    for (size_t row = 0; row < ledger->summary->ranks.count; row++)
        all_ns += (double)ledger->job.work[row].time_ns;
    lost_ns *= (double)sick->ranks.count;
    if (ledger_share(ledger, lost_ns) >= LASTING_SHARE && lost_ns >= CPU_LEAD_NS &&
        sick->time_ns.late * SICK_PASS_RATIO > sick->time_ns.others) {
        cures_scale(&verdict->cure, (struct subject){.kind = SUBJECT_WORK}, 0,
                    1 - lost_ns / all_ns);
        ledger_describe(ledger, sick, &verdict->finding);
        ledger_enter(ledger, &sick->ranks, verdict);
    }
    verdict_clear(verdict);
}

static void find_preempted(struct ledger *ledger)
{
    const struct summary *summary = ledger->summary;
    double *shares = candidate_values(summary, NAN);
    for (size_t row = 0; row < summary->ranks.count; row++) {
        const struct usage *work = &ledger->job.work[row];
        /* A rank that mostly sleeps waits for its CPU whenever it wakes, and loses little by it. */
        if (work->hindered_ns[HINDRANCE_BLOCKED] < EXPLAINS_SHARE * (double)work->time_ns)
            shares[row] = work->hindered_ns[HINDRANCE_PREEMPTED] / (double)work->time_ns;
    }
    double usual = median_of(shares, summary->ranks.count);
    /* Where all ranks are short of CPUs, the scheduler is unfair to some rank in any run. */
    if (ledger_is_contended(ledger) && !(usual < WELL_PREEMPTED_SHARE)) {
        free(shares);
        return;
    }
    double limit = usual + SICK_PREEMPTED_SHARE;
    struct candidate sick =
        find_sick(ledger, candidate_all_work(&ledger->job, false), shares, limit);
    struct contrast lost_ns = candidate_hindered(&sick, summary, sick.usages, HINDRANCE_PREEMPTED);
    struct verdict verdict = {.finding = {.kind = FINDING_PREEMPTED,
                                          .rule = RULE_HIDDEN_PREEMPTION,
                                          .when = WHEN_ALWAYS,
                                          .confidence = CONFIDENCE_MEDIUM}};
    evidence_add_contrast(&verdict.finding, QUANTITY_PREEMPTED_TIME, lost_ns);
    tell(ledger, &sick, contrast_lead(lost_ns), &verdict);
    candidate_clear(&sick);
}

/* The stretch or region with most of all ranks' time, or 0. */
static uint32_t longest_work(const struct activities *activities)
{
    int64_t *times_ns = memory_array(activities->all.count, sizeof *times_ns);
    uint32_t longest = 0;
    VECTOR_EACH (usage, activities->usages) {
        if (activity_is_own_work(&activities->all.items[usage->activity]))
            times_ns[usage->activity] += usage->time_ns;
        longest = times_ns[usage->activity] > times_ns[longest] ? usage->activity : longest;
    }
    free(times_ns);
    return longest;
}

static void find_slow_passes(struct ledger *ledger)
{
    const struct summary *summary = ledger->summary;
    uint32_t activity = longest_work(&ledger->open);
    double *passes_ns = candidate_values(summary, NAN);
    VECTOR_EACH (usage, ledger->open.usages) {
        double mean_ns = (double)usage->time_ns / (double)usage->visits;
        /* Passes that vary by more than their mean are no measure of speed. */
        if (activity && usage->activity == activity && usage->visits >= SICK_LEAST_PASSES &&
            usage->squares < 2 * mean_ns * (double)usage->time_ns)
            passes_ns[job_row(&ledger->job, usage->rank)] = mean_ns;
    }
    double limit_ns = SICK_PASS_RATIO * median_of(passes_ns, summary->ranks.count);
    bool *is_member = memory_array(ledger->open.all.count, sizeof *is_member);
    is_member[activity] = true;
    struct candidate sick = find_sick(ledger, is_member, passes_ns, limit_ns);
    sick.is_pool = false;
    struct verdict verdict = {.finding = {.kind = FINDING_UNEXPLAINED,
                                          .rule = RULE_SLOWER_PASSES,
                                          .when = WHEN_ALWAYS,
                                          .confidence = CONFIDENCE_LOW}};
    evidence_add_contrast(&verdict.finding, QUANTITY_PASSES, sick.visits);
    bool does_less = sick.visits.late * SICK_FEWER_PASSES_RATIO < sick.visits.others;
    double due_ns = sick.visits.late * sick.time_ns.others / sick.visits.others;
    tell(ledger, &sick, does_less ? sick.time_ns.late - due_ns : 0, &verdict);
    candidate_clear(&sick);
}

void hidden_find(struct ledger *ledger)
{
    if (ledger->job.roles)
        return;
    find_preempted(ledger);
    if (!ledger_is_contended(ledger))
        find_slow_passes(ledger);
}
