/* Drains buffers through their flush callbacks, and decides when. */
#ifndef RANKSKEW_FLUSHER_H
#define RANKSKEW_FLUSHER_H

#include "collector/buffer.h"
#include "common/record.h"

/* Takes the published records from `position` up to `end`. Returns where it stopped: at `end`, or
 * at a slot that does not start a published record. */
typedef uint64_t flush_callback(void *context, const struct buffer *buffer, uint64_t position,
                                uint64_t end);

struct flush_target {
    struct buffer buffer;
    flush_callback *callback;
    uint64_t position; /* kept by the flusher */
};

enum flush_reason {
    FLUSH_WATERMARK,
    FLUSH_PERIODIC,
    FLUSH_REQUESTED,
    FLUSH_LAST,
};

struct flusher {
    /* In priority order. No record is passed on before every record that was written earlier to
     * the first buffer: that is how definitions precede their use. */
    struct flush_target targets[STREAM_COUNT];
    size_t target_count;
    struct flushlink *link;
    int64_t period_ns;
    void *context;
    /* Runs before each batch. Returns the most slots to take from each buffer but the first. */
    uint64_t (*begin)(void *context);
    /* Stores a batch for good. Only then do its records leave the buffers. `reason` is
     * FLUSH_WATERMARK for all but the last batch of a flush. */
    bool (*commit)(void *context, enum flush_reason reason, struct error *error);
};

/* Flushes at the watermark, periodically and on request, until the link is closed. */
bool flusher_run(struct flusher *flusher, struct error *error);

/* The last flush, which steps over the records that their threads never finished. */
bool flusher_finish(struct flusher *flusher, struct error *error);

#endif
