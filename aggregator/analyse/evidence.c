#include "aggregator/analyse/evidence.h"

#include <math.h>

/* Stretches of all edges together; each takes 96 bytes. */
#define READING_BUDGET (UINT64_C(9) << 18)
#define SMALL_COLLECTIVE_BYTES 1024
#define LARGE_MESSAGE_BYTES (16 * KIB)

struct moment {
    uint32_t node;
    int64_t own_ns;
    int64_t blocked_ns; /* until then */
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
        *reading = (struct reading){
            {low.own_ns, high.own_ns}, (float)slack_ns, (float)second.blocked_ns, true};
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
    int64_t call_ns = completion->exit_ns - completion->entry_ns;
    return note_order(evidence, (struct moment){sender_node, sender->entry_ns, 0},
                      (struct moment){receiver_node, completion->exit_ns, call_ns});
}

static void note_exits(struct evidence *evidence, uint32_t node, const struct event *event,
                       uint32_t other_node, const struct event *other)
{
    if (event->action != ACTION_COLLECTIVE || (event->flags | other->flags) & ROW_UNFINISHED ||
        event->bytes > SMALL_COLLECTIVE_BYTES)
        return;
    double own_ns = (double)event_inside_ns(event);
    double other_ns = (double)event_inside_ns(other);
    evidence->shortest_meeting_ns = fmin(evidence->shortest_meeting_ns, fmin(own_ns, other_ns));
    /* The shorter both calls, the less can lie between their exits. */
    if (node != other_node)
        keep(evidence, (struct moment){node, event->exit_ns, 0},
             (struct moment){other_node, other->exit_ns, 0}, true, own_ns + other_ns);
}

/* A large send that lasted far longer than its receive was waiting for it, and both end together.
 */
static void note_rendezvous(struct evidence *evidence, uint32_t sender_node,
                            const struct event *send, uint32_t node, const struct event *receive)
{
    if (sender_node == node || send->action != ACTION_SEND || receive->action != ACTION_RECEIVE ||
        (send->flags | receive->flags) & ROW_UNFINISHED || send->bytes < LARGE_MESSAGE_BYTES ||
        event_inside_ns(send) < 8 * event_inside_ns(receive))
        return;
    double transfer_ns = (double)event_inside_ns(receive);
    evidence->shortest_meeting_ns = fmin(evidence->shortest_meeting_ns, transfer_ns);
    keep(evidence, (struct moment){sender_node, send->exit_ns, 0},
         (struct moment){node, receive->exit_ns, 0}, true, transfer_ns);
}

static void note_message(struct evidence *evidence, const struct trace *trace, uint32_t node,
                         const struct event *receive)
{
    uint32_t sender_node = trace_process(trace, receive->partner)->node;
    const struct event *send = trace_event(trace, receive->partner);
    evidence->acausal += note_dependency(evidence, sender_node, send, node, receive) < 0;
    note_rendezvous(evidence, sender_node, send, node, receive);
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
    evidence->shortest_meeting_ns = INFINITY;
    VECTOR_EACH (probe, trace->probes) {
        const struct process *from = trace_primary(trace, probe->from_rank);
        const struct process *to = trace_primary(trace, probe->to_rank);
        if (from && to)
            note_order(evidence, (struct moment){from->node, probe->from_ns, 0},
                       (struct moment){to->node, probe->to_ns, 0});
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
                note_message(evidence, trace, process->node, event);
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
