/* What ran on the GPUs: totals by rank, and busy time by device. */
#include "aggregator/analyse/analysis.h"
#include "aggregator/analyse/tally.h"
#include "aggregator/util/stretches.h"

#include <math.h>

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
        total->total_ns += event->end_ns - event->start_ns;
        if (event->flags & EVENT_CONTINUED)
            continue;
        total->count++;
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

/* Queues and ranks overlap, so this is the length of a union. Frees the stretches. */
static int64_t busy_ns(stretch_vector *stretches)
{
    stretches_unite(stretches);
    int64_t total_ns = stretches_overlap_ns(stretches, (struct stretch){INT64_MIN, INT64_MAX});
    free(stretches->items);
    return total_ns;
}

/* Only what lies within the rank's window counts, as T does. */
static void collect(struct trace *trace, const struct process *process, int32_t device,
                    stretch_vector *kernels, stretch_vector *all)
{
    const struct rank_row *row = trace_row(trace, process);
    for (size_t index = 0; index < process->device_event_count; index++) {
        const struct device_event *event = &process->device_events[index];
        trace_step(trace);
        if (event->device != device || event->action > DEVICE_FILL)
            continue;
        struct stretch time = stretch_within((struct stretch){event->start_ns, event->end_ns},
                                             (struct stretch){row->start_ns, row->end_ns});
        stretches_add(all, time);
        if (event->action == DEVICE_KERNEL)
            stretches_add(kernels, time);
    }
}

/* Returns whether the kernels of different processes overlap much. */
static bool measure_device(struct trace *trace, int32_t device, const rank_vector *users)
{
    struct device_summary_row *row = &trace->summary->devices.items[device];
    stretch_vector kernels = {0};
    stretch_vector all = {0};
    rank_vector ranks = {0};
    int64_t apart_ns = 0;
    VECTOR_EACH (user, *users) {
        stretch_vector own = {0};
        collect(trace, &trace->processes.items[*user], device, &own, &all);
        VECTOR_EACH (time, own)
            stretches_add(&kernels, *time);
        apart_ns += busy_ns(&own);
        *VECTOR_ADD(ranks) = trace->processes.items[*user].rank;
    }
    row->kernel_ns = busy_ns(&kernels);
    row->copy_ns = busy_ns(&all) - row->kernel_ns;
    row->ranks = names_take(&trace->summary->names, text_rank_list(&ranks));
    free(ranks.items);
    return apart_ns > row->kernel_ns + row->kernel_ns / 20;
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
    bool overlap = false;
    for (size_t device = 0; device < count; device++) {
        overlap |= measure_device(trace, (int32_t)device, &users[device]);
        free(users[device].items);
    }
    if (overlap)
        summary_note(trace->summary, "Ranks share a GPU and their kernels overlap, so a kernel's "
                                     "time includes what the GPU did for others meanwhile.");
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
