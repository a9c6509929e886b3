#include "aggregator/analyse/evidence.h"

#include <math.h>

/* Stretches of all edges together; each takes 72 bytes. */
#define READING_BUDGET (UINT64_C(3) << 20)
#define SMALL_COLLECTIVE_BYTES 1024

struct moment {
    uint32_t node;
    int64_t own_ns;
};

static struct edge *edge_between(struct evidence *evidence, uint32_t low, uint32_t high)
{
    size_t place = map_place(&evidence->edge_places, map_pair(low, high), evidence->edges.count);
    if (place == evidence->edges.count) {
        struct edge *edge = VECTOR_ADD(evidence->edges);
        *edge = (struct edge){.nodes = {low, high}};
        if (evidence->edges.count * evidence->stretches <= READING_BUDGET)
            edge->readings = memory_array(evidence->stretches, sizeof *edge->readings);
    }
    return &evidence->edges.items[place];
}

static void keep(struct evidence *evidence, struct moment first, struct moment second,
                 bool simultaneous, double slack_ns)
{
    bool swapped = first.node > second.node;
    struct moment low = swapped ? second : first;
    struct moment high = swapped ? first : second;
    struct edge *edge = edge_between(evidence, low.node, high.node);
    const struct node_clock *clock = &evidence->clocks->nodes[low.node];
    double place = (double)(low.own_ns - clock->origin_ns) / clock->shift.step;
    if (!edge->readings)
        return;
    size_t stretch = (size_t)fmax(0, fmin(place, (double)evidence->stretches - 1));
    enum reading_kind ordered = swapped ? HIGH_BEFORE_LOW : LOW_BEFORE_HIGH;
    struct reading *reading = &edge->readings[stretch][simultaneous ? SIMULTANEOUS : ordered];
    if (!reading->present || slack_ns < reading->slack_ns)
        *reading = (struct reading){{low.own_ns, high.own_ns}, (float)slack_ns, true};
}

/* Returns the slack. */
static double note_order(struct evidence *evidence, struct moment before, struct moment after)
{
    const struct node_clock *nodes = evidence->clocks->nodes;
    if (before.node == after.node)
        return 0;
    double slack_ns = clocks_aligned(&nodes[after.node], after.own_ns) -
                      clocks_aligned(&nodes[before.node], before.own_ns);
    keep(evidence, before, after, false, slack_ns);
    return slack_ns;
}

/* Notes that `sender` was entered before `receiver` was over, if it ever was. */
static double note_dependency(struct evidence *evidence, uint32_t sender_node,
                              const struct event *sender, uint32_t receiver_node,
                              const struct event *receiver)
{
    const struct event *completion = event_completion(receiver);
    if (!completion)
        return 0;
    return note_order(evidence, (struct moment){sender_node, sender->entry_ns},
                      (struct moment){receiver_node, completion->exit_ns});
}

static void note_exits(struct evidence *evidence, uint32_t node, const struct event *event,
                       uint32_t other_node, const struct event *other)
{
    if (event->action != ACTION_COLLECTIVE || (event->flags | other->flags) & ROW_UNFINISHED ||
        event->bytes > SMALL_COLLECTIVE_BYTES)
        return;
    double own_ns = (double)event_inside_ns(event);
    double other_ns = (double)event_inside_ns(other);
    evidence->shortest_collective_ns =
        fmin(evidence->shortest_collective_ns, fmin(own_ns, other_ns));
    /* The shorter both calls, the less can lie between their exits. */
    if (node != other_node)
        keep(evidence, (struct moment){node, event->exit_ns},
             (struct moment){other_node, other->exit_ns}, true, own_ns + other_ns);
}

/* Each rank is set against one other: the root, or else the lowest. */
static void note_collective(struct evidence *evidence, const struct trace *trace,
                            const struct instance *instance, uint32_t node,
                            const struct event *event)
{
    enum operation_kind kind = collectives_kind(trace, instance);
    bool synchronises = collectives_synchronise(trace, instance, event);
    event_ref ref = synchronises ? instance->first : instance->root;
    if (!ref || (!synchronises && (event->bytes == 0 || event->peer < 0)))
        return;
    const struct event *other = trace_event(trace, ref);
    uint32_t other_node = trace_process(trace, ref)->node;
    if (synchronises || kind == OPERATION_ONE_TO_ALL)
        note_dependency(evidence, other_node, other, node, event);
    if (synchronises || kind == OPERATION_ALL_TO_ONE)
        note_dependency(evidence, node, event, other_node, other);
    if (synchronises && other != event)
        note_exits(evidence, node, event, other_node, other);
}

void evidence_gather(struct evidence *evidence, const struct clocks *clocks, struct trace *trace,
                     const struct collectives *collectives)
{
    evidence_clear(evidence);
    evidence->clocks = clocks;
    evidence->stretches = clocks->nodes[0].shift.count - 1;
    evidence->shortest_collective_ns = INFINITY;
    VECTOR_EACH (probe, trace->probes) {
        const struct process *from = trace_primary(trace, probe->from_rank);
        const struct process *to = trace_primary(trace, probe->to_rank);
        if (from && to)
            note_order(evidence, (struct moment){from->node, probe->from_ns},
                       (struct moment){to->node, probe->to_ns});
    }
    VECTOR_EACH (process, trace->processes) {
        for (const struct event *event = process->events;
             event < process->events + process->event_count; event++) {
            trace_step(trace);
            if (!(event->flags & EVENT_MATCHED))
                continue;
            if (event_is_collective(event))
                note_collective(evidence, trace, collectives_instance(collectives, event),
                                process->node, event);
            else if (event_receives(event))
                evidence->acausal +=
                    note_dependency(evidence, trace_process(trace, event->partner)->node,
                                    trace_event(trace, event->partner), process->node, event) < 0;
        }
    }
}

void evidence_clear(struct evidence *evidence)
{
    VECTOR_EACH (edge, evidence->edges)
        free(edge->readings);
    free(evidence->edges.items);
    map_clear(&evidence->edge_places);
    *evidence = (struct evidence){0};
}
