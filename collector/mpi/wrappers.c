/* The C entry points, made from functions.def.
 *
 * Each function is defined as MPI_NAME and as PMPI_NAME, because Fortran bindings call the latter.
 * Each forwards to the next definition of its own name, so another tool's wrappers still run. */
#include "collector/mpi/forward.h"
#include "collector/mpi/shapes.h"

#define AS_MEMBER(name) call.name
#define AS_STORE(name) call.name = (name)

#define ENTRY(symbol, description, ...)                                                          \
    EXPORTED int symbol(EACH(AS_PARAMETER, __VA_ARGS__));                                        \
    int symbol(EACH(AS_PARAMETER, __VA_ARGS__))                                                  \
    {                                                                                            \
        static any_function *_Atomic next;                                                       \
        const void *site = __builtin_return_address(0);                                          \
        __typeof__(symbol) *target = (__typeof__(symbol) *)forward_target(&next, #symbol, site); \
        struct call call;                                                                        \
        EACH(AS_STORE, __VA_ARGS__);                                                             \
        bool observed = call_enter(&call, &(description), site, __builtin_frame_address(0));     \
        int result = target(EACH(AS_MEMBER, __VA_ARGS__));                                       \
        return observed ? call_leave(&call, result) : result;                                    \
    }

#define FUNCTION(symbol, kind, shape, form, large, ...)                                      \
    static struct function symbol##_description = {#symbol, &(shape), kind, form, large, 0}; \
    ENTRY(symbol, symbol##_description, __VA_ARGS__)                                         \
    ENTRY(P##symbol, symbol##_description, __VA_ARGS__)

#define CALL(name, fortran, kind, shape, form, ...) \
    FUNCTION(MPI_##name, OPERATION_##kind, shape##_shape, FORM_##form, false, __VA_ARGS__)

#define FORTRAN(...)

#define EXTENSION(name, fortran, kind, shape, form, ...) \
    FUNCTION(MPIX_##name, OPERATION_##kind, shape##_shape, FORM_##form, false, __VA_ARGS__)

#define COUNTED(name, fortran, kind, shape, form, ...)  \
    CALL(name, fortran, kind, shape, form, __VA_ARGS__) \
    FUNCTION(MPI_##name##_c, OPERATION_##kind, shape##_shape, FORM_##form, true, __VA_ARGS__)

#define COLLECTIVE(name, fortran, kind, shape, ...)                                        \
    COUNTED(name, fortran, kind, shape, BLOCKING, __VA_ARGS__)                             \
    COUNTED(I##fortran, i##fortran, kind, shape, IMMEDIATE, __VA_ARGS__, request)          \
    COUNTED(name##_init, fortran##_init, kind, shape, PERSISTENT, __VA_ARGS__, h, request) \
    EXTENSION(name##_init, fortran##_init, kind, shape, PERSISTENT, __VA_ARGS__, h, request)

#include "collector/mpi/functions.def"
