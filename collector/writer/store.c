#include "collector/writer/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Room for the newest index node of each table. In memory they take several times as much. */
#define METADATA_CACHE_BYTES (64 * KIB)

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

static bool create_datasets(struct store *store)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        const struct h5_layout *layout = &rankfile_layouts[table];
        hid_t type = h5_row_type(layout);
        store->tables[table].dataset =
            h5_create_growing(store->file, layout->name, type, layout->chunk_rows, true);
        h5_release(type);
        if (store->tables[table].dataset < 0)
            return false;
    }
    store->commit_type = h5_row_type(&rankfile_commit_layout);
    store->commits = h5_create_growing(store->file, rankfile_commit_layout.name, store->commit_type,
                                       rankfile_commit_layout.chunk_rows, false);
    return store->commits >= 0;
}

static bool create_file(struct store *store, const char *path, const struct identity *identity,
                        struct error *error)
{
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", path);
    unlink(draft); /* what a killed attempt left there holds no commit */
    hid_t access = h5_file_access();
    h5_set_metadata_cache(access, METADATA_CACHE_BYTES);
    store->file = H5Fcreate(draft, H5F_ACC_EXCL, H5P_DEFAULT, access);
    h5_release(access);
    if (store->file < 0)
        return H5_FAIL(error, "create the rank file");

    bool made = rankfile_write_identity(store->file, identity, error);
    if (made && (!create_datasets(store) || H5Fstart_swmr_write(store->file) < 0))
        made = H5_FAIL(error, "create the rank file");
    store->descriptor = open(draft, O_RDONLY | O_CLOEXEC);
    if (made && (store->descriptor < 0 || rename(draft, path) != 0))
        made = FAIL(error, "cannot create the rank file: %s", strerror(errno));
    if (!made)
        unlink(draft);
    return made;
}

struct store *store_create(const char *path, const struct identity *identity, struct error *error)
{
    struct store *store = calloc(1, sizeof *store);
    if (store)
        store->descriptor = -1;
    if (!store || !allocate_tables(store))
        error_format(error, "the writer is out of memory");
    else if (create_file(store, path, identity, error))
        return store;
    store_destroy(store);
    return NULL;
}

bool store_close(struct store *store, struct error *error)
{
    for (size_t table = 0; table < TABLE_COUNT; table++)
        h5_release(store->tables[table].dataset);
    h5_release(store->commits);
    h5_release(store->commit_type);
    return H5Fclose(store->file) >= 0 || H5_FAIL(error, "close the rank file");
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        free(store->tables[table].rows);
    if (store->descriptor >= 0)
        close(store->descriptor);
    chunk_codec_destroy(store->codec);
    free(store);
}

static void note_failure(struct store *store)
{
    h5_describe(&store->failure, "write the rank file");
    store->failed = true;
}

void store_write_chunk(struct store *store, enum rankfile_table table)
{
    struct store_table *target = &store->tables[table];
    struct chunk_rows rows = {.data = target->rows,
                              .row_bytes = target->row_bytes,
                              .count = target->staged,
                              .chunk_rows = target->chunk_rows};
    if (!store->failed &&
        !chunk_write(store->codec, target->dataset, target->next_chunk_row, &rows))
        note_failure(store);
    target->commit_row_count += target->staged;
    target->next_chunk_row += target->chunk_rows;
    target->staged = 0;
}

bool store_has_uncommitted(const struct store *store)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (store->tables[table].staged)
            return true;
    }
    return false;
}

static bool append_commit(struct store *store, const struct commit_row *commit)
{
    /* The first flush puts the rows on disk before the commit that points at them. */
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (commit->row_count[table] && H5Dflush(store->tables[table].dataset) < 0)
            return false;
    }
    return h5_append_rows(store->commits, store->commit_type, store->commit_count++, 1, commit) &&
           H5Dflush(store->commits) >= 0;
}

bool store_commit(struct store *store, struct commit_row *commit, struct error *error)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        struct store_table *target = &store->tables[table];
        if (target->staged)
            store_write_chunk(store, (enum rankfile_table)table);
        commit->first_row[table] = target->commit_first_row;
        commit->row_count[table] = target->commit_row_count;
        target->commit_first_row = target->next_chunk_row;
        target->commit_row_count = 0;
    }
    commit->check = rankfile_commit_check(commit);
    if (!store->failed && !append_commit(store, commit))
        note_failure(store);
    if (store->failed)
        return FAIL(error, "%s", store->failure.text);
    struct stat status;
    if (fstat(store->descriptor, &status) == 0 && status.st_nlink == 0)
        return FAIL(error, "the rank file was removed, with all that it held");
    return true;
}

uint64_t store_bytes(const struct store *store)
{
    hsize_t bytes = 0;
    H5Fget_filesize(store->file, &bytes);
    return bytes;
}
