/* The causes of a difference, what is left, and the noise, for a terminal. */
#include "aggregator/views/compare/cause_words.h"
#include "aggregator/views/compare/textrows.h"
#include "aggregator/views/compare/views.h"

#include <math.h>

static struct phrase as_share(const struct comparison *comparison, double change_ns)
{
    struct phrase phrase = {"-"};
    double share = comparison_share(comparison, change_ns);
    if (!isnan(share))
        snprintf(phrase.words, sizeof phrase.words, "%.0f%%", round(100 * share) + 0.0);
    return phrase;
}

static void print_noise(const struct terminal *terminal, const struct comparison *comparison)
{
    static const char *const sources[NOISE_PART_COUNT] = {
        [NOISE_FLOOR] = "as the floor",
        [NOISE_TIME] = "by the spread over time",
        [NOISE_RANKS] = "by the spread over ranks",
        [NOISE_PREEMPTED] = "by preemption",
    };
    struct text line = {0};
    text_add(&line, "about %s, from these in quadrature:", text_time(comparison->noise_ns).words);
    for (enum noise_part part = 0; part < NOISE_PART_COUNT; part++) {
        /* Parts add in quadrature, so one below a tenth of the noise adds under 1% to it. */
        if (part == NOISE_FLOOR || comparison->noise_part_ns[part] > comparison->noise_ns / 10)
            text_add(&line, "%s %s %s", part == NOISE_FLOOR ? "" : ",",
                     text_time(comparison->noise_part_ns[part]).words, sources[part]);
    }
    terminal_paragraph(terminal, "Noise: ", line.data, 0);
    free(line.data);
}

void causetext_print(const struct terminal *terminal, const struct comparison *comparison,
                     size_t limit)
{
    static const struct phrase titles[] = {{"A"}, {"B"}, {"change"}, {"share"}};
    /* A narrow screen has more need of the path than of the two times. */
    size_t skipped = terminal->width < WIDE_FROM ? 2 : 0;
    size_t columns = COUNT_OF(titles) - skipped;
    size_t width = terminal->width - columns * (FIGURE_WIDTH + 1);
    fputc('\n', terminal->stream);
    if (comparison->causes.count || !comparison_is_noise(comparison))
        textrows_print(terminal,
                       comparison->of_groups ? "Causes, per rank" : "Causes, on the critical path",
                       width, titles + skipped, columns);
    for (size_t index = 0; index < min_u64(comparison->causes.count, limit); index++) {
        const struct cause *cause = &comparison->causes.items[index];
        const struct phrase figures[] = {
            text_time(cause->time_ns[SIDE_A]), text_time(cause->time_ns[SIDE_B]),
            textrows_change(text_time, cause->change_ns), as_share(comparison, cause->change_ns)};
        char *words = cause_words_row(comparison, cause);
        textrows_print(terminal, words, width, figures + skipped, columns);
        free(words);
    }
    textrows_print_rest(terminal, comparison->causes.count, limit);
    for (enum cause_kind kind = CAUSE_FIRST_LEFT; kind < CAUSE_KIND_COUNT; kind++) {
        if (comparison_is_noise(comparison) && !comparison->causes.count)
            break;
        double left_ns = comparison->left_ns[kind];
        const struct phrase figures[] = {
            {""}, {""}, textrows_change(text_time, left_ns), as_share(comparison, left_ns)};
        char *words = memory_format("Left: %s", cause_words_kind(kind));
        if (cause_words_shows_left(comparison, kind))
            textrows_print(terminal, words, width, figures + skipped, columns);
        free(words);
    }
    print_noise(terminal, comparison);
}
