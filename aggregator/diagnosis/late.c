#include "aggregator/diagnosis/late.h"

#include "aggregator/diagnosis/culprit.h"
#include "aggregator/diagnosis/rules/cures.h"
#include "aggregator/diagnosis/rules/table.h"
#include "aggregator/diagnosis/thresholds.h"
#include "aggregator/diagnosis/whole/whole.h"
#include "aggregator/diagnosis/widening.h"

static int compare_costs(const void *left, const void *right)
{
    const struct usage *first = left;
    const struct usage *second = right;
    int order = COMPARE(second->cost_ns, first->cost_ns);
    return order ? order : COMPARE(first->activity, second->activity);
}

/* Each activity's open cost, the largest first. The caller frees them. */
static struct usage *rank_activities(const struct activities *activities)
{
    struct usage *sums = memory_array(activities->all.count, sizeof *sums);
    VECTOR_EACH (usage, activities->usages) {
        sums[usage->activity].activity = usage->activity;
        sums[usage->activity].cost_ns += usage->activity ? usage->cost_ns : 0;
    }
    qsort(sums, activities->all.count, sizeof *sums, compare_costs);
    return sums;
}

/* Time in calls counts only if it is large, or has a known reason. What MPI calls back is the
 * program's own work. Where all ranks are short of CPUs, those that make most calls lose most time
 * in them, and are no worse off for that. */
static bool is_doubtful_call(const struct ledger *ledger, const struct candidate *candidate,
                             enum finding_kind kind)
{
    if (ledger->open.all.items[candidate->activity].kind != ACTIVITY_CALL || candidate->part.name ||
        kind == FINDING_IO || (kind == FINDING_PREEMPTED && !ledger_is_contended(ledger)))
        return false;
    return ledger_is_contended(ledger) ||
           ledger_share(ledger, candidate->cost_ns) < IN_CALL_SHARE ||
           ledger_has_kind(ledger, FINDING_LATENCY_BOUND) ||
           ledger_has_kind(ledger, FINDING_BANDWIDTH_BOUND);
}

/* A rank loses its CPU in whatever it happens to do. Ranks that share a core are named with their
 * work, but not with a call in which they let each other run. */
static bool blames_no_code(const struct ledger *ledger, const struct candidate *candidate,
                           const struct finding *finding)
{
    return finding->kind == FINDING_PREEMPTED || finding->rule == RULE_WRITER_CPU ||
           (finding->kind == FINDING_SHARED_CORE &&
            ledger->open.all.items[candidate->activity].kind == ACTIVITY_CALL);
}

/* Decides about the candidate, of whose ranks `whole` has all that shows the same cause. Returns
 * the one of the two that the finding is to name, with all of the cost. */
static struct candidate *decide(struct ledger *ledger, struct candidate *candidate,
                                struct candidate *whole, struct verdict *verdict)
{
    double held = whole == candidate ? 1 : widening_share_held(ledger->summary, candidate, whole);
    struct candidate *named = held < CULPRIT_SHARE ? whole : candidate;
    rules_decide(&ledger->job, named, held < WHOLE_LEAD_SHARE ? whole : named, verdict);
    whole->has_one_cause = named->has_one_cause;
    if (whole->has_one_cause || whole->ranks.count != named->ranks.count) {
        memmove(whole->is_late, named->is_late, ledger->summary->ranks.count);
        candidate_measure(whole, &ledger->job);
    }
    named->cost_ns = whole->cost_ns;
    named->evident_ns = whole->evident_ns;
    if (named != whole && held < WHOLE_LEAD_SHARE && whole->hindrance == HINDRANCE_COUNT)
        evidence_add_contrast(&verdict->finding, QUANTITY_ALL_WORK_TIME, whole->time_ns);
    /* Time in the kernel may have no samples, so the few beside it must name the function. */
    if (verdict->finding.kind == FINDING_IO && !named->part.name && named->lateness == LATE_ALWAYS)
        named->part = culprit_find(&ledger->job, named, true, 1);
    if (!blames_no_code(ledger, named, &verdict->finding))
        return named;
    whole->part = (struct part){0};
    return whole;
}

/* Whatever makes some ranks late also puts the others out of step. And a few ranks that a finding
 * has named are no measure of all the rest. */
static bool is_echo(const struct ledger *ledger, const struct candidate *candidate,
                    const struct finding *finding)
{
    size_t count = ledger->summary->ranks.count;
    bool has_measure = candidate->lateness != LATE_ALWAYS || 2 * candidate->ranks.count <= count ||
                       candidate->ranks.count == count;
    for (size_t row = 0; row < count; row++)
        has_measure |=
            candidate->compared[row] && !candidate->is_late[row] && !ledger->is_named[row];
    return ledger->summary->findings.count && (finding->rule == RULE_OUT_OF_STEP || !has_measure);
}

/* Returns whether it has settled anything. */
static bool consider(struct ledger *ledger, struct candidate *candidate)
{
    if (!candidate->ranks.count || candidate->lateness == LATE_BY_CHANCE)
        return false;
    if (noise_explains(ledger, candidate))
        return noise_tell(ledger);
    bool widens = widening_applies(ledger, candidate);
    struct candidate wide = widens ? widening_make(ledger, candidate) : (struct candidate){0};
    struct candidate *whole = widens ? &wide : candidate;
    struct verdict verdict = {0};
    const struct candidate *named = decide(ledger, candidate, whole, &verdict);
    bool echoes = is_echo(ledger, named, &verdict.finding);
    bool tells = ledger_is_worth_telling(ledger, named) && !echoes &&
                 !is_doubtful_call(ledger, named, verdict.finding.kind);
    if (tells) {
        ledger_describe(ledger, named, &verdict.finding);
        ledger_enter(ledger, &named->ranks, &verdict);
    }
    /* Pauses too small to tell must not hide what else is in the activity. */
    bool settles = tells || echoes || candidate_pauses(candidate);
    if (settles)
        ledger_settle(ledger, whole);
    verdict_clear(&verdict);
    candidate_clear(&wide);
    return settles;
}

/* The measured wait is all the evidence that this needs, whenever and on whichever ranks it falls.
 */
static void consider_writer(struct ledger *ledger, struct candidate *candidate)
{
    if (!candidate->ranks.count || ledger_share(ledger, candidate->cost_ns) < LASTING_SHARE)
        return;
    struct verdict verdict = {.finding = {.kind = FINDING_TRACER,
                                          .rule = RULE_WRITER_WAIT,
                                          .when = candidate_when(candidate),
                                          .confidence = CONFIDENCE_HIGH}};
    cures_scale(&verdict.cure, (struct subject){.kind = SUBJECT_TRACER}, 0, 0);
    ledger_describe(ledger, candidate, &verdict.finding);
    ledger_enter(ledger, &candidate->ranks, &verdict);
}

static struct candidate examine(const struct ledger *ledger, uint32_t activity)
{
    struct candidate candidate = candidate_examine(&ledger->job, activity);
    struct candidate turns;
    if (!widening_finds_turns(ledger, &candidate, &turns))
        return candidate;
    candidate_clear(&candidate);
    return turns;
}

/* Beside a lasting lead, the other ranks are charged with their jitter. So once an activity has a
 * finding, a further one needs a lasting lead or a pause. */
static void consider_activity(struct ledger *ledger, uint32_t activity, bool has_finding)
{
    bool goes_on = true;
    for (int round = 0; goes_on && round < FINDINGS_PER_ACTIVITY; round++) {
        struct candidate candidate = examine(ledger, activity);
        bool is_clear = candidate.lateness == LATE_ALWAYS || candidate_pauses(&candidate);
        if (activity == ledger->open.tracer)
            consider_writer(ledger, &candidate);
        goes_on = activity != ledger->open.tracer && candidate.cost_ns > 0 &&
                  (is_clear || !has_finding) && consider(ledger, &candidate);
        has_finding = !candidate_pauses(&candidate);
        candidate_clear(&candidate);
    }
}

/* Call paths part the code between calls finely, and so may spread one lead over many stretches
 * that are each too small to stand out. */
static void consider_rest(struct ledger *ledger)
{
    const struct activities *activities = &ledger->open;
    bool *is_member = memory_array(activities->all.count, sizeof *is_member);
    struct usage costliest = {0};
    VECTOR_EACH (usage, activities->usages) {
        is_member[usage->activity] =
            activities->all.items[usage->activity].kind == ACTIVITY_STRETCH;
        if (is_member[usage->activity] && usage->cost_ns > costliest.cost_ns)
            costliest = *usage;
    }
    if (!costliest.activity) {
        free(is_member);
        return;
    }
    struct candidate pool = candidate_examine_pool(&ledger->job, costliest.activity, is_member);
    if (pool.lateness == LATE_ALWAYS)
        consider(ledger, &pool);
    candidate_clear(&pool);
}

static double open_cost_ns(const struct ledger *ledger, uint32_t activity)
{
    double cost_ns = 0;
    VECTOR_EACH (usage, ledger->open.usages)
        cost_ns += usage->activity == activity ? usage->cost_ns : 0;
    return cost_ns;
}

void late_find(struct ledger *ledger)
{
    struct usage *sums = rank_activities(&ledger->open);
    for (size_t index = 0;
         index < min_u64(ledger->open.all.count, CANDIDATE_LIMIT) && sums[index].cost_ns > 0;
         index++) {
        double cost_ns = open_cost_ns(ledger, sums[index].activity);
        if (cost_ns > 0)
            consider_activity(ledger, sums[index].activity,
                              cost_ns < EXPLAINS_SHARE * sums[index].cost_ns);
    }
    free(sums);
    if (ledger->summary->call_paths.count)
        consider_rest(ledger);
}
