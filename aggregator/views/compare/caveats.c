/* What makes a comparison uncertain: all that each side's report notes, and where they differ in
 * what they recorded. */
#include "aggregator/util/text.h"
#include "aggregator/views/compare/ledger.h"
#include "aggregator/views/shared/coverage_words.h"

#include <math.h>

/* Preemption gets a note from this share of the run's time. Its part of the noise then exceeds
 * FLOOR in noise.c. */
static const double NOTED_PREEMPTION = 0.04;

static void add_note(struct comparison *comparison, char *text)
{
    *VECTOR_ADD(comparison->notes) = names_take(&comparison->names, text);
}

static void note_side(struct comparison *comparison, const struct side *side, const char *label)
{
    char *missing = summary_missing_ranks(side->summary);
    struct gaps gaps = summary_gaps(side->summary);
    if (!side->complete)
        add_note(comparison,
                 memory_format("%s is partial%s%s: its figures cover only what was recorded.",
                               label, *missing ? ", and lacks " : "",
                               *missing ? text_ranks(missing).words : ""));
    char *coverage = coverage_words_headline(side->summary);
    if (*coverage)
        add_note(comparison, memory_format("%s: %s", label, coverage));
    free(coverage);
    if (gaps.kernel_ranks || gaps.copy_ranks)
        add_note(comparison,
                 memory_format("%s has ranks whose GPU work was not all recorded; their kernels, "
                               "copies and waits for the GPU may be more than is shown.",
                               label));
    free(missing);
}

static void note_preemption(struct comparison *comparison)
{
    const struct side *a = &comparison->sides[SIDE_A];
    const struct side *b = &comparison->sides[SIDE_B];
    double first = a->preempted_ns / fmax(1, a->window_ns);
    double second = b->preempted_ns / fmax(1, b->window_ns);
    if (fmax(first, second) <= NOTED_PREEMPTION)
        return;
    struct text note = {0};
    text_add(&note,
             "The ranks were ready but without a CPU for %.0f%% of the time in A and %.0f%% in B, "
             "so the times depend on what else ran.",
             100 * first, 100 * second);
    if (comparison->stretch > 1 + NOTED_PREEMPTION)
        text_add(&note,
                 " On both sides that made work at least %.2f times as long, which the causes "
                 "include.",
                 comparison->stretch);
    add_note(comparison, text_release(&note));
}

/* A note that both reports have is given once. */
static void carry_notes(struct comparison *comparison)
{
    struct map holders = {0}; /* from a text to a bit for each side that has it */
    VECTOR(name_id) texts = {0};
    for (size_t which = 0; which < SIDE_COUNT; which++) {
        const struct summary *summary = comparison->sides[which].summary;
        VECTOR_EACH (note, summary->notes) {
            name_id text = names_add(&comparison->names, summary_text(summary, note->text));
            if (text && !map_get(&holders, text))
                *VECTOR_ADD(texts) = text;
            map_set(&holders, text, map_get(&holders, text) | 1U << which);
        }
    }
    VECTOR_EACH (text, texts) {
        uint64_t sides = map_get(&holders, *text);
        const char *label = sides == 1U << SIDE_A   ? "A: "
                            : sides == 1U << SIDE_B ? "B: "
                                                    : "A and B: ";
        add_note(comparison, memory_format("%s%s", comparison->of_groups ? "" : label,
                                           comparison_text(comparison, *text)));
    }
    free(texts.items);
    map_clear(&holders);
}

/* For when only one side has samples: every sampled function would seem new, or gone. */
static void drop_functions(struct comparison *comparison)
{
    size_t kept = 0;
    VECTOR_EACH (change, comparison->changes) {
        if (!summary_is_sampled(change->kind))
            comparison->changes.items[kept++] = *change;
    }
    comparison->changes.count = kept;
}

static void note_unlike_runs(struct comparison *comparison)
{
    const struct side *a = &comparison->sides[SIDE_A];
    const struct side *b = &comparison->sides[SIDE_B];
    if (a->members.count != b->members.count)
        add_note(comparison, memory_format("The sizes differ, %zu against %zu in A; rank time and "
                                           "node time show the cost.",
                                           b->members.count, a->members.count));
    if (!side_is_whole(a) || !side_is_whole(b))
        add_note(comparison, memory_format("Among selected ranks, the busiest one stands in for "
                                           "the critical path."));
    if (comparison_has_only_sums(comparison)) {
        add_note(comparison, memory_format("A size cap or a budget has left out regions, functions "
                                           "and kinds of waiting, so they are not compared."));
        return;
    }
    enum detail first = ledger_detail(a->summary);
    enum detail second = ledger_detail(b->summary);
    if (first == second)
        return;
    const char *richer = first > second ? "A" : "B";
    if (first != DETAIL_NONE && second != DETAIL_NONE) {
        add_note(comparison, memory_format("Only %s has call paths, so functions are compared "
                                           "without their callers.",
                                           richer));
        return;
    }
    drop_functions(comparison);
    add_note(comparison,
             memory_format("Only %s has function samples, so functions are left out.", richer));
}

void caveats_write(struct comparison *comparison)
{
    note_side(comparison, &comparison->sides[SIDE_A], comparison->of_groups ? "The job" : "A");
    if (!comparison->of_groups) {
        note_side(comparison, &comparison->sides[SIDE_B], "B");
        note_unlike_runs(comparison);
    }
    note_preemption(comparison);
    carry_notes(comparison);
}
