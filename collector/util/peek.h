/* Reads this process's memory without the risk of a fault. The kernel tries each page first, so a
 * wild address fails, and so does a page of a library whose file has been cut or has gone. */
#ifndef RANKSKEW_PEEK_H
#define RANKSKEW_PEEK_H

#include "common/base/base.h"

#include <link.h>

enum {
    PEEK_PAGE_BYTES = 4096 /* no machine has smaller ones */
};

/* Use one for no longer than its pages are sure to stay. */
struct peeker {
    uint64_t last_byte; /* of the page that was readable last, or 0 */
};

static inline uint64_t peek_end_of_page(uint64_t address)
{
    return address | (PEEK_PAGE_BYTES - 1);
}

/* Reads a little-endian number of 1 to 8 bytes. It may change errno. */
bool peek(struct peeker *peeker, uint64_t address, unsigned bytes, uint64_t *number);

/* Whether a module's program headers and notes can be read. They are pages of its file, which the
 * program may have no more use for. It may change errno. */
bool peek_can_read_headers(const struct dl_phdr_info *module);

#endif
