/* Deflates shuffled rows. Each plane of those holds one byte of every row, and is either long
 * repeats or noise. A general compressor spends most of its time on chance matches in the noise;
 * this one strides over it, and gives each plane a Huffman code of its own. */
#ifndef RANKSKEW_PACKER_H
#define RANKSKEW_PACKER_H

#include "common/base.h"

struct packer;

/* NULL without memory. */
struct packer *packer_create(void);
void packer_destroy(struct packer *packer);

/* The room that packing so many bytes needs. */
static inline size_t packer_bound(size_t bytes)
{
    return bytes + bytes / 8 + 64;
}

/* Writes a raw deflate stream and returns its size. `bytes` is under 4 GiB, and is not 0. */
size_t packer_pack(struct packer *packer, const uint8_t *planes, size_t bytes, size_t plane_bytes,
                   uint8_t *packed);

#endif
