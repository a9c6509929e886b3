#include "collector/writer/store.h"

#include <stdlib.h>
#include <string.h>

static bool allocate_tables(struct store *store)
{
    size_t largest = 0;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        const struct h5_layout *layout = &rankfile_layouts[table];
        struct store_table *target = &store->tables[table];
        target->row_bytes = layout->row_bytes;
        target->chunk_rows = layout->chunk_rows;
        target->rows = malloc(layout->row_bytes * layout->chunk_rows);
        if (!target->rows)
            return false;
        largest = max_u64(largest, layout->row_bytes * layout->chunk_rows);
    }
    store->codec = chunk_codec_create(largest);
    return store->codec;
}

struct store *store_create_for(struct backlog *backlog)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store)
        return NULL;
    store->backlog = backlog;
    store->batch_capacity = sizeof *store->batch;
    store->batch = calloc(1, store->batch_capacity);
    if (store->batch && allocate_tables(store)) {
        store->batch->bytes = sizeof *store->batch;
        return store;
    }
    store_destroy(store);
    return NULL;
}

struct store *store_create(const char *path, const struct identity *identity, struct error *error)
{
    struct store *store = store_create_for(NULL);
    if (!store) {
        error_format(error, "the writer is out of memory");
        return NULL;
    }
    store->file = rankwriter_create(path, identity, false, error);
    if (store->file)
        return store;
    store_destroy(store);
    return NULL;
}

bool store_close(struct store *store, struct error *error)
{
    return rankwriter_close(store->file, error);
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        free(store->tables[table].rows);
    rankwriter_destroy(store->file);
    chunk_codec_destroy(store->codec);
    free(store->batch);
    free(store);
}

/* Zeroed room at the end of the batch, or NULL. */
static void *extend_batch(struct store *store, size_t bytes)
{
    size_t used = store->batch->bytes;
    if (used + bytes > store->batch_capacity) {
        struct batch *larger = realloc(store->batch, 2 * (used + bytes));
        if (!larger)
            return NULL;
        store->batch = larger;
        store->batch_capacity = 2 * (used + bytes);
    }
    store->batch->bytes += bytes;
    return memset((char *)store->batch + used, 0, bytes);
}

/* HDF5 takes only whole chunks. A piece is read by rankskew alone, and needs no padding. */
static void pack_chunk(struct store *store, enum rankfile_table table, bool is_padded)
{
    struct store_table *source = &store->tables[table];
    struct chunk_rows rows = {.data = source->rows,
                              .row_bytes = source->row_bytes,
                              .count = source->staged,
                              .chunk_rows = is_padded ? source->chunk_rows : source->staged};
    if (table == TABLE_SIGNATURES && store->see_signatures)
        store->see_signatures(store->context, (const void *)source->rows, source->staged);
    size_t packed_bytes = 0;
    const void *packed = chunk_pack_rows(store->codec, &rows, &packed_bytes);
    struct batch_chunk *chunk = extend_batch(store, batch_chunk_bytes(packed_bytes));
    if (chunk) {
        *chunk =
            (struct batch_chunk){(uint16_t)table, (uint16_t)rows.count, (uint32_t)packed_bytes};
        memcpy(chunk + 1, packed, packed_bytes);
    }
    store->lacks_memory |= !chunk;
    source->staged = 0;
}

void store_pack_chunk(struct store *store, enum rankfile_table table)
{
    pack_chunk(store, table, true);
}

void store_define(struct store *store, const struct definition_row *row, const char *text)
{
    *(struct definition_row *)store_append(store, TABLE_DEFINITIONS) = *row;
    for (size_t index = 0; index < row->text_bytes; index++)
        *(char *)store_append(store, TABLE_TEXT) = text[index];
}

bool store_has_uncommitted(const struct store *store)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (store->tables[table].staged)
            return true;
    }
    return false;
}

/* The batch lasts until the store's next use. NULL without memory. */
static struct batch *seal(struct store *store, const struct commit_row *commit, uint64_t number,
                          bool is_padded)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (store->tables[table].staged)
            pack_chunk(store, (enum rankfile_table)table, is_padded);
    }
    store->batch->number = number;
    store->batch->commit = *commit;
    batch_seal(store->batch);
    return store->lacks_memory ? NULL : store->batch;
}

struct batch *store_take(struct store *store, const struct commit_row *commit, uint64_t number)
{
    const struct batch *batch = seal(store, commit, number, false);
    struct batch *copy = batch ? malloc(batch->bytes) : NULL;
    if (copy)
        memcpy(copy, batch, batch->bytes);
    store->batch->bytes = sizeof *batch;
    return copy;
}

bool store_put(struct store *store, const struct batch *batch, struct error *error)
{
    if (store->backlog)
        backlog_put(store->backlog, batch);
    return store->backlog || rankwriter_add(store->file, batch, error);
}

static bool hand_on(struct store *store, const struct commit_row *commit, uint64_t number,
                    struct error *error)
{
    struct batch *batch = seal(store, commit, number, true);
    if (!batch)
        return FAIL(error, "the writer is out of memory");
    bool is_put = store_put(store, batch, error);
    batch->bytes = sizeof *batch;
    return is_put;
}

bool store_commit(struct store *store, const struct commit_row *commit, struct error *error)
{
    return hand_on(store, commit, store->commit_count++, error);
}

bool store_replace_latest(struct store *store, const struct commit_row *commit, struct error *error)
{
    return hand_on(store, commit, BATCH_LATEST, error);
}
