/* rankskew doctor: tries the product on this node, the way a user would, and says what works. */
#include "aggregator/command/cli.h"
#include "aggregator/command/doctor/checks.h"
#include "common/h5.h"
#include "common/install.h"
#include "common/mistyped.h"
#include "common/options.h"

#include <string.h>
#include <unistd.h>

static const struct flag *list_flags(void)
{
    static const struct flag flags[] = {
        {"output", 'o', "DIR", "the directory that a job would record to",
         "RANKSKEW_OUTPUT, or rankskew-out"},
        {"gpu", 0, NULL, "also run kernels and copies on each GPU, and check their records", NULL},
        {0},
    };
    return flags;
}

static bool check_installation(char probe[PATH_MAX])
{
    char library[PATH_MAX];
    char host[HOST_NAME_MAX + 1] = "";
    unsigned hdf5[3] = {0};
    struct error error;
    if (!cli_find_part(INSTALL_WRITER, library, &error) ||
        !cli_find_part(INSTALL_LIBRARY, library, &error) ||
        !cli_find_part(INSTALL_NODE_PROBE, probe, &error))
        return checks_tell(HEALTH_FAILED, "installation", "%s; install rankskew again", error.text);
    gethostname(host, sizeof host - 1);
    H5get_libversion(&hdf5[0], &hdf5[1], &hdf5[2]);
    return checks_tell(
        HEALTH_OK, "installation", "rankskew " RANKSKEW_VERSION " with HDF5 %u.%u.%u on %s: %.*s",
        hdf5[0], hdf5[1], hdf5[2], host, (int)(strlen(library) - sizeof INSTALL_LIBRARY), library);
}

/* So that a slip is named once, and not again as the cause of each trial's warning or failure. */
static void forget_bad_variables(void)
{
    static struct options scrap;
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        const char *value = getenv(spec->variable);
        if (value && !spec->parse(&scrap, value, NULL))
            unsetenv(spec->variable);
    }
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        if (!mistyped_meaning(*entry))
            *kept++ = *entry;
    }
    *kept = NULL;
}

static bool check_variables(struct options *options)
{
    struct error error;
    bool good = true;
    if (!options_from_environment(options, &error) || !options_check(options, &error))
        good = checks_tell(HEALTH_FAILED, "variables", "%s", error.text);
    if (!mistyped_check(&error))
        good = checks_tell(HEALTH_FAILED, "variables", "%s", error.text);
    forget_bad_variables();
    return good;
}

static int run(const struct command_line *line)
{
    static struct options options;
    char probe[PATH_MAX];
    if (!check_installation(probe))
        return EXIT_FAILED;
    bool works = check_variables(&options);
    trial_leave_launcher();
    if (!check_node(probe))
        return EXIT_FAILED;
    const char *output = cli_value(line, "output");
    char *mpi_library = NULL;
    works &= check_output(probe, output ? output : options.output);
    if (line->operand_count)
        works &= check_program(line->operands[0], &mpi_library);
    works &= check_mpi(probe, mpi_library);
    works &= check_gpus(probe, cli_value(line, "gpu"));
    works &= check_slurm();
    free(mpi_library);
    return works ? EXIT_DONE : EXIT_FAILED;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "[PROGRAM]",
    .summary = "Say what works on this node, and how to get the rest",
    .description =
        "Records small programs of its own to try the clock, the counters, the output directory "
        "and each MPI library that it finds, and looks at the GPU back ends and the Slurm plugin. "
        "With a program, it checks whether that can be traced, without running it. A row reads "
        "'ok', 'off' for what recording can do without, or 'NO', which makes the exit status 1.",
    .example = "srun -n1 rankskew doctor -o profile ./app",
    .most_operands = 1,
    .flags = list_flags,
    .run = run,
};
