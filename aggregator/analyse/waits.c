/* Wait states, as docs/findings.md defines them. */
#include "aggregator/analyse/analysis.h"

struct cause {
    event_ref ref; /* the call that was waited for; 0 for none */
    enum wait_pattern pattern;
};

const char *waits_pattern_name(enum wait_pattern pattern)
{
    static const char *const names[PATTERN_COUNT] = {
        [PATTERN_NONE] = "",
        [PATTERN_LATE_SENDER] = "late sender",
        [PATTERN_LATE_RECEIVER] = "late receiver",
        [PATTERN_BARRIER] = "wait at barrier",
        [PATTERN_ALL_TO_ALL] = "wait at all-to-all",
        [PATTERN_LATE_BROADCAST] = "late broadcast",
        [PATTERN_EARLY_REDUCE] = "early reduce",
    };
    return names[pattern];
}

static struct cause collective_cause(const struct analysis *analysis, int32_t rank,
                                     const struct event *event)
{
    const struct instance *instance = collectives_instance(&analysis->collectives, event);
    switch (collectives_kind(analysis->trace, instance)) {
    case OPERATION_BARRIER:
        return (struct cause){instance->latest, PATTERN_BARRIER};
    case OPERATION_ALL_TO_ALL:
    case OPERATION_LOOSE_ALL:
        return (struct cause){instance->latest, PATTERN_ALL_TO_ALL};
    case OPERATION_ONE_TO_ALL:
        return (struct cause){event->peer == PEER_NONE ? 0 : instance->root,
                              PATTERN_LATE_BROADCAST};
    case OPERATION_ALL_TO_ONE:
        return (struct cause){event->peer == rank ? instance->latest : 0, PATTERN_EARLY_REDUCE};
    default:
        return (struct cause){0};
    }
}

/* What a row waited for, if it was the end of an operation. */
static struct cause find_cause(const struct analysis *analysis, int32_t rank,
                               const struct event *event)
{
    const struct event *operation = event->action == ACTION_COMPLETE ? event + event->link : event;
    bool ends_here = event->action == ACTION_PROBE || event_completion(operation) == event;
    if (!(operation->flags & EVENT_MATCHED) || !ends_here || event->flags & ROW_UNFINISHED)
        return (struct cause){0};
    if (event_is_collective(operation))
        return collective_cause(analysis, rank, operation);
    if (!event_sends(operation))
        return (struct cause){operation->partner, PATTERN_LATE_SENDER};
    bool held_up = trace_event(analysis->trace, operation->partner)->entry_ns < event->exit_ns;
    return (struct cause){held_up ? operation->partner : 0, PATTERN_LATE_RECEIVER};
}

/* A call that ends several operations counts its longest wait only. */
static void offer(struct event *call, struct cause cause, int64_t until_ns)
{
    int64_t wait_ns = min_i64(until_ns, call->exit_ns) - call->entry_ns;
    /* Of a run of polls, only the share inside MPI is MPI's time. */
    if (call->action == ACTION_POLLS && wait_ns > 0)
        wait_ns = (int64_t)((double)wait_ns * (double)call->inside_ns /
                            (double)(call->exit_ns - call->entry_ns));
    if (wait_ns > call->wait_ns) {
        call->wait_ns = wait_ns;
        call->cause = cause.ref;
        call->pattern = (uint8_t)cause.pattern;
    }
}

static void charge_call(const struct process *process, struct event *row, struct cause cause,
                        int64_t until_ns)
{
    enum {
        FURTHEST_POLL = 64
    };
    struct event *call = row;
    while (call > process->events && (call->thread != row->thread || call->flags & ROW_EXTRA))
        call--;
    offer(call, cause, until_ns);
    /* The tests and probes that led up to the call were waiting for the same thing. */
    for (ptrdiff_t back = 1; back <= min_i64(FURTHEST_POLL, call - process->events); back++) {
        struct event *earlier = call - back;
        if (earlier->thread == call->thread && earlier->action != ACTION_POLLS)
            break;
        if (earlier->thread == call->thread)
            offer(earlier, cause, until_ns);
    }
}

void waits_find(struct analysis *analysis)
{
    struct trace *trace = analysis->trace;
    VECTOR_EACH (process, trace->processes) {
        for (struct event *event = process->events; event < process->events + process->event_count;
             event++) {
            trace_step(trace);
            struct cause cause = find_cause(analysis, process->rank, event);
            if (!cause.ref || trace_process(trace, cause.ref) == process)
                continue;
            int64_t until_ns = trace_event(trace, cause.ref)->entry_ns;
            bool after_polls = event > process->events && event[-1].action == ACTION_POLLS;
            if (until_ns > event->entry_ns || after_polls)
                charge_call(process, event, cause, until_ns);
        }
    }
}
