#include "aggregator/result/chunker.h"

#include "aggregator/util/memory.h"

#include <string.h>

enum {
    TILE = 16 /* bytes of as many rows are shuffled at once */
};

typedef uint8_t tile_line __attribute__((vector_size(TILE)));

struct chunker chunker_create(const struct h5_layout *layout, chunk_sink *sink, void *context)
{
    /* A tile may reach past the end of a row. */
    return (struct chunker){.layout = layout,
                            .sink = sink,
                            .context = context,
                            .batch =
                                memory_array(CHUNKER_BATCH_ROWS * layout->row_bytes + TILE, 1)};
}

void chunker_destroy(struct chunker *chunker)
{
    free(chunker->batch);
    free(chunker->planes);
    chunk_codec_destroy(chunker->codec);
}

/* Four of these transpose a tile. */
static ALWAYS_INLINE void interleave(tile_line *to, const tile_line *from)
{
#pragma GCC unroll 8
    for (size_t line = 0; line < TILE / 2; line++) {
        tile_line upper = from[line];
        tile_line lower = from[line + TILE / 2];
#if defined(__clang__) || __GNUC__ >= 12
        to[2 * line] = __builtin_shufflevector(upper, lower, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5,
                                               21, 6, 22, 7, 23);
        to[2 * line + 1] = __builtin_shufflevector(upper, lower, 8, 24, 9, 25, 10, 26, 11, 27, 12,
                                                   28, 13, 29, 14, 30, 15, 31);
#else
        const tile_line halves = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
        to[2 * line] = __builtin_shuffle(upper, lower, halves);
        to[2 * line + 1] = __builtin_shuffle(upper, lower, halves + TILE / 2);
#endif
    }
}

/* Sixteen bytes of each of the batch's rows, so that each plane gets a whole cache line. */
static void shuffle_strip(const char *rows, size_t row_bytes, uint8_t *planes, size_t plane_count)
{
    tile_line strip[TILE][CHUNKER_BATCH_ROWS / TILE];
    for (size_t tile = 0; tile < CHUNKER_BATCH_ROWS / TILE; tile++) {
        tile_line lines[2][TILE];
#pragma GCC unroll 16
        for (size_t row = 0; row < TILE; row++)
            memcpy(&lines[0][row], rows + (tile * TILE + row) * row_bytes, TILE);
        interleave(lines[1], lines[0]);
        interleave(lines[0], lines[1]);
        interleave(lines[1], lines[0]);
        interleave(lines[0], lines[1]);
#pragma GCC unroll 16
        for (size_t plane = 0; plane < TILE; plane++)
            strip[plane][tile] = lines[0][plane];
    }
    for (size_t plane = 0; plane < plane_count; plane++) {
        memcpy(planes + plane * CHUNKER_ROWS, strip[plane], CHUNKER_BATCH_ROWS);
        /* The processor follows no hundred streams by itself. */
        __builtin_prefetch(planes + plane * CHUNKER_ROWS + CHUNKER_BATCH_ROWS, 1, 2);
    }
}

static void shuffle_batch(struct chunker *chunker)
{
    size_t row_bytes = chunker->layout->row_bytes;
    if (!chunker->planes) {
        chunker->planes = memory_aligned(CHUNKER_ROWS * row_bytes);
        chunker->codec = chunk_codec_create(CHUNKER_ROWS * sizeof(uint64_t));
    }
    if (!chunker->codec)
        memory_give_up("out of memory");
    for (size_t byte = 0; byte < row_bytes; byte += TILE)
        shuffle_strip(chunker->batch + byte, row_bytes,
                      chunker->planes + byte * CHUNKER_ROWS + chunker->shuffled,
                      min_u64(TILE, row_bytes - byte));
    chunker->shuffled += chunker->batched;
    chunker->batched = 0;
}

static void pack_chunk(struct chunker *chunker)
{
    size_t rows = chunker->shuffled;
    size_t chunk_rows = chunker->first_row ? CHUNKER_ROWS : rows;
    for (size_t plane = 0; rows < CHUNKER_ROWS && plane < chunker->layout->row_bytes; plane++) {
        uint8_t *place = chunker->planes + plane * chunk_rows;
        memmove(place, chunker->planes + plane * CHUNKER_ROWS, rows);
        memset(place + rows, 0, chunk_rows - rows);
    }
    const struct h5_column *columns = chunker->layout->columns;
    const uint8_t *packed_planes = NULL;
    const void *data = NULL;
    size_t bytes = 0;
    for (uint32_t index = 0; columns[index].name; index++) {
        const uint8_t *planes = chunker->planes + columns[index].offset * chunk_rows;
        /* A call's time in MPI is mostly its duration. */
        if (!packed_planes || columns[index].bytes != columns[index - 1].bytes ||
            memcmp(planes, packed_planes, columns[index].bytes * chunk_rows) != 0)
            data = chunk_pack(chunker->codec, planes, columns[index].bytes, chunk_rows, &bytes);
        packed_planes = planes;
        chunker->sink(chunker->context,
                      &(struct packed_chunk){chunker->first_row, (uint32_t)rows,
                                             (uint32_t)chunk_rows, index, (uint32_t)bytes},
                      data);
    }
    chunker->first_row += rows;
    chunker->shuffled = 0;
}

void chunker_take_batch(struct chunker *chunker)
{
    shuffle_batch(chunker);
    if (chunker->shuffled == CHUNKER_ROWS)
        pack_chunk(chunker);
}

void chunker_flush(struct chunker *chunker)
{
    if (chunker->batched)
        shuffle_batch(chunker);
    if (chunker->shuffled)
        pack_chunk(chunker);
}
