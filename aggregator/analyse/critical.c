/* The critical path: back from the rank that ended last, changing ranks at every wait. */
#include "aggregator/analyse/analysis.h"
#include "aggregator/analyse/profile.h"

static struct process *last_to_end(const struct trace *trace)
{
    struct process *last = &trace->processes.items[0];
    VECTOR_EACH (process, trace->processes) {
        if (process->primary && trace_row(trace, process)->end_ns > trace_row(trace, last)->end_ns)
            last = process;
    }
    return last;
}

static struct event *previous_wait(struct trace *trace, const struct process *process,
                                   struct event *row, int64_t before_ns)
{
    while (row > process->events) {
        row--;
        trace_step(trace);
        if (row->wait_ns && event_is_main(process, row) && waits_end_ns(trace, row) < before_ns)
            return row;
    }
    return NULL;
}

static void add_segment(struct analysis *analysis, struct profile *profile,
                        const struct process *process, const struct event *anchor, int64_t start_ns,
                        int64_t end_ns)
{
    if (end_ns <= start_ns)
        return;
    profile_add(profile, &analysis->activities, process, anchor, start_ns, end_ns);
    for (size_t index = 0; index < profile->touched_count; index++) {
        uint32_t activity = profile->touched[index];
        activities_usage(&analysis->activities, process->rank, activity)->critical_ns +=
            profile->time_ns[activity];
    }
    profile_reset(profile);
    *VECTOR_ADD(analysis->critical_path) = (struct path_segment){process->rank, start_ns, end_ns};
    trace_row(analysis->trace, process)->critical_ns += end_ns - start_ns;
    analysis->trace->summary->facts.critical_path_ns += end_ns - start_ns;
}

static int compare_imbalance(const void *left, const void *right)
{
    return COMPARE(((const struct critical_row *)right)->imbalance_ns,
                   ((const struct critical_row *)left)->imbalance_ns);
}

static void summarise(struct analysis *analysis)
{
    struct summary *summary = analysis->trace->summary;
    const struct activities *activities = &analysis->activities;
    int64_t *on_path_ns = memory_array(activities->all.count, sizeof *on_path_ns);
    int64_t *total_ns = memory_array(activities->all.count, sizeof *total_ns);
    VECTOR_EACH (usage, activities->usages) {
        on_path_ns[usage->activity] += usage->critical_ns;
        total_ns[usage->activity] += usage->time_ns;
    }
    for (uint32_t activity = 1; activity < activities->all.count; activity++) {
        if (on_path_ns[activity] > 0)
            *VECTOR_ADD(summary->critical) = (struct critical_row){
                names_take(&summary->names,
                           activities_describe(activities, analysis->trace, activity)),
                on_path_ns[activity],
                max_i64(0,
                        on_path_ns[activity] - total_ns[activity] / (int64_t)summary->ranks.count)};
    }
    VECTOR_SORT(summary->critical, compare_imbalance);
    free(on_path_ns);
    free(total_ns);
}

static int compare_segments(const void *left, const void *right)
{
    return COMPARE(((const struct path_segment *)left)->start_ns,
                   ((const struct path_segment *)right)->start_ns);
}

void critical_follow(struct analysis *analysis)
{
    struct trace *trace = analysis->trace;
    struct profile profile = profile_create(&analysis->activities);
    struct process *process = last_to_end(trace);
    struct event *anchor = &process->events[process->event_count - 1];
    for (int64_t end_ns = trace_row(trace, process)->end_ns;;) {
        const struct event *wait = previous_wait(trace, process, anchor, end_ns);
        int64_t start_ns = wait ? waits_end_ns(trace, wait) : trace_row(trace, process)->start_ns;
        add_segment(analysis, &profile, process, anchor, start_ns, end_ns);
        if (!wait)
            break;
        process = trace_process(trace, wait->cause);
        anchor = profile_anchor(process, trace_event(trace, wait->cause));
        end_ns = start_ns;
    }
    VECTOR_SORT(analysis->critical_path, compare_segments);
    summarise(analysis);
    profile_destroy(&profile);
}
