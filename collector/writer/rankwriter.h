/* A rank file being written. Rows are appended in whole chunks, which are never rewritten, and
 * count only once a commit row covers them. In a live writer, only this file calls HDF5. */
#ifndef RANKSKEW_RANKWRITER_H
#define RANKSKEW_RANKWRITER_H

#include "common/format/pieces.h"

/* An item of a BATCH_PAGES. */
struct placed_page {
    uint64_t place;
    struct page page;
};

struct rankwriter {
    hid_t file;
    hid_t tables[TABLE_COUNT];
    hid_t commits;
    hid_t commit_type;
    hid_t latest;
    hid_t pages;    /* with a budget */
    int descriptor; /* of the file, beside HDF5's own. Its number never changes */
    uint64_t commit_count;
    uint64_t next_chunk_row[TABLE_COUNT];
    /* While it has no file, the pages are kept here: */
    struct page *kept;
    size_t kept_count;
    /* May be NULL. Runs after each batch, and must see to a file that has been removed. */
    bool (*review)(struct rankwriter *writer, struct error *error);
};

/* The file appears under `path` only once it can be read. */
struct rankwriter *rankwriter_create(const char *path, const struct identity *identity,
                                     bool has_budget, struct error *error);

/* With a budget, a writer can be withdrawn: it has no file, and keeps its pages in memory.
 * Publishing gives it a file with those pages, and withdrawing closes that file again. */
struct rankwriter *rankwriter_create_withdrawn(struct error *error);
bool rankwriter_publish(struct rankwriter *writer, const char *path,
                        const struct identity *identity, struct error *error);
bool rankwriter_withdraw(struct rankwriter *writer, struct error *error);

static inline bool rankwriter_has_file(const struct rankwriter *writer)
{
    return writer->file > 0;
}

bool rankwriter_add(struct rankwriter *writer, const struct batch *batch, struct error *error);

uint64_t rankwriter_bytes(const struct rankwriter *writer);

/* Closes the file, so that it opens without the SWMR flag. */
bool rankwriter_close(struct rankwriter *writer, struct error *error);

/* Frees the memory. A file that was not closed stays as its last commit left it. */
void rankwriter_destroy(struct rankwriter *writer);

#endif
