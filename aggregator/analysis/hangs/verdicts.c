#include "aggregator/analysis/hangs/verdicts.h"

#include "aggregator/analysis/hangs/open_blame.h"

#include <math.h>

int64_t verdicts_explain(struct search *search, rank_vector *reached, size_t *behind)
{
    int64_t cost_ns = 0;
    *behind = 0;
    VECTOR_EACH (index, *reached)
        search->explained[*index] = true;
    for (size_t next = 0; next < reached->count; next++) {
        int32_t index = reached->items[next];
        const struct vertex *vertex = &search->graph.vertices.items[index];
        /* The time between polls may be work. */
        if (vertex->stuck && vertex->state)
            cost_ns += vertex->state->stance.kind == STANCE_POLLING ? vertex->state->waited_ns
                                                                    : vertex->state->for_ns;
        int32_t own = vertex->process ? index + 1 : 0;
        VECTOR_EACH (waiter, search->waiters[index]) {
            if (search->explained[*waiter])
                continue;
            search->explained[*waiter] = true;
            search->culprits[*waiter] = search->culprits[index] ? search->culprits[index] : own;
            *behind += search->graph.vertices.items[*waiter].process != NULL;
            *VECTOR_ADD(*reached) = *waiter;
        }
    }
    return cost_ns;
}

void verdicts_add_blocked_time(struct finding *finding, const struct vertex *vertex)
{
    int64_t for_ns = vertex->state->for_ns;
    finding_add_evidence(finding, QUANTITY_BLOCKED_TIME, for_ns == UNKNOWN ? NAN : (double)for_ns,
                         NAN)
        ->rank = vertex->process->rank;
}

/* 0 for none. Frees them. */
static name_id name_ranks(struct summary *summary, rank_vector *ranks)
{
    name_id list = names_take(&summary->names, text_rank_list(ranks));
    free(ranks->items);
    return list;
}

/* Whether no thread of any rank can call MPI any more. */
static bool is_frozen(const struct search *search)
{
    const struct summary *summary = search->summary;
    bool is_frozen = (int64_t)summary->ranks.count == summary->facts.size;
    for (size_t row = 0; is_frozen && row < summary->ranks.count; row++) {
        const struct blocked_state *state = search->graph.vertices.items[row].state;
        is_frozen = summary->ranks.items[row].complete ||
                    (state->is_stuck && !state->has_free_thread && !state->is_polling);
    }
    return is_frozen;
}

/* One thread of each rank is in the graph. Another may act, now or when its own call returns. */
static void judge(const struct search *search, struct finding *finding, const rank_vector *vertices)
{
    rank_vector polling = {0};
    rank_vector threaded = {0};
    bool is_unplaced = false;
    VECTOR_EACH (index, *vertices) {
        const struct vertex *vertex = &search->graph.vertices.items[*index];
        if (!vertex->process || finding->rule == RULE_MISMATCH)
            continue;
        is_unplaced |= vertex->is_unplaced;
        if (vertex->state->is_polling)
            *VECTOR_ADD(polling) = vertex->process->rank;
        if (vertex->state->has_free_thread ||
            (vertex->process->is_threaded && !vertex->process->is_serialised))
            *VECTOR_ADD(threaded) = vertex->process->rank;
    }
    threaded.count = threaded.count && is_frozen(search) ? 0 : threaded.count;
    bool is_certain = !polling.count && !threaded.count;
    finding->kind = is_certain ? FINDING_DEADLOCK : FINDING_POSSIBLE_DEADLOCK;
    finding->confidence = !is_certain   ? CONFIDENCE_LOW
                          : is_unplaced ? CONFIDENCE_MEDIUM
                                        : CONFIDENCE_HIGH;
    name_id lists[] = {name_ranks(search->summary, &polling),
                       name_ranks(search->summary, &threaded)};
    if (lists[0])
        finding_add_evidence(finding, QUANTITY_POLLING, 1, NAN)->subject = lists[0];
    if (lists[1])
        finding_add_evidence(finding, QUANTITY_FURTHER_THREADS, 1, NAN)->subject = lists[1];
}

/* The first whose sender the finding names. */
static void add_near_miss(const struct search *search, struct finding *finding,
                          const rank_vector *reached, size_t named)
{
    const struct trace *trace = search->trace;
    struct map senders = {0};
    for (size_t place = 0; place < named; place++)
        map_set(&senders, (uint64_t)reached->items[place], 1);
    VECTOR_EACH (index, *reached) {
        const struct vertex *vertex = &search->graph.vertices.items[*index];
        const struct need *need = vertex->near_miss;
        if (!need || !map_get(&senders, trace_primary(trace, need->near_miss.sender)->row))
            continue;
        finding_add_evidence(finding, QUANTITY_RECEIVER, vertex->process->rank, NAN);
        finding_add_evidence(finding, QUANTITY_SENDER, need->near_miss.sender, NAN);
        if (need->tag != TAG_ANY && need->tag != need->near_miss.tag)
            finding_add_evidence(finding, QUANTITY_TAG, need->tag, need->near_miss.tag);
        else
            finding_add_evidence(finding, QUANTITY_COMMUNICATOR,
                                 trace_shown_communicator(trace, need->communicator),
                                 trace_shown_communicator(trace, need->near_miss.communicator));
        break;
    }
    map_clear(&senders);
}

void verdicts_add(struct search *search, struct finding *finding, rank_vector *vertices)
{
    rank_vector ranks = {0};
    VECTOR_EACH (index, *vertices) {
        const struct vertex *vertex = &search->graph.vertices.items[*index];
        if (vertex->process && !ranks.count)
            finding->place.path = vertex->state->stance.path;
        if (vertex->process)
            *VECTOR_ADD(ranks) = vertex->process->rank;
    }
    finding->ranks = name_ranks(search->summary, &ranks);
    if (finding->kind == FINDING_OTHER)
        judge(search, finding, vertices);
    else if (finding->kind == FINDING_POSSIBLE_DEADLOCK)
        finding->confidence = CONFIDENCE_LOW;
    size_t named = vertices->count;
    size_t behind = 0;
    finding->cost_ns = verdicts_explain(search, vertices, &behind);
    finding->saving_ns = UNKNOWN;
    finding_add_evidence(finding, QUANTITY_RANKS_BEHIND, (double)behind, NAN);
    /* A rank that is merely slow may have sent for a later receive. */
    const struct vertex *first = &search->graph.vertices.items[vertices->items[0]];
    if (finding->rule != RULE_ABSENT || first->process->ending == ENDING_EXIT)
        add_near_miss(search, finding, vertices, named);
    findings_add(search->summary, finding);
    finding_clear(finding);
    free(vertices->items);
    *vertices = (rank_vector){0};
}

static name_id list_awaited(struct search *search, const struct vertex *vertex)
{
    const struct vertex *vertices = search->graph.vertices.items;
    rank_vector ranks = {0};
    VECTOR_EACH (rank, vertex->unknown)
        *VECTOR_ADD(ranks) = *rank;
    VECTOR_EACH (edge, vertex->edges) {
        if (vertices[*edge].process)
            *VECTOR_ADD(ranks) = vertices[*edge].process->rank;
        for (size_t index = 0; !vertices[*edge].process && index < vertices[*edge].edges.count;
             index++)
            *VECTOR_ADD(ranks) = vertices[vertices[*edge].edges.items[index]].process->rank;
    }
    return name_ranks(search->summary, &ranks);
}

/* The first rank with data that it waits for. In a dispute, that is the one whose call differs. */
static int32_t find_late(const struct search *search, const struct vertex *vertex)
{
    const struct vertex *vertices = search->graph.vertices.items;
    if (vertex->dispute)
        return vertex->dispute->calls[vertex->process->rank != vertex->dispute->calls[1].rank].rank;
    VECTOR_EACH (edge, vertex->edges) {
        const struct vertex *next = &vertices[*edge];
        if (!next->process && next->edges.count)
            next = &vertices[next->edges.items[0]];
        if (next->process)
            return next->process->rank;
    }
    return PEER_NONE;
}

void verdicts_list_states(struct search *search)
{
    struct summary *summary = search->summary;
    const struct vertex *vertices = search->graph.vertices.items;
    struct map lists = {0}; /* all ranks of a collective wait for the same ones */
    for (size_t row = 0; row < summary->ranks.count; row++) {
        const struct vertex *vertex = &vertices[row];
        if (summary->ranks.items[row].complete && !search->explained[row])
            continue;
        uint64_t key = vertex->edges.count == 1 && !vertex->unknown.count
                           ? (uint64_t)vertex->edges.items[0]
                           : ~row;
        if (!map_get(&lists, key))
            map_set(&lists, key, 1 + (uint64_t)list_awaited(search, vertex));
        struct state_row *state =
            states_add(summary, vertex->process->rank, &vertex->state->stance,
                       (name_id)(map_get(&lists, key) - 1), vertex->state->for_ns);
        state->collective = vertex->collective;
        state->late = find_late(search, vertex);
        state->culprit =
            search->culprits[row] ? vertices[search->culprits[row] - 1].process->rank : state->late;
        bool is_waiting = state->late >= 0 || search->explained[row];
        state->waited_ns = is_waiting ? vertex->state->waited_ns : 0;
    }
    map_clear(&lists);
}

void verdicts_share_costs(struct search *search)
{
    struct summary *summary = search->summary;
    struct open_blame blame = open_blame_create(summary);
    bool *is_behind = memory_array(summary->states.count, sizeof *is_behind);
    for (size_t index = 0; index < summary->states.count; index++) {
        const struct state_row *state = &summary->states.items[index];
        ptrdiff_t finding = open_blame_finding(&blame, state->culprit);
        is_behind[index] =
            finding >= 0 && search->culprits[trace_primary(search->trace, state->rank)->row];
        if (is_behind[index])
            summary->findings.items[finding].cost_ns -= state->waited_ns;
    }
    charge_vector charges = open_blame_charges(&blame, is_behind);
    VECTOR_EACH (charge, charges)
        summary->findings.items[open_blame_finding(&blame, charge->rank)].cost_ns +=
            charge->waited_ns;
    free(charges.items);
    free(is_behind);
    open_blame_clear(&blame);
}
