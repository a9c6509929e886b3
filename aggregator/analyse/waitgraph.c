#include "aggregator/analyse/waitgraph.h"

#include <string.h>

#define SHORTEST_HANG_NS (250 * NS_PER_MS)

static const struct event *previous_main(const struct process *process, const struct event *event)
{
    while (event > process->events) {
        if (event_is_main(process, --event))
            return event;
    }
    return NULL;
}

/* Whether the process has hardly used a CPU, and no GPU, since then. False where nothing tells. */
static bool has_slept_since(const struct trace *trace, const struct process *process,
                            int64_t since_ns)
{
    const struct sample *first = NULL;
    const struct sample *last = NULL;
    for (size_t index = process->sample_count; index-- > 0;) {
        const struct sample *sample = &process->samples[index];
        if (strcmp(trace_text(trace, trace->series.items[sample->series].name), "cpu_time") != 0)
            continue;
        if (sample->time_ns < since_ns)
            break;
        first = sample;
        last = last ? last : sample;
    }
    size_t launches = process->device_event_count;
    return first != last && (!launches || process->device_events[launches - 1].end_ns < since_ns) &&
           20 * (last->value - first->value) < seconds_from_ns(last->time_ns - first->time_ns);
}

/* A rank that does little but test, or sleeps between tests, is as blocked as one that waits. */
static const struct event *blocking_call(const struct trace *trace, const struct process *process,
                                         int64_t *since_ns)
{
    const struct event *last = previous_main(process, &process->events[process->event_count - 1]);
    const struct event *open = last && last->flags & ROW_UNFINISHED ? last : NULL;
    const struct event *poll = open ? previous_main(process, open) : last;
    const struct event *call = open;
    *since_ns = open ? open->entry_ns : last ? last->exit_ns : process->start_ns;
    if (!poll || poll->action != ACTION_POLLS ||
        (open && open->site != poll->site &&
         open->entry_ns < process->last_ns - SHORTEST_HANG_NS) ||
        poll->exit_ns < process->last_ns - SHORTEST_HANG_NS)
        return call;
    int64_t inside_ns = 0;
    int64_t first_ns = poll->entry_ns;
    for (const struct event *run = poll; run && run->action == ACTION_POLLS;
         run = previous_main(process, run)) {
        inside_ns += run->inside_ns;
        first_ns = min_i64(first_ns, run->entry_ns);
    }
    if (5 * inside_ns < poll->exit_ns - first_ns && !has_slept_since(trace, process, first_ns))
        return call;
    *since_ns = first_ns;
    return poll;
}

static void add_running_kernel(const struct trace *trace, const struct process *process,
                               struct text *text)
{
    const struct device_event *last = process->device_event_count
                                          ? &process->device_events[process->device_event_count - 1]
                                          : NULL;
    if (last && last->flags & ROW_UNFINISHED)
        text_add(text, ", with kernel %s unfinished", trace_text(trace, last->name));
}

static char *describe(const struct trace *trace, const struct vertex *vertex)
{
    const struct process *process = vertex->process;
    const struct event *call = vertex->call;
    struct text text = {0};
    if (trace_row(trace, process)->complete)
        return memory_format("finished");
    if (call && call->action != ACTION_GPU_WAIT) {
        char *site = activities_describe_site(trace, call->site);
        text_add(&text, "%s %s at %s", call->action == ACTION_POLLS ? "polling with" : "in",
                 trace_text(trace, trace_operation(trace, call)->name), site);
        free(site);
    } else {
        const struct event *last = &process->events[process->event_count - 1];
        while (last && !action_is_mpi(last->action))
            last = previous_main(process, last);
        text_add(&text, "%s",
                 call                             ? "waiting for the GPU"
                 : process->ending == ENDING_EXIT ? "exited"
                                                  : "outside MPI");
        if (last && !process->capped_ns && !process->first_drop_ns) {
            char *site = activities_describe_site(trace, last->site);
            text_add(&text, " after %s at %s",
                     trace_text(trace, trace_operation(trace, last)->name), site);
            free(site);
        }
    }
    add_running_kernel(trace, process, &text);
    return text_release(&text);
}

static void point_to_rank(const struct trace *trace, struct vertex *vertex, int32_t rank)
{
    const struct process *target = trace_primary(trace, rank);
    if (target)
        *VECTOR_ADD(vertex->edges) = (int32_t)target->row;
    else if (rank >= 0)
        *VECTOR_ADD(vertex->unknown) = rank;
    vertex->any_of |= rank == PEER_ANY;
}

static bool has_arrived(const struct process *process, const struct event *collective)
{
    for (const struct event *event = process->events + process->event_count;
         event-- > process->events;) {
        if (collective->action == ACTION_FINALIZE && action_is_mpi(event->action) &&
            event_is_main(process, event))
            return event->action == ACTION_FINALIZE;
        if (event_is_collective(collective) && event_is_collective(event) &&
            event->sequence == collective->sequence)
            return event->instance >= collective->instance;
    }
    return false;
}

/* MPI_Finalize counts as a collective of all ranks. */
static int32_t collective_vertex(struct waitgraph *graph, const struct analysis *analysis,
                                 const struct event *event)
{
    const struct trace *trace = analysis->trace;
    bool finalises = event->action == ACTION_FINALIZE;
    size_t place = map_place(&graph->collectives,
                             finalises ? UINT64_MAX : map_mix(event->sequence, event->instance),
                             graph->vertices.count);
    if (place < graph->vertices.count)
        return (int32_t)place;
    struct vertex *vertex = VECTOR_ADD(graph->vertices);
    vertex->stuck = true;
    struct group members = {.size = (int32_t)trace->summary->facts.size};
    if (!finalises)
        members = trace->groups.items[trace->communicators.items[event->communicator].peers];
    for (int32_t index = 0; index < members.size; index++) {
        const struct process *member = trace_primary(trace, group_world_rank(&members, index));
        /* Of a rank whose rows were dropped or cut off, we cannot tell. */
        if (member && !member->first_drop_ns && !member->capped_ns && member->ending &&
            !has_arrived(member, event))
            *VECTOR_ADD(vertex->edges) = (int32_t)member->row;
    }
    return (int32_t)place;
}

static void add_edges(struct waitgraph *graph, const struct analysis *analysis, size_t row,
                      const struct event *operation)
{
    const struct trace *trace = analysis->trace;
    const struct instance *instance = collectives_instance(&analysis->collectives, operation);
    struct vertex *vertex = &graph->vertices.items[row];
    bool lacks_root =
        instance && !instance->root && collectives_kind(trace, instance) == OPERATION_ONE_TO_ALL;
    bool lacks_partner = !event_is_collective(operation) && operation->action != ACTION_FINALIZE &&
                         !(operation->flags & EVENT_MATCHED);
    if (instance && instance->mismatched) {
        vertex->mismatch = instance;
    } else if (lacks_root || lacks_partner) {
        point_to_rank(trace, vertex, operation->peer);
    } else if ((instance && !vertex->process->capped_ns) || operation->action == ACTION_FINALIZE) {
        int32_t target = collective_vertex(graph, analysis, operation);
        *VECTOR_ADD(graph->vertices.items[row].edges) = target;
    }
}

static void link_vertex(struct waitgraph *graph, const struct analysis *analysis, size_t row)
{
    const struct process *process = graph->vertices.items[row].process;
    const struct event *call = graph->vertices.items[row].call;
    if (call->action != ACTION_AWAIT && !call->link) {
        add_edges(graph, analysis, row, call);
        return;
    }
    for (const struct event *event = call; event < process->events + process->event_count;
         event++) {
        if (event->thread == call->thread && event->link < 0 &&
            (event == call || event->action == ACTION_AWAIT))
            add_edges(graph, analysis, row, event + event->link);
    }
    const char *name = trace_text(analysis->trace, trace_operation(analysis->trace, call)->name);
    struct vertex *vertex = &graph->vertices.items[row];
    vertex->any_of |= (strstr(name, "any") || strstr(name, "some")) &&
                      (vertex->edges.count > 1 || call->action == ACTION_POLLS);
}

struct waitgraph waitgraph_build(const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    struct waitgraph graph = {0};
    VECTOR_EACH (process, trace->processes) {
        if (!process->primary)
            continue;
        int64_t since_ns = 0;
        struct vertex *vertex = VECTOR_ADD(graph.vertices);
        vertex->process = process;
        vertex->call = blocking_call(trace, process, &since_ns);
        vertex->for_ns = max_i64(0, process->last_ns - since_ns);
        vertex->stuck = vertex->call && action_is_mpi(vertex->call->action) &&
                        vertex->for_ns >= SHORTEST_HANG_NS;
        vertex->doing = names_take(&trace->summary->names, describe(trace, vertex));
    }
    /* Linking adds the vertices of collectives behind those of the ranks. */
    for (size_t row = 0, ranks = graph.vertices.count; row < ranks; row++) {
        if (graph.vertices.items[row].call && action_is_mpi(graph.vertices.items[row].call->action))
            link_vertex(&graph, analysis, row);
    }
    return graph;
}

void waitgraph_clear(struct waitgraph *graph)
{
    VECTOR_EACH (vertex, graph->vertices) {
        free(vertex->edges.items);
        free(vertex->unknown.items);
    }
    free(graph->vertices.items);
    map_clear(&graph->collectives);
}
