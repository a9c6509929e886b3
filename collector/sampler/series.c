#include "collector/sampler/series.h"

bool series_can_define(const struct sampler_context *context)
{
    /* No text of a source is longer than a path and a build id. */
    return !context->ending || buffer_free_slots(&context->journal->buffers[STREAM_DEFINITIONS]) >=
                                   buffer_slots_for(2 * PATH_MAX);
}

void series_add(struct series *series, const struct series_spec *spec,
                const struct sampler_context *context, int64_t time_ns, double value)
{
    if (!series->id && series_can_define(context))
        series->id = journal_define_counter(context->journal, spec->name, spec->unit, spec->scope,
                                            spec->kind, series->device);
    if (series->id)
        journal_sample(context->journal, series->id, time_ns, value);
    else
        buffer_count_drops(&context->journal->buffers[STREAM_SAMPLES], 1);
}
