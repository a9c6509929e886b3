#include "aggregator/analyse/collectives.h"

#include "aggregator/analyse/order.h"

static bool takes_part(const struct event *event)
{
    return event_is_collective(event) && event->communicator && !(event->flags & EVENT_AFTER_DROP);
}

static uint64_t membership_key(const struct trace *trace, uint32_t communicator, int32_t rank)
{
    return trace->communicators.items[communicator].context + (uint64_t)rank;
}

/* Gives each of the process's collectives its sequence, and its place in that. */
static void number_calls(struct collectives *collectives, struct trace *trace,
                         struct process *process, struct map *places)
{
    struct map counts = {0};
    for (struct event *event = process->events; event < process->events + process->event_count;
         event++) {
        trace_step(trace);
        if (!takes_part(event))
            continue;
        uint64_t key = trace->communicators.items[event->communicator].context +
                       map_pair((uint32_t)event->instance, event->epoch);
        size_t place = map_place(places, key, collectives->sequences.count);
        if (place == collectives->sequences.count)
            *VECTOR_ADD(collectives->sequences) =
                (struct sequence){.communicator = event->communicator,
                                  .fewest = UINT64_MAX,
                                  .operation = (uint16_t)(event->instance >> 32),
                                  .epoch = event->epoch};
        event->sequence = (uint32_t)place;
        event->instance = map_get(&counts, place);
        map_set(&counts, place, event->instance + 1);
    }
    for (size_t index = 0; index < counts.capacity; index++) {
        if (!counts.entries[index].value)
            continue;
        struct sequence *sequence = &collectives->sequences.items[counts.entries[index].key];
        sequence->count = max_u64(sequence->count, counts.entries[index].value);
        if (process->ending == ENDING_EXIT && !process->first_drop_ns && !process->capped_ns)
            sequence->fewest = min_u64(sequence->fewest, counts.entries[index].value);
        collectives_add_member(collectives, trace, sequence->communicator, process->rank);
    }
    map_clear(&counts);
}

struct instance *collectives_instance(const struct collectives *collectives,
                                      const struct event *event)
{
    if (!takes_part(event))
        return NULL;
    const struct sequence *sequence = &collectives->sequences.items[event->sequence];
    return collectives->instances + sequence->first_instance + event->instance;
}

/* Whether one of two calls that must overlap was over before the other began. */
static bool misses_first(const struct trace *trace, const struct instance *instance,
                         const struct process *process, const struct event *event)
{
    const struct process *first_process = trace_process(trace, instance->first);
    const struct event *first = trace_event(trace, instance->first);
    const struct event *first_end = event_completion(first);
    const struct event *own_end = event_completion(event);
    return collectives_synchronise(trace, instance, event) &&
           ((first_end && order_is_before(first_process, first_end, process, event)) ||
            (own_end && order_is_before(process, own_end, first_process, first)));
}

static void arrive(struct collectives *collectives, struct trace *trace, struct process *process,
                   struct event *event)
{
    struct instance *instance = collectives_instance(collectives, event);
    if (!instance)
        return;
    struct sequence *sequence = &collectives->sequences.items[event->sequence];
    uint16_t operation = sequence->operation ? sequence->operation : event->operation;
    if (instance->arrivals++ == 0) {
        instance->first = trace_ref(trace, process, event);
        instance->operation = operation;
    }
    if (event->peer == process->rank)
        instance->root = trace_ref(trace, process, event);
    int32_t first_root = trace_event(trace, instance->first)->peer;
    if (trace->operations.items[operation].family !=
            trace->operations.items[instance->operation].family ||
        (first_root >= 0 && event->peer >= 0 && first_root != event->peer)) {
        instance->mismatched =
            instance->mismatched ? instance->mismatched : trace_ref(trace, process, event);
        sequence->trusted = min_u64(sequence->trusted, event->instance);
    }
    /* Equally many calls after a pause need not be the same calls. */
    if (sequence->epoch && misses_first(trace, instance, process, event))
        sequence->trusted = 0;
}

static bool is_whole(const struct collectives *collectives, const struct trace *trace,
                     const struct event *event)
{
    const struct communicator *communicator = &trace->communicators.items[event->communicator];
    int64_t size = trace->groups.items[communicator->local].size;
    if (communicator->peers != communicator->local)
        size += trace->groups.items[communicator->peers].size;
    return collectives_instance(collectives, event)->arrivals >= size;
}

void collectives_match(struct collectives *collectives, struct trace *trace)
{
    struct map places = {0};
    VECTOR_EACH (process, trace->processes)
        number_calls(collectives, trace, process, &places);
    map_clear(&places);

    uint64_t count = 0;
    VECTOR_EACH (sequence, collectives->sequences) {
        sequence->first_instance = count;
        count += sequence->count;
        /* Ranks that made different numbers of calls after a pause did not resume in step. */
        sequence->trusted =
            sequence->epoch && sequence->fewest < sequence->count ? 0 : sequence->count;
    }
    collectives->instances = memory_array(count, sizeof *collectives->instances);
    VECTOR_EACH (process, trace->processes) {
        for (size_t index = 0; index < process->event_count; index++) {
            trace_step(trace);
            arrive(collectives, trace, process, &process->events[index]);
        }
    }
    VECTOR_EACH (process, trace->processes) {
        for (struct event *event = process->events; event < process->events + process->event_count;
             event++) {
            trace_step(trace);
            if (takes_part(event) &&
                event->instance < collectives->sequences.items[event->sequence].trusted)
                event->flags |= EVENT_MATCHED;
            if (event_is_collective(event) &&
                !(event->flags & EVENT_MATCHED && is_whole(collectives, trace, event)))
                trace->summary->facts.unmatched_collectives++;
        }
    }
}

void collectives_find_latest(struct collectives *collectives, struct trace *trace)
{
    VECTOR_EACH (process, trace->processes) {
        for (struct event *event = process->events; event < process->events + process->event_count;
             event++) {
            struct instance *instance = collectives_instance(collectives, event);
            trace_step(trace);
            if (instance && (!instance->latest || event->entry_ns > instance->latest_entry_ns)) {
                instance->latest = trace_ref(trace, process, event);
                instance->latest_entry_ns = event->entry_ns;
            }
        }
    }
}

bool collectives_synchronise(const struct trace *trace, const struct instance *instance,
                             const struct event *event)
{
    const struct communicator *communicator = &trace->communicators.items[event->communicator];
    enum operation_kind kind = collectives_kind(trace, instance);
    return communicator->local == communicator->peers &&
           (kind == OPERATION_BARRIER || (kind == OPERATION_ALL_TO_ALL && event->bytes > 0));
}

void collectives_add_member(struct collectives *collectives, const struct trace *trace,
                            uint32_t communicator, int32_t rank)
{
    map_set(&collectives->memberships, membership_key(trace, communicator, rank), 1);
}

bool collectives_has_member(const struct collectives *collectives, const struct trace *trace,
                            uint32_t communicator, int32_t rank)
{
    return map_get(&collectives->memberships, membership_key(trace, communicator, rank));
}

void collectives_clear(struct collectives *collectives)
{
    free(collectives->sequences.items);
    free(collectives->instances);
    map_clear(&collectives->memberships);
}
