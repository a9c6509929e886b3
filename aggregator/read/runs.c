#include "aggregator/read/runs.h"

struct run {
    struct map world_ranks;
    struct map launcher_ranks;
    int32_t size;
    int64_t end_realtime_ns;
};

static int compare_starts(const void *left, const void *right)
{
    const struct process *first = left;
    const struct process *second = right;
    int order = COMPARE(first->start_realtime_ns, second->start_realtime_ns);
    return order ? order : COMPARE(first->source, second->source);
}

static bool belongs(const struct run *run, const struct process *process)
{
    if (process->has_world && run->size &&
        (run->size != process->size || map_get(&run->world_ranks, (uint64_t)process->rank)))
        return false;
    return process->start_realtime_ns - process->ancestor_lead_ns <= run->end_realtime_ns ||
           !map_get(&run->launcher_ranks, (uint64_t)process->launcher_rank);
}

static void join(struct run *run, const struct process *process)
{
    if (process->has_world) {
        run->size = process->size;
        map_set(&run->world_ranks, (uint64_t)process->rank, 1);
    }
    map_set(&run->launcher_ranks, (uint64_t)process->launcher_rank, 1);
    run->end_realtime_ns = max_i64(run->end_realtime_ns, process->start_realtime_ns +
                                                             process->last_ns - process->start_ns);
}

static void clear(struct run *run)
{
    map_clear(&run->world_ranks);
    map_clear(&run->launcher_ranks);
    *run = (struct run){0};
}

int64_t runs_select(struct trace *trace, struct step *step, int64_t wanted)
{
    struct run run = {0};
    int64_t count = 1;
    int64_t *run_of = memory_array(trace->processes.count, sizeof *run_of);
    bool any_busy = false;
    VECTOR_SORT(trace->processes, compare_starts);
    VECTOR_EACH (process, trace->processes)
        any_busy |= !process->provisional;
    VECTOR_EACH (process, trace->processes) {
        /* A wrapper may span runs, or precede one. */
        bool counts = !process->provisional || !any_busy;
        if (counts && !belongs(&run, process)) {
            clear(&run);
            count++;
        }
        if (counts)
            join(&run, process);
        run_of[process - trace->processes.items] = count;
    }
    VECTOR_EACH (process, trace->processes)
        step->sources.items[process->source].left_out =
            run_of[process - trace->processes.items] != (wanted ? wanted : count);
    clear(&run);
    free(run_of);
    return count;
}
