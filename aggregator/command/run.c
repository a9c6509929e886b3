/* rankskew run: turns options into variables, preloads the library, and becomes the program. */
#include "aggregator/command/cli.h"
#include "aggregator/command/loader.h"
#include "common/config/install.h"
#include "common/config/launch.h"
#include "common/config/options.h"
#include "common/config/site.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct flag *list_flags(void)
{
    static struct flag flags[FLAG_LIMIT];
    for (size_t index = 0; option_specs[index].name; index++) {
        const struct option_spec *spec = &option_specs[index];
        flags[index] = (struct flag){spec->name, strcmp(spec->name, "output") == 0 ? 'o' : '\0',
                                     spec->value_name, spec->help, spec->fallback};
    }
    return flags;
}

static int export_options(const struct command_line *line)
{
    static struct options options;
    struct error error;
    for (size_t index = 0; option_specs[index].name; index++) {
        const struct option_spec *spec = &option_specs[index];
        const char *value = line->values[index];
        if (!value)
            continue;
        if (!spec->value_name)
            value = "1";
        if (!spec->parse(&options, value, &error))
            return cli_complain(EXIT_USAGE, "--%s: %s", spec->name, error.text);
        setenv(spec->variable, value, 1);
    }
    if (!options_from_environment(&options, &error) || !options_check(&options, &error))
        return cli_complain(EXIT_USAGE, "%s", error.text);
    return EXIT_DONE;
}

static int run(const struct command_line *line)
{
    struct error error;
    char library[PATH_MAX];
    site_withdraw(&preload_own_environment);
    int status = export_options(line);
    if (status != EXIT_DONE)
        return status;
    if (!cli_find_part(INSTALL_LIBRARY, library, &error) ||
        !preload_arrange(&preload_own_environment, library, &error))
        return cli_complain(EXIT_FAILED, "%s", error.text);
    if (!loader_accepts(line->operands[0], library, &error)) {
        struct launch launch;
        /* The tasks of a node run in the same image and fail alike, so only the first one warns. */
        if (!launch_find(&launch) || launch.first_on_node)
            cli_complain(
                EXIT_DONE,
                "running '%s' untraced: %s; use a rankskew that was built for this system or "
                "image",
                line->operands[0], error.text);
        preload_withdraw(&preload_own_environment);
    }
    execvp(line->operands[0], line->operands);
    return cli_complain(EXIT_FAILED, "cannot run '%s': %s", line->operands[0], strerror(errno));
}

const struct command run_command = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "Run a program and record it; put this after srun or mpirun",
    .description = "Preloads the collector and becomes the program, whose output and exit status "
                   "stay as they are. Each rank writes one file under DIR/STEP/HOST, which stays "
                   "readable if the job is killed. Every option is also a variable: --max-size is "
                   "RANKSKEW_MAX_SIZE. Sizes read like 64k or 1G, and times like 200ms or 2min.",
    .example = "srun rankskew run -o profile -- ./app input",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .flags_end_at_operand = true,
    .flags = list_flags,
    .run = run,
};
