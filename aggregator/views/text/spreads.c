/* Tables of how a figure varies over the ranks. */
#include "aggregator/util/signature.h"
#include "aggregator/views/text/views.h"

#include <math.h>
#include <string.h>

/* The columns to the right of a table's names. */
enum {
    FIGURES_WIDTH = 46,
    FIRST_FIGURE_WIDTH = 9
};

static void print_row(const struct terminal *terminal, const char *name,
                      const char *const figures[5])
{
    terminal_cell(terminal, name, terminal->width - FIGURES_WIDTH);
    fputc(' ', terminal->stream);
    terminal_cell_right(terminal, figures[0], FIRST_FIGURE_WIDTH);
    fprintf(terminal->stream, " %8.8s %8.8s %8.8s %8.8s\n", figures[1], figures[2], figures[3],
            figures[4]);
}

static void print_title(const struct terminal *terminal, const char *title, size_t shown,
                        size_t count, const char *first_figure)
{
    char *name = shown < count ? memory_format("%s (%zu of %zu)", title, shown, count)
                               : memory_format("%s", title);
    fputc('\n', terminal->stream);
    terminal_style(terminal, STYLE_STRONG);
    print_row(terminal, name, (const char *const[]){first_figure, "min", "mean", "max", "at rank"});
    terminal_style(terminal, STYLE_PLAIN);
    free(name);
}

static int compare_means(const void *left, const void *right)
{
    const struct spread *first = left;
    const struct spread *second = right;
    int order = COMPARE(second->mean_ns, first->mean_ns);
    return order ? order : COMPARE(first->name, second->name);
}

static double sum_of_means_ns(const spread_vector *spreads)
{
    double all_ns = 0;
    VECTOR_EACH (other, *spreads)
        all_ns += other->mean_ns;
    return fmax(1, all_ns);
}

static struct phrase share_of(const struct spread *spread, const spread_vector *spreads)
{
    struct phrase phrase;
    snprintf(phrase.words, sizeof phrase.words, "%.1f%%",
             100 * spread->mean_ns / sum_of_means_ns(spreads));
    return phrase;
}

/* Moves the rows with a notable share of the time to the front, since a few samples are uneven by
 * chance. Returns how many those are, but at least 1. */
static size_t move_weighty_ahead(spread_vector *spreads)
{
    const double least_share = 0.02;
    double least_ns = least_share * sum_of_means_ns(spreads);
    size_t count = 0;
    VECTOR_EACH (spread, *spreads) {
        if ((double)spread->max_ns < least_ns)
            continue;
        struct spread weighty = *spread;
        *spread = spreads->items[count];
        spreads->items[count++] = weighty;
    }
    return max_u64(count, 1);
}

void spreads_print_totals(const struct terminal *terminal, const struct summary *summary,
                          enum total_kind kind, size_t limit)
{
    struct phrase calls;
    snprintf(calls.words, sizeof calls.words, "%s calls, by imbalance",
             libraries_name(summary->facts.libraries).words);
    const char *const titles[TOTAL_KIND_COUNT] = {
        [TOTAL_CALL] = calls.words,
        [TOTAL_KERNEL] = "Kernels, by imbalance",
        [TOTAL_COPY] = "Copies",
        [TOTAL_REGION] = "Regions",
        [TOTAL_FUNCTION] = "Functions, sampled",
        [TOTAL_WAIT] = "Waiting, by pattern",
        [TOTAL_ALLOCATION] = "Allocations",
        [TOTAL_HOT_SPOT] = "Hot spots, sampled",
    };
    if (!limit)
        return;
    spread_vector spreads = summary_window_spreads(summary, kind);
    if (kind == TOTAL_HOT_SPOT)
        VECTOR_SORT(spreads, compare_means);
    if (summary_is_sampled(kind) && limit < MOST_OF_CODE)
        limit = min_u64(limit, move_weighty_ahead(&spreads));
    if (spreads.count)
        print_title(terminal, titles[kind], limit, spreads.count,
                    kind == TOTAL_HOT_SPOT   ? "share"
                    : kind == TOTAL_FUNCTION ? "samples"
                                             : "count");
    for (size_t index = 0; index < min_u64(spreads.count, limit); index++) {
        const struct spread *spread = &spreads.items[index];
        const char *name = summary_text(summary, spread->name);
        print_row(terminal, summary_names_code(kind) ? signature_shorten(name).words : name,
                  (const char *const[]){kind == TOTAL_HOT_SPOT ? share_of(spread, &spreads).words
                                                               : text_count(spread->count).words,
                                        text_time((double)spread->min_ns).words,
                                        text_time(spread->mean_ns).words,
                                        text_time((double)spread->max_ns).words,
                                        text_count((uint64_t)spread->max_rank).words});
    }
    free(spreads.items);
}

/* One counter's means across the ranks, devices or nodes that have it. */
struct counter_spread {
    struct counter_row most;
    double least;
    double sum;
    size_t count;
};

/* Devices first, then by how far ranks differ. Counts of events vary by chance, and come last. */
static double interest_of(const struct counter_spread *spread)
{
    double largest = fmax(fabs(spread->most.mean), fabs(spread->least));
    double difference = largest > 0 ? (spread->most.mean - spread->least) / largest / 2 : 0;
    return difference + (spread->most.device >= 0) * 2 + (isnan(spread->most.total) ? 1 : 0);
}

static int compare_interest(const void *left, const void *right)
{
    return COMPARE(interest_of(right), interest_of(left));
}

static struct phrase scaled(double value)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct phrase phrase;
    size_t prefix = 0;
    for (; fabs(value) >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    bool extreme = value != 0 && (fabs(value) < 0.01 || fabs(value) >= 999.5);
    snprintf(phrase.words, sizeof phrase.words, extreme ? "%.0e%s" : "%.3g%s", value,
             prefixes[prefix]);
    return phrase;
}

typedef VECTOR(struct counter_row) counter_vector;

static uint64_t owner_of(const struct summary *summary, const struct counter_row *counter)
{
    const struct rank_row *rank = summary_rank(summary, counter->rank);
    if (counter->device >= 0)
        return map_pair(1, (uint32_t)counter->device);
    if (rank && strcmp(summary_text(summary, counter->scope), "node") == 0)
        return map_pair(2, rank->node);
    return map_pair(3, (uint32_t)(counter - summary->counters.items));
}

/* Ranks take turns at a device's or node's counter. Each turn weighs as much as it lasted. */
static counter_vector join_turns(const struct summary *summary, bool with_instances)
{
    counter_vector joined = {0};
    struct map places = {0};
    VECTOR_EACH (counter, summary->counters) {
        const char *bracket = strchr(summary_text(summary, counter->name), '[');
        if (!with_instances && counter->device >= 0 && bracket && strchr(bracket, '='))
            continue;
        size_t place =
            map_place(&places, map_mix(owner_of(summary, counter), counter->name), joined.count);
        if (place == joined.count) {
            *VECTOR_ADD(joined) = *counter;
            continue;
        }
        struct counter_row *row = &joined.items[place];
        row->rank = counter->covered_ns > row->covered_ns ? counter->rank : row->rank;
        row->covered_ns += counter->covered_ns;
        if (row->covered_ns > 0)
            row->mean +=
                (counter->mean - row->mean) * (double)counter->covered_ns / (double)row->covered_ns;
    }
    map_clear(&places);
    return joined;
}

void spreads_print_counters(const struct terminal *terminal, const struct summary *summary,
                            size_t limit)
{
    if (!limit)
        return;
    counter_vector counters = join_turns(summary, limit == SIZE_MAX);
    VECTOR(struct counter_spread) spreads = {0};
    struct map places = {0};
    VECTOR_EACH (counter, counters) {
        /* The program may give a counter of its own the name of one of ours. */
        size_t place = map_place(&places, map_pair(counter->name, counter->unit), spreads.count);
        if (place == spreads.count)
            *VECTOR_ADD(spreads) = (struct counter_spread){*counter, counter->mean, 0, 0};
        struct counter_spread *spread = &spreads.items[place];
        spread->most = counter->mean > spread->most.mean ? *counter : spread->most;
        spread->least = fmin(spread->least, counter->mean);
        spread->sum += counter->mean;
        spread->count++;
    }
    VECTOR_SORT(spreads, compare_interest);
    if (spreads.count)
        print_title(terminal, "Counters, mean over time", limit, spreads.count, "unit");
    for (size_t index = 0; index < min_u64(spreads.count, limit); index++) {
        const struct counter_spread *spread = &spreads.items[index];
        const char *scope = summary_text(summary, spread->most.scope);
        bool wide = strcmp(scope, "rank") != 0;
        char *name = memory_format("%s%s%s%s", summary_text(summary, spread->most.name),
                                   wide ? " (" : "", wide ? scope : "", wide ? "-wide)" : "");
        const char *unit = summary_text(summary, spread->most.unit);
        print_row(terminal, name,
                  (const char *const[]){unit, scaled(spread->least).words,
                                        scaled(spread->sum / (double)spread->count).words,
                                        scaled(spread->most.mean).words,
                                        text_count((uint64_t)spread->most.rank).words});
        free(name);
    }
    free(spreads.items);
    free(counters.items);
    map_clear(&places);
}
