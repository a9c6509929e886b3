/* Counters over time: for each name, the range and mean of all its series, and a few by themselves.
 * A series is one rank's readings of one device. A counter that only grows is shown as its rate. */
#include "aggregator/views/html/parts.h"
#include "common/format/reduction.h"

#include <math.h>

enum {
    CHART_LIMIT = 48,
    LINE_LIMIT = 8,
    BINS = 120
};

struct line {
    int32_t rank;
    int32_t device;
    double mean;
    double values[BINS]; /* NaN where there is none */
};

struct chart {
    const struct counter_row *counter;
    double low[BINS];
    double high[BINS];
    double sum[BINS];
    double weight[BINS];
    size_t series_count;
    struct line first[LINE_LIMIT];
    struct line leading[LINE_LIMIT]; /* of the ranks that lead findings */
    size_t leading_count;
    struct line lowest;
    struct line highest;
};

struct series {
    struct chart *chart;
    struct timeline_sample previous;
    double sum[BINS];
    double weight[BINS];
};

struct curves {
    const struct page_source *source;
    VECTOR(struct chart) charts;
    struct map chart_places; /* by name; it also counts those past the limit */
};

static double place_of(const struct page_source *source, int64_t time_ns)
{
    return (double)(time_ns - source->start_ns) * BINS /
           (double)(source->end_ns - source->start_ns);
}

static void add_value(struct series *series, size_t bin, double value, double weight)
{
    series->sum[bin] += value * weight;
    series->weight[bin] += weight;
    series->chart->low[bin] = fmin(series->chart->low[bin], value);
    series->chart->high[bin] = fmax(series->chart->high[bin], value);
}

/* A straight line between two places on the axis of bins. */
static void add_interval(struct series *series, double from, double to, double first, double last)
{
    for (size_t bin = (size_t)fmin(fmax(from, 0), BINS); bin < BINS && (double)bin < to; bin++) {
        double start = fmax(from, (double)bin);
        double end = fmin(to, (double)bin + 1);
        if (end > start)
            add_value(series, bin,
                      first + (last - first) * ((start + end) / 2 - from) / (to - from),
                      end - start);
    }
}

static void add_sample(const struct page_source *source, struct series *series,
                       const struct timeline_sample *sample)
{
    /* Nothing joins the readings of one process to those of the rank's next. */
    if (sample->series != series->previous.series)
        series->previous = *sample;
    const struct timeline_sample *previous = &series->previous;
    int64_t gap_ns = sample->time_ns - previous->time_ns;
    double from = place_of(source, previous->time_ns);
    double to = place_of(source, sample->time_ns);
    if (isnan(series->chart->counter->total)) {
        add_interval(series, from, to, previous->value, sample->value);
        /* The reading must count in its bin's range, so it is added with a weight that moves no
         * mean. */
        if (to >= 0 && to < BINS)
            add_value(series, (size_t)to, sample->value, 1e-9);
    } else if (gap_ns >= SHORTEST_RATE_NS) {
        double rate = (sample->value - previous->value) / seconds_from_ns(gap_ns);
        add_interval(series, from, to, rate, rate);
    } else if (gap_ns >= 0) {
        return;
    }
    series->previous = *sample;
}

static void finish_series(const struct series *series, int32_t rank, bool is_leading)
{
    struct chart *chart = series->chart;
    struct line line = {.rank = rank, .device = series->previous.device};
    double filled = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        line.values[bin] = series->weight[bin] > 0 ? series->sum[bin] / series->weight[bin] : NAN;
        if (isnan(line.values[bin]))
            continue;
        chart->sum[bin] += line.values[bin];
        chart->weight[bin]++;
        line.mean += line.values[bin];
        filled++;
    }
    if (filled == 0)
        return;
    line.mean /= filled;
    if (chart->series_count == 0 || line.mean < chart->lowest.mean)
        chart->lowest = line;
    if (chart->series_count == 0 || line.mean >= chart->highest.mean)
        chart->highest = line;
    if (is_leading && chart->leading_count < LINE_LIMIT)
        chart->leading[chart->leading_count++] = line;
    if (chart->series_count++ < LINE_LIMIT)
        chart->first[chart->series_count - 1] = line;
}

static void read_rank(struct curves *curves, size_t row)
{
    const struct page_source *source = curves->source;
    VECTOR(struct series) all = {0};
    struct map places = {0};
    struct timeline_cursor cursor = timelinereader_seek(source->reader, TIMELINE_SAMPLES, row);
    for (const struct timeline_sample *sample; (sample = timelinereader_next(&cursor));) {
        uint64_t chart = map_get(&curves->chart_places, sample->name);
        if (!chart || chart > curves->charts.count || !isfinite(sample->value))
            continue;
        size_t place =
            map_place(&places, map_pair(sample->name, (uint32_t)sample->device), all.count);
        if (place == all.count)
            *VECTOR_ADD(all) =
                (struct series){.chart = &curves->charts.items[chart - 1], .previous = *sample};
        add_sample(source, &all.items[place], sample);
    }
    int32_t rank = source->summary->ranks.items[row].rank;
    VECTOR_EACH (series, all)
        finish_series(series, rank, culprits_is_foremost(&source->culprits, rank));
    free(all.items);
    map_clear(&places);
}

static void plan_charts(struct curves *curves)
{
    VECTOR_EACH (counter, curves->source->summary->counters) {
        if (map_get(&curves->chart_places, counter->name))
            continue;
        map_set(&curves->chart_places, counter->name, curves->chart_places.count + 1);
        if (curves->charts.count == CHART_LIMIT)
            continue;
        struct chart *chart = VECTOR_ADD(curves->charts);
        chart->counter = counter;
        for (size_t bin = 0; bin < BINS; bin++) {
            chart->low[bin] = INFINITY;
            chart->high[bin] = -INFINITY;
        }
    }
}

static json_t *points_json(const double values[BINS])
{
    json_t *points = json_array();
    for (size_t bin = 0; bin < BINS; bin++)
        json_array_append_new(points, values_rounded(values[bin]));
    return points;
}

static json_t *line_json(const struct summary *summary, const struct line *line)
{
    bool on_device = line->device >= 0 && (size_t)line->device < summary->devices.count;
    return json_pack(
        "{s:i, s:o, s:o}", "rank", line->rank, "device",
        values_name(summary, on_device ? summary->devices.items[line->device].address : 0),
        "values", points_json(line->values));
}

static bool is_same(const struct line *first, const struct line *second)
{
    return first->rank == second->rank && first->device == second->device;
}

static json_t *chart_json(const struct summary *summary, const struct chart *chart)
{
    json_t *lines = json_array();
    if (chart->series_count > LINE_LIMIT) {
        json_array_append_new(lines, line_json(summary, &chart->highest));
        json_array_append_new(lines, line_json(summary, &chart->lowest));
        for (size_t index = 0; index < chart->leading_count; index++) {
            const struct line *line = &chart->leading[index];
            if (!is_same(line, &chart->highest) && !is_same(line, &chart->lowest))
                json_array_append_new(lines, line_json(summary, line));
        }
    } else {
        for (size_t index = 0; index < chart->series_count; index++)
            json_array_append_new(lines, line_json(summary, &chart->first[index]));
    }
    double mean[BINS];
    for (size_t bin = 0; bin < BINS; bin++)
        mean[bin] = chart->weight[bin] > 0 ? chart->sum[bin] / chart->weight[bin] : NAN;
    const struct counter_row *counter = chart->counter;
    return json_pack(
        "{s:o, s:o, s:o, s:I, s:o, s:o, s:o, s:o}", "name", values_name(summary, counter->name),
        "unit", values_name(summary, counter->unit), "scope", values_name(summary, counter->scope),
        "series", (json_int_t)chart->series_count, "low", points_json(chart->low), "high",
        points_json(chart->high), "mean", points_json(mean), "lines", lines);
}

json_t *curves_json(const struct page_source *source)
{
    struct curves curves = {.source = source};
    plan_charts(&curves);
    for (size_t row = 0; curves.charts.count && row < source->summary->ranks.count; row++)
        read_rank(&curves, row);
    json_t *charts = json_array();
    VECTOR_EACH (chart, curves.charts)
        json_array_append_new(charts, chart_json(source->summary, chart));
    json_t *list = values_list(charts, curves.chart_places.count);
    free(curves.charts.items);
    map_clear(&curves.chart_places);
    return list;
}
