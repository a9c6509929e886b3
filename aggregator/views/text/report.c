/* The report for a terminal. Its sections share one screen. */
#include "aggregator/util/text.h"
#include "aggregator/views/shared/time_use.h"
#include "aggregator/views/text/bandwidths.h"

enum {
    SCREEN_LINES = 40
};

/* In the order in which they are printed. */
enum section {
    SECTION_HEADING,
    SECTION_FINDINGS,
    SECTION_OVERVIEW,
    SECTION_STATES,
    SECTION_STACKS,
    SECTION_MAP,
    SECTION_HOT_SPOTS,
    SECTION_CALLS,
    SECTION_CALL_PATHS,
    SECTION_BANDWIDTHS,
    SECTION_KERNELS,
    SECTION_COPIES,
    SECTION_ALLOCATIONS,
    SECTION_REGIONS,
    SECTION_FUNCTIONS,
    SECTION_WAITS,
    SECTION_COUNTERS,
    SECTION_NOTES,
    SECTION_COUNT
};

/* The items that each section always gets. They fit on the screen together. */
static const size_t fewest_items[SECTION_COUNT] = {
    [SECTION_STATES] = 1,  [SECTION_MAP] = 2,   [SECTION_CALLS] = 1,
    [SECTION_KERNELS] = 1, [SECTION_NOTES] = 1,
};

/* What to spend the other lines on, the most useful first. */
static const struct wish {
    enum section section;
    size_t items;
} wishes[] = {
    {SECTION_FINDINGS, 1},   {SECTION_STACKS, 3},    {SECTION_MAP, 4},     {SECTION_CALLS, 2},
    {SECTION_KERNELS, 2},    {SECTION_STATES, 2},    {SECTION_NOTES, 2},   {SECTION_REGIONS, 2},
    {SECTION_FINDINGS, 2},   {SECTION_HOT_SPOTS, 3}, {SECTION_CALLS, 3},   {SECTION_KERNELS, 3},
    {SECTION_NOTES, 4},      {SECTION_STACKS, 6},    {SECTION_MAP, 8},     {SECTION_CALL_PATHS, 3},
    {SECTION_STATES, 4},     {SECTION_COUNTERS, 2},  {SECTION_COPIES, 2},  {SECTION_FINDINGS, 3},
    {SECTION_HOT_SPOTS, 5},  {SECTION_CALLS, 5},     {SECTION_KERNELS, 5}, {SECTION_REGIONS, 4},
    {SECTION_BANDWIDTHS, 2}, {SECTION_FUNCTIONS, 4}, {SECTION_MAP, 16},    {SECTION_COUNTERS, 4},
};

static void print_answer(const struct terminal *terminal, const struct summary *summary,
                         size_t items)
{
    const struct job_facts *facts = &summary->facts;
    bool has_answer = summary->findings.count || (facts->size > 1 && facts->uses_mpi);
    fputc('\n', terminal->stream);
    if (summary->findings.count) {
        sections_findings(terminal, summary, items);
    } else if (has_answer) {
        char *verdict = time_use_no_finding(summary);
        terminal_paragraph(terminal, "", verdict, 2);
        free(verdict);
        char *use = time_use_describe(summary);
        if (*use)
            terminal_paragraph(terminal, "", use, 2);
        free(use);
    }
    char *remarks = time_use_remarks(summary);
    if (*remarks)
        terminal_paragraph(terminal, summary->findings.count ? "    " : "", remarks, 0);
    if (has_answer || *remarks)
        fputc('\n', terminal->stream);
    free(remarks);
}

static void print_section(const struct terminal *terminal, const struct summary *summary,
                          enum section section, size_t items)
{
    static const enum total_kind kinds[SECTION_COUNT] = {
        [SECTION_CALLS] = TOTAL_CALL,         [SECTION_KERNELS] = TOTAL_KERNEL,
        [SECTION_COPIES] = TOTAL_COPY,        [SECTION_REGIONS] = TOTAL_REGION,
        [SECTION_FUNCTIONS] = TOTAL_FUNCTION, [SECTION_HOT_SPOTS] = TOTAL_HOT_SPOT,
        [SECTION_WAITS] = TOTAL_WAIT,         [SECTION_ALLOCATIONS] = TOTAL_ALLOCATION,
    };
    switch (section) {
    case SECTION_HEADING:
        sections_heading(terminal, summary);
        break;
    case SECTION_FINDINGS:
        print_answer(terminal, summary, items);
        break;
    case SECTION_OVERVIEW:
        overview_print(terminal, summary);
        break;
    case SECTION_STATES:
        sections_states(terminal, summary, items);
        break;
    case SECTION_STACKS:
        stacks_print_tree(terminal, summary, items);
        break;
    case SECTION_CALL_PATHS:
        stacks_print_calls(terminal, summary, items);
        break;
    case SECTION_BANDWIDTHS:
        bandwidths_print(terminal, summary, items);
        break;
    case SECTION_MAP:
        heatmap_print(terminal, summary, items);
        break;
    case SECTION_COUNTERS:
        spreads_print_counters(terminal, summary, items);
        break;
    case SECTION_NOTES:
        if (summary->notes.count)
            fputc('\n', terminal->stream);
        sections_notes(terminal, summary, items);
        break;
    default:
        spreads_print_totals(terminal, summary, kinds[section], items);
    }
}

/* Prints the section to memory, so that the count cannot differ from what is then shown. */
static size_t count_lines(struct terminal terminal, const struct summary *summary,
                          enum section section, size_t items)
{
    char *text = NULL;
    size_t bytes = 0;
    size_t lines = 0;
    terminal.stream = open_memstream(&text, &bytes);
    if (!terminal.stream)
        return SCREEN_LINES;
    print_section(&terminal, summary, section, items);
    fclose(terminal.stream);
    for (size_t at = 0; text && at < bytes; at++)
        lines += text[at] == '\n';
    free(text);
    return lines;
}

static void share_screen(const struct terminal *terminal, const struct summary *summary,
                         size_t items[SECTION_COUNT])
{
    size_t lines[SECTION_COUNT];
    size_t used = 0;
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        items[section] = fewest_items[section];
        lines[section] = count_lines(*terminal, summary, section, items[section]);
        used += lines[section];
    }
    for (const struct wish *wish = wishes; wish < wishes + COUNT_OF(wishes); wish++) {
        for (size_t more = wish->items; more > items[wish->section]; more--) {
            size_t needed = count_lines(*terminal, summary, wish->section, more);
            if (used - lines[wish->section] + needed > SCREEN_LINES)
                continue;
            used += needed - lines[wish->section];
            lines[wish->section] = needed;
            items[wish->section] = more;
        }
    }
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
    size_t items[SECTION_COUNT];
    for (enum section section = 0; section < SECTION_COUNT; section++)
        items[section] = SIZE_MAX;
    items[SECTION_FUNCTIONS] = items[SECTION_HOT_SPOTS] = items[SECTION_CALL_PATHS] = MOST_OF_CODE;
    if (!everything)
        share_screen(terminal, summary, items);
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        if (everything && section == SECTION_NOTES)
            print_code_objects(terminal, summary);
        print_section(terminal, summary, section, items[section]);
    }
}
