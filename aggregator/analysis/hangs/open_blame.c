#include "aggregator/analysis/hangs/open_blame.h"

#include "aggregator/summary/findings.h"
#include "aggregator/summary/states.h"
#include "common/base/ranklist.h"

static rank_vector read_ranks(const struct summary *summary, name_id list)
{
    rank_vector ranks = {0};
    const char *cursor = summary_text(summary, list);
    for (int32_t first = 0, last = 0; ranklist_next(&cursor, &first, &last);) {
        for (int64_t rank = first; rank <= last && rank < summary->facts.size; rank++)
            *VECTOR_ADD(ranks) = (int32_t)rank;
    }
    return ranks;
}

static void index_findings(struct open_blame *blame)
{
    const struct summary *summary = blame->summary;
    for (size_t index = 0; index < summary->findings.count; index++) {
        if (!findings_is_hang(summary, index))
            continue;
        rank_vector ranks = read_ranks(summary, summary->findings.items[index].ranks);
        VECTOR_EACH (rank, ranks)
            map_set(&blame->findings, (uint64_t)*rank, index + 1);
        free(ranks.items);
    }
}

static void index_lists(struct open_blame *blame)
{
    VECTOR_EACH (state, blame->summary->states) {
        if (map_get(&blame->places, state->waits_for))
            continue;
        struct awaited_ranks *list = &blame->lists[blame->list_count++];
        map_set(&blame->places, state->waits_for, blame->list_count);
        list->all = read_ranks(blame->summary, state->waits_for);
        VECTOR_EACH (rank, list->all) {
            if (open_blame_finding(blame, *rank) >= 0)
                *VECTOR_ADD(list->named) = *rank;
        }
    }
}

static size_t place_of_list(const struct open_blame *blame, const struct state_row *state)
{
    return map_get(&blame->places, state->waits_for) - 1;
}

/* A chain leads from each rank to its late one, and ends at a rank that waits for a named one. */
static void follow_chains(struct open_blame *blame)
{
    const struct summary *summary = blame->summary;
    const struct state_row *states = summary->states.items;
    VECTOR(size_t) chain = {0};
    for (size_t first = 0; first < summary->states.count; first++) {
        size_t index = first;
        while (!blame->chain_ends[index]) {
            /* Until the end is known, so that a chain which loops ends too. */
            blame->chain_ends[index] = index + 1;
            *VECTOR_ADD(chain) = index;
            const struct state_row *late = states_find(summary, states[index].late);
            if (late && !blame->lists[place_of_list(blame, &states[index])].named.count)
                index = (size_t)(late - states);
        }
        size_t end = blame->chain_ends[index];
        while (chain.count)
            blame->chain_ends[chain.items[--chain.count]] = end;
    }
    free(chain.items);
}

struct open_blame open_blame_create(const struct summary *summary)
{
    struct open_blame blame = {
        .summary = summary,
        .lists = memory_array(summary->states.count, sizeof(struct awaited_ranks)),
        .chain_ends = memory_array(summary->states.count, sizeof(size_t))};
    index_findings(&blame);
    index_lists(&blame);
    follow_chains(&blame);
    return blame;
}

void open_blame_clear(struct open_blame *blame)
{
    for (size_t list = 0; list < blame->list_count; list++) {
        free(blame->lists[list].all.items);
        free(blame->lists[list].named.items);
    }
    free(blame->lists);
    free(blame->chain_ends);
    map_clear(&blame->findings);
    map_clear(&blame->places);
    *blame = (struct open_blame){0};
}

ptrdiff_t open_blame_finding(const struct open_blame *blame, int32_t rank)
{
    return (ptrdiff_t)map_get(&blame->findings, (uint64_t)rank) - 1;
}

const rank_vector *open_blame_awaited(const struct open_blame *blame, const struct state_row *state)
{
    return &blame->lists[place_of_list(blame, state)].all;
}

static bool has_rank(const rank_vector *ranks, int32_t rank)
{
    return ranks->count &&
           bsearch(&rank, ranks->items, ranks->count, sizeof rank, text_compare_ranks);
}

static void add_charge(charge_vector *charges, struct map *places, int32_t rank, int64_t waited_ns)
{
    size_t place = map_place(places, (uint64_t)rank, charges->count);
    if (place == charges->count)
        VECTOR_ADD(*charges)->rank = rank;
    charges->items[place].waited_ns += waited_ns;
}

/* Thousands of ranks may wait for the same thousands, so a list's waiting is summed first. */
charge_vector open_blame_charges(const struct open_blame *blame, const bool *is_counted)
{
    const struct summary *summary = blame->summary;
    charge_vector charges = {0};
    struct map places = {0};
    int64_t *shared_ns = memory_array(blame->list_count, sizeof *shared_ns);
    for (size_t index = 0; index < summary->states.count; index++) {
        const struct state_row *state = &summary->states.items[index];
        if (!state->waited_ns || state->culprit < 0 || (is_counted && !is_counted[index]))
            continue;
        size_t list = place_of_list(blame, &summary->states.items[blame->chain_ends[index] - 1]);
        if (has_rank(&blame->lists[list].named, state->culprit))
            shared_ns[list] += state->waited_ns;
        else
            add_charge(&charges, &places, state->culprit, state->waited_ns);
    }
    for (size_t list = 0; list < blame->list_count; list++) {
        const rank_vector *named = &blame->lists[list].named;
        for (size_t index = 0; shared_ns[list] && index < named->count; index++)
            add_charge(&charges, &places, named->items[index],
                       open_blame_share_ns(shared_ns[list], index, named->count));
    }
    free(shared_ns);
    map_clear(&places);
    return charges;
}
