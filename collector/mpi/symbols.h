/* Finds the definitions that the program would have reached without us. */
#ifndef RANKSKEW_MPI_SYMBOLS_H
#define RANKSKEW_MPI_SYMBOLS_H

#include "common/base/base.h"

/* The next definition of `name`, also in a library that was loaded late and locally, where the
 * libraries of the code at `caller` come first. NULL if there is none. */
void *symbols_find_next(const char *name, const void *caller);

/* The definition of `name` in the very library that holds `member`, or NULL. */
void *symbols_find_beside(const char *name, const void *member);

/* Whether the address lies in this library. */
bool symbols_is_ours(const void *address);

#endif
