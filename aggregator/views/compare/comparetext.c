/* A comparison for a terminal. */
#include "aggregator/summary/libraries.h"
#include "aggregator/util/signature.h"
#include "aggregator/views/compare/textrows.h"
#include "aggregator/views/compare/views.h"
#include "aggregator/views/shared/plural.h"

#include <math.h>
#include <string.h>

enum {
    NAME_WIDTH = 26, /* of the figures of the whole */
    FEW = 4,
    FEW_CAUSES = 6,
};

static struct phrase as_percent(double fraction)
{
    struct phrase phrase;
    snprintf(phrase.words, sizeof phrase.words, "%.1f%%", 100 * fraction);
    return phrase;
}

static struct phrase as_number(double value)
{
    struct phrase phrase;
    bool is_plain = fabs(value) >= 100 && fabs(value) < 1e8;
    snprintf(phrase.words, sizeof phrase.words, is_plain ? "%.0f" : "%.3g", value);
    return phrase;
}

/* A figure that a side does not know, or that is 0 on both, is left out. */
static void print_figure(const struct terminal *terminal, const char *name,
                         struct phrase (*format)(double), double first, double second)
{
    if (isnan(first) || isnan(second) || (first == 0 && second == 0))
        return;
    const struct phrase figures[] = {format(first), format(second),
                                     textrows_change(format, second - first)};
    textrows_print(terminal, name, NAME_WIDTH, figures, COUNT_OF(figures));
}

/* Without MPI no communication is seen, which is not to say that there was none. */
static void print_efficiencies(const struct terminal *terminal, const struct side *a,
                               const struct side *b)
{
    if (!a->summary->facts.uses_mpi || !b->summary->facts.uses_mpi) {
        print_figure(terminal, "Load balance", as_percent, a->load_balance, b->load_balance);
        return;
    }
    print_figure(terminal, "Parallel efficiency", as_percent, a->parallel_efficiency,
                 b->parallel_efficiency);
    print_figure(terminal, "  load balance", as_percent, a->load_balance, b->load_balance);
    print_figure(terminal, "  communication", as_percent, a->communication_efficiency,
                 b->communication_efficiency);
}

static void print_costs(const struct terminal *terminal, const struct side *a, const struct side *b)
{
    print_figure(terminal, "Time", text_time, a->window_ns, b->window_ns);
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        char *name = memory_format("  %s", comparison_part_name(part));
        print_figure(terminal, name, text_time, a->part_ns[part], b->part_ns[part]);
        free(name);
    }
    print_figure(terminal, "Node time", text_time, a->window_ns * (double)a->node_count,
                 b->window_ns * (double)b->node_count);
    if (a->members.count != b->members.count)
        print_figure(terminal, "Rank time", text_time, a->window_ns * (double)a->members.count,
                     b->window_ns * (double)b->members.count);
    print_efficiencies(terminal, a, b);
    if (a->wanted_ranks || b->wanted_ranks)
        return;
    const struct job_facts *first = &a->summary->facts;
    const struct job_facts *second = &b->summary->facts;
    print_figure(terminal, "Device load balance", as_percent, first->device_load_balance,
                 second->device_load_balance);
    print_figure(terminal, "Device communication", as_percent, first->device_communication,
                 second->device_communication);
    print_figure(terminal, "Device orchestration", as_percent, first->device_orchestration,
                 second->device_orchestration);
    print_figure(terminal, "Energy, J", as_number, first->energy_j, second->energy_j);
}

/* Such as "MPI" or "gloo", for the libraries of both sides, between those words. */
static struct phrase name_libraries(const struct comparison *comparison, const char *before,
                                    const char *after)
{
    struct phrase phrase;
    snprintf(phrase.words, sizeof phrase.words, "%s%s%s", before,
             libraries_name(comparison->sides[SIDE_A].summary->facts.libraries |
                            comparison->sides[SIDE_B].summary->facts.libraries)
                 .words,
             after);
    return phrase;
}

static void print_whole(const struct terminal *terminal, const struct comparison *comparison)
{
    static const struct phrase titles[] = {{"A"}, {"B"}, {"change"}};
    const struct side *a = &comparison->sides[SIDE_A];
    const struct side *b = &comparison->sides[SIDE_B];
    textrows_print(terminal, "", NAME_WIDTH, titles, COUNT_OF(titles));
    if (comparison->of_groups) {
        print_figure(terminal, "Work per rank", text_time, a->part_ns[TIME_WORK],
                     b->part_ns[TIME_WORK]);
        print_figure(terminal, "Caused waiting per rank", text_time, a->caused_wait_ns,
                     b->caused_wait_ns);
    } else {
        print_costs(terminal, a, b);
    }
    print_figure(terminal, name_libraries(comparison, "In ", " per rank").words, text_time,
                 a->mpi_ns, b->mpi_ns);
    print_figure(terminal, "  waiting", text_time, a->waited_ns, b->waited_ns);
    print_figure(terminal, "Blocked on GPU per rank", text_time, a->gpu_wait_ns, b->gpu_wait_ns);
    print_figure(terminal, "Messages sent per rank", as_number, a->messages, b->messages);
    print_figure(terminal, "  bytes", text_size, a->message_bytes, b->message_bytes);
}

static void print_change(const struct terminal *terminal, const struct comparison *comparison,
                         const struct change *change, size_t columns)
{
    static const struct phrase absent = {"-"};
    const struct share *a = &change->sides[SIDE_A];
    const struct share *b = &change->sides[SIDE_B];
    const struct phrase figures[] = {a->rank_count ? text_time(a->mean_ns) : absent,
                                     b->rank_count ? text_time(b->mean_ns) : absent,
                                     textrows_change(text_time, b->mean_ns - a->mean_ns),
                                     textrows_change(text_time, b->max_ns - a->max_ns),
                                     as_number(a->count),
                                     as_number(b->count)};
    const char *name = comparison_text(comparison, change->name);
    textrows_print(terminal,
                   summary_names_code(change->kind) ? signature_shorten(name).words : name,
                   terminal->width - columns * (FIGURE_WIDTH + 1), figures, columns);
}

static void print_kind(const struct terminal *terminal, const struct comparison *comparison,
                       enum total_kind kind, size_t limit)
{
    static const char *const kinds[TOTAL_KIND_COUNT] = {
        [TOTAL_KERNEL] = "Kernels",
        [TOTAL_COPY] = "Copies",
        [TOTAL_REGION] = "Regions",
        [TOTAL_FUNCTION] = "Functions, sampled",
        [TOTAL_WAIT] = "Waiting",
        [TOTAL_ALLOCATION] = "Allocations",
        [TOTAL_HOT_SPOT] = "Hot spots, sampled",
    };
    static const struct phrase titles[] = {{"mean A"}, {"mean B"},  {"change"},
                                           {"of max"}, {"count A"}, {"count B"}};
    size_t columns = COUNT_OF(titles) - (terminal->width < WIDE_FROM ? 2 : 0);
    fputc('\n', terminal->stream);
    struct phrase calls = name_libraries(comparison, "", " calls");
    const char *title = kind == TOTAL_CALL ? calls.words : kinds[kind];
    textrows_print(terminal, title ? title : "Other",
                   terminal->width - columns * (FIGURE_WIDTH + 1), titles, columns);
    size_t count = 0;
    VECTOR_EACH (change, comparison->changes) {
        if (change->kind == kind && count++ < limit)
            print_change(terminal, comparison, change, columns);
    }
    textrows_print_rest(terminal, count, limit);
}

/* A sampled function may be absent by chance. */
static void print_exclusive(const struct terminal *terminal, const struct comparison *comparison,
                            size_t which, size_t limit)
{
    struct text list = {0};
    VECTOR_EACH (change, comparison->changes) {
        if (!change->sides[!which].rank_count && !summary_is_sampled(change->kind) &&
            change->kind != TOTAL_WAIT)
            text_add(&list, "%s%s", list.length ? ", " : "",
                     comparison_text(comparison, change->name));
    }
    if (list.length)
        terminal_paragraph(terminal, which == SIDE_A ? "Only in A: " : "Only in B: ", list.data,
                           limit < SIZE_MAX ? 2 : 0);
    free(list.data);
}

static void print_counters(const struct terminal *terminal, const struct comparison *comparison,
                           size_t limit)
{
    static const struct phrase titles[] = {{"mean A"}, {"mean B"}};
    static const struct phrase unknown = {"unknown"};
    size_t name_width = terminal->width / 2;
    if (comparison->counters.count) {
        fputc('\n', terminal->stream);
        textrows_print(terminal, "Counters", name_width, titles, COUNT_OF(titles));
    }
    for (size_t index = 0; index < min_u64(comparison->counters.count, limit); index++) {
        const struct counter_change *counter = &comparison->counters.items[index];
        const char *unit = comparison_text(comparison, counter->unit);
        const char *scope = comparison_text(comparison, counter->scope);
        struct text name = {0};
        text_add(&name, "%s%s%s", comparison_text(comparison, counter->name), *unit ? ", " : "",
                 unit);
        if (strcmp(scope, "rank") != 0)
            text_add(&name, ", %s-wide", scope);
        struct phrase figures[SIDE_COUNT];
        for (size_t which = 0; which < SIDE_COUNT; which++)
            figures[which] =
                isnan(counter->values[which]) ? unknown : as_number(counter->values[which]);
        textrows_print(terminal, name.data, name_width, figures, SIDE_COUNT);
        free(name.data);
    }
    textrows_print_rest(terminal, comparison->counters.count, limit);
}

static void print_code(const struct terminal *terminal, const struct comparison *comparison,
                       size_t limit)
{
    static const char *const verdicts[] = {
        [OBJECT_ONLY_A] = "only in A", [OBJECT_ONLY_B] = "only in B", [OBJECT_REBUILT] = "rebuilt"};
    if (comparison->objects.count)
        fprintf(terminal->stream, "\nCode objects that differ: %zu\n", comparison->objects.count);
    for (size_t index = 0; index < min_u64(comparison->objects.count, limit); index++) {
        const struct object_change *change = &comparison->objects.items[index];
        size_t which = change->verdict == OBJECT_ONLY_A ? SIDE_A : SIDE_B;
        const struct summary *summary = comparison->sides[which].summary;
        terminal_line(terminal, "%-9s %.8s %s", verdicts[change->verdict],
                      summary_text(summary, change->sides[which]->hash),
                      summary_text(summary, change->sides[which]->uri));
    }
    textrows_print_rest(terminal, comparison->objects.count, limit);
    for (size_t index = 0; index < min_u64(comparison->resources.count, limit); index++) {
        const struct resource_change *change = &comparison->resources.items[index];
        terminal_line(terminal, "%s from %lld to %lld in %s", change->resource,
                      (long long)change->values[SIDE_A], (long long)change->values[SIDE_B],
                      comparison_text(comparison, change->kernel));
    }
    textrows_print_rest(terminal, comparison->resources.count, limit);
}

void comparetext_print(const struct terminal *terminal, const struct comparison *comparison,
                       bool everything)
{
    size_t limit = everything ? SIZE_MAX : FEW;
    terminal_paragraph(terminal, "", comparison_text(comparison, comparison->headline), 0);
    fputc('\n', terminal->stream);
    for (size_t which = 0; which < SIDE_COUNT; which++) {
        const struct side *side = &comparison->sides[which];
        terminal_line(terminal, "%c: %s%s, step %s, %s on %s: %s", which == SIDE_A ? 'A' : 'B',
                      side->complete ? "" : "PARTIAL, ", side->path, side->summary->facts.step,
                      text_ranks(side->ranks).words, plural_count(side->node_count, "node").words,
                      side->summary->facts.command);
    }
    for (size_t which = 0; which < SIDE_COUNT; which++)
        print_exclusive(terminal, comparison, which, limit);
    causetext_print(terminal, comparison, everything ? SIZE_MAX : FEW_CAUSES);
    fputc('\n', terminal->stream);
    print_whole(terminal, comparison);
    /* The kind with the largest change comes first. */
    bool printed[TOTAL_KIND_COUNT] = {false};
    VECTOR_EACH (change, comparison->changes) {
        if (!printed[change->kind])
            print_kind(terminal, comparison, change->kind, limit);
        printed[change->kind] = true;
    }
    print_counters(terminal, comparison, limit);
    print_code(terminal, comparison, limit);
    if (comparison->notes.count)
        fputc('\n', terminal->stream);
    VECTOR_EACH (note, comparison->notes)
        terminal_paragraph(terminal, "Note: ", comparison_text(comparison, *note), 0);
}
