/* Starts the writer so that the program cannot tell: no child, no SIGCHLD, no fork handlers, no
 * copy of its memory, and no descriptor left open. */
#ifndef RANKSKEW_SPAWN_H
#define RANKSKEW_SPAWN_H

#include "common/error.h"

/* Returns the writer's pid, or -1. */
int64_t spawn_writer(const char *path, int journal, int directory, struct error *error);

#endif
