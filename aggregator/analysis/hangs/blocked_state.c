#include "aggregator/analysis/hangs/blocked_state.h"

#include "aggregator/analysis/hangs/last_stack.h"
#include "aggregator/model/locations.h"
#include "aggregator/model/needs.h"

/* Whether the process has hardly used a CPU, and no GPU, since then. False where nothing tells.
 * Only format 1 needs this, since its polls do not count the sleep between them. */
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

/* Polls may be recorded by their address, where the call beside them has a whole path. */
static bool have_one_address(const struct trace *trace, const struct event *first,
                             const struct event *second)
{
    const struct site_row *sites = trace->summary->sites.items;
    return sites[first->site].module == sites[second->site].module &&
           sites[first->site].offset == sites[second->site].offset;
}

/* A rank that does little but test, or sleeps between tests, is as blocked as one that waits. */
static const struct event *blocking_call(const struct trace *trace, const struct process *process,
                                         const struct location *thread, int64_t *since_ns)
{
    const struct event *last = needs_last_row(process, thread);
    const struct event *open = last && needs_is_open(last) ? last : NULL;
    const struct event *poll = open ? event_previous(open) : last;
    const struct event *call = open;
    *since_ns = open ? open->entry_ns : last ? last->exit_ns : process->start_ns;
    if (!poll || poll->action != ACTION_POLLS ||
        (open && !have_one_address(trace, open, poll) &&
         open->entry_ns < process->last_ns - SHORTEST_HANG_NS) ||
        poll->exit_ns < process->last_ns - SHORTEST_HANG_NS)
        return call;
    int64_t inside_ns = 0;
    int64_t first_ns = poll->entry_ns;
    for (const struct event *run = poll; run && run->action == ACTION_POLLS;
         run = event_previous(run)) {
        inside_ns += run->inside_ns;
        first_ns = min_i64(first_ns, run->entry_ns);
    }
    if (5 * inside_ns < poll->exit_ns - first_ns &&
        (process->has_snapshots || !has_slept_since(trace, process, first_ns)))
        return call;
    *since_ns = first_ns;
    return poll;
}

static const struct event *last_call(const struct event *row)
{
    while (row && !event_is_call(row) && row->action != ACTION_RESUME &&
           row->action != ACTION_SKIPS)
        row = event_previous(row);
    return row && event_is_call(row) ? row : NULL;
}

/* When the thread last ended a call that involves others. */
static int64_t last_exchange_ns(const struct trace *trace, const struct process *process,
                                const struct location *thread)
{
    for (const struct event *row = location_last(process, thread); row; row = event_previous(row)) {
        if (trace_is_exchange(trace, row))
            return row->exit_ns;
    }
    return INT64_MIN;
}

/* A further thread stands for its rank if nothing hides the call that it is blocked in, and that
 * call began after the main thread had last communicated. One that only listens began before. */
static const struct location *choose_thread(const struct trace *trace,
                                            const struct process *process)
{
    const struct location *chosen = process->threads.items;
    VECTOR_EACH (thread, process->threads)
        chosen = thread->thread == process->main_thread ? thread : chosen;
    int64_t since_ns = 0;
    if (!process->exposures || blocking_call(trace, process, chosen, &since_ns))
        return chosen;
    int64_t main_ns = last_exchange_ns(trace, process, chosen);
    VECTOR_EACH (thread, process->threads) {
        const struct event *call = blocking_call(trace, process, thread, &since_ns);
        if (call && event_is_call(call) &&
            event_exposed_ns(process, call) >
                min_i64(SHORTEST_HANG_NS, event_inside_ns(call) / 2) &&
            since_ns > main_ns)
            return thread;
    }
    return chosen;
}

static bool ends_paused(const struct process *process)
{
    interval_vector pauses = process_pauses(process);
    bool is_paused = !process->capped_ns && intervals_contain(&pauses, process->last_ns - 1);
    free(pauses.items);
    return is_paused;
}

/* A wait or a test has them from its first request. */
static void add_arguments(const struct trace *trace, const struct event *call,
                          struct stance *stance)
{
    const struct event *operation = call->link < 0 ? call + call->link : call;
    bool is_message =
        event_sends(operation) || event_receives(operation) || operation->action == ACTION_PROBE;
    if (!is_message && !event_is_collective(operation))
        return;
    /* The tag of an offloaded message is a count of ours. */
    bool is_offloaded = call->link < 0 && call->operation == operation->operation;
    stance->tag = is_message && !is_offloaded ? operation->tag : -1;
    stance->root = is_message ? -1 : operation->peer;
    stance->communicator = trace_shown_communicator(trace, operation->communicator);
}

static bool has_failed(const struct event *call)
{
    return call->flags & ROW_FAILED;
}

static struct stance find_stance(const struct trace *trace, const struct process *process,
                                 const struct location *thread, const struct event *call)
{
    struct stance stance = {.kind = STANCE_OUTSIDE, .tag = -1, .root = -1};
    if (call)
        stance.kind = call->action == ACTION_POLLS ? STANCE_POLLING
                      : event_is_call(call)        ? STANCE_IN_CALL
                                                   : STANCE_GPU_WAIT;
    else if (trace_row(trace, process)->complete)
        stance.kind = STANCE_FINISHED;
    else if (process->ending == ENDING_EXIT)
        stance.kind = STANCE_EXITED;
    else if (ends_paused(process))
        stance.kind = STANCE_PAUSED;
    if (call && event_is_call(call))
        add_arguments(trace, call, &stance);
    else if (process->capped_ns || process->first_drop_ns || stance.kind == STANCE_PAUSED)
        call = NULL;
    else
        call = last_call(location_last(process, thread));
    stance.has_failed = call && stance.kind == STANCE_IN_CALL && has_failed(call);
    stance.call = call ? trace_operation(trace, call)->name : 0;
    stance.site = call ? call->site : 0;
    size_t launches = process->device_event_count;
    while (launches && device_action_is_offloaded(process->device_events[launches - 1].action) &&
           process->device_events[launches - 1].offloaded.posting)
        launches--;
    if (launches && process->device_events[launches - 1].flags & ROW_UNFINISHED)
        stance.kernel = process->device_events[launches - 1].name;
    return stance;
}

static bool has_free_thread(struct trace *trace, const struct process *process,
                            const struct location *blocked)
{
    if (process->is_serialised)
        return false;
    VECTOR_EACH (thread, process->threads) {
        const struct event *last = needs_last_row(process, thread);
        if (thread != blocked && thread->communicates && !(last && needs_is_open(last)))
            return true;
    }
    return last_stack_shows_worker(trace, process);
}

/* MPI_Finalize lies outside the window. */
static int64_t measure_waiting(const struct trace *trace, const struct process *process,
                               const struct event *call)
{
    int64_t waited_ns = 0;
    const struct event *row = call;
    if (trace_operation(trace, call)->kind == OPERATION_LIFETIME || call->flags & ROW_PAUSED)
        return 0;
    do {
        waited_ns +=
            coverage_keep_of_row(&trace->coverage.uncovered, row, event_exposed_ns(process, row));
        row = event_previous(row);
    } while (call->action == ACTION_POLLS && row && row->action == ACTION_POLLS);
    return waited_ns;
}

static int64_t suspended_ns(const struct summary *summary, struct interval time)
{
    interval_vector spans = coverage_own_spans(summary, ALL_RANKS);
    int64_t time_ns = intervals_overlap_ns(&spans, time);
    free(spans.items);
    return time_ns;
}

/* The size of an open call is not known, so earlier ones have to tell. Files may take any time. */
static bool is_overdue(const struct trace *trace, const struct process *process,
                       const struct event *call, int64_t for_ns)
{
    const int64_t least_ns = 2 * NS_PER_S;
    const int64_t factor = 10;
    if (call->action != ACTION_COLLECTIVE || for_ns < least_ns ||
        trace_operation(trace, call)->kind == OPERATION_FILE)
        return false;
    int64_t longest_ns = 0;
    PROCESS_EACH_EVENT (event, process) {
        if (event->operation == call->operation && !(event->flags & ROW_UNFINISHED))
            longest_ns = max_i64(longest_ns, event_inside_ns(event));
    }
    return for_ns / factor > longest_ns;
}

/* Such a call is open for long only where the rank lacks a CPU, or is in a callback. */
static bool is_test(const struct trace *trace, const struct event *call)
{
    const char *name = trace_text(trace, trace_operation(trace, call)->name);
    return strcasestr(name, "_test") || strstr(name, "_Iprobe") || strstr(name, "_Improbe") ||
           strstr(name, "_get_status");
}

static struct blocked_state find_state(struct trace *trace, const struct process *process)
{
    int64_t since_ns = 0;
    const struct location *thread = choose_thread(trace, process);
    const struct event *call = blocking_call(trace, process, thread, &since_ns);
    bool is_over = trace_row(trace, process)->complete;
    call = is_over && call && call->action != ACTION_FINALIZE ? NULL : call;
    struct interval time = {since_ns, call && (is_over || has_failed(call)) ? call->exit_ns
                                                                            : process->last_ns};
    struct blocked_state state = {
        .for_ns = max_i64(0, time.end_ns - since_ns - suspended_ns(trace->summary, time)),
        .until_ns = time.end_ns,
        .stance = find_stance(trace, process, thread, call)};
    /* In a gap, the rows do not tell when the last call ended. */
    if (!call &&
        (process->capped_ns || process->first_drop_ns || state.stance.kind == STANCE_PAUSED))
        state.for_ns = UNKNOWN;
    if (call || (!is_over && state.stance.kind != STANCE_EXITED))
        state.stance.path = last_stack_find(trace, process, thread->thread, call, since_ns);
    if (!call || !event_is_call(call))
        return state;
    state.call = trace_ref(trace, process, call);
    state.is_polling = call->action == ACTION_POLLS || is_test(trace, call);
    state.is_stuck = state.for_ns >= SHORTEST_HANG_NS || has_failed(call);
    state.is_overdue = is_overdue(trace, process, call, state.for_ns);
    state.waited_ns = state.is_stuck ? measure_waiting(trace, process, call) : 0;
    state.has_free_thread = state.is_stuck && has_free_thread(trace, process, thread);
    /* A rank that has begun to end will never send or receive again. */
    state.may_serve =
        trace_operation(trace, call)->kind != OPERATION_LOCAL && call->action != ACTION_FINALIZE;
    return state;
}

blocked_state_vector blocked_states_gather(struct trace *trace)
{
    blocked_state_vector states = {0};
    TRACE_EACH_OWN (process, trace) {
        if (process->primary)
            *VECTOR_ADD(states) = find_state(trace, process);
    }
    TEAM_GATHER(trace->team, states);
    return states;
}
