#include "aggregator/util/names.h"

#include "aggregator/util/text.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static char *as_utf8(const char *bytes, size_t length)
{
    struct text text = {0};
    for (size_t at = 0; at < length;) {
        size_t size = text_decode(bytes + at, length - at, NULL);
        text_add_bytes(&text, size ? bytes + at : "\xef\xbf\xbd", size ? size : 3);
        at += size ? size : 1;
    }
    return text_release(&text);
}

uint32_t names_add_bytes(struct names *names, const char *text, size_t length)
{
    if (names->texts.count == 0)
        *VECTOR_ADD(names->texts) = memory_array(1, 1);
    if (length == 0)
        return 0;
    uint64_t hash = XXH3_64bits(text, length);
    uint64_t found = map_get(&names->by_hash, hash);
    if (found)
        return (uint32_t)(found - 1);
    char *valid = as_utf8(text, length);
    size_t place =
        map_place(&names->by_hash, XXH3_64bits(valid, strlen(valid)), names->texts.count);
    if (place == names->texts.count)
        *VECTOR_ADD(names->texts) = valid;
    else
        free(valid);
    map_set(&names->by_hash, hash, place + 1);
    return (uint32_t)place;
}

uint32_t names_add(struct names *names, const char *text)
{
    return names_add_bytes(names, text, strlen(text));
}

void names_append(struct names *names, const char *text)
{
    map_place(&names->by_hash, XXH3_64bits(text, strlen(text)), names->texts.count);
    *VECTOR_ADD(names->texts) = as_utf8(text, strlen(text));
}

uint32_t names_take(struct names *names, char *text)
{
    uint32_t name = names_add(names, text);
    free(text);
    return name;
}

const char *names_text(const struct names *names, uint32_t name)
{
    return name < names->texts.count ? names->texts.items[name] : "";
}

void names_clear(struct names *names)
{
    VECTOR_EACH (text, names->texts)
        free(*text);
    free(names->texts.items);
    map_clear(&names->by_hash);
    *names = (struct names){0};
}
