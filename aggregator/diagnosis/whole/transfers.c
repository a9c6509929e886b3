#include "aggregator/diagnosis/rules/cures.h"
#include "aggregator/diagnosis/thresholds.h"
#include "aggregator/diagnosis/whole/whole.h"
#include "aggregator/summary/paths.h"

#include <math.h>

/* Some calls, on all ranks together. */
struct calls {
    name_id name;
    uint32_t path;
    double count;
    double transfer_ns;
};

/* The names of the calls that communicate, less those in which MPI calls the program back. */
static struct map communicating_names(const struct ledger *ledger)
{
    struct map names = {0};
    VECTOR_EACH (operation, ledger->job.trace->operations) {
        if (operation->kind != OPERATION_FILE && operation->kind != OPERATION_LIFETIME)
            map_set(&names, operation->name, 1);
    }
    VECTOR_EACH (part, ledger->open.parts) {
        const struct activity *activity = &ledger->open.all.items[part->activity];
        if (activity->kind == ACTIVITY_CALL)
            map_set(&names, activity->name, 0);
    }
    return names;
}

/* `all` gets the time of those calls that is not waiting. Returns the function with most of it. */
static struct calls add_up(const struct ledger *ledger, const struct map *names, struct usage *all)
{
    struct calls *sums = memory_array(ledger->open.all.count, sizeof *sums);
    struct calls longest = {0};
    VECTOR_EACH (usage, ledger->open.usages) {
        const struct activity *activity = &ledger->open.all.items[usage->activity];
        if (activity->kind != ACTIVITY_CALL || !map_get(names, activity->name))
            continue;
        struct calls *sum = &sums[usage->activity];
        *sum = (struct calls){activity->name, 0, sum->count + (double)usage->visits,
                              sum->transfer_ns + (double)usage->time_ns};
        longest = sum->transfer_ns > longest.transfer_ns ? *sum : longest;
        usages_add_up(all, usage);
    }
    free(sums);
    return longest;
}

static struct calls narrow_to_path(const struct summary *summary, struct calls calls)
{
    struct calls longest = {0};
    VECTOR_EACH (row, summary->call_paths) {
        if (row->name == calls.name && (double)(row->total_ns - row->wait_ns) > longest.transfer_ns)
            longest = (struct calls){row->name, row->path, (double)row->count,
                                     (double)(row->total_ns - row->wait_ns)};
    }
    return longest.name ? longest : calls;
}

/* The mean over that function's calls. One that only completes transfers has no bytes of its own,
 * and takes the mean of the job's messages. NaN if there is neither. */
static double mean_bytes(const struct summary *summary, name_id name)
{
    double bytes = 0;
    double count = 0;
    VECTOR_EACH (total, summary->totals) {
        bytes += total->kind == TOTAL_CALL && total->name == name ? (double)total->amount : 0;
        count += total->kind == TOTAL_CALL && total->name == name ? (double)total->count : 0;
    }
    const char *text = summary_text(summary, name);
    if (bytes > 0 || (!strstr(text, "Wait") && !strstr(text, "Test")))
        return bytes / count;
    count = 0;
    VECTOR_EACH (messages, summary->messages) {
        bytes += (double)messages->bytes;
        count += (double)messages->count;
    }
    return bytes / count;
}

/* The waiting of a call that found no partner looks like transfer. */
static bool is_all_matched(const struct summary *summary)
{
    bool is_matched = summary->facts.size > 1 && coverage_has_partners(summary);
    VECTOR_EACH (row, summary->ranks)
        is_matched &= !row->dropped;
    return is_matched;
}

static void tell(struct ledger *ledger, struct calls calls, double all_ns, double bytes)
{
    const struct summary *summary = ledger->summary;
    bool is_large = bytes >= LARGE_TRANSFER_BYTES;
    bool is_most = calls.transfer_ns >= WHOLE_LEAD_SHARE * all_ns;
    uint32_t path = calls.path;
    while (path && paths_frame(summary, path)->owner != OWNER_PROGRAM)
        path = paths_parent(summary, path);
    struct verdict verdict = {
        .finding = {.kind = is_large ? FINDING_BANDWIDTH_BOUND : FINDING_LATENCY_BOUND,
                    .rule = is_large ? RULE_LARGE_TRANSFERS : RULE_SMALL_TRANSFERS,
                    .when = WHEN_ALWAYS,
                    .confidence = calls.transfer_ns > EXPLAINS_SHARE * all_ns ? CONFIDENCE_HIGH
                                                                              : CONFIDENCE_MEDIUM,
                    .place = {.kind = PLACE_CALL,
                              .name = calls.name,
                              .part = path ? PLACE_CALL_PATH : PLACE_WHOLE,
                              .part_name = path ? paths_frame(summary, path)->function : 0,
                              .path = path},
                    .cost_ns = llround(all_ns)}};
    rank_vector ranks = {0};
    VECTOR_EACH (row, summary->ranks)
        *VECTOR_ADD(ranks) = row->rank;
    struct finding *finding = &verdict.finding;
    finding_add_evidence(finding, QUANTITY_TRANSFER_TIME, all_ns / (double)ranks.count, NAN);
    finding_add_evidence(finding, QUANTITY_SHARE_OF_TRANSFER, fmin(1, calls.transfer_ns / all_ns),
                         NAN);
    finding_add_evidence(finding, QUANTITY_CALLS, calls.count / (double)ranks.count, NAN);
    finding_add_evidence(finding, QUANTITY_CALL_SIZE, bytes, NAN);
    cures_scale(
        &verdict.cure,
        (struct subject){SUBJECT_TRANSFER, is_most ? calls.name : 0, is_most ? calls.path : 0}, 0,
        0);
    /* Fewer calls also take less tracing. */
    if (!is_large)
        cures_scale(&verdict.cure, (struct subject){.kind = SUBJECT_TRACER}, 0, 0);
    ledger_enter(ledger, &ranks, &verdict);
    memset(ledger->is_named, false, ranks.count);
    free(ranks.items);
}

void transfers_find(struct ledger *ledger)
{
    const struct summary *summary = ledger->summary;
    if (!is_all_matched(summary))
        return;
    struct map names = communicating_names(ledger);
    struct usage all = {0};
    struct calls calls = narrow_to_path(summary, add_up(ledger, &names, &all));
    map_clear(&names);
    double transfer_ns = (double)all.time_ns;
    double lost_ns = all.hindered_ns[HINDRANCE_PREEMPTED] + all.hindered_ns[HINDRANCE_TRACER];
    if (ledger_share(ledger, transfer_ns - lost_ns) <
            (ledger_is_contended(ledger) ? CONTENDED_TRANSFER_SHARE : TRANSFER_SHARE) ||
        transfer_ns < LEAST_COST_PER_RANK_NS * (double)summary->ranks.count)
        return;
    double bytes = mean_bytes(summary, calls.name);
    if (calls.transfer_ns / calls.count < LONGEST_LATENCY_NS + bytes / LEAST_BANDWIDTH * NS_PER_S)
        tell(ledger, calls, transfer_ns, bytes);
}
