#include "aggregator/result/columns.h"

#include "aggregator/util/memory.h"

#include <string.h>

struct columns *columns_create(hid_t file, const struct h5_layout *layout)
{
    struct columns *columns = memory_array(1, sizeof *columns);
    columns->layout = layout;
    /* Readers then list the columns in our order, not the alphabet's. */
    hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    columns->group = H5Gcreate2(file, layout->name, H5P_DEFAULT, creation, H5P_DEFAULT);
    h5_release(creation);
    columns->codec = chunk_codec_create(COLUMNS_CHUNK_ROWS * sizeof(uint64_t));
    columns->rows = memory_resize(NULL, COLUMNS_CHUNK_ROWS, layout->row_bytes);
    return columns;
}

static hid_t create_dataset(const struct columns *columns, const struct h5_column *column)
{
    hid_t type = h5_column_type(column);
    hid_t dataset =
        h5_create_growing(columns->group, column->name, type, columns->chunk_rows, true);
    h5_release(type);
    if (column->unit)
        h5_write_text_attribute(dataset, "unit", column->unit);
    return dataset;
}

void columns_write_chunk(struct columns *columns)
{
    if (!columns->chunk_rows)
        columns->chunk_rows = max_u64(columns->staged, 1);
    for (size_t index = 0; !columns->failed && columns->layout->columns[index].name; index++) {
        const struct h5_column *column = &columns->layout->columns[index];
        hid_t *dataset = &columns->datasets[index];
        if (!*dataset)
            *dataset = create_dataset(columns, column);
        struct chunk_rows rows = {columns->rows + column->offset, column->bytes,
                                  columns->layout->row_bytes, columns->staged, columns->chunk_rows};
        columns->failed =
            *dataset < 0 || !columns->codec ||
            (rows.count && !chunk_write(columns->codec, *dataset, columns->written, &rows));
        if (columns->failed)
            h5_describe(&columns->failure, "write");
    }
    columns->written += columns->staged;
    columns->staged = 0;
}

bool columns_finish(struct columns *columns, struct error *error)
{
    columns_write_chunk(columns);
    bool written = !columns->failed || FAIL(error, "%s", columns->failure.text);
    /* HDF5 cannot close what it failed to write, and would crash trying. */
    for (size_t index = 0; written && index < COUNT_OF(columns->datasets); index++)
        h5_release(columns->datasets[index]);
    h5_release(columns->group);
    chunk_codec_destroy(columns->codec);
    free(columns->rows);
    free(columns);
    return written;
}

static hid_t open_column(hid_t file, const struct h5_layout *layout, const struct h5_column *column)
{
    char *path = memory_format("%s/%s", layout->name, column->name);
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    free(path);
    return dataset;
}

int64_t columns_length(hid_t file, const struct h5_layout *layout)
{
    hid_t dataset = open_column(file, layout, &layout->columns[0]);
    int64_t length = h5_length(dataset);
    /* Deflate packs at most some 1,030 to 1, so a longer table is not really there. */
    bool backed = length >= 0 && (uint64_t)length / 1100 <=
                                     H5Dget_storage_size(dataset) / layout->columns[0].bytes;
    h5_release(dataset);
    return backed ? length : -1;
}

bool columns_read(hid_t file, const struct h5_layout *layout, uint64_t first, uint64_t count,
                  void *rows)
{
    char *values = memory_resize(NULL, count, sizeof(uint64_t));
    bool read = true;
    for (const struct h5_column *column = layout->columns; read && column->name; column++) {
        hid_t dataset = open_column(file, layout, column);
        hid_t type = h5_column_type(column);
        read = dataset > 0 && h5_read_rows(dataset, type, first, count, values);
        for (uint64_t row = 0; read && row < count; row++)
            memcpy((char *)rows + row * layout->row_bytes + column->offset,
                   values + row * column->bytes, column->bytes);
        h5_release(type);
        h5_release(dataset);
    }
    free(values);
    return read;
}
