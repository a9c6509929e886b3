#include "aggregator/narrow/context.h"

/* Of the selection's waiting: a rank that caused less is not needed to explain it. */
#define CULPRIT_SHARE 0.001

bool *context_ranks(const struct summary *job, const struct selection *selection)
{
    struct map rows = {0};
    bool *needed = memory_array(job->ranks.count + 1, sizeof *needed);
    for (size_t row = 0; row < job->ranks.count; row++) {
        map_set(&rows, (uint64_t)job->ranks.items[row].rank, row + 1);
        needed[row] = selection_has_rank(selection, job->ranks.items[row].rank);
    }
    /* The table is in order of rank, so sweeping it both ways follows long chains at once. */
    for (bool grew = true, upwards = true; grew; upwards = !upwards) {
        grew = false;
        for (size_t step = 0; step < job->waits.count; step++) {
            const struct wait_row *wait =
                &job->waits.items[upwards ? step : job->waits.count - 1 - step];
            uint64_t waiter = map_get(&rows, (uint64_t)wait->waiter);
            uint64_t late = map_get(&rows, (uint64_t)wait->late);
            if (waiter && late && needed[waiter - 1] && !needed[late - 1]) {
                needed[late - 1] = true;
                grew = true;
            }
        }
    }
    map_clear(&rows);
    return needed;
}

static void drop_rows_of_dismissed(struct analysis *analysis)
{
    struct trace *trace = analysis->trace;
    struct activities *activities = &analysis->activities;
    size_t kept = 0;
    VECTOR_EACH (part, activities->parts) {
        if (trace_primary(trace, part->rank)->primary)
            activities->parts.items[kept++] = *part;
    }
    activities->parts.count = kept;
    VECTOR_EACH (usage, activities->usages) {
        if (!trace_primary(trace, usage->rank)->primary)
            *usage = (struct usage){.rank = usage->rank};
    }
    kept = 0;
    /* A GPU's counters serve all ranks on it, whichever sampled them. */
    VECTOR_EACH (counter, trace->summary->counters) {
        if (counter->device >= 0 || trace_primary(trace, counter->rank)->primary)
            trace->summary->counters.items[kept++] = *counter;
    }
    trace->summary->counters.count = kept;
}

/* References lead into the processes, so those of bystanders stay, and stand for no rank. */
void context_dismiss_bystanders(struct analysis *analysis, const struct selection *selection)
{
    struct trace *trace = analysis->trace;
    struct summary *summary = trace->summary;
    double caused_ns = 0;
    VECTOR_EACH (row, summary->ranks)
        caused_ns += (double)row->caused_wait_ns;
    size_t kept = 0;
    bool stays = false;
    VECTOR_EACH (process, trace->processes) {
        if (process->primary) {
            const struct rank_row *row = trace_row(trace, process);
            stays = selection_has_rank(selection, row->rank) ||
                    (double)row->caused_wait_ns > CULPRIT_SHARE * caused_ns;
            if (stays)
                summary->ranks.items[kept++] = *row;
        }
        process->row = stays ? kept - 1 : 0;
        process->primary &= stays;
        process->device_event_count = stays ? process->device_event_count : 0;
        process->last_device = stays ? process->last_device : -1;
    }
    summary->ranks.count = kept;
    drop_rows_of_dismissed(analysis);
}

void context_hand_over(const struct summary *context, struct trace *trace)
{
    struct summary *summary = trace->summary;
    VECTOR_EACH (cause, context->causes) {
        const struct process *culprit = trace_primary(trace, cause->rank);
        *VECTOR_ADD(summary->causes) = *cause;
        if (culprit)
            trace_row(trace, culprit)->caused_wait_ns += cause->caused_wait_ns;
    }
    VECTOR_EACH (finding, context->findings)
        *VECTOR_ADD(summary->findings) = *finding;
    VECTOR_EACH (note, context->notes)
        *VECTOR_ADD(summary->notes) = *note;
    /* The critical path runs through all ranks and regions. */
    summary->facts.critical_path_ns = UNKNOWN;
    VECTOR_EACH (row, summary->ranks)
        row->critical_ns = UNKNOWN;
}
