/* An array that may be larger than memory. Small, it is on the heap; large, it moves to a file
 * without a name, which is mapped and whose pages are given back as the work moves on. */
#ifndef RANKSKEW_SPILL_H
#define RANKSKEW_SPILL_H

#include "common/error.h"

struct spill {
    const char *directory;
    size_t item_bytes;
    uint64_t count;
    char *data; /* the last items; after spill_seal, all of them */
    size_t used_bytes;
    size_t capacity_bytes;
    int descriptor; /* -1 while it is on the heap */
    int failure;    /* an errno */
    bool mapped;
};

/* `directory` must outlive it. */
struct spill spill_create(const char *directory, size_t item_bytes);
void spill_destroy(struct spill *spill);

void spill_make_room(struct spill *spill);

/* Room for one more item, valid until the next. A failure to write shows at spill_seal. */
static inline void *spill_append(struct spill *spill)
{
    if (UNLIKELY(spill->used_bytes == spill->capacity_bytes))
        spill_make_room(spill);
    void *item = spill->data + spill->used_bytes;
    spill->used_bytes += spill->item_bytes;
    spill->count++;
    return item;
}

/* Ends appending, and makes `data` the whole array. */
bool spill_seal(struct spill *spill, struct error *error);

/* Takes a mapped array's pages out of this process. They come back when touched. */
void spill_evict(const struct spill *spill);

/* Whether this process holds more memory than it should. Cheap enough for every few thousand items.
 */
bool spill_is_crowded(void);

#endif
