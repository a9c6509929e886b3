#include "aggregator/read/files/rankreader.h"

#include "aggregator/util/memory.h"

#include <string.h>

static bool open_commits(struct rankreader *reader, struct error *error)
{
    reader->commits = H5Dopen2(reader->file, rankfile_commit_layout.name, H5P_DEFAULT);
    reader->commit_type = h5_row_type(&rankfile_commit_layout);
    int64_t count = h5_length(reader->commits);
    reader->commit_count = (uint64_t)max_i64(count, 0);
    return count >= 0 || FAIL(error, "its list of commits is missing or damaged");
}

enum h5_verdict rankreader_open(const char *path, struct rankreader **reader, struct error *error)
{
    struct rankreader *opened = memory_array(1, sizeof *opened);
    enum h5_verdict verdict = rankfile_open(path, &opened->file, error);
    if (verdict == H5_OURS && (!rankfile_read_identity(opened->file, &opened->identity, error) ||
                               !open_commits(opened, error)))
        verdict = H5_DAMAGED;
    if (verdict != H5_OURS) {
        rankreader_close(opened);
        return verdict;
    }
    opened->format = h5_format(opened->file);
    opened->has_pages = H5Lexists(opened->file, rankfile_pages_layout.name, H5P_DEFAULT) > 0;
    struct claim claim;
    opened->left_out = opened->has_pages && claim_read(path, &claim) ? claim.left_out : 0;
    size_t largest = 0;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        largest = max_u64(largest,
                          rankfile_layouts[table].row_bytes * rankfile_layouts[table].chunk_rows);
    opened->codec = chunk_codec_create(largest);
    *reader = opened;
    return verdict;
}

void rankreader_close(struct rankreader *reader)
{
    if (!reader)
        return;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        h5_release(reader->tables[table]);
        free(reader->rows[table]);
    }
    h5_release(reader->commit_type);
    h5_release(reader->commits);
    h5_release(reader->file);
    chunk_codec_destroy(reader->codec);
    free(reader);
}

static bool read_block(struct rankreader *reader, uint64_t first, uint64_t count)
{
    bool read =
        h5_read_rows(reader->commits, reader->commit_type, first, count, reader->commit_block);
    reader->block_first = first;
    reader->block_count = read ? count : 0;
    return read;
}

bool rankreader_commit(struct rankreader *reader, uint64_t index, struct commit_row *commit)
{
    if (index >= reader->commit_count)
        return false;
    uint64_t count = min_u64(COUNT_OF(reader->commit_block), reader->commit_count - index);
    /* Damage further on in the block must not hide this commit. */
    if (index - reader->block_first >= reader->block_count && !read_block(reader, index, count) &&
        !read_block(reader, index, 1))
        return false;
    *commit = reader->commit_block[index - reader->block_first];
    /* HDF5 reads what lies past the end of a file as zeros. */
    return commit->last_ns > 0 && commit->check == rankfile_commit_check(commit);
}

struct page *rankreader_pages(struct rankreader *reader, size_t *count)
{
    hid_t dataset = H5Dopen2(reader->file, rankfile_pages_layout.name, H5P_DEFAULT);
    hsize_t file_bytes = 0;
    H5Fget_filesize(reader->file, &file_bytes);
    uint64_t bytes = min_u64(min_u64((uint64_t)h5_length(dataset), file_bytes), GIB);
    *count = reader->page_count = bytes / sizeof(struct page);
    struct page *pages = memory_array(*count, sizeof *pages);
    if (*count && !h5_read_rows(dataset, H5T_NATIVE_UINT8, 0, *count * sizeof *pages, pages))
        *count = 0;
    h5_release(dataset);
    return pages;
}

struct commit_row rankreader_enter_piece(struct rankreader *reader, const struct batch *piece)
{
    struct commit_row commit = piece->commit;
    reader->piece = piece;
    memset(commit.row_count, 0, sizeof commit.row_count);
    for (const struct batch_chunk *chunk = NULL; (chunk = batch_next_chunk(piece, chunk));)
        commit.row_count[chunk->table] += chunk->rows;
    return commit;
}

static const void *rows_of_piece(struct rankreader *reader, enum rankfile_table table,
                                 uint64_t done, size_t *count)
{
    const struct h5_layout *layout = &rankfile_layouts[table];
    const struct batch_chunk *chunk = NULL;
    while ((chunk = batch_next_chunk(reader->piece, chunk)) &&
           (chunk->table != table || done || !chunk->rows))
        done -= chunk->table == table ? chunk->rows : 0;
    if (!chunk || !reader->codec)
        return NULL;
    if (!reader->rows[table])
        reader->rows[table] = memory_resize(NULL, layout->chunk_rows, layout->row_bytes);
    struct h5_layout unpadded = *layout;
    *count = unpadded.chunk_rows = chunk->rows;
    return chunk_unpack(reader->codec, chunk + 1, chunk->packed_bytes, &unpadded, *count,
                        reader->rows[table])
               ? reader->rows[table]
               : NULL;
}

/* Format 1 lacks the last column of the device's table. */
static size_t stored_row_bytes(hid_t dataset, enum rankfile_table table)
{
    const size_t pathless_bytes = offsetof(struct device_row, path);
    if (table != TABLE_DEVICE)
        return rankfile_layouts[table].row_bytes;
    hid_t type = H5Dget_type(dataset);
    bool is_pathless = type >= 0 && H5Tget_size(type) == pathless_bytes;
    h5_release(type);
    return is_pathless ? pathless_bytes : sizeof(struct device_row);
}

/* Gives each row zeros in the columns that it lacks. */
static void widen(char *rows, size_t count, size_t stored_bytes, size_t row_bytes)
{
    for (size_t row = count; stored_bytes < row_bytes && row-- > 0;) {
        memmove(rows + row * row_bytes, rows + row * stored_bytes, stored_bytes);
        memset(rows + row * row_bytes + stored_bytes, 0, row_bytes - stored_bytes);
    }
}

const void *rankreader_rows(struct rankreader *reader, const struct commit_row *commit,
                            enum rankfile_table table, uint64_t done, size_t *count)
{
    if (reader->has_pages)
        return rows_of_piece(reader, table, done, count);
    const struct h5_layout *layout = &rankfile_layouts[table];
    uint64_t first = commit->first_row[table] + done;
    if (!reader->codec || first < reader->next_row[table] || first > INT64_MAX ||
        first % layout->chunk_rows)
        return NULL;
    /* Opened only now, a live file's table is at least as new as the commit. */
    if (!reader->rows[table]) {
        reader->tables[table] = H5Dopen2(reader->file, layout->name, H5P_DEFAULT);
        reader->rows[table] = memory_resize(NULL, layout->chunk_rows, layout->row_bytes);
        reader->stored_row_bytes[table] = stored_row_bytes(reader->tables[table], table);
    }
    struct h5_layout stored = *layout;
    stored.row_bytes = reader->stored_row_bytes[table];
    *count = min_u64(layout->chunk_rows, commit->row_count[table] - done);
    reader->next_row[table] = first + layout->chunk_rows;
    if ((int64_t)first >= h5_length(reader->tables[table]) ||
        !chunk_read(reader->codec, reader->tables[table], first, &stored, *count,
                    reader->rows[table]))
        return NULL;
    widen(reader->rows[table], *count, stored.row_bytes, layout->row_bytes);
    return reader->rows[table];
}
