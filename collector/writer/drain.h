/* The flush callbacks, which move a journal's records into a rank file. The live writer and
 * recovery both run these. */
#ifndef RANKSKEW_DRAIN_H
#define RANKSKEW_DRAIN_H

#include "collector/flusher.h"
#include "collector/writer/encoder.h"

struct drain {
    const struct journal *journal;
    struct store *store;
    struct encoder *encoder;
    struct timebase timebase;
    struct flusher flusher;
    struct commit_row commit; /* being put together */
    bool live;                /* beside the rank, on its clock */
    enum ending ending;       /* for the last flush to record */
    int64_t last_ns;
    void (*after_periodic_flush)(struct drain *drain); /* may be NULL */
    struct checkpoint sums;                            /* in use once its capped_ns is set */
};

/* Drains from `positions` on. `store` stays the caller's. */
struct drain *drain_create(const struct journal *journal, struct store *store,
                           const uint64_t positions[STREAM_COUNT], bool live);
void drain_destroy(struct drain *drain);

#endif
