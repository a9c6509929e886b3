#include "aggregator/trace.h"

#include "aggregator/util/progress.h"

struct trace *trace_create(const char *scratch)
{
    struct trace *trace = memory_array(1, sizeof *trace);
    trace->summary = summary_create();
    trace->events = spill_create(scratch, sizeof(struct event));
    trace->device_events = spill_create(scratch, sizeof(struct device_event));
    trace->samples = spill_create(scratch, sizeof(struct sample));
    VECTOR_ADD(trace->operations)->name = 0;
    VECTOR_ADD(trace->modules)->path = 0;
    VECTOR_ADD(trace->sites)->module = 0;
    VECTOR_ADD(trace->code_places)->module = 0;
    VECTOR_ADD(trace->groups)->size = 0;
    VECTOR_ADD(trace->communicators)->context = 0;
    VECTOR_ADD(trace->series)->name = 0;
    return trace;
}

static void clear_process(struct process *process)
{
    free(process->capped_totals.items);
    free(process->notes.items);
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    VECTOR_EACH (process, trace->processes)
        clear_process(process);
    VECTOR_EACH (group, trace->groups)
        free(group->members);
    VECTOR_EACH (ranks, trace->code_object_ranks)
        free(ranks->items);
    free(trace->processes.items);
    free(trace->operations.items);
    free(trace->modules.items);
    free(trace->sites.items);
    free(trace->code_places.items);
    free(trace->groups.items);
    free(trace->communicators.items);
    free(trace->series.items);
    free(trace->probes.items);
    free(trace->code_object_ranks.items);
    map_clear(&trace->known);
    map_clear(&trace->primary_of_rank);
    spill_destroy(&trace->events);
    spill_destroy(&trace->device_events);
    spill_destroy(&trace->samples);
    summary_destroy(trace->summary);
    free(trace);
}

void trace_check_memory(struct trace *trace)
{
    progress_advance(trace->steps_since_check);
    trace->steps_since_check = 0;
    if ((trace->events.mapped || trace->device_events.mapped || trace->samples.mapped) &&
        spill_is_crowded()) {
        spill_evict(&trace->events);
        spill_evict(&trace->device_events);
        spill_evict(&trace->samples);
    }
}

/* A process without MPI belongs to the world rank of its task's MPI process. */
static void adopt_world_ranks(struct trace *trace)
{
    struct map world_ranks = {0};
    VECTOR_EACH (process, trace->processes) {
        if (process->has_world)
            map_set(&world_ranks, (uint64_t)process->launcher_rank, (uint64_t)process->rank + 1);
    }
    VECTOR_EACH (process, trace->processes) {
        uint64_t found = map_get(&world_ranks, (uint64_t)process->launcher_rank);
        if (!process->has_world && found)
            process->rank = (int32_t)(found - 1);
    }
    map_clear(&world_ranks);
}

/* By rank, and within a rank the one that best stands for it first. */
static int compare_processes(const void *left, const void *right)
{
    const struct process *first = left;
    const struct process *second = right;
    const int orders[] = {
        COMPARE(first->rank, second->rank),
        COMPARE(second->has_world, first->has_world),
        COMPARE(first->provisional, second->provisional),
        COMPARE(second->last_ns - second->start_ns, first->last_ns - first->start_ns),
    };
    for (size_t index = 0; index < COUNT_OF(orders); index++) {
        if (orders[index])
            return orders[index];
    }
    return COMPARE(first->source, second->source);
}

static void add_rank(struct trace *trace, struct process *process)
{
    struct summary *summary = trace->summary;
    *VECTOR_ADD(summary->ranks) = (struct rank_row){
        .rank = process->rank, .node = process->node, .affinity = process->affinity};
    map_set(&trace->primary_of_rank, (uint64_t)process->rank,
            (uint64_t)(process - trace->processes.items) + 1);
    summary->facts.size = max_i64(summary->facts.size, max_i64(process->size, process->rank + 1));
    summary->facts.uses_mpi |= process->has_world;
}

bool trace_seal(struct trace *trace, struct error *error)
{
    if (!spill_seal(&trace->events, error) || !spill_seal(&trace->device_events, error) ||
        !spill_seal(&trace->samples, error))
        return false;
    VECTOR_EACH (process, trace->processes) {
        process->events = (struct event *)trace->events.data + process->first_item[0];
        process->device_events =
            (struct device_event *)trace->device_events.data + process->first_item[1];
        process->samples = (struct sample *)trace->samples.data + process->first_item[2];
    }
    return true;
}

bool trace_settle(struct trace *trace, struct error *error)
{
    if (!trace_seal(trace, error))
        return false;
    map_clear(&trace->known);
    adopt_world_ranks(trace);
    VECTOR_SORT(trace->processes, compare_processes);
    struct process *kept = trace->processes.items;
    VECTOR_EACH (process, trace->processes) {
        process->primary = kept == trace->processes.items || kept[-1].rank != process->rank;
        /* A wrapper that was only sampled has nothing to add to the program that it started. */
        if (!process->primary && process->provisional) {
            clear_process(process);
            continue;
        }
        *kept = *process;
        if (kept->primary)
            add_rank(trace, kept);
        kept->row = trace->summary->ranks.count - 1;
        kept++;
    }
    trace->processes.count = (size_t)(kept - trace->processes.items);
    return true;
}
