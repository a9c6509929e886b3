#include "aggregator/command/select.h"

int select_parse(const struct command_line *line, struct selection *selection)
{
    struct error error;
    struct selection_words words = {cli_value(line, "ranks"), cli_value(line, "from"),
                                    cli_value(line, "to"), cli_value(line, "region")};
    if (!selection_parse(selection, &words, &error))
        return cli_complain(EXIT_USAGE, "%s", error.text);
    return EXIT_DONE;
}

int select_check(const struct selection *selection, const struct summary *summary)
{
    struct error error;
    if (!selection_check(selection, summary, &error))
        return cli_complain(EXIT_USAGE, "%s", error.text);
    return EXIT_DONE;
}
