/* Tells apart the reasons for which ranks are late. Each check is one row of a table, and the first
 * that recognises the suspect decides. */
#include "aggregator/analyse/launches.h"
#include "aggregator/analyse/surroundings.h"
#include "aggregator/analyse/tally.h"

#include <math.h>

/* Below this ratio, two amounts count as the same. */
#define SAME_WITHIN 1.05
/* From this ratio of ranks to a core or GPU, the sharing is uneven. */
#define CROWDED 1.1

struct inquiry {
    const struct analysis *analysis;
    const struct trace *trace;
    struct suspect *suspect;
    bool covers_all_work;
    struct text reason;
};

static struct contrast contrast_of(const struct inquiry *inquiry, double *values)
{
    return suspect_contrast(inquiry->suspect, inquiry->trace->summary, values);
}

static bool is_about_kernel(const struct suspect *suspect)
{
    return suspect->part.name && suspect->part.kind == PART_KERNEL;
}

static bool is_own_work(const struct inquiry *inquiry)
{
    return activity_is_own_work(
        &inquiry->analysis->activities.all.items[inquiry->suspect->activity]);
}

enum figure {
    FIGURE_COUNT,
    FIGURE_AMOUNT,
    FIGURE_TIME
};

static struct contrast figure_of(const struct inquiry *inquiry, enum total_kind kind, name_id name,
                                 enum figure figure)
{
    const struct summary *summary = inquiry->trace->summary;
    double *values = suspect_values(summary, 0);
    for (size_t row = 0; row < summary->ranks.count; row++) {
        const struct total_row *total =
            tally_find(summary, summary->ranks.items[row].rank, kind, name);
        if (total)
            values[row] = figure == FIGURE_TIME
                              ? (double)total->total_ns
                              : (double)(figure == FIGURE_COUNT ? total->count : total->amount);
    }
    return contrast_of(inquiry, values);
}

static bool is_serial(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    if (suspect->lateness != LATE_IN_TURN)
        return false;
    text_add(&inquiry->reason,
             "They take turns: %.0f%% of this work is done by one rank at a time.",
             100 * fmin(1, suspect->on_path_share));
    return true;
}

/* A span that holds most runs of the suspect's kernel is no phase of it, however long the start-up
 * before. */
static bool holds_most_launches(const struct inquiry *inquiry, double from_ns, double to_ns)
{
    const struct suspect *suspect = inquiry->suspect;
    if (!is_about_kernel(suspect))
        return false;
    const struct process *process = trace_primary(inquiry->trace, suspect->ranks.items[0]);
    struct launches *launches = launches_ask(inquiry->trace, suspect->part.name,
                                             (struct stretch){(int64_t)from_ns, (int64_t)to_ns});
    struct launches own = launches[trace_number(inquiry->trace, process)];
    free(launches);
    return 10 * own.inside > 6 * own.count;
}

/* The shortest run of bins that holds most of the suspect's cost, beside an even share of what
 * other ranks cost. It is a phase if it would be under half of the run without the time it lost. */
static bool is_one_phase(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    const struct activities *activities = &inquiry->analysis->activities;
    const double most = 0.85;
    double before[PHASE_BINS + 1] = {0};
    for (size_t bin = 0; bin < PHASE_BINS; bin++)
        before[bin + 1] = before[bin] + suspect->cost_by_phase[bin];
    double run_ns = (double)(activities->end_ns - activities->start_ns);
    double bin_ns = run_ns / PHASE_BINS;
    double lost_ns =
        suspect->lateness == LATE_ALWAYS ? suspect->time_ns.guilty - suspect->time_ns.others : 0;
    double longest_ns = most * fmin((run_ns + lost_ns) / 2, 0.85 * run_ns);
    double background_ns = (before[PHASE_BINS] - suspect->cost_ns) / PHASE_BINS;
    for (size_t width = 1; (double)width * bin_ns < longest_ns; width++) {
        for (size_t first = 0; first + width <= PHASE_BINS; first++) {
            if (before[first + width] - before[first] - background_ns * (double)width <
                most * suspect->cost_ns)
                continue;
            double from_ns = (double)activities->start_ns + (double)first * bin_ns;
            double to_ns = from_ns + (double)width * bin_ns;
            if (holds_most_launches(inquiry, from_ns, to_ns))
                return false;
            text_add(&inquiry->reason, "It happens in one phase only, mostly from %s to %s.",
                     text_time(from_ns).words, text_time(to_ns).words);
            return true;
        }
    }
    return false;
}

static bool is_moving(struct inquiry *inquiry)
{
    if (inquiry->suspect->lateness != LATE_ALWAYS)
        text_add(&inquiry->reason,
                 "The late rank changes from step to step, so the totals look balanced.");
    return inquiry->suspect->lateness != LATE_ALWAYS;
}

static bool has_more_gpu_work(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    if (!suspect->part.name || suspect->part.kind == PART_FUNCTION)
        return false;
    bool kernel = suspect->part.kind == PART_KERNEL;
    struct contrast count =
        figure_of(inquiry, kernel ? TOTAL_KERNEL : TOTAL_COPY, suspect->part.name, FIGURE_COUNT);
    struct contrast amount =
        figure_of(inquiry, kernel ? TOTAL_KERNEL : TOTAL_COPY, suspect->part.name, FIGURE_AMOUNT);
    if (count.guilty > count.others * SAME_WITHIN)
        text_add(&inquiry->reason, "That is more work: %.0f %s against %.0f.", count.guilty,
                 kernel ? "launches" : "copies", count.others);
    else if (amount.guilty > amount.others * SAME_WITHIN)
        text_add(&inquiry->reason, "That is more work: %s %.1f times as large.",
                 kernel ? "grids" : "copies", amount.guilty / amount.others);
    return inquiry->reason.length > 0;
}

static bool has_other_code(struct inquiry *inquiry)
{
    if (!is_about_kernel(inquiry->suspect) ||
        !surroundings_code_differs(inquiry->trace, inquiry->suspect, inquiry->suspect->part.name))
        return false;
    text_add(&inquiry->reason,
             "The grids are the same, but the kernel comes from a different code object.");
    return true;
}

/* Of ranks that share something, the one that gets it last is late, but all are the cause. */
static struct contrast include_sharers(struct inquiry *inquiry, uint64_t *keys,
                                       double *(*crowding)(const struct trace *trace))
{
    suspect_add_sharers(inquiry->suspect, inquiry->analysis, keys);
    inquiry->suspect->part = inquiry->suspect->main_part;
    return contrast_of(inquiry, crowding(inquiry->trace));
}

static void add_elsewhere(struct inquiry *inquiry, struct contrast sharers)
{
    if (!isnan(sharers.others))
        text_add(&inquiry->reason, ", against %.3g elsewhere", sharers.others);
    text_add(&inquiry->reason, ".");
}

static bool shares_gpu(struct inquiry *inquiry)
{
    struct contrast sharers = contrast_of(inquiry, surroundings_ranks_per_device(inquiry->trace));
    if (inquiry->suspect->activity != inquiry->analysis->activities.gpu_wait ||
        !(sharers.guilty > sharers.others * CROWDED))
        return false;
    sharers = include_sharers(inquiry, surroundings_devices(inquiry->trace),
                              surroundings_ranks_per_device);
    text_add(&inquiry->reason, "The work is the same, but %.3g ranks share each of their GPUs",
             sharers.guilty);
    add_elsewhere(inquiry, sharers);
    return true;
}

/* A slower device slows every kernel. If another long one runs at full speed, the data differ. */
static bool has_harder_data(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    if (!is_about_kernel(suspect))
        return false;
    struct contrast own = figure_of(inquiry, TOTAL_KERNEL, suspect->part.name, FIGURE_TIME);
    spread_vector kernels = summary_spreads(inquiry->trace->summary, TOTAL_KERNEL);
    struct contrast rest = {0};
    for (size_t index = 0; index < min_u64(kernels.count, 16); index++) {
        if (kernels.items[index].name == suspect->part.name)
            continue;
        struct contrast time =
            figure_of(inquiry, TOTAL_KERNEL, kernels.items[index].name, FIGURE_TIME);
        rest.guilty += time.guilty;
        rest.others += time.others;
    }
    free(kernels.items);
    if (rest.others < 0.2 * own.others ||
        rest.guilty / rest.others - 1 > 0.2 * (own.guilty / own.others - 1))
        return false;
    text_add(&inquiry->reason, "The grids are the same and other kernels run at full speed, so "
                               "this kernel's data make more work.");
    return true;
}

/* A device is not to blame if it runs the same kernel faster for other ranks. */
static bool is_slow_on_same_device(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    const struct summary *summary = inquiry->trace->summary;
    if (!is_about_kernel(suspect))
        return false;
    uint64_t *devices = surroundings_devices(inquiry->trace);
    uint64_t device = devices[trace_primary(inquiry->trace, suspect->ranks.items[0])->row];
    double *times_ns = suspect_values(summary, NAN);
    for (size_t row = 0; row < summary->ranks.count; row++) {
        const struct total_row *total =
            tally_find(summary, summary->ranks.items[row].rank, TOTAL_KERNEL, suspect->part.name);
        if (total && devices[row] == device)
            times_ns[row] = (double)total->total_ns;
    }
    free(devices);
    struct contrast time = contrast_of(inquiry, times_ns);
    if (!(time.guilty > time.others * SAME_WITHIN))
        return false;
    text_add(&inquiry->reason, "The grids are the same and other ranks run it faster on the same "
                               "GPU, so this kernel's data make more work.");
    return true;
}

static void add_gauge(struct inquiry *inquiry, const char *counter, const char *label, double scale,
                      const char *unit)
{
    struct contrast gauge = contrast_of(inquiry, surroundings_counter(inquiry->trace, counter));
    if (!isnan(gauge.guilty + gauge.others))
        text_add(&inquiry->reason, " %s %.0f against %.0f %s.", label, gauge.guilty * scale,
                 gauge.others * scale, unit);
}

static bool has_slower_device(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    if (!is_about_kernel(suspect))
        return false;
    struct contrast time = figure_of(inquiry, TOTAL_KERNEL, suspect->part.name, FIGURE_TIME);
    if (!(time.guilty > time.others * SAME_WITHIN))
        return false;
    char *device = surroundings_name_device(inquiry->trace, suspect);
    text_add(&inquiry->reason,
             "The same launches and grids take %.2f times as long: a slower device (%s).",
             time.guilty / time.others, device);
    free(device);
    add_gauge(inquiry, "gpu_clock", "Clock", 1e-6, "MHz");
    add_gauge(inquiry, "gpu_power", "Power", 1, "W");
    add_gauge(inquiry, "gpu_temperature", "Temperature", 1, "C");
    return true;
}

static bool shares_core(struct inquiry *inquiry)
{
    struct contrast crowding = contrast_of(inquiry, surroundings_ranks_per_cpu(inquiry->trace));
    if (!is_own_work(inquiry) ||
        !(crowding.guilty > 1 && crowding.guilty > crowding.others * CROWDED))
        return false;
    crowding =
        include_sharers(inquiry, surroundings_cpu_sets(inquiry->trace), surroundings_ranks_per_cpu);
    inquiry->covers_all_work = true;
    text_add(&inquiry->reason, "They share a core: %.3g ranks are bound to each of their CPUs",
             crowding.guilty);
    add_elsewhere(inquiry, crowding);
    return true;
}

static bool has_slower_node(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    struct contrast hz =
        contrast_of(inquiry, surroundings_counter(inquiry->trace, "cpu_frequency"));
    /* The clock must account for a good part of the difference. */
    double slowdown = suspect->time_ns.guilty / suspect->time_ns.others - 1;
    if (!is_own_work(inquiry) ||
        !(hz.others > hz.guilty * SAME_WITHIN && hz.others / hz.guilty - 1 > slowdown / 2))
        return false;
    const struct summary *summary = inquiry->trace->summary;
    inquiry->covers_all_work = true;
    text_add(
        &inquiry->reason, "Their CPUs run at %.0f against %.0f MHz: a slower node (%s).",
        hz.guilty / 1e6, hz.others / 1e6,
        summary_host(summary, trace_row(inquiry->trace,
                                        trace_primary(inquiry->trace, suspect->ranks.items[0]))));
    return true;
}

static bool has_more_work(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    double more_passes = suspect->visits.guilty / suspect->visits.others - 1;
    double more_time = suspect->time_ns.guilty / suspect->time_ns.others - 1;
    if (more_passes > SAME_WITHIN - 1 && more_passes >= more_time / 2)
        text_add(&inquiry->reason, "That is more work: %.0f passes against %.0f.",
                 suspect->visits.guilty, suspect->visits.others);
    else if (suspect->time_ns.guilty < 3 * suspect->time_ns.others &&
             surroundings_are_whole_nodes(inquiry->trace, suspect))
        text_add(&inquiry->reason, "That looks like more work, but these are whole nodes, and a "
                                   "slower node would look the same.");
    else
        text_add(&inquiry->reason,
                 "Nothing points to the hardware, so this is most likely more work.");
    return true;
}

#define REBALANCE "Give these ranks less of this work, or turn on the program's load balancing."

static const struct check {
    bool (*recognises)(struct inquiry *inquiry);
    const char *kind;
    const char *next_step;
} checks[] = {
    {is_serial, "serialisation",
     "Break the chain: send before computing, or use non-blocking or collective calls."},
    {is_one_phase, "one_phase",
     "Look at what differs in that phase, such as input, output or remeshing."},
    {is_moving, "moving_straggler",
     "Synchronise less often, or look for work that moves and for system noise."},
    {has_more_gpu_work, "more_work", REBALANCE},
    {has_other_code, "different_code",
     "Check that every node loads the same build, made for its GPU."},
    {shares_gpu, "shared_gpu",
     "Spread the ranks evenly over the GPUs, for example with srun --gpu-bind."},
    {has_harder_data, "more_work", REBALANCE},
    {is_slow_on_same_device, "more_work", REBALANCE},
    {has_slower_device, "slower_device",
     "Run again without that device; if the lag goes with it, report it to the site."},
    {shares_core, "shared_core",
     "Bind each rank to CPUs of its own, for example with srun --cpu-bind=cores."},
    {has_slower_node, "slower_node",
     "Run again without that node; if the lag goes with it, report it to the site."},
    {has_more_work, "more_work", REBALANCE},
};

struct diagnosis diagnosis_make(const struct analysis *analysis, struct suspect *suspect)
{
    struct inquiry inquiry = {analysis, analysis->trace, suspect, false, {0}};
    const struct check *check = checks;
    while (!check->recognises(&inquiry))
        check++;
    return (struct diagnosis){check->kind, text_release(&inquiry.reason), check->next_step,
                              inquiry.covers_all_work};
}

bool diagnosis_is_contended(const struct analysis *analysis)
{
    /* A rank with a core of its own is preempted a few dozen times a second, mostly by our writer.
     */
    const double many_preemptions_hz = 400;
    const struct summary *summary = analysis->trace->summary;
    double *preemptions_hz = surroundings_counter(analysis->trace, "involuntary_context_switches");
    double *crowding = surroundings_ranks_per_cpu(analysis->trace);
    size_t preempted = 0;
    size_t crowded = 0;
    for (size_t row = 0; row < summary->ranks.count; row++) {
        preempted += preemptions_hz[row] > many_preemptions_hz;
        crowded += crowding[row] > 1;
    }
    free(preemptions_hz);
    free(crowding);
    return crowded == summary->ranks.count ||
           (crowded == 0 && 2 * preempted >= summary->ranks.count);
}
