/* Finds and runs other programs. */
#ifndef RANKSKEW_CHILD_H
#define RANKSKEW_CHILD_H

#include <stdbool.h>

/* True if it exited with 0. `said` gets both of its outputs, or why it failed; free it. */
bool child_run(const char *const *arguments, char **said);

enum path_entries {
    PATH_ALL_ENTRIES,
    PATH_ABSOLUTE_ENTRIES,
};

/* The executable file that a shell would run for `name`, for the caller to free, or NULL. */
char *child_find_program(const char *name, enum path_entries entries);

#endif
