/* A call that was stuck when the record ended has no dependency, and so no wait. The summary's
 * states say how long it waited, and for whom. */
#include "aggregator/analysis/analysis.h"
#include "aggregator/analysis/hangs/open_blame.h"
#include "aggregator/analysis/metrics/totals.h"
#include "aggregator/summary/states.h"

#define OPEN_WAIT_WORDS "open call"
#define OPEN_CAUSE_WORDS "not arriving before the end"

/* Open calls add at most this many pairs of a waiting and a late rank: all of them for 256 ranks.
 */
#define PAIR_LIMIT 65536

static void add_pair(struct summary *summary, struct map *places, int32_t waiter, int32_t late,
                     int64_t waited_ns)
{
    size_t place =
        map_place(places, map_pair((uint32_t)waiter, (uint32_t)late), summary->waits.count);
    if (place == summary->waits.count)
        *VECTOR_ADD(summary->waits) = (struct wait_row){waiter, late, 0, 0};
    summary->waits.items[place].count++;
    summary->waits.items[place].wait_ns += waited_ns;
}

/* A call's waiting is divided among the ranks that it waits for. Where those are too many, each
 * waiting rank takes a different run of them. */
static void add_pairs(struct summary *summary, const struct open_blame *blame)
{
    size_t most = max_u64(1, PAIR_LIMIT / (uint64_t)max_i64(1, summary->facts.size));
    struct map places = {0};
    VECTOR_EACH (pair, summary->waits)
        map_place(&places, map_pair((uint32_t)pair->waiter, (uint32_t)pair->late), places.count);
    VECTOR_EACH (state, summary->states) {
        if (!state->waited_ns || state->late < 0)
            continue;
        const rank_vector *awaited = open_blame_awaited(blame, state);
        size_t count = min_u64(awaited->count, most);
        if (!count)
            add_pair(summary, &places, state->rank, state->late, state->waited_ns);
        for (size_t index = 0; index < count; index++)
            add_pair(summary, &places, state->rank,
                     awaited->items[((size_t)state->rank * count + index) % awaited->count],
                     open_blame_share_ns(state->waited_ns, index, count));
    }
    map_clear(&places);
}

static struct rank_row *row_of(struct summary *summary, int32_t rank)
{
    const struct rank_row *row = summary_rank(summary, rank);
    return row ? &summary->ranks.items[row - summary->ranks.items] : NULL;
}

static void add_causes(struct summary *summary, const struct open_blame *blame)
{
    charge_vector charges = open_blame_charges(blame, NULL);
    VECTOR_EACH (charge, charges) {
        *VECTOR_ADD(summary->causes) = (struct cause_row){
            charge->rank, names_add(&summary->names, OPEN_CAUSE_WORDS), charge->waited_ns};
        if (row_of(summary, charge->rank))
            row_of(summary, charge->rank)->caused_wait_ns += charge->waited_ns;
    }
    summary_sort_causes(summary);
    free(charges.items);
}

static void add_to_call_paths(struct summary *summary)
{
    struct map waits_ns = {0};
    VECTOR_EACH (state, summary->states) {
        uint64_t key = map_pair(state->call, summary->sites.items[state->site].path);
        map_set(&waits_ns, key, map_get(&waits_ns, key) + (uint64_t)state->waited_ns);
    }
    VECTOR_EACH (row, summary->call_paths)
        row->wait_ns =
            min_i64(row->total_ns,
                    row->wait_ns + (int64_t)map_get(&waits_ns, map_pair(row->name, row->path)));
    map_clear(&waits_ns);
}

static void add_open_waits(struct trace *trace, void *unused)
{
    (void)unused;
    struct summary *summary = trace->summary;
    if (!summary->states.count)
        return;
    VECTOR_EACH (state, summary->states) {
        const struct total_row *call = tally_find(summary, state->rank, TOTAL_CALL, state->call);
        row_of(summary, state->rank)->waited_ns += state->waited_ns;
        if (call)
            summary->totals.items[call - summary->totals.items].wait_ns +=
                min_i64(state->waited_ns, call->total_ns - call->wait_ns);
    }
    struct tally tally = {.summary = summary};
    VECTOR_EACH (state, summary->states) {
        if (state->waited_ns)
            tally_add_covered(tally_row(&tally, state->rank, TOTAL_WAIT,
                                        names_add(&summary->names, OPEN_WAIT_WORDS)),
                              (struct sum){1, state->waited_ns, 0});
    }
    tally_finish(&tally, team_alone());
    add_to_call_paths(summary);
    struct open_blame blame = open_blame_create(summary);
    add_pairs(summary, &blame);
    add_causes(summary, &blame);
    open_blame_clear(&blame);
}

const struct pass open_waits_pass = {
    .name = "open waits",
    .needs = PRODUCTS(&findings_product),
    .begin = add_open_waits,
};
