/* HDF5's shuffle and deflate filters, done outside HDF5, where they are several times faster. */
#ifndef RANKSKEW_CHUNK_H
#define RANKSKEW_CHUNK_H

#include "common/codec/packer.h"
#include "common/format/h5.h"

struct chunk_codec;

/* For chunks of up to `largest_bytes`. NULL without memory. */
struct chunk_codec *chunk_codec_create(size_t largest_bytes);
void chunk_codec_destroy(struct chunk_codec *codec);

/* Makes a zlib stream (RFC 1950) of shuffled rows. It is valid until the codec's next use. */
const void *chunk_pack(struct chunk_codec *codec, const struct planes *planes,
                       size_t *packed_bytes);

struct chunk_rows {
    const void *data;
    size_t row_bytes;
    size_t count;
    size_t chunk_rows;
};

/* Shuffles and packs `count` rows, padded with zeros to a whole chunk, for H5Dwrite_chunk. */
const void *chunk_pack_rows(struct chunk_codec *codec, const struct chunk_rows *rows,
                            size_t *packed_bytes);

/* Gives the first `count` rows of a packed chunk. Deflate's checksum makes this fail on damaged
 * data. */
bool chunk_unpack(struct chunk_codec *codec, const void *packed, size_t packed_bytes,
                  const struct h5_layout *layout, size_t count, void *rows);

/* The same for the chunk of a dataset that starts at row `first`. */
bool chunk_read(struct chunk_codec *codec, hid_t dataset, uint64_t first,
                const struct h5_layout *layout, size_t count, void *rows);

#endif
