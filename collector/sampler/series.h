/* A counter that is defined at its first value, so that one that is never read leaves no trace. */
#ifndef RANKSKEW_SERIES_H
#define RANKSKEW_SERIES_H

#include "collector/sampler/sampler.h"

struct series_spec {
    const char *name;
    const char *unit;
    enum counter_scope scope;
    enum counter_kind kind;
};

/* Starts as zeroes, apart from `device`, which matters for SCOPE_DEVICE alone. */
struct series {
    uint32_t id;
    uint16_t device;
};

void series_add(struct series *series, const struct series_spec *spec,
                const struct sampler_context *context, int64_t time_ns, double value);

/* False where a definition would wait for a flush that cannot come. */
bool series_can_define(const struct sampler_context *context);

#endif
