/* What the C and the Fortran entry points share: spelling out a list of parameters, and finding
 * the function that an entry point stands in front of. */
#ifndef RANKSKEW_FORWARD_H
#define RANKSKEW_FORWARD_H

#include "collector/mpi/abi.h"

#include <stdatomic.h>

/* EACH(f, x, y) is f(x), f(y). */
#define EACH_1(apply, first) apply(first)
#define EACH_2(apply, first, ...) apply(first), EACH_1(apply, __VA_ARGS__)
#define EACH_3(apply, first, ...) apply(first), EACH_2(apply, __VA_ARGS__)
#define EACH_4(apply, first, ...) apply(first), EACH_3(apply, __VA_ARGS__)
#define EACH_5(apply, first, ...) apply(first), EACH_4(apply, __VA_ARGS__)
#define EACH_6(apply, first, ...) apply(first), EACH_5(apply, __VA_ARGS__)
#define EACH_7(apply, first, ...) apply(first), EACH_6(apply, __VA_ARGS__)
#define EACH_8(apply, first, ...) apply(first), EACH_7(apply, __VA_ARGS__)
#define EACH_9(apply, first, ...) apply(first), EACH_8(apply, __VA_ARGS__)
#define EACH_10(apply, first, ...) apply(first), EACH_9(apply, __VA_ARGS__)
#define EACH_11(apply, first, ...) apply(first), EACH_10(apply, __VA_ARGS__)
#define EACH_12(apply, first, ...) apply(first), EACH_11(apply, __VA_ARGS__)
#define EACH_13(apply, first, ...) apply(first), EACH_12(apply, __VA_ARGS__)
#define EACH_14(apply, first, ...) apply(first), EACH_13(apply, __VA_ARGS__)
#define EACH_15(apply, first, ...) apply(first), EACH_14(apply, __VA_ARGS__)
#define EACH_16(apply, first, ...) apply(first), EACH_15(apply, __VA_ARGS__)
#define EACH_PICK(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, picked, \
                  ...)                                                                           \
    picked
#define EACH(apply, ...)                                                                          \
    EACH_PICK(__VA_ARGS__, EACH_16, EACH_15, EACH_14, EACH_13, EACH_12, EACH_11, EACH_10, EACH_9, \
              EACH_8, EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, none)               \
    (apply, __VA_ARGS__)

#define AS_PARAMETER(name) word name

typedef void any_function(void);

any_function *forward_resolve(any_function *_Atomic *next, const char *name, const void *caller);

/* `next` caches the answer, and orders nothing. Where no library defines `name`, the result is a
 * function that returns an error. */
static ALWAYS_INLINE any_function *forward_target(any_function *_Atomic *next, const char *name,
                                                  const void *caller)
{
    any_function *target = atomic_load_explicit(next, memory_order_relaxed);
    return LIKELY(target) ? target : forward_resolve(next, name, caller);
}

#endif
