#include "collector/cuda/texts.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Without a lock, because the child of a fork may use NVTX too. */
const struct text *texts_intern(const char *bytes)
{
    static struct text *_Atomic chains[1024]; /* each release publishes a text */
    size_t length = strnlen(bytes ? bytes : "", MARKER_NAME_LIMIT);
    struct text *_Atomic *chain = &chains[XXH3_64bits(bytes, length) % COUNT_OF(chains)];
    struct text *first = atomic_load(chain);
    for (const struct text *text = first; text; text = text->next) {
        if (strlen(text->bytes) == length && (!length || memcmp(text->bytes, bytes, length) == 0))
            return text;
    }
    struct text *text = calloc(1, sizeof *text + length + 1);
    if (!text)
        return NULL;
    if (length)
        memcpy(text->bytes, bytes, length);
    do
        text->next = first;
    while (!atomic_compare_exchange_weak(chain, &first, text));
    return text;
}

const char *texts_narrow(const wchar_t *wide, char text[MARKER_NAME_LIMIT])
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    char *end = text;
    for (; wide && *wide && end + 4 < text + MARKER_NAME_LIMIT; wide++) {
        uint32_t point = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : '?';
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        *end++ = (char)(leads[more] | point >> 6 * more);
        while (more-- > 0)
            *end++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    *end = '\0';
    return text;
}
