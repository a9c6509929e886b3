/* Delay costs. A wait is the late rank's fault as far as that rank worked longer than the waiter
 * since the two last met. As far as it was itself kept waiting, the fault passes to whoever did
 * that. Waits are taken from the last to the first, so each has all that it caused when its turn
 * comes, and the costs add up to the waiting. */
#include "aggregator/analyse/analysis.h"
#include "aggregator/analyse/profile.h"
#include "aggregator/util/heap.h"

#include <math.h>

/* Two ranks that have not met for many rows are compared over the latest alone. How many is set so
 * that all comparisons together take time in proportion to the trace. */
enum {
    FEWEST_LOOK_BACK_ROWS = 256,
    MOST_LOOK_BACK_ROWS = 1 << 14,
    LOOKS_PER_ROW = 32,
    FREE_LOOKS = 1 << 26,
};

struct blame {
    struct analysis *analysis;
    struct trace *trace;
    struct profile late;
    struct profile waiter;
    uint64_t look_back_rows;
    size_t *unsettled; /* for each process: the waits before this row have not had their turn */
};

struct side {
    const struct process *process;
    struct event *row;
};

struct interval {
    int64_t from_ns;
    int64_t to_ns;
};

/* What made one wait. */
struct delay {
    int32_t rank;
    struct interval stretch; /* since it last met the waiter */
    bool evident;
};

static bool step_back(struct side *side)
{
    while (side->row > side->process->events) {
        if (event_is_main(side->process, --side->row))
            return true;
    }
    side->row = NULL;
    return false;
}

/* The time at which this row left its rank in step with `other`, or UNKNOWN. */
static int64_t meeting_at(const struct blame *blame, const struct event *row,
                          const struct process *other)
{
    const struct collectives *collectives = &blame->analysis->collectives;
    if (row->wait_ns && trace_process(blame->trace, row->cause) == other)
        return waits_end_ns(blame->trace, row);
    if (row->action != ACTION_COLLECTIVE || !(row->flags & EVENT_MATCHED))
        return UNKNOWN;
    const struct instance *instance = collectives_instance(collectives, row);
    bool all_met =
        collectives_synchronise(blame->trace, instance, row) &&
        collectives_has_member(collectives, blame->trace, row->communicator, other->rank);
    return all_met ? min_i64(instance->latest_entry_ns, row->exit_ns) : UNKNOWN;
}

/* Walks back on both ranks at once, so that it costs no more than the stretch is long. */
static int64_t last_meeting_ns(const struct blame *blame, struct side waiter, struct side late,
                               int64_t before_ns)
{
    struct side sides[2] = {waiter, late};
    int64_t met_ns = min_i64(trace_row(blame->trace, waiter.process)->start_ns,
                             trace_row(blame->trace, late.process)->start_ns);
    step_back(&sides[0]);
    step_back(&sides[1]);
    for (uint64_t steps = 0; sides[0].row || sides[1].row; steps++) {
        size_t later =
            !sides[0].row || (sides[1].row && sides[1].row->exit_ns > sides[0].row->exit_ns);
        const struct event *row = sides[later].row;
        if (row->exit_ns <= met_ns)
            break;
        /* Runs of polls before the waiting call belong to the same wait. */
        int64_t meeting_ns = meeting_at(blame, row, sides[!later].process);
        if (steps >= blame->look_back_rows)
            meeting_ns = row->exit_ns;
        if (meeting_ns != UNKNOWN && meeting_ns < before_ns)
            met_ns = max_i64(met_ns, meeting_ns);
        step_back(&sides[later]);
    }
    return met_ns;
}

/* Returns the late rank's waiting in the stretch, up to `most_ns`, taken from the end. With a
 * `rate`, also passes that much back for each nanosecond of it. */
static double visit_waits(const struct blame *blame, struct side late, struct interval stretch,
                          double most_ns, double rate)
{
    const struct event *unsettled =
        late.process->events + blame->unsettled[late.process - blame->trace->processes.items];
    double total_ns = 0;
    while (total_ns < most_ns && step_back(&late) && late.row->exit_ns > stretch.from_ns) {
        struct event *row = late.row;
        if (!row->wait_ns || row >= unsettled)
            continue;
        int64_t end_ns = waits_end_ns(blame->trace, row);
        int64_t overlap_ns =
            min_i64(end_ns, stretch.to_ns) - max_i64(row->entry_ns, stretch.from_ns);
        if (overlap_ns <= 0)
            continue;
        double share_ns = fmin(most_ns - total_ns, (double)row->wait_ns * (double)overlap_ns /
                                                       (double)(end_ns - row->entry_ns));
        total_ns += share_ns;
        row->carried_ns += rate * share_ns;
    }
    return total_ns;
}

static void spread_over_phases(struct activities *activities, uint32_t activity, double cost_ns,
                               struct interval stretch)
{
    double **bins = &activities->all.items[activity].cost_by_phase;
    if (!*bins)
        *bins = memory_array(PHASE_BINS, sizeof **bins);
    size_t first = activities_phase(activities, stretch.from_ns);
    size_t last = max_u64(first, activities_phase(activities, stretch.to_ns));
    for (size_t bin = first; bin <= last; bin++)
        (*bins)[bin] += cost_ns / (double)(last - first + 1);
}

/* `lead` is the share of the late rank's time in the activity that the waiter did not need. */
static void charge(struct blame *blame, const struct delay *delay, uint32_t activity,
                   double cost_ns, double lead)
{
    struct activities *activities = &blame->analysis->activities;
    struct usage *usage = activities_usage(activities, delay->rank, activity);
    usage->cost_ns += cost_ns;
    usage->evident_ns += delay->evident ? cost_ns : 0;
    usage->lead_cost_ns += lead * cost_ns;
    spread_over_phases(activities, activity, cost_ns, delay->stretch);
}

static double excess_ns(const struct blame *blame, uint32_t activity)
{
    return (double)max_i64(0, blame->late.time_ns[activity] -
                                  max_i64(0, blame->waiter.time_ns[activity]));
}

static void settle(struct blame *blame, const struct process *process, struct event *wait)
{
    const struct activities *activities = &blame->analysis->activities;
    struct side late = {trace_process(blame->trace, wait->cause), NULL};
    late.row = profile_anchor(late.process, trace_event(blame->trace, wait->cause));
    int64_t late_ns = trace_event(blame->trace, wait->cause)->entry_ns;
    int64_t met_ns = last_meeting_ns(blame, (struct side){process, wait}, late,
                                     min_i64(wait->entry_ns + 1, late_ns));
    profile_add(&blame->late, activities, late.process, late.row, met_ns, late_ns);
    profile_add(&blame->waiter, activities, process, wait, met_ns, wait->entry_ns);

    struct delay delay = {late.process->rank,
                          {met_ns, late_ns},
                          (double)wait->wait_ns > clocks_doubt_ns(&blame->analysis->clocks,
                                                                  process->node,
                                                                  late.process->node)};
    double passed_ns = visit_waits(blame, late, delay.stretch, INFINITY, 0);
    double reasons_ns = passed_ns;
    for (size_t index = 0; index < blame->late.touched_count; index++)
        reasons_ns += excess_ns(blame, blame->late.touched[index]);
    double cost_ns = (double)wait->wait_ns + wait->carried_ns;
    if (reasons_ns <= 0)
        charge(blame, &delay, late.row->activity, cost_ns, 0);
    /* Earlier waiting than would fill this wait was hidden behind the waiter's own work. */
    double felt_ns = fmin(passed_ns, (double)wait->wait_ns);
    if (passed_ns > 0)
        visit_waits(blame, late, delay.stretch, felt_ns,
                    cost_ns * passed_ns / reasons_ns / felt_ns);
    for (size_t index = 0; index < blame->late.touched_count; index++) {
        uint32_t activity = blame->late.touched[index];
        double more_ns = excess_ns(blame, activity);
        if (more_ns > 0)
            charge(blame, &delay, activity, cost_ns * more_ns / reasons_ns,
                   more_ns / (double)blame->late.time_ns[activity]);
    }
    profile_reset(&blame->late);
    profile_reset(&blame->waiter);
}

/* Moves on to the process's previous wait, and queues it. */
static void queue_previous(struct blame *blame, struct heap *queue, size_t index)
{
    const struct process *process = &blame->trace->processes.items[index];
    for (size_t *unsettled = &blame->unsettled[index]; *unsettled > 0; --*unsettled) {
        const struct event *row = &process->events[*unsettled - 1];
        trace_step(blame->trace);
        if (row->wait_ns && event_is_main(process, row)) {
            /* By the late rank's own clock, on which its waits are surely before this. The end of
             * the wait, on the waiter's clock, could lie before them by an error of alignment. */
            heap_push(queue, (double)trace_event(blame->trace, row->cause)->entry_ns, index);
            return;
        }
    }
}

static int compare_causes(const void *left, const void *right)
{
    return COMPARE(((const struct cause_row *)right)->caused_wait_ns,
                   ((const struct cause_row *)left)->caused_wait_ns);
}

static void summarise(struct analysis *analysis)
{
    struct trace *trace = analysis->trace;
    name_id *labels = memory_array(analysis->activities.all.count, sizeof *labels);
    VECTOR_EACH (usage, analysis->activities.usages) {
        if (llround(usage->cost_ns) == 0)
            continue;
        if (!labels[usage->activity])
            labels[usage->activity] =
                names_take(&trace->summary->names,
                           activities_describe(&analysis->activities, trace, usage->activity));
        *VECTOR_ADD(trace->summary->causes) =
            (struct cause_row){usage->rank, labels[usage->activity], llround(usage->cost_ns)};
        trace_row(trace, trace_primary(trace, usage->rank))->caused_wait_ns +=
            llround(usage->cost_ns);
    }
    VECTOR_SORT(trace->summary->causes, compare_causes);
    free(labels);
}

static uint64_t look_back_rows(const struct trace *trace)
{
    uint64_t waits = 1;
    VECTOR_EACH (pair, trace->summary->waits)
        waits += pair->count;
    uint64_t rows = (FREE_LOOKS + LOOKS_PER_ROW * trace->events.count) / waits;
    return max_u64(FEWEST_LOOK_BACK_ROWS, min_u64(rows, MOST_LOOK_BACK_ROWS));
}

void blame_charge(struct analysis *analysis)
{
    struct trace *trace = analysis->trace;
    struct blame blame = {analysis,
                          trace,
                          profile_create(&analysis->activities),
                          profile_create(&analysis->activities),
                          look_back_rows(trace),
                          memory_array(trace->processes.count, sizeof(size_t))};
    struct heap queue = {0};
    for (size_t index = 0; index < trace->processes.count; index++) {
        blame.unsettled[index] = trace->processes.items[index].event_count;
        queue_previous(&blame, &queue, index);
    }
    while (queue.entries.count) {
        size_t index = heap_pop(&queue).item;
        struct process *process = &trace->processes.items[index];
        settle(&blame, process, &process->events[--blame.unsettled[index]]);
        queue_previous(&blame, &queue, index);
    }
    summarise(analysis);
    free(queue.entries.items);
    free(blame.unsettled);
    profile_destroy(&blame.late);
    profile_destroy(&blame.waiter);
}
