/* An array that grows. */
#ifndef RANKSKEW_BUDGET_LIST_H
#define RANKSKEW_BUDGET_LIST_H

#include "common/base/base.h"

#include <stdlib.h>

#define LIST(type)       \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* These end the writer if memory has run out. Its rank goes on, and the last commit stands. */
void *list_allocate(size_t bytes);
void *list_sure(void *allocated);
void *list_extend(void *items_address, size_t *count, size_t *capacity, size_t item_bytes,
                  size_t more);

/* Room for that many more items, or for one, which is not cleared. */
#define LIST_EXTEND(list, more)                                                            \
    ((__typeof__((list).items))list_extend(&(list).items, &(list).count, &(list).capacity, \
                                           sizeof(__typeof__(*(list).items)), more))
#define LIST_ADD(list) LIST_EXTEND(list, 1)

#define LIST_EACH(item, list)                              \
    for (__typeof__(*(list).items) *(item) = (list).items; \
         (item) && (item) < (list).items + (list).count; (item)++)

#define LIST_CLEAR(list) \
    (free((list).items), (list).items = NULL, (list).count = (list).capacity = 0)

#endif
