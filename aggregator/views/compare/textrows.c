#include "aggregator/views/compare/textrows.h"

#include <math.h>

void textrows_print(const struct terminal *terminal, const char *name, size_t name_width,
                    const struct phrase *figures, size_t count)
{
    terminal_cell(terminal, name, name_width);
    for (size_t index = 0; index < count; index++)
        fprintf(terminal->stream, " %*s", FIGURE_WIDTH, figures[index].words);
    fputc('\n', terminal->stream);
}

void textrows_print_rest(const struct terminal *terminal, size_t count, size_t limit)
{
    if (count > limit)
        terminal_line(terminal, "  and %zu more, shown by --all", count - limit);
}

struct phrase textrows_change(struct phrase (*format)(double), double change)
{
    struct phrase phrase = {"0"};
    if (change != 0)
        snprintf(phrase.words, sizeof phrase.words, "%c%.100s", change < 0 ? '-' : '+',
                 format(fabs(change)).words);
    return phrase;
}
