/* Moves every time of a trace onto the aligned clock, whose zero is the first process's start. */
#include "aggregator/analyse/clocks.h"

#include <math.h>

static inline int64_t convert(const struct node_clock *node, int64_t zero_ns, int64_t own_ns)
{
    int64_t x = own_ns - node->origin_ns;
    return x + (int64_t)floor(curve_at(&node->shift, (double)x) + 0.5) - zero_ns;
}

static void convert_process(struct trace *trace, struct process *process,
                            const struct node_clock *node, int64_t zero_ns)
{
    for (struct event *event = process->events; event < process->events + process->event_count;
         event++) {
        trace_step(trace);
        event->entry_ns = convert(node, zero_ns, event->entry_ns);
        event->exit_ns = max_i64(event->entry_ns, convert(node, zero_ns, event->exit_ns));
    }
    /* A device's own durations are kept as they are. */
    for (size_t index = 0; index < process->device_event_count; index++) {
        struct device_event *event = &process->device_events[index];
        int64_t duration_ns = event->end_ns - event->start_ns;
        trace_step(trace);
        event->launch_ns = convert(node, zero_ns, event->launch_ns);
        event->start_ns = max_i64(event->launch_ns, convert(node, zero_ns, event->start_ns));
        event->end_ns = event->start_ns + duration_ns;
    }
    for (size_t index = 0; index < process->sample_count; index++) {
        trace_step(trace);
        process->samples[index].time_ns = convert(node, zero_ns, process->samples[index].time_ns);
    }
    VECTOR_EACH (total, process->capped_totals) {
        if (total->subject == TOTAL_OF_INIT || total->subject == TOTAL_OF_FINALIZE)
            total->ns = convert(node, zero_ns, total->ns);
    }
    process->start_ns = convert(node, zero_ns, process->start_ns);
    process->last_ns = convert(node, zero_ns, process->last_ns);
    if (process->capped_ns)
        process->capped_ns = max_i64(1, convert(node, zero_ns, process->capped_ns));
}

void clocks_apply(const struct clocks *clocks, struct trace *trace)
{
    int64_t zero_ns = 0;
    for (size_t node = 0; node < clocks->count; node++) {
        if (clocks->nodes[node].used)
            zero_ns =
                min_i64(zero_ns, convert(&clocks->nodes[node], 0, clocks->nodes[node].origin_ns));
    }
    trace->summary->facts.start_realtime_ns =
        clocks->nodes[trace->processes.items[0].node].wall_ns + zero_ns;
    VECTOR_EACH (process, trace->processes)
        convert_process(trace, process, &clocks->nodes[process->node], zero_ns);
}
