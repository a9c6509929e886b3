/* rankskew-manual MAN_DIRECTORY TABLE_FILE */
#include "aggregator/command/manual/manual.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Sends standard output to the file, and frees its path. */
static bool begin_file(char *path)
{
    bool begun = fflush(stdout) == 0 && freopen(path, "w", stdout);
    if (!begun)
        cli_complain(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
    free(path);
    return begun;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return cli_complain(EXIT_USAGE, "usage: rankskew-manual MAN_DIRECTORY TABLE_FILE");
    if (!begin_file(memory_format("%s/rankskew.1", argv[1])))
        return EXIT_FAILED;
    man_print_overview();
    for (const struct command *const *command = commands; *command; command++) {
        if (!begin_file(memory_format("%s/rankskew-%s.1", argv[1], (*command)->name)))
            return EXIT_FAILED;
        man_print_command(*command);
    }
    if (!begin_file(memory_format("%s", argv[2])))
        return EXIT_FAILED;
    completion_print_table();
    return fflush(stdout) == 0 ? EXIT_DONE : EXIT_FAILED;
}
