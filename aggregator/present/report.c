/* The report for a terminal. */
#include "aggregator/present/views.h"
#include "aggregator/util/text.h"

#include <math.h>
#include <string.h>

/* The columns to the right of a table's names. */
enum {
    FIGURES_WIDTH = 46
};

static struct phrase percent(double fraction)
{
    struct phrase phrase = {"unknown"};
    if (!isnan(fraction))
        snprintf(phrase.words, sizeof phrase.words, "%.0f%%", 100 * fraction);
    return phrase;
}

static void print_efficiencies(const struct terminal *terminal, const struct job_facts *facts)
{
    if (facts->uses_mpi)
        terminal_line(terminal, "Efficiency  parallel %s = load balance %s x communication %s",
                      percent(facts->parallel_efficiency).words, percent(facts->load_balance).words,
                      percent(facts->communication_efficiency).words);
    else
        terminal_line(terminal, "Efficiency  no MPI was traced; load balance %s by run time",
                      percent(facts->load_balance).words);
    if (!isnan(facts->device_load_balance))
        terminal_line(terminal, "Devices     load balance %s, communication %s, orchestration %s",
                      percent(facts->device_load_balance).words,
                      percent(facts->device_communication).words,
                      percent(facts->device_orchestration).words);
}

static int compare_useful(const void *left, const void *right)
{
    const struct rank_row *first = left;
    const struct rank_row *second = right;
    int order = COMPARE(second->useful_ns, first->useful_ns);
    return order ? order : COMPARE(first->rank, second->rank);
}

static void print_extremes(const struct terminal *terminal, const struct summary *summary)
{
    size_t count = summary->ranks.count;
    struct rank_row *rows =
        memcpy(memory_array(count, sizeof *rows), summary->ranks.items, count * sizeof *rows);
    qsort(rows, count, sizeof *rows, compare_useful);
    for (size_t end = 0; end < min_u64(count, 2); end++) {
        struct text line = {0};
        for (size_t index = 0; index < max_u64(1, min_u64(count / 2, 2)); index++) {
            const struct rank_row *row = &rows[end ? count - 1 - index : index];
            text_add(&line, "%srank %d on %s, %s", index ? "; " : "", row->rank,
                     summary_host(summary, row), text_time((double)row->useful_ns).words);
            if (index == 0)
                text_add(&line, " outside MPI");
            if (index == 0 && row->gpu_wait_ns)
                text_add(&line, " (%s blocked on the GPU)",
                         text_time((double)row->gpu_wait_ns).words);
        }
        terminal_line(terminal, "%s     %s", end ? "Fastest" : "Slowest", line.data);
        free(line.data);
    }
    free(rows);
}

static void print_waiting(const struct terminal *terminal, const struct summary *summary)
{
    const struct rank_row *worst = summary->ranks.items;
    double waited_ns = 0;
    double mpi_ns = 0;
    VECTOR_EACH (row, summary->ranks) {
        waited_ns += (double)row->waited_ns;
        mpi_ns += (double)row->mpi_ns;
        worst = row->caused_wait_ns > worst->caused_wait_ns ? row : worst;
    }
    if (waited_ns > 0)
        terminal_line(terminal, "Waiting     %s of the %s in MPI; rank %d caused the most, %s",
                      text_time(waited_ns).words, text_time(mpi_ns).words, worst->rank,
                      text_time((double)worst->caused_wait_ns).words);
}

static void print_surroundings(const struct terminal *terminal, const struct summary *summary)
{
    int64_t bound_ns = 0;
    size_t metered_nodes = 0;
    size_t metered_devices = 0;
    VECTOR_EACH (node, summary->nodes) {
        bound_ns = max_i64(bound_ns, node->clock_bound_ns);
        metered_nodes += isnan(node->energy_j) ? 0 : 1;
    }
    VECTOR_EACH (device, summary->devices)
        metered_devices += isnan(device->energy_j) ? 0 : 1;
    if (bound_ns > 0)
        terminal_line(terminal, "Clocks      aligned to within %s at the start",
                      text_time((double)bound_ns).words);
    if (!isnan(summary->facts.energy_j))
        terminal_line(terminal,
                      "Energy      %.4g kJ, from the CPUs of %zu of %zu nodes and %zu GPUs, "
                      "whoever used them",
                      summary->facts.energy_j / 1000, metered_nodes, summary->nodes.count,
                      metered_devices);
}

static void print_row(const struct terminal *terminal, const char *name,
                      const char *const figures[5])
{
    terminal_cell(terminal, name, terminal->width - FIGURES_WIDTH);
    fprintf(terminal->stream, " %9s %8s %8s %8s %8s\n", figures[0], figures[1], figures[2],
            figures[3], figures[4]);
}

static void print_title(const struct terminal *terminal, const char *title, size_t shown,
                        size_t count, const char *first_figure)
{
    char *name = shown < count ? memory_format("%s (%zu of %zu)", title, shown, count)
                               : memory_format("%s", title);
    fputc('\n', terminal->stream);
    print_row(terminal, name, (const char *const[]){first_figure, "min", "mean", "max", "at rank"});
    free(name);
}

static struct phrase whole_number(uint64_t number)
{
    struct phrase phrase;
    snprintf(phrase.words, sizeof phrase.words, number < 1000000000 ? "%.0f" : "%.3g",
             (double)number);
    return phrase;
}

static void print_totals(const struct terminal *terminal, const struct summary *summary,
                         enum total_kind kind, const char *title, size_t limit)
{
    spread_vector spreads = summary_spreads(summary, kind);
    size_t count = 0;
    VECTOR_EACH (spread, spreads) {
        if (kind != TOTAL_CALL || !summary_is_outside_window(summary, spread->name))
            spreads.items[count++] = *spread;
    }
    if (count && limit)
        print_title(terminal, title, limit, count, kind == TOTAL_FUNCTION ? "samples" : "count");
    for (size_t index = 0; index < min_u64(count, limit); index++) {
        const struct spread *spread = &spreads.items[index];
        print_row(terminal, summary_text(summary, spread->name),
                  (const char *const[]){
                      whole_number(spread->count).words, text_time((double)spread->min_ns).words,
                      text_time(spread->mean_ns).words, text_time((double)spread->max_ns).words,
                      whole_number((uint64_t)spread->max_rank).words});
    }
    free(spreads.items);
}

/* One counter's means across the ranks that have it. */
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
    snprintf(phrase.words, sizeof phrase.words, "%.3g%s", value, prefixes[prefix]);
    return phrase;
}

static void print_counters(const struct terminal *terminal, const struct summary *summary,
                           size_t limit)
{
    VECTOR(struct counter_spread) spreads = {0};
    struct map places = {0};
    VECTOR_EACH (counter, summary->counters) {
        size_t place = map_place(&places, counter->name, spreads.count);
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
        char *unit = terminal_escape(summary_text(summary, spread->most.unit));
        print_row(terminal, name,
                  (const char *const[]){unit, scaled(spread->least).words,
                                        scaled(spread->sum / (double)spread->count).words,
                                        scaled(spread->most.mean).words,
                                        whole_number((uint64_t)spread->most.rank).words});
        free(unit);
        free(name);
    }
    free(spreads.items);
    map_clear(&places);
}

static void print_code_objects(const struct terminal *terminal, const struct summary *summary)
{
    if (summary->code_objects.count)
        fputs("\nCode objects\n", terminal->stream);
    VECTOR_EACH (object, summary->code_objects)
        terminal_line(terminal, "%.8s %s, on %s: %s", summary_text(summary, object->hash),
                      text_size((double)object->bytes).words,
                      text_ranks(summary_text(summary, object->ranks)).words,
                      summary_text(summary, object->uri));
}

void report_print(const struct terminal *terminal, const struct summary *summary, bool everything)
{
    bool has_gpu = summary->devices.count > 0;
    size_t few = everything ? SIZE_MAX : 2;
    sections_heading(terminal, summary);
    fputc('\n', terminal->stream);
    sections_findings(terminal, summary, few);
    if (!summary->findings.count && summary->ranks.count > 1 && summary->facts.uses_mpi)
        terminal_line(terminal, "No finding: no rank kept the others waiting for long%s.",
                      summary->facts.complete ? "" : ", as far as the data go");
    if (summary->findings.count || (summary->ranks.count > 1 && summary->facts.uses_mpi))
        fputc('\n', terminal->stream);
    print_efficiencies(terminal, &summary->facts);
    print_extremes(terminal, summary);
    print_waiting(terminal, summary);
    print_surroundings(terminal, summary);
    sections_states(terminal, summary, few);

    print_totals(terminal, summary, TOTAL_CALL, "MPI calls, by imbalance",
                 everything ? SIZE_MAX : 4);
    print_totals(terminal, summary, TOTAL_KERNEL, "Kernels", everything ? SIZE_MAX : 4);
    print_totals(terminal, summary, TOTAL_COPY, "Copies", few);
    print_totals(terminal, summary, TOTAL_REGION, "Regions", few);
    print_totals(terminal, summary, TOTAL_FUNCTION, "Functions, sampled",
                 everything ? 40
                 : has_gpu  ? 0
                            : 2);
    print_totals(terminal, summary, TOTAL_WAIT, "Waiting, by pattern", everything ? SIZE_MAX : 0);
    print_counters(terminal, summary, few);
    if (everything)
        print_code_objects(terminal, summary);
    if (summary->notes.count)
        fputc('\n', terminal->stream);
    sections_notes(terminal, summary, everything ? SIZE_MAX : 4);
}
