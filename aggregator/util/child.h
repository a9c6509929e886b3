/* Runs one of our own programs. */
#ifndef RANKSKEW_CHILD_H
#define RANKSKEW_CHILD_H

#include <stdbool.h>

/* True if it exited with 0. `said` gets both of its outputs, or why it failed; free it. */
bool child_run(const char *const *arguments, char **said);

#endif
