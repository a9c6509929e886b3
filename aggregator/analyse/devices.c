/* What ran on the GPUs: totals by rank, and busy time by device. */
#include "aggregator/analyse/analysis.h"
#include "aggregator/analyse/tally.h"

#include <math.h>

struct interval {
    int64_t start_ns;
    int64_t end_ns;
    bool is_kernel;
};

typedef VECTOR(struct interval) interval_vector;

static void count_process(struct trace *trace, struct tally *tally, const struct process *process)
{
    static const enum total_kind kinds[] = {[DEVICE_KERNEL] = TOTAL_KERNEL,
                                            [DEVICE_COPY] = TOTAL_COPY,
                                            [DEVICE_FILL] = TOTAL_COPY,
                                            [DEVICE_ALLOCATE] = TOTAL_ALLOCATION,
                                            [DEVICE_FREE] = TOTAL_ALLOCATION};
    for (size_t index = 0; index < process->device_event_count; index++) {
        const struct device_event *event = &process->device_events[index];
        trace_step(trace);
        if (event->flags & ROW_UNFINISHED)
            continue;
        struct total_row *total =
            tally_row(tally, process->rank, kinds[event->action], event->name);
        total->count++;
        total->total_ns += event->end_ns - event->start_ns;
        total->amount += event->action == DEVICE_KERNEL ? device_event_items(event) : event->bytes;
    }
    VECTOR_EACH (capped, process->capped_totals) {
        if (capped->subject != TOTAL_OF_KERNEL)
            continue;
        struct total_row *total = tally_row(tally, process->rank, TOTAL_KERNEL, capped->id);
        total->count += capped->count;
        total->total_ns += capped->ns;
    }
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct interval *)left)->start_ns,
                   ((const struct interval *)right)->start_ns);
}

/* Queues and ranks overlap, so this is the length of a union. */
static int64_t busy_ns(const interval_vector *intervals, bool kernels_only)
{
    int64_t total_ns = 0;
    int64_t covered_ns = INT64_MIN;
    VECTOR_EACH (interval, *intervals) {
        if (kernels_only && !interval->is_kernel)
            continue;
        total_ns += max_i64(0, interval->end_ns - max_i64(interval->start_ns, covered_ns));
        covered_ns = max_i64(covered_ns, interval->end_ns);
    }
    return total_ns;
}

/* Only what lies within the rank's window counts, as T does. */
static void collect(struct trace *trace, const struct process *process, int32_t device,
                    interval_vector *intervals)
{
    const struct rank_row *row = trace_row(trace, process);
    for (size_t index = 0; index < process->device_event_count; index++) {
        const struct device_event *event = &process->device_events[index];
        trace_step(trace);
        if (event->device == device && event->action <= DEVICE_FILL)
            *VECTOR_ADD(*intervals) = (struct interval){max_i64(event->start_ns, row->start_ns),
                                                        min_i64(event->end_ns, row->end_ns),
                                                        event->action == DEVICE_KERNEL};
    }
}

static void measure_device(struct trace *trace, int32_t device, const rank_vector *users)
{
    struct device_summary_row *row = &trace->summary->devices.items[device];
    interval_vector intervals = {0};
    rank_vector ranks = {0};
    VECTOR_EACH (user, *users) {
        collect(trace, &trace->processes.items[*user], device, &intervals);
        *VECTOR_ADD(ranks) = trace->processes.items[*user].rank;
    }
    VECTOR_SORT(intervals, compare_starts);
    row->kernel_ns = busy_ns(&intervals, true);
    row->copy_ns = busy_ns(&intervals, false) - row->kernel_ns;
    row->ranks = names_take(&trace->summary->names, text_rank_list(&ranks));
    free(intervals.items);
    free(ranks.items);
}

static void measure_devices(struct trace *trace)
{
    size_t count = trace->summary->devices.count;
    rank_vector *users = memory_array(count, sizeof *users); /* processes, by device */
    VECTOR_EACH (process, trace->processes) {
        int32_t user = (int32_t)(process - trace->processes.items);
        for (size_t index = 0; index < process->device_event_count; index++) {
            const struct device_event *event = &process->device_events[index];
            trace_step(trace);
            if (event->device < 0 || event->action > DEVICE_FILL)
                continue;
            rank_vector *list = &users[event->device];
            if (!list->count || list->items[list->count - 1] != user)
                *VECTOR_ADD(*list) = user;
        }
    }
    for (size_t device = 0; device < count; device++) {
        measure_device(trace, (int32_t)device, &users[device]);
        free(users[device].items);
    }
    free(users);
}

/* Over the devices on which something ran. */
static void compute_efficiencies(struct trace *trace)
{
    struct job_facts *facts = &trace->summary->facts;
    double used = 0;
    double kernel_sum_ns = 0;
    double most_kernel_ns = 0;
    double most_busy_ns = 0;
    VECTOR_EACH (device, trace->summary->devices) {
        used += device->ranks != 0;
        kernel_sum_ns += (double)device->kernel_ns;
        most_kernel_ns = fmax(most_kernel_ns, (double)device->kernel_ns);
        most_busy_ns = fmax(most_busy_ns, (double)(device->kernel_ns + device->copy_ns));
    }
    bool known = most_kernel_ns > 0 && facts->window_ns > 0;
    /* Past a cap, only sums are left, and those do not give a union. */
    VECTOR_EACH (process, trace->processes)
        known &= !process->capped_ns;
    facts->device_load_balance = known ? kernel_sum_ns / used / most_kernel_ns : NAN;
    facts->device_communication = known ? most_kernel_ns / most_busy_ns : NAN;
    facts->device_orchestration = known ? fmin(1, most_busy_ns / (double)facts->window_ns) : NAN;
}

static void list_code_object_ranks(struct trace *trace)
{
    struct map rank_of_source = {0};
    VECTOR_EACH (process, trace->processes)
        map_set(&rank_of_source, process->source, (uint64_t)process->rank + 1);
    for (size_t index = 0; index < trace->code_object_ranks.count; index++) {
        rank_vector ranks = {0};
        VECTOR_EACH (source, trace->code_object_ranks.items[index]) {
            uint64_t found = map_get(&rank_of_source, (uint64_t)*source);
            if (found)
                *VECTOR_ADD(ranks) = (int32_t)(found - 1);
        }
        trace->summary->code_objects.items[index].ranks =
            names_take(&trace->summary->names, text_rank_list(&ranks));
        free(ranks.items);
    }
    map_clear(&rank_of_source);
}

void devices_summarise(struct trace *trace)
{
    struct tally tally = {.summary = trace->summary};
    VECTOR_EACH (process, trace->processes)
        count_process(trace, &tally, process);
    tally_finish(&tally);
    measure_devices(trace);
    compute_efficiencies(trace);
    list_code_object_ranks(trace);
}
