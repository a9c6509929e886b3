/* Locations: a process's threads, whose rows are its events, and its GPU streams, whose rows are
 * its device events. The rows of all threads lie in one array, and each leads to the one before it
 * on its thread. */
#ifndef RANKSKEW_LOCATIONS_H
#define RANKSKEW_LOCATIONS_H

#include "aggregator/model/trace.h"

/* Gives a process its `threads` and `actions`, and its events their `back` and `region_end`, as
 * they go by. It starts as {process}. */
struct location_linker {
    struct process *process;
    struct location *current;
    uint64_t actions;
    struct map places;
    struct map open_regions; /* from a thread and a depth to 1 + the row that began it */
};

void locations_enter(struct location_linker *linker, uint16_t thread);
void locations_link_region(struct location_linker *linker, struct event *event);

static inline void locations_link(struct location_linker *linker, struct event *event)
{
    if (UNLIKELY(!linker->current || linker->current->thread != event->thread))
        locations_enter(linker, event->thread);
    struct location *location = linker->current;
    uint32_t next_row = (uint32_t)(event - linker->process->events) + 1;
    event->back = location->end_row ? next_row - location->end_row : 0;
    if (!(event->flags & ROW_EXTRA))
        location->end_row = next_row;
    linker->actions |= event->action == ACTION_END ? 0 : UINT64_C(1) << event->action;
    if (LIKELY(event_is_call(event)))
        location->communicates = true;
    else
        locations_link_region(linker, event);
}

void locations_finish(struct location_linker *linker);

/* The thread's last row that is not an extra one, or NULL. */
static inline const struct event *location_last(const struct process *process,
                                                const struct location *location)
{
    return location->end_row ? &process->events[location->end_row - 1] : NULL;
}

/* The same for all operations of one stream of a process. */
static inline uint64_t location_stream_of(const struct device_event *operation)
{
    return map_pair((uint32_t)operation->device, operation->queue);
}

/* When an operation could have started: at its launch, or at the end of the one before it on its
 * stream. Call it for each operation that has run, in their order, with one map that starts empty.
 */
static inline int64_t location_ready_ns(struct map *free_since_ns,
                                        const struct device_event *operation)
{
    uint64_t stream = location_stream_of(operation);
    int64_t ready_ns = max_i64(operation->launch_ns, (int64_t)map_get(free_since_ns, stream));
    map_set(free_since_ns, stream, (uint64_t)operation->end_ns);
    return ready_ns;
}

#endif
