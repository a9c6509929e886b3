/* A table of job.h5: a group with one compressed dataset for each column, written row by row. */
#ifndef RANKSKEW_COLUMNS_H
#define RANKSKEW_COLUMNS_H

#include "common/chunk.h"

struct columns {
    const struct h5_layout *layout;
    hid_t group;
    hid_t datasets[32]; /* made with the first chunk, when its size is known */
    struct chunk_codec *codec;
    char *rows;
    size_t staged;
    size_t chunk_rows;
    uint64_t written;
    bool failed;
    struct error failure;
};

enum {
    COLUMNS_CHUNK_ROWS = 16384
};

struct columns *columns_create(hid_t file, const struct h5_layout *layout);
void columns_write_chunk(struct columns *columns);

/* Room for one more row. A failure to write shows at the end. */
static inline void *columns_append(struct columns *columns)
{
    if (UNLIKELY(columns->staged == COLUMNS_CHUNK_ROWS))
        columns_write_chunk(columns);
    return columns->rows + columns->staged++ * columns->layout->row_bytes;
}

static inline uint64_t columns_count(const struct columns *columns)
{
    return columns->written + columns->staged;
}

/* Writes the rest and frees it. */
bool columns_finish(struct columns *columns, struct error *error);

/* The number of rows of a table, or -1. */
int64_t columns_length(hid_t file, const struct h5_layout *layout);

/* Reads `count` rows from `first` on. */
bool columns_read(hid_t file, const struct h5_layout *layout, uint64_t first, uint64_t count,
                  void *rows);

#endif
