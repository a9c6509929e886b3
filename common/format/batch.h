/* A batch is all that one commit adds to a rank file, packed and ready to be written. Batches lie
 * in a journal's backlog, so this layout is a stored format; see docs/internals/formats.md. */
#ifndef RANKSKEW_BATCH_H
#define RANKSKEW_BATCH_H

#include "common/format/rankfile.h"

/* In place of a number: the batch is no commit, and takes the place of the last one like it in the
 * rank file's `latest`. Past the size cap, it holds the totals and what is under way. */
#define BATCH_LATEST UINT64_MAX

/* Likewise no commit. In place of chunks it has pages for a file with a budget, and no checksum. */
#define BATCH_PAGES (UINT64_MAX - 1)

/* Chunks follow it, up to `bytes`. */
struct batch {
    uint64_t check;           /* XXH3-64 of all that follows this member */
    uint64_t bytes;           /* with this header; a multiple of 8 */
    uint64_t number;          /* how many commits come before it */
    struct commit_row commit; /* without its ranges of rows and its check */
};

/* A zlib stream of shuffled rows follows it, padded to a multiple of 8 bytes. */
struct batch_chunk {
    uint16_t table;
    uint16_t rows;
    uint32_t packed_bytes;
};

static inline uint64_t batch_chunk_bytes(uint64_t packed_bytes)
{
    return sizeof(struct batch_chunk) + (packed_bytes + 7) / 8 * 8;
}

void batch_seal(struct batch *batch);

/* The sealed batch with which `bytes` of memory begin, or NULL. They may come from anywhere. */
const struct batch *batch_find(const void *memory, uint64_t bytes);

/* The chunk after `chunk`, or the first one if that is NULL. NULL after the last. */
const struct batch_chunk *batch_next_chunk(const struct batch *batch,
                                           const struct batch_chunk *chunk);

#endif
