/* Finds the MPI that belongs to this task's launcher. */
#ifndef RANKSKEW_MPILIBRARY_H
#define RANKSKEW_MPILIBRARY_H

#include "common/error.h"

/* Loads `wanted`, or with NULL that MPI. Returns what dlopen does. */
void *mpilibrary_open(const char *wanted, struct error *error);

#endif
