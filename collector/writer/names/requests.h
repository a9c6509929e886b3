/* What the drain's thread hands to the clerk. */
#ifndef RANKSKEW_NAMES_REQUESTS_H
#define RANKSKEW_NAMES_REQUESTS_H

#include "common/base/base.h"

#include <stdlib.h>

/* One file, however often it is mapped. It lasts until the process ends. */
struct named_module {
    uint32_t id; /* of its first DEFINE_MODULE */
    int64_t bytes;
    int64_t modified_ns;
    unsigned failures; /* the clerk's */
    const char *path;
    char build_id[]; /* and then the path */
};

struct request {
    struct named_module *module;
    uint64_t offset;
};

/* Starts as zeroes. */
struct requests {
    struct request *items;
    size_t count;
    size_t capacity;
};

/* Without memory, the request is left to the merge. */
static inline void requests_add(struct requests *requests, struct request request)
{
    if (requests->count == requests->capacity) {
        size_t capacity = requests->capacity ? 2 * requests->capacity : 64;
        struct request *items = realloc(requests->items, capacity * sizeof *items);
        if (!items)
            return;
        requests->items = items;
        requests->capacity = capacity;
    }
    requests->items[requests->count++] = request;
}

#endif
