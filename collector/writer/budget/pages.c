#include "collector/writer/budget/pages.h"

#include <string.h>

/* What HDF5 needs beside the pages: the attributes, the empty tables, and an index that grows in
 * steps. */
#define FIXED_BYTES (28 * KIB)
#define INDEX_SHARE 128

/* A commit goes to the backlog in parts of this size. */
#define OUTGOING_BYTES MIB

enum page_state {
    PAGE_FREE,
    PAGE_RELEASED, /* since the last commit */
    PAGE_TAKEN,
};

void pages_start(struct pages *pages, uint64_t file_bytes, struct store *output)
{
    uint64_t chunk_bytes = rankfile_pages_layout.chunk_rows;
    uint64_t chunks = (file_bytes - FIXED_BYTES - file_bytes / INDEX_SHARE) / chunk_bytes;
    *pages = (struct pages){.output = output,
                            .count = (uint32_t)(chunks * chunk_bytes / sizeof(struct page))};
    pages->states = list_allocate(pages->count);
}

void pages_hand_on(struct pages *pages)
{
    if (!pages->outgoing.count)
        return;
    struct batch *batch = (struct batch *)pages->outgoing.items;
    *batch = (struct batch){.bytes = pages->outgoing.count, .number = BATCH_PAGES};
    if (!*pages->failure.text)
        store_put(pages->output, batch, &pages->failure);
    pages->outgoing.count = 0;
}

/* The lowest comes first, so that a short run leaves a small file. */
static uint32_t take_page(struct pages *pages)
{
    for (uint8_t state = PAGE_FREE;; state = !state) {
        uint32_t *searched = &pages->searched[state];
        const uint8_t *found = memchr(pages->states + *searched, state, pages->count - *searched);
        *searched = found ? (uint32_t)(found - pages->states) : pages->count;
        if (found) {
            pages->states[*searched] = PAGE_TAKEN;
            pages->taken_count++;
            return *searched;
        }
    }
}

void pages_put(struct pages *pages, const struct batch *piece, page_list *taken)
{
    pages->last_serial++;
    for (uint32_t index = 0; index < pages_for(piece->bytes); index++) {
        if (!pages->outgoing.count)
            LIST_EXTEND(pages->outgoing, sizeof(struct batch));
        struct placed_page *placed = (void *)LIST_EXTEND(pages->outgoing, sizeof *placed);
        *placed = (struct placed_page){take_page(pages), {pages->last_serial, index, {0}}};
        size_t done = index * sizeof placed->page.payload;
        memcpy(placed->page.payload, (const char *)piece + done,
               min_u64(sizeof placed->page.payload, piece->bytes - done));
        *LIST_ADD(*taken) = (uint32_t)placed->place;
        if (pages->outgoing.count >= OUTGOING_BYTES)
            pages_hand_on(pages);
    }
}

void pages_release(struct pages *pages, page_list *taken)
{
    LIST_EACH (place, *taken) {
        pages->states[*place] = PAGE_RELEASED;
        pages->searched[PAGE_RELEASED] = (uint32_t)min_u64(pages->searched[PAGE_RELEASED], *place);
    }
    pages->taken_count -= (uint32_t)taken->count;
    LIST_CLEAR(*taken);
}

void pages_retire(struct pages *pages, page_list *taken)
{
    LIST_EACH (place, *taken)
        *LIST_ADD(pages->retired) = *place;
    LIST_CLEAR(*taken);
}

bool pages_commit(struct pages *pages, struct error *error)
{
    pages_hand_on(pages);
    pages_release(pages, &pages->retired);
    uint8_t *end = pages->states + pages->count;
    for (uint8_t *at = pages->states; (at = memchr(at, PAGE_RELEASED, (size_t)(end - at)));)
        *at = PAGE_FREE;
    memset(pages->searched, 0, sizeof pages->searched);
    return !*pages->failure.text || FAIL(error, "%s", pages->failure.text);
}
