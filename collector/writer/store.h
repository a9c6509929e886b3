/* A rank file being written. Rows are appended in whole chunks, which are never rewritten, and
 * count only once a commit row covers them. */
#ifndef RANKSKEW_STORE_H
#define RANKSKEW_STORE_H

#include "common/chunk.h"
#include "common/rankfile.h"

struct store_table {
    hid_t dataset;
    unsigned char *rows; /* one chunk */
    size_t staged;
    size_t row_bytes;
    size_t chunk_rows;
    uint64_t next_chunk_row;
    uint64_t commit_first_row;
    uint64_t commit_row_count;
};

struct store {
    hid_t file;
    hid_t commits;
    hid_t commit_type;
    int descriptor; /* of the file, beside HDF5's own */
    uint64_t commit_count;
    struct chunk_codec *codec;
    struct store_table tables[TABLE_COUNT];
    bool failed;
    struct error failure;
};

/* The file appears under `path` only once it can be read. */
struct store *store_create(const char *path, const struct identity *identity, struct error *error);

/* Closes the file, so that it opens without the SWMR flag. */
bool store_close(struct store *store, struct error *error);

/* Frees the memory. A file that was not closed stays as its last commit left it. */
void store_destroy(struct store *store);

void store_write_chunk(struct store *store, enum rankfile_table table);

/* Room for one more row. A failure to write shows at the next commit. */
static ALWAYS_INLINE void *store_append(struct store *store, enum rankfile_table table)
{
    struct store_table *target = &store->tables[table];
    if (UNLIKELY(target->staged == target->chunk_rows))
        store_write_chunk(store, table);
    return target->rows + target->staged++ * target->row_bytes;
}

bool store_has_uncommitted(const struct store *store);

/* Fills in the commit's row ranges. */
bool store_commit(struct store *store, struct commit_row *commit, struct error *error);

uint64_t store_bytes(const struct store *store);

#endif
