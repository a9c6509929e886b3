#include "aggregator/diagnosis/contention.h"

#include "aggregator/diagnosis/placement.h"
#include "aggregator/diagnosis/thresholds.h"

static bool compete_for_cpus(const struct trace *trace)
{
    size_t count = trace->summary->ranks.count;
    double *preemptions_hz = placement_counter(trace, "involuntary_context_switches");
    double *waiting_shares = placement_counter(trace, "cpu_wait_time");
    double *crowding = placement_ranks_per_cpu(trace);
    size_t preempted = 0;
    size_t crowded = 0;
    for (size_t row = 0; row < count; row++) {
        preempted +=
            preemptions_hz[row] > MANY_PREEMPTIONS_HZ || waiting_shares[row] > STARVED_SHARE;
        crowded += crowding[row] > 1;
    }
    free(preemptions_hz);
    free(waiting_shares);
    free(crowding);
    return crowded == count ||
           (crowded == 0 && (double)preempted >= CONTENDED_RANK_SHARE * (double)count);
}

/* A collective's kernel spins through its rank's whole turn on the GPU. */
static bool compete_for_gpus(const struct trace *trace)
{
    double *sharers = placement_ranks_per_device(trace);
    bool is_general = true;
    VECTOR_EACH (process, trace->processes) {
        if (process->primary)
            is_general &=
                process->libraries & (LIBRARY_NCCL | LIBRARY_RCCL) && sharers[process->row] > 1;
    }
    free(sharers);
    return is_general;
}

enum contention contention_find(const struct trace *trace)
{
    if (trace->summary->ranks.count < 2)
        return CONTENTION_NONE;
    if (compete_for_cpus(trace))
        return CONTENTION_FOR_CPUS;
    return compete_for_gpus(trace) ? CONTENTION_FOR_GPUS : CONTENTION_NONE;
}
