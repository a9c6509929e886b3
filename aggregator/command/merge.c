/* rankskew merge */
#include "aggregator/command/cli.h"
#include "aggregator/present/views.h"

static const struct flag *list_flags(void)
{
    static const struct flag flags[] = {
        {"output", 'o', "FILE", "where to write", "DIR/STEP/job.h5, with a link DIR/job.h5"},
        CLI_STEP_FLAGS,
        {0},
    };
    return flags;
}

static int run(const struct command_line *line)
{
    struct merged merged;
    int status = cli_obtain(line, line->operands[0], MERGE_ALWAYS, &merged);
    if (status != EXIT_DONE)
        return status;
    struct terminal terminal = terminal_open(stdout);
    sections_heading(&terminal, merged.summary);
    sections_notes(&terminal, merged.summary, SIZE_MAX);
    char *path = terminal_escape(merged.job_path);
    printf("Wrote %s\n", path);
    free(path);
    merged_clear(&merged);
    return EXIT_DONE;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "DIR",
    .summary = "Align and analyse the ranks' files, and write job.h5",
    .example = "rankskew merge profile -o job.h5",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = list_flags,
    .run = run,
};
