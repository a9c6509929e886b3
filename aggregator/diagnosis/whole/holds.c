#include "aggregator/diagnosis/rules/cures.h"
#include "aggregator/diagnosis/thresholds.h"
#include "aggregator/diagnosis/whole/whole.h"

#include <math.h>

/* The activities whose cost is mostly that of the hold, and the ranks that have a share of it. */
static struct candidate find_holders(const struct ledger *ledger, enum hold hold)
{
    const struct activities *activities = &ledger->open;
    size_t count = ledger->summary->ranks.count;
    bool *is_member = memory_array(activities->all.count, sizeof *is_member);
    bool *is_late = memory_array(count, sizeof *is_late);
    double *costs_ns = candidate_values(ledger->summary, 0);
    double all_ns = 0;
    VECTOR_EACH (usage, activities->usages) {
        if (!usage->activity || usage->hold_costs_ns[hold] <= EXPLAINS_SHARE * usage->cost_ns)
            continue;
        is_member[usage->activity] = true;
        costs_ns[job_row(&ledger->job, usage->rank)] += usage->hold_costs_ns[hold];
        all_ns += usage->hold_costs_ns[hold];
    }
    for (size_t row = 0; row < count; row++)
        is_late[row] = costs_ns[row] > MOVING_COST_SHARE * all_ns / (double)count;
    free(costs_ns);
    return candidate_of_ranks(&ledger->job, is_member, is_late, LATE_IN_TURN);
}

static void tell(struct ledger *ledger, struct candidate *holders, enum hold hold)
{
    double held_ns = 0;
    size_t members = 0;
    VECTOR_EACH (rank, holders->ranks)
        held_ns += holders->usages[job_row(&ledger->job, *rank)].hold_costs_ns[hold];
    for (size_t activity = 0; activity < ledger->open.all.count; activity++)
        members += holders->is_member[activity];
    holders->is_pool =
        members > 1 && ledger->open.all.items[holders->activity].kind != ACTIVITY_REGION;
    struct verdict verdict = {
        .finding = {.kind = hold == HOLD_LOCK ? FINDING_LOCK : FINDING_NO_PROGRESS,
                    .rule = hold == HOLD_LOCK ? RULE_HELD_LOCK : RULE_STALLED_TRANSFER,
                    .when = WHEN_ALWAYS,
                    .confidence = CONFIDENCE_HIGH}};
    name_id pattern = names_add(&ledger->summary->names, hold_pattern(hold));
    cures_scale(&verdict.cure, (struct subject){SUBJECT_PATTERN, pattern, 0}, 0, 0);
    finding_add_evidence(&verdict.finding, QUANTITY_SHARE_EXPLAINED, held_ns / holders->cost_ns,
                         NAN);
    ledger_describe(ledger, holders, &verdict.finding);
    ledger_enter(ledger, &holders->ranks, &verdict);
}

/* The waiters were held up before they could do their own part, and so are late with it in turn.
 * That much of their cost is the hold's doing, and no finding of its own. */
static void excuse_waiters(struct ledger *ledger, const struct candidate *holders)
{
    double open_ns = 0;
    VECTOR_EACH (usage, ledger->open.usages)
        open_ns += usage->cost_ns;
    double kept = fmax(0, 1 - holders->cost_ns / fmax(1, open_ns));
    VECTOR_EACH (usage, ledger->open.usages) {
        if (kept < EXPLAINS_SHARE && !holders->is_late[job_row(&ledger->job, usage->rank)])
            usage->cost_ns = usage->evident_ns = usage->lead_cost_ns = 0;
    }
}

void holds_find(struct ledger *ledger)
{
    for (enum hold hold = 0; hold < HOLD_COUNT; hold++) {
        bool has_any = false;
        VECTOR_EACH (usage, ledger->open.usages)
            has_any |= usage->hold_costs_ns[hold] > 0;
        if (!has_any)
            continue;
        struct candidate holders = find_holders(ledger, hold);
        if (holders.ranks.count &&
            ledger_share(ledger, holders.cost_ns) >=
                (ledger_is_contended(ledger) ? CONTENDED_LASTING_SHARE : LASTING_SHARE) &&
            holders.cost_ns >= LEAST_COST_PER_RANK_NS * (double)ledger->summary->ranks.count) {
            tell(ledger, &holders, hold);
            ledger_settle(ledger, &holders);
            excuse_waiters(ledger, &holders);
        }
        candidate_clear(&holders);
    }
}
