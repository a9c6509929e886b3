/* Turns the names that the user gave into a configuration that one GPU can collect. */
#ifndef RANKSKEW_SDK_SELECTION_H
#define RANKSKEW_SDK_SELECTION_H

#include "collector/rocm/sdk/catalog.h"
#include "collector/rocm/sdk/gpus.h"

enum {
    SELECTION_LIMIT = 128
};

struct selection {
    size_t count;
    struct catalog_entry entries[SELECTION_LIMIT];
    sdk_config config;
};

/* Takes the names, which commas or spaces separate, in their order. Leaves out, with a warning,
 * each that is unknown or does not fit beside those before it. NULL if none is left. */
struct selection *selection_create(const struct gpu *gpu, const char *names);

/* Accepts NULL. The configuration stays, since the SDK's context keeps referring to it. */
void selection_destroy(struct selection *selection);

#endif
