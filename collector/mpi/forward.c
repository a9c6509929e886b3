#include "collector/mpi/forward.h"

#include "collector/mpi/symbols.h"
#include "collector/rank/warning.h"

static int refuse(void)
{
    enum {
        SOME_MPI_ERROR = 16
    };
    return SOME_MPI_ERROR;
}

any_function *forward_resolve(any_function *_Atomic *next, const char *name, const void *caller)
{
    any_function *target = NULL;
    *(void **)&target = symbols_find_next(name, caller);
    if (!target) {
        warning_print(WARN_MPI, "the program called %s, which none of its libraries defines", name);
        return (any_function *)refuse;
    }
    atomic_store_explicit(next, target, memory_order_relaxed);
    return target;
}
