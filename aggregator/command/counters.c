/* rankskew counters: the listing comes from a program of its own, which links the SDK. */
#include "aggregator/command/cli.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct flag *list_flags(void)
{
    static const struct flag none[] = {{0}};
    return none;
}

static int run(const struct command_line *line)
{
    (void)line;
    char path[PATH_MAX];
    if (!cli_find_part("libexec/rankskew-counters", path, NULL))
        return cli_complain(
            EXIT_FAILED,
            "GPU hardware counters need rocprofiler-sdk, and this rankskew was built without it");
    execl(path, path, NULL);
    return cli_complain(EXIT_FAILED, "cannot run %s: %s", path, strerror(errno));
}

const struct command counters_command = {
    .name = "counters",
    .operands = "",
    .summary = "List the GPU hardware counters of this node, for 'run --counters'",
    .description = "Prints the names that --counters accepts on this node's AMD GPUs. It needs a "
                   "rankskew that was built with rocprofiler-sdk.",
    .example = "srun -n1 --gpus=1 rankskew counters",
    .flags = list_flags,
    .run = run,
};
