/* Reads the wait graph: mismatched collectives, cycles, and ranks that others wait for in vain. */
#include "aggregator/analysis/hangs/verdicts.h"
#include "aggregator/analysis/profile/traits.h"
#include "aggregator/summary/paths.h"

#include <math.h>

static struct finding in_call(enum finding_rule rule, name_id call)
{
    return (struct finding){.rule = rule, .place = {.kind = PLACE_CALL, .name = call}};
}

static void find_mismatch(struct search *search)
{
    const struct open_meeting *dispute = NULL;
    rank_vector members = {0};
    VECTOR_EACH (vertex, search->graph.vertices) {
        if (vertex->stuck && vertex->dispute && !dispute)
            dispute = vertex->dispute;
        if (dispute && vertex->dispute == dispute)
            *VECTOR_ADD(members) = (int32_t)(vertex - search->graph.vertices.items);
    }
    if (!dispute)
        return;
    const struct operation *operations = search->trace->operations.items;
    struct finding finding = in_call(RULE_MISMATCH, operations[dispute->calls[1].operation].name);
    for (const struct disputed_call *call = dispute->calls; call < dispute->calls + 2; call++) {
        *VECTOR_ADD(finding.evidence) = (struct evidence){
            QUANTITY_CALL_SITE, call->rank, operations[call->operation].name, call->site, NAN};
        if (call->root >= 0)
            finding_add_evidence(&finding, QUANTITY_ROOT, call->root, NAN)->rank = call->rank;
    }
    verdicts_add(search, &finding, &members);
}

/* Records may end at different times, and ranks that were blocked one after the other are in no
 * deadlock. */
static bool were_blocked_at_once(const struct search *search, const rank_vector *vertices)
{
    int64_t latest_start_ns = INT64_MIN;
    int64_t earliest_end_ns = INT64_MAX;
    VECTOR_EACH (index, *vertices) {
        const struct vertex *vertex = &search->graph.vertices.items[*index];
        if (!vertex->process)
            continue;
        latest_start_ns = max_i64(latest_start_ns, vertex->state->until_ns - vertex->state->for_ns);
        earliest_end_ns = min_i64(earliest_end_ns, vertex->state->until_ns);
    }
    return latest_start_ns < earliest_end_ns;
}

/* For each vertex, how many of its edges lead to a cycle. The caller frees them. */
static size_t *peel(const struct search *search)
{
    size_t count = search->graph.vertices.count;
    size_t *live_edges = memory_array(count, sizeof *live_edges);
    rank_vector peeled = {0};
    for (size_t index = 0; index < count; index++) {
        const struct vertex *vertex = &search->graph.vertices.items[index];
        live_edges[index] =
            vertex->stuck && !vertex->any_of && !search->explained[index] ? vertex->edges.count : 0;
        if (!live_edges[index])
            *VECTOR_ADD(peeled) = (int32_t)index;
    }
    for (size_t next = 0; next < peeled.count; next++) {
        const rank_vector *waiters = &search->waiters[peeled.items[next]];
        VECTOR_EACH (waiter, *waiters) {
            if (live_edges[*waiter] && --live_edges[*waiter] == 0)
                *VECTOR_ADD(peeled) = *waiter;
        }
    }
    free(peeled.items);
    return live_edges;
}

static int32_t next_on_cycle(const struct search *search, const size_t *live_edges, int32_t index)
{
    const int32_t *edge = search->graph.vertices.items[index].edges.items;
    while (!live_edges[*edge])
        edge++;
    return *edge;
}

static void tell_cycle(struct search *search, const size_t *live_edges, int32_t start)
{
    const struct vertex *vertices = search->graph.vertices.items;
    rank_vector cycle = {0};
    struct finding finding = in_call(RULE_CYCLE, vertices[start].state->stance.call);
    int32_t index = start;
    do {
        *VECTOR_ADD(cycle) = index;
        if (vertices[index].process)
            verdicts_add_blocked_time(&finding, &vertices[index]);
        index = next_on_cycle(search, live_edges, index);
    } while (index != start);
    if (were_blocked_at_once(search, &cycle)) {
        verdicts_add(search, &finding, &cycle);
        return;
    }
    verdicts_explain(search, &cycle, &(size_t){0});
    finding_clear(&finding);
    free(cycle.items);
}

static void find_cycles(struct search *search)
{
    size_t *live_edges = peel(search);
    bool *visited = memory_array(search->graph.vertices.count, sizeof *visited);
    for (size_t first = 0; first < search->summary->ranks.count; first++) {
        if (!live_edges[first] || search->explained[first])
            continue;
        int32_t index = (int32_t)first;
        for (; !visited[index]; index = next_on_cycle(search, live_edges, index))
            visited[index] = true;
        if (!search->graph.vertices.items[index].process)
            index = next_on_cycle(search, live_edges, index);
        tell_cycle(search, live_edges, index);
    }
    free(visited);
    free(live_edges);
}

static bool is_awaited_in_vain(const struct search *search, size_t row)
{
    const struct vertex *vertex = &search->graph.vertices.items[row];
    if (vertex->has_died)
        return true;
    if (search->explained[row] || vertex->state->may_serve)
        return false;
    VECTOR_EACH (waiter, search->waiters[row]) {
        if (search->graph.vertices.items[*waiter].process || search->waiters[*waiter].count)
            return true;
    }
    return false;
}

/* Ranks that were doing the same thing share a finding. */
static void find_absentees(struct search *search)
{
    const struct vertex *vertices = search->graph.vertices.items;
    struct map places = {0};
    VECTOR(rank_vector) groups = {0};
    for (size_t row = 0; row < search->summary->ranks.count; row++) {
        if (!is_awaited_in_vain(search, row))
            continue;
        size_t place = map_place(&places, stance_key(&vertices[row].state->stance), groups.count);
        rank_vector *group = place == groups.count ? VECTOR_ADD(groups) : &groups.items[place];
        *VECTOR_ADD(*group) = (int32_t)row;
    }
    VECTOR_EACH (group, groups) {
        const struct rank_row *first = &search->summary->ranks.items[group->items[0]];
        struct finding finding = {.kind = FINDING_NEVER_ARRIVED,
                                  .rule = RULE_ABSENT,
                                  .host = search->summary->nodes.items[first->node].host};
        verdicts_add_blocked_time(&finding, &vertices[group->items[0]]);
        finding_add_evidence(&finding, QUANTITY_RANKS, (double)group->count, NAN);
        verdicts_add(search, &finding, group);
    }
    free(groups.items);
    map_clear(&places);
}

static bool awaits_anyone(const struct search *search, const struct vertex *vertex)
{
    bool waits = vertex->any_of;
    VECTOR_EACH (edge, vertex->edges)
        waits |= search->graph.vertices.items[*edge].process ||
                 search->graph.vertices.items[*edge].edges.count;
    return waits;
}

/* With wildcards there may be no cycle to show, and yet nobody left who could send. */
static void find_standstill(struct search *search)
{
    rank_vector all = {0};
    bool standstill = (int64_t)search->summary->ranks.count == search->summary->facts.size;
    for (size_t row = 0; row < search->summary->ranks.count; row++) {
        const struct vertex *vertex = &search->graph.vertices.items[row];
        standstill &= vertex->stuck && awaits_anyone(search, vertex) && !search->explained[row];
        *VECTOR_ADD(all) = (int32_t)row;
    }
    if (standstill && were_blocked_at_once(search, &all)) {
        const struct vertex *first = &search->graph.vertices.items[0];
        struct finding finding = in_call(RULE_STANDSTILL, first->state->stance.call);
        verdicts_add_blocked_time(&finding, first);
        verdicts_add(search, &finding, &all);
    }
    free(all.items);
}

/* The calls that a callback makes are not traced, so what it waits for is not known. */
static void find_callbacks(struct search *search)
{
    const struct traits *traits = traits_of(search->trace);
    struct map places = {0};
    VECTOR(rank_vector) groups = {0};
    for (size_t row = 0; row < search->summary->ranks.count; row++) {
        const struct vertex *vertex = &search->graph.vertices.items[row];
        uint32_t callback = traits[vertex->state->stance.path].callback;
        if (!vertex->stuck || search->explained[row] || !callback)
            continue;
        size_t place = map_place(&places, paths_function(search->summary, callback), groups.count);
        rank_vector *group = place == groups.count ? VECTOR_ADD(groups) : &groups.items[place];
        *VECTOR_ADD(*group) = (int32_t)row;
    }
    VECTOR_EACH (group, groups) {
        const struct vertex *first = &search->graph.vertices.items[group->items[0]];
        const struct traits *stack = &traits[first->state->stance.path];
        struct finding finding = in_call(RULE_CALLBACK, first->state->stance.call);
        finding.kind = stack->mpi_entry ? FINDING_POSSIBLE_DEADLOCK : FINDING_NEVER_ARRIVED;
        finding.place.part = PLACE_CALL_PATH;
        finding.place.part_name = paths_function(search->summary, stack->callback);
        verdicts_add_blocked_time(&finding, first);
        verdicts_add(search, &finding, group);
    }
    free(groups.items);
    map_clear(&places);
}

/* A collective that all members have entered can still hang, if their counts or types differ. */
static void find_overdue(struct search *search)
{
    const struct vertex *vertices = search->graph.vertices.items;
    rank_vector inside = {0};
    bool is_overdue = (int64_t)search->summary->ranks.count == search->summary->facts.size;
    for (size_t row = 0; row < search->summary->ranks.count; row++) {
        bool waits = awaits_anyone(search, &vertices[row]);
        is_overdue &= vertices[row].stuck && !search->explained[row] &&
                      (waits || vertices[row].state->is_overdue);
        if (!waits)
            *VECTOR_ADD(inside) = (int32_t)row;
    }
    if (is_overdue && inside.count && were_blocked_at_once(search, &inside)) {
        struct finding finding = in_call(RULE_OVERDUE, vertices[*inside.items].state->stance.call);
        finding.kind = FINDING_POSSIBLE_DEADLOCK;
        verdicts_add_blocked_time(&finding, &vertices[*inside.items]);
        verdicts_add(search, &finding, &inside);
    }
    free(inside.items);
}

static void read_graph(struct trace *trace, const struct blocked_state *states)
{
    struct search search = {
        .trace = trace,
        .summary = trace->summary,
        .graph = wait_for_graph_build(trace, trace_product(trace, &needs_product), states)};
    size_t count = search.graph.vertices.count;
    search.waiters = memory_array(count, sizeof *search.waiters);
    search.explained = memory_array(count, sizeof *search.explained);
    for (size_t index = 0; index < count; index++) {
        const struct vertex *vertex = &search.graph.vertices.items[index];
        for (size_t edge = 0; vertex->stuck && edge < vertex->edges.count; edge++)
            *VECTOR_ADD(search.waiters[vertex->edges.items[edge]]) = (int32_t)index;
    }
    search.culprits = memory_array(count, sizeof *search.culprits);
    find_mismatch(&search);
    find_cycles(&search);
    find_standstill(&search);
    find_absentees(&search);
    find_callbacks(&search);
    find_overdue(&search);
    verdicts_list_states(&search);
    verdicts_share_costs(&search);
    for (size_t index = 0; index < count; index++)
        free(search.waiters[index].items);
    free(search.waiters);
    free(search.explained);
    free(search.culprits);
    wait_for_graph_clear(&search.graph);
}

static void find_hangs(struct trace *trace, void *state)
{
    (void)state;
    bool all_finished = true;
    VECTOR_EACH (row, trace->summary->ranks)
        all_finished &= row->complete;
    if (all_finished)
        return;
    blocked_state_vector states = blocked_states_gather(trace);
    if (team_leads(trace->team))
        read_graph(trace, states.items);
    free(states.items);
}

const struct pass hangs_pass = {
    .name = "hangs",
    .needs = PRODUCTS(&rank_times_product, &exposure_product, &needs_product, &traits_product),
    .gives = PRODUCTS(&findings_product),
    .begin = find_hangs,
};
