/* rankskew run: turns options into variables, preloads the library, and becomes the program. */
#include "aggregator/command/cli.h"
#include "common/install.h"
#include "common/options.h"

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

static void set_variable(const char *name, char *value)
{
    setenv(name, value, 1);
    free(value);
}

/* The program may be a script that changes its directory. */
static void set_absolute(const char *variable, const char *path)
{
    char *directory = *path && *path != '/' ? getcwd(NULL, 0) : NULL;
    if (directory)
        set_variable(variable, memory_format("%s/%s", directory, path));
    free(directory);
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
    set_absolute("RANKSKEW_OUTPUT", options.output);
    set_absolute("RANKSKEW_SPOOL", options.spool);
    set_variable(OPTIONS_TASK_VARIABLE, memory_format("%d", getpid()));
    return EXIT_DONE;
}

static int run(const struct command_line *line)
{
    struct error error;
    char library[PATH_MAX];
    int status = export_options(line);
    if (status != EXIT_DONE)
        return status;
    if (!cli_find_part(INSTALL_LIBRARY, library, &error))
        return cli_complain(EXIT_FAILED, "%s", error.text);
    if (strpbrk(library, " :"))
        return cli_complain(
            EXIT_FAILED, "LD_PRELOAD cannot hold '%s'; install to a path without spaces and colons",
            library);
    const char *others = getenv("LD_PRELOAD");
    if (!others || !strstr(others, library))
        set_variable("LD_PRELOAD", memory_format("%s%s%s", library, others && *others ? ":" : "",
                                                 others ? others : ""));
    execvp(line->operands[0], line->operands);
    return cli_complain(EXIT_FAILED, "cannot run '%s': %s", line->operands[0], strerror(errno));
}

const struct command run_command = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "Run a program and record it; put this after srun or mpirun",
    .example = "srun rankskew run -o profile -- ./app input",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .flags_end_at_operand = true,
    .flags = list_flags,
    .run = run,
};
