/* What was under way when the process ended: open calls, runs of polls and running kernels. */
#ifndef RANKSKEW_PENDING_H
#define RANKSKEW_PENDING_H

#include "collector/writer/drain.h"

/* Adds them to the last commit. */
void pending_take(struct drain *drain);

#endif
