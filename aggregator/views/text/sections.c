#include "aggregator/summary/coverage.h"
#include "aggregator/summary/states.h"
#include "aggregator/util/signature.h"
#include "aggregator/views/shared/coverage_words.h"
#include "aggregator/views/shared/plural.h"
#include "aggregator/views/shared/rank_groups.h"
#include "aggregator/views/text/views.h"

#include <string.h>

void sections_heading(const struct terminal *terminal, const struct summary *summary)
{
    const struct job_facts *facts = &summary->facts;
    size_t nodes = summary_count_nodes(summary);
    struct text line = {0};
    struct ending_words ending = coverage_words_ending(summary);
    text_add(&line, "%s: step %s",
             !facts->complete    ? "PARTIAL"
             : ending.has_failed ? "FAILED"
                                 : "Complete",
             facts->step);
    if (facts->runs > 1)
        text_add(&line, " (run %lld of %lld)", (long long)facts->run, (long long)facts->runs);
    if ((int64_t)summary->ranks.count < facts->size)
        text_add(&line, ", %zu of", summary->ranks.count);
    else
        text_add(&line, ",");
    text_add(&line, " %s on %s, %s", plural_count((uint64_t)facts->size, "rank").words,
             plural_count(nodes, "node").words, text_time((double)coverage_run_ns(summary)).words);
    if (*ending.phrase.words)
        text_add(&line, ", %s", ending.phrase.words);
    else if (facts->complete)
        text_add(&line, ", exit status unknown");
    terminal_style(terminal, facts->complete && !ending.has_failed ? STYLE_STRONG : STYLE_WAIT);
    terminal_line(terminal, "%s: %s", line.data, facts->command);
    if (summary->narrowing.words)
        terminal_line(terminal, "Selected: %s", summary_text(summary, summary->narrowing.words));
    char *coverage = coverage_words_headline(summary);
    if (*coverage) {
        terminal_style(terminal, STYLE_WAIT);
        terminal_paragraph(terminal, "", coverage, 3);
    }
    terminal_style(terminal, STYLE_PLAIN);
    free(coverage);
    free(line.data);
}

/* Prints a text that may quote the state's unfinished kernel, with that kernel's name shortened. */
static void print_with_state(const struct terminal *terminal, const struct summary *summary,
                             const char *lead, const char *text, const struct state_row *state,
                             size_t line_limit)
{
    char *brief = signature_shorten_within(text, summary_text(summary, state ? state->kernel : 0));
    terminal_paragraph(terminal, lead, brief, line_limit);
    free(brief);
}

void sections_findings(const struct terminal *terminal, const struct summary *summary, size_t limit)
{
    bool is_brief = limit < SIZE_MAX;
    size_t count = min_u64(summary->findings.count, max_u64(limit, 1));
    for (size_t index = 0; index < count; index++) {
        const struct finding_row *finding = &summary->findings.items[index];
        char lead[32];
        snprintf(lead, sizeof lead, "%2zu. ", index + 1);
        long first_rank = strtol(summary_text(summary, finding->ranks), NULL, 10);
        print_with_state(terminal, summary, lead, summary_text(summary, finding->text),
                         states_find(summary, (int32_t)first_rank), 0);
        if (!is_brief || (index == 0 && limit))
            terminal_paragraph(terminal, "    Next: ", summary_text(summary, finding->next_step),
                               is_brief ? 2 : 0);
    }
    if (summary->findings.count > count)
        terminal_line(terminal, "    and %s, shown by --all",
                      plural_count(summary->findings.count - count, "more finding").words);
}

void sections_states(const struct terminal *terminal, const struct summary *summary, size_t limit)
{
    rank_group_vector rank_groups = rank_groups_gather(summary);
    VECTOR_EACH (rank_group, rank_groups) {
        const char *awaited = summary_text(summary, rank_group->state.waits_for);
        bool is_timed = rank_group->state.for_ns != UNKNOWN;
        const char *opening = rank_group->rank_count > 1 ? ", for up to " : ", for ";
        char *text = memory_format(
            "%s: %s%s%s%s%s", rank_group->who.words, summary_text(summary, rank_group->state.doing),
            is_timed ? opening : "",
            is_timed ? text_time((double)rank_group->state.for_ns).words : "",
            *awaited ? ", waiting for " : "", *awaited ? text_ranks(awaited).words : "");
        if ((size_t)(rank_group - rank_groups.items) < limit)
            print_with_state(terminal, summary,
                             rank_group == rank_groups.items ? "Last seen   " : "            ",
                             text, &rank_group->state, limit < SIZE_MAX ? 2 : 0);
        free(text);
    }
    if (rank_groups.count > limit)
        terminal_line(terminal, "            and %s, shown by --all",
                      plural_count(rank_groups.count - limit, "more state").words);
    free(rank_groups.items);
}

void sections_notes(const struct terminal *terminal, const struct summary *summary, size_t limit)
{
    for (size_t index = 0; index < min_u64(summary->notes.count, limit); index++)
        terminal_paragraph(terminal,
                           "Note: ", summary_text(summary, summary->notes.items[index].text),
                           limit < SIZE_MAX ? 3 : 0);
    if (summary->notes.count > limit)
        terminal_line(terminal, "      and %s, shown by --all",
                      plural_count(summary->notes.count - limit, "more note").words);
}
