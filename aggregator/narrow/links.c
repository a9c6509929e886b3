/* Makes a restored trace's events refer to each other. */
#include "aggregator/narrow/restorer.h"

/* At one instant: calls end, regions end from the inside out, gaps pass, and regions begin. */
static int turn_of(const struct event *event)
{
    switch (event->action) {
    case ACTION_REGION_END:
        return event->thread == SPARE_THREAD ? 1003 : 1000 - event->tag;
    case ACTION_PAUSE:
        return 1001;
    case ACTION_RESUME:
        return 1002;
    case ACTION_REGION_BEGIN:
        return 1003;
    case ACTION_END:
        return 1004;
    default:
        return 0;
    }
}

static bool comes_before(const struct event *first, const struct event *second)
{
    return first->exit_ns != second->exit_ns ? first->exit_ns < second->exit_ns
                                             : turn_of(first) < turn_of(second);
}

/* An event passes only the ends of the regions that it lies in, so insertion takes linear time. */
static void put_in_order(struct trace *trace, struct process *process)
{
    struct event *events = process->events;
    for (size_t index = 1; index < process->event_count; index++) {
        trace_step(trace);
        if (!comes_before(&events[index], &events[index - 1]))
            continue;
        const struct event moved = events[index];
        size_t place = index;
        for (; place > 0 && comes_before(&moved, &events[place - 1]); place--)
            events[place] = events[place - 1];
        events[place] = moved;
    }
}

/* The call that was entered at that time; if it was cut off, what is nearest to it. */
static const struct event *find_call(const struct process *process, int64_t entry_ns)
{
    enum {
        FURTHEST = 64
    };
    size_t first = 0;
    for (size_t last = process->event_count - 1; first < last;) {
        size_t middle = (first + last) / 2;
        if (process->events[middle].exit_ns < entry_ns)
            first = middle + 1;
        else
            last = middle;
    }
    for (size_t index = first; index < min_u64(process->event_count, first + FURTHEST); index++) {
        const struct event *event = &process->events[index];
        if (event->entry_ns == entry_ns && action_is_mpi(event->action) &&
            !(event->flags & ROW_EXTRA))
            return event;
    }
    return &process->events[first];
}

/* A late rank that was not restored gets a process with one event. Those lie past the end of the
 * trace's processes, where a reference finds them and no pass does. */
static void add_outsiders(struct trace *trace, struct map *outsiders)
{
    static struct event only_event = {.action = ACTION_END};
    size_t count = trace->processes.count;
    for (size_t index = 0; index < trace->events.count; index++) {
        const struct event *event = (const struct event *)trace->events.data + index;
        trace_step(trace);
        if (event->wait_ns && !trace_primary(trace, event->link) &&
            map_place(outsiders, (uint64_t)event->link, trace->processes.count) ==
                trace->processes.count)
            *VECTOR_ADD(trace->processes) =
                (struct process){.rank = event->link, .events = &only_event, .event_count = 1};
    }
    trace->processes.count = count;
}

bool links_restore(struct trace *trace, struct error *error)
{
    if (!trace_seal(trace, error))
        return false;
    VECTOR_EACH (process, trace->processes)
        put_in_order(trace, process);
    struct map outsiders = {0};
    add_outsiders(trace, &outsiders);
    for (size_t index = 0; index < trace->events.count; index++) {
        struct event *event = (struct event *)trace->events.data + index;
        trace_step(trace);
        if (!event->wait_ns)
            continue;
        const struct process *late = trace_primary(trace, event->link);
        event->cause = late ? trace_ref(trace, late, find_call(late, (int64_t)event->cause))
                            : trace_first_ref(map_get(&outsiders, (uint64_t)event->link) - 1);
        event->link = 0;
    }
    map_clear(&outsiders);
    return true;
}
