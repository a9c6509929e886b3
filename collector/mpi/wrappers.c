/* The C entry points, made from functions.def.
 *
 * Each function is defined as MPI_NAME and as PMPI_NAME, because Fortran bindings call the latter.
 * Each forwards to the next definition of its own name, so another tool's wrappers still run. */
#include "collector/mpi/collectives.h"
#include "collector/mpi/forward.h"
#include "collector/mpi/messages.h"
#include "collector/mpi/passage.h"
#include "collector/mpi/requests.h"
#include "collector/mpi/shapes.h"

#define AS_MEMBER(name) call.name
#define AS_STORE(name) call.name = (name)

/* The calls that programs make by the million. Their wrappers get a copy of the shape for the
 * routine case, in which the compiler knows the function: that takes half the instructions. */
#define IS_FREQUENT(shape, form, large)                                                          \
    (!(large) && (form) != FORM_PERSISTENT &&                                                    \
     (&(shape) == &send_shape || &(shape) == &receive_shape || &(shape) == &exchange_shape ||    \
      &(shape) == &test_probe_shape || &(shape) == &wait_shape || &(shape) == &wait_all_shape || \
      &(shape) == &wait_any_shape || &(shape) == &test_shape || &(shape) == &test_any_shape ||   \
      &(shape) == &barrier_shape || &(shape) == &uniform_shape))

#define ENTRY(symbol, description, shape, frequent, ...)                                         \
    EXPORTED __attribute__((flatten)) int symbol(EACH(AS_PARAMETER, __VA_ARGS__));               \
    int symbol(EACH(AS_PARAMETER, __VA_ARGS__))                                                  \
    {                                                                                            \
        static any_function *_Atomic next;                                                       \
        const void *site = __builtin_return_address(0);                                          \
        __typeof__(symbol) *target = (__typeof__(symbol) *)forward_target(&next, #symbol, site); \
        struct call_room room;                                                                   \
        uint16_t operation = (frequent) ? passage_routine_operation(&(description)) : 0;         \
        if ((frequent) && LIKELY(operation)) {                                                   \
            struct call call = {.function = &(description), .room = &room};                      \
            EACH(AS_STORE, __VA_ARGS__);                                                         \
            passage_prepare(&call, operation, site);                                             \
            (shape).before(&call);                                                               \
            passage_open(&call);                                                                 \
            passage_close(&call, target(EACH(AS_MEMBER, __VA_ARGS__)));                          \
            (shape).after(&call);                                                                \
            passage_end(&call);                                                                  \
            return call.result;                                                                  \
        }                                                                                        \
        struct call call;                                                                        \
        call.function = &(description);                                                          \
        call.room = &room;                                                                       \
        EACH(AS_STORE, __VA_ARGS__);                                                             \
        bool observed = passage_enter(&call, site, __builtin_frame_address(0));                  \
        int result = target(EACH(AS_MEMBER, __VA_ARGS__));                                       \
        return observed ? passage_leave(&call, result) : result;                                 \
    }

#define FUNCTION(symbol, kind, shape, form, large, ...)                                           \
    static _Atomic uint16_t symbol##_operation;                                                   \
    static const struct function symbol##_description = {#symbol, &(shape), kind,                 \
                                                         form,    large,    &symbol##_operation}; \
    ENTRY(symbol, symbol##_description, shape, IS_FREQUENT(shape, form, large), __VA_ARGS__)      \
    ENTRY(P##symbol, symbol##_description, shape, IS_FREQUENT(shape, form, large), __VA_ARGS__)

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
