/* Finds the function that a caller would have reached without our wrapper.
 *
 * That is the next definition in the global scope. Python opens its modules with RTLD_LOCAL, and
 * then each reaches the copy of HIP or gloo that it was linked with; a process can hold several. */
#ifndef RANKSKEW_LOOKUP_H
#define RANKSKEW_LOOKUP_H

#include "common/base/base.h"

#include <limits.h>
#include <stdatomic.h>

enum {
    LOOKUP_CALLERS = 16
};

/* The answer for the calls from one library. */
struct lookup_answer {
    uintptr_t start;
    uintptr_t end;
    void *_Atomic target; /* its release publishes the addresses */
};

/* One for each function. Set the name and the version, if it has one, and leave the rest 0. */
struct lookup {
    const char *name;
    const char *version;
    void *_Atomic global_target;   /* orders nothing */
    _Atomic unsigned answer_count; /* claims a place; orders nothing */
    struct lookup_answer answers[LOOKUP_CALLERS];
};

/* `caller` is the wrapper's return address. NULL if no library defines the function. Keeps errno.
 */
void *lookup_target(struct lookup *lookup, const void *caller);

/* Copies the path of the library that has that place in the loader's list. False past the last. */
bool lookup_library_path(size_t index, char path[PATH_MAX]);

#endif
