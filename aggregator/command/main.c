#include "aggregator/command/cli.h"
#include "common/h5.h"

#include <errno.h>
#include <string.h>

static const struct command *const commands[] = {
    &run_command,   &report_command, &compare_command,  &export_command,
    &merge_command, &status_command, &counters_command, &doctor_command,
};

static void print_overview(void)
{
    puts("rankskew finds the rank that made the others wait, what it was doing, and what that "
         "cost.\n\n"
         "usage: rankskew COMMAND [options]\n\ncommands:");
    for (size_t index = 0; index < COUNT_OF(commands); index++)
        printf("  %-9s %s\n", commands[index]->name, commands[index]->summary);
    printf("\nexample:\n  %s\n  %s\n\n'rankskew COMMAND --help' lists a command's options.\n",
           run_command.example, report_command.example);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return cli_complain(EXIT_USAGE, "no command was given; see 'rankskew --help'");
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_overview();
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("rankskew " RANKSKEW_VERSION);
        return EXIT_DONE;
    }
    for (size_t index = 0; index < COUNT_OF(commands); index++) {
        if (strcmp(argv[1], commands[index]->name) != 0)
            continue;
        /* `run` must leave the program's environment as it is. */
        if (commands[index] != &run_command)
            h5_start();
        return cli_run(commands[index], argv + 2);
    }
    return cli_complain(EXIT_USAGE, "unknown %s '%s'; see 'rankskew --help'",
                        *argv[1] == '-' ? "option" : "command", argv[1]);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_complain(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    return status;
}
