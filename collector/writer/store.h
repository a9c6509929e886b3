/* Gathers rows, packs them into a batch, and at each commit hands that on. */
#ifndef RANKSKEW_STORE_H
#define RANKSKEW_STORE_H

#include "collector/writer/backlog.h"
#include "common/codec/chunk.h"

struct store_table {
    unsigned char *rows; /* one chunk */
    size_t staged;
    size_t row_bytes;
    size_t chunk_rows;
};

struct store {
    /* Batches go to one of these two; the other is NULL. */
    struct rankwriter *file;
    struct backlog *backlog;
    struct chunk_codec *codec;
    struct store_table tables[TABLE_COUNT];
    struct batch *batch; /* being put together */
    size_t batch_capacity;
    uint64_t commit_count;
    bool lacks_memory;
    /* May be NULL. Sees each chunk of signatures before it is packed. */
    void (*see_signatures)(void *context, const struct signature_row *rows, size_t count);
    void *context;
};

/* A store that writes a rank file of its own. */
struct store *store_create(const char *path, const struct identity *identity, struct error *error);

/* Closes that file. */
bool store_close(struct store *store, struct error *error);

/* A store whose batches another thread writes. `backlog` stays the caller's. NULL without memory.
 */
struct store *store_create_for(struct backlog *backlog);

void store_destroy(struct store *store);

void store_pack_chunk(struct store *store, enum rankfile_table table);

/* Room for one more row. A failure shows at the next commit. */
static ALWAYS_INLINE void *store_append(struct store *store, enum rankfile_table table)
{
    struct store_table *target = &store->tables[table];
    if (UNLIKELY(target->staged == target->chunk_rows))
        store_pack_chunk(store, table);
    return target->rows + target->staged++ * target->row_bytes;
}

void store_define(struct store *store, const struct definition_row *row, const char *text);

bool store_has_uncommitted(const struct store *store);

/* In place of a commit: returns the rows as a piece of a budget, which the caller frees. NULL
 * without memory. */
struct batch *store_take(struct store *store, const struct commit_row *commit, uint64_t number);

/* Hands on a batch that was made elsewhere. */
bool store_put(struct store *store, const struct batch *batch, struct error *error);

/* After true, the rows outlive a kill. */
bool store_commit(struct store *store, const struct commit_row *commit, struct error *error);

/* In place of a commit: makes the rows a BATCH_LATEST. */
bool store_replace_latest(struct store *store, const struct commit_row *commit,
                          struct error *error);

#endif
