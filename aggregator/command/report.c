/* rankskew report */
#include "aggregator/command/cli.h"
#include "aggregator/page/page.h"
#include "aggregator/present/views.h"

static const struct flag *list_flags(void)
{
    static const struct flag flags[] = {
        {"json", 0, NULL, "print JSON", NULL},
        {"html", 0, "FILE", "write a page that opens in any browser", NULL},
        {"all", 0, NULL, "print every finding, row and note, not one screen", NULL},
        CLI_STEP_FLAGS,
        {0},
    };
    return flags;
}

static int run(const struct command_line *line)
{
    if (cli_value(line, "html") && cli_value(line, "json"))
        return cli_complain(EXIT_USAGE, "--html and --json exclude each other");
    struct merged merged;
    int status = cli_obtain(line, line->operands[0], MERGE_IF_STALE, &merged);
    if (status != EXIT_DONE)
        return status;
    struct terminal terminal = terminal_open(stdout);
    const char *page = cli_value(line, "html");
    struct error error;
    if (page && !page_write(page, merged.summary, merged.job_path, &error))
        status = cli_complain(EXIT_FAILED, "%s", error.text);
    if (cli_value(line, "json"))
        json_print(stdout, merged.summary);
    else if (!page)
        report_print(&terminal, merged.summary, cli_value(line, "all"));
    merged_clear(&merged);
    return status;
}

const struct command report_command = {
    .name = "report",
    .operands = "DIR|job.h5",
    .summary = "Show who made the others wait; merges first where needed",
    .example = "rankskew report profile",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = list_flags,
    .run = run,
};
