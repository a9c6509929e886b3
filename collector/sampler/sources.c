/* The table of counter sources. */
#include "collector/sampler/sampler.h"

extern const struct sampler_source process_source;

const struct sampler_source *const sampler_sources[] = {
    &process_source,
    NULL,
};
