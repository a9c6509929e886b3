/* Each counter's range on each rank, and the energy that devices and nodes used. */
#include "aggregator/analyse/analysis.h"

#include <math.h>
#include <string.h>

/* A total's rate is taken over at least this long: some move only at the kernel's ticks. */
#define SHORTEST_RATE_NS (20 * NS_PER_MS)

struct reduction {
    uint32_t series;
    uint64_t samples;
    double min;
    double max;
    double sum;
    double integral; /* of a gauge, in its unit times seconds */
    struct sample first;
    struct sample previous;
    struct sample rate_base;
};

static void extend(struct reduction *reduction, double value)
{
    reduction->min = fmin(reduction->min, value);
    reduction->max = fmax(reduction->max, value);
}

static void reduce(struct reduction *reduction, const struct series *series,
                   const struct sample *sample)
{
    if (reduction->samples++ == 0) {
        reduction->first = *sample;
        reduction->previous = *sample;
        reduction->rate_base = *sample;
    }
    if (series->kind == COUNTER_GAUGE) {
        extend(reduction, sample->value);
        reduction->sum += sample->value;
        reduction->integral += (sample->value + reduction->previous.value) / 2 *
                               seconds_from_ns(sample->time_ns - reduction->previous.time_ns);
    } else if (sample->time_ns - reduction->rate_base.time_ns >= SHORTEST_RATE_NS) {
        extend(reduction, (sample->value - reduction->rate_base.value) /
                              seconds_from_ns(sample->time_ns - reduction->rate_base.time_ns));
        reduction->rate_base = *sample;
    }
    reduction->previous = *sample;
}

static void add_energy(double *energy_j, double more_j)
{
    *energy_j = isnan(*energy_j) ? more_j : *energy_j + more_j;
}

static void add_row(struct trace *trace, const struct process *process, struct reduction *reduction)
{
    static const char *const scopes[] = {
        [SCOPE_RANK] = "rank", [SCOPE_DEVICE] = "device", [SCOPE_NODE] = "node"};
    struct summary *summary = trace->summary;
    const struct series *series = &trace->series.items[reduction->series];
    const char *name = summary_text(summary, series->name);
    const char *unit = summary_text(summary, series->unit);
    struct counter_row row = {.rank = process->rank,
                              .name = series->name,
                              .unit = series->unit,
                              .scope = names_add(&summary->names, scopes[series->scope]),
                              .device = series->scope == SCOPE_DEVICE ? series->device : -1,
                              .samples = reduction->samples,
                              .mean = reduction->sum / (double)reduction->samples,
                              .total = NAN};
    if (series->kind == COUNTER_TOTAL) {
        int64_t span_ns = reduction->previous.time_ns - reduction->first.time_ns;
        if (span_ns <= 0)
            return;
        row.total = reduction->previous.value - reduction->first.value;
        row.mean = row.total / seconds_from_ns(span_ns);
        row.unit = names_take(&summary->names, memory_format("%s/s", *unit ? unit : "1"));
        extend(reduction, row.mean);
    }
    row.min = reduction->min;
    row.max = reduction->max;
    *VECTOR_ADD(summary->counters) = row;

    if (row.device >= 0 && strcmp(name, "gpu_power") == 0 && reduction->samples > 1)
        add_energy(&summary->devices.items[row.device].energy_j, reduction->integral);
    if (series->scope == SCOPE_NODE && series->kind == COUNTER_TOTAL && strcmp(unit, "J") == 0)
        add_energy(&summary->nodes.items[process->node].energy_j, row.total);
}

static void summarise_process(struct trace *trace, const struct process *process)
{
    VECTOR(struct reduction) reductions = {0};
    struct map places = {0};
    for (size_t index = 0; index < process->sample_count; index++) {
        const struct sample *sample = &process->samples[index];
        const struct series *series = &trace->series.items[sample->series];
        trace_step(trace);
        if (series->kind != COUNTER_GAUGE && series->kind != COUNTER_TOTAL)
            continue;
        size_t place = map_place(&places, sample->series, reductions.count);
        if (place == reductions.count)
            *VECTOR_ADD(reductions) =
                (struct reduction){.series = sample->series, .min = INFINITY, .max = -INFINITY};
        reduce(&reductions.items[place], series, sample);
    }
    VECTOR_EACH (reduction, reductions)
        add_row(trace, process, reduction);
    free(reductions.items);
    map_clear(&places);
}

void counters_summarise(struct trace *trace)
{
    struct summary *summary = trace->summary;
    VECTOR_EACH (process, trace->processes)
        summarise_process(trace, process);
    summary->facts.energy_j = NAN;
    VECTOR_EACH (node, summary->nodes) {
        if (!isnan(node->energy_j))
            add_energy(&summary->facts.energy_j, node->energy_j);
    }
    VECTOR_EACH (device, summary->devices) {
        if (!isnan(device->energy_j))
            add_energy(&summary->facts.energy_j, device->energy_j);
    }
}
