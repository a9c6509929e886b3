/* Each counter's range on each rank, and the energy that devices and nodes used. */
#include "aggregator/analysis/analysis.h"
#include "aggregator/clocks/clocks.h"

#include <math.h>
#include <string.h>

struct reduced {
    uint32_t process;
    uint32_t series;
    bool is_summed; /* by a budget, which has left samples out */
    struct reduction of;
};

/* What one process measured of one energy counter. */
struct metering {
    double *energy_j; /* of the node, the device or the device's socket */
    name_id name;
    int64_t first_ns;
    int64_t last_ns;
    double used_j;
};

typedef VECTOR(struct reduced) reduction_vector;
typedef VECTOR(struct metering) metering_vector;

static void add_row(struct trace *trace, const struct process *process, struct reduced *reduced)
{
    struct reduction *reduction = &reduced->of;
    static const char *const scopes[] = {
        [SCOPE_RANK] = "rank", [SCOPE_DEVICE] = "device", [SCOPE_NODE] = "node"};
    struct summary *summary = trace->summary;
    const struct series *series = &trace->series.items[reduced->series];
    const char *unit = summary_text(summary, series->unit);
    if (series->kind == COUNTER_TOTAL ? reduction->covered_ns <= 0 : reduction->samples == 0)
        return;
    struct counter_row row = {.rank = process->rank,
                              .name = series->name,
                              .unit = series->unit,
                              .scope = names_add(&summary->names, scopes[series->scope]),
                              .device = series->scope == SCOPE_DEVICE ? series->device : -1,
                              .samples = reduction->samples,
                              .covered_ns = llround(reduction->covered_ns),
                              .total = NAN};
    if (series->kind == COUNTER_TOTAL) {
        row.total = reduction->growth;
        row.mean = row.total / (reduction->covered_ns / (double)NS_PER_S);
        row.unit = names_take(&summary->names, memory_format("%s/s", *unit ? unit : "1"));
        reduction_extend(reduction, row.mean);
    } else {
        row.mean = reduction->sum / (double)reduction->samples;
    }
    row.min = reduction->min;
    row.max = reduction->max;
    *VECTOR_ADD(summary->counters) = row;
}

/* The energy that the series measures, or NULL. `sockets_j` has, for each device, what was measured
 * through it of a socket that it shares with other devices. */
static double *energy_of(struct summary *summary, const struct process *process,
                         const struct series *series, double *sockets_j)
{
    if (series->scope == SCOPE_DEVICE && series->device >= 0 && series->kind == COUNTER_TOTAL &&
        strcmp(summary_text(summary, series->name), "gpu_socket_energy") == 0)
        return &sockets_j[series->device];
    if (series->scope == SCOPE_DEVICE && series->device >= 0 && series->kind == COUNTER_GAUGE &&
        strcmp(summary_text(summary, series->name), "gpu_power") == 0)
        return &summary->devices.items[series->device].energy_j;
    if (series->scope == SCOPE_NODE && series->kind == COUNTER_TOTAL &&
        strcmp(summary_text(summary, series->unit), "J") == 0)
        return &summary->nodes.items[process->node].energy_j;
    return NULL;
}

/* Counters of one name and device are one series, and may have several sums. */
static void take_sums(struct trace *trace, const struct process *process, struct map *places,
                      reduction_vector *reductions)
{
    const struct clocks *clocks = clocks_of(trace);
    VECTOR_EACH (sum, process->sums.counters) {
        struct reduction whole = sum->reduction;
        if (trace->series.items[sum->series].scope == SCOPE_THREAD)
            continue;
        whole.first_ns = clocks_convert(clocks, process->node, whole.first_ns);
        whole.previous.time_ns = clocks_convert(clocks, process->node, whole.previous.time_ns);
        size_t place = map_place(places, sum->series, reductions->count);
        if (place == reductions->count)
            *VECTOR_ADD(*reductions) =
                (struct reduced){trace_number(trace, process), sum->series, true, whole};
        else
            reduction_join(&reductions->items[place].of, &whole);
    }
}

static void reduce_process(struct trace *trace, const struct process *process,
                           reduction_vector *reductions)
{
    struct map places = {0};
    if (process->window_period_ns)
        take_sums(trace, process, &places, reductions);
    SPILL_EACH (sample, process->samples, process->sample_count) {
        const struct series *series = &trace->series.items[sample->series];
        if (series->scope == SCOPE_THREAD ||
            (series->kind != COUNTER_GAUGE && series->kind != COUNTER_TOTAL))
            continue;
        struct counter_reading reading = {sample->time_ns, sample->value};
        size_t place = map_place(&places, sample->series, reductions->count);
        if (place == reductions->count)
            *VECTOR_ADD(*reductions) = (struct reduced){
                trace_number(trace, process), sample->series, false, reduction_begin(reading)};
        if (reductions->items[place].is_summed)
            continue;
        reduction_add(&reductions->items[place].of, series->kind == COUNTER_GAUGE, reading,
                      1 - (double)sample->left_out / UINT16_MAX, !sample->unselected);
        if (sample->time_ns < trace_row(trace, process)->start_ns &&
            strcmp(trace_text(trace, series->name), COUNTER_NAME_LOST_STACKS) == 0)
            reductions->items[place].of.growth = 0;
    }
    map_clear(&places);
}

static void take_reduction(struct trace *trace, struct reduced *reduced, metering_vector *meterings,
                           double *sockets_j)
{
    const struct process *process = &trace->processes.items[reduced->process];
    const struct series *series = &trace->series.items[reduced->series];
    const struct reduction *reduction = &reduced->of;
    double *energy_j = energy_of(trace->summary, process, series, sockets_j);
    add_row(trace, process, reduced);
    if (energy_j && reduction->covered_ns > 0)
        *VECTOR_ADD(*meterings) = (struct metering){energy_j, series->name, reduction->first_ns,
                                                    reduction->previous.time_ns, reduction->growth};
}

static void add_energy(double *energy_j, double more_j)
{
    if (!isnan(more_j))
        *energy_j = isnan(*energy_j) ? more_j : *energy_j + more_j;
}

static int compare_meterings(const void *left, const void *right)
{
    const struct metering *first = left;
    const struct metering *second = right;
    int order = COMPARE((uintptr_t)first->energy_j, (uintptr_t)second->energy_j);
    order = order ? order : COMPARE(first->name, second->name);
    return order ? order : COMPARE(first->first_ns, second->first_ns);
}

/* Ranks take turns at a meter, and their readings add up. Those that cannot see each other read it
 * at the same time, which must count once. */
static void add_meterings(metering_vector *meterings)
{
    int64_t metered_ns = INT64_MIN;
    VECTOR_SORT(*meterings, compare_meterings);
    VECTOR_EACH (metering, *meterings) {
        if (metering > meterings->items &&
            (metering[-1].energy_j != metering->energy_j || metering[-1].name != metering->name))
            metered_ns = INT64_MIN;
        int64_t new_ns = metering->last_ns - max_i64(metering->first_ns, metered_ns);
        if (new_ns > 0)
            add_energy(metering->energy_j, metering->used_j * (double)new_ns /
                                               (double)(metering->last_ns - metering->first_ns));
        metered_ns = max_i64(metered_ns, metering->last_ns);
    }
}

static void summarise(struct trace *trace, void *state)
{
    (void)state;
    struct summary *summary = trace->summary;
    metering_vector meterings = {0};
    reduction_vector reductions = {0};
    TRACE_EACH_OWN (process, trace)
        reduce_process(trace, process, &reductions);
    TEAM_GATHER(trace->team, reductions);
    double *sockets_j = memory_array(summary->devices.count, sizeof *sockets_j);
    for (size_t device = 0; device < summary->devices.count; device++)
        sockets_j[device] = NAN;
    VECTOR_EACH (reduction, reductions)
        take_reduction(trace, reduction, &meterings, sockets_j);
    free(reductions.items);
    add_meterings(&meterings);
    free(meterings.items);
    summary->facts.energy_j = NAN;
    VECTOR_EACH (node, summary->nodes)
        add_energy(&summary->facts.energy_j, node->energy_j);
    for (size_t device = 0; device < summary->devices.count; device++) {
        add_energy(&summary->facts.energy_j, summary->devices.items[device].energy_j);
        add_energy(&summary->facts.energy_j, sockets_j[device]);
    }
    free(sockets_j);
}

const struct product counters_product = {.name = "counters"};

const struct pass counters_pass = {
    .name = "counters",
    .needs = PRODUCTS(&rank_times_product, &devices_product, &clocks_product),
    .gives = PRODUCTS(&counters_product),
    .begin = summarise,
};
