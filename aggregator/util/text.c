#include "aggregator/util/text.h"

#include "common/base/ranklist.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void reserve(struct text *text, size_t more)
{
    if (text->data && text->length + more < text->capacity)
        return;
    text->capacity = text->length + text->length / 2 + more + 1;
    text->data = memory_resize(text->data, text->capacity, 1);
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    reserve(text, length);
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    reserve(text, (size_t)length);
    va_start(arguments, format);
    vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

char *text_release(struct text *text)
{
    char *data = text->data ? text->data : memory_array(1, 1);
    *text = (struct text){0};
    return data;
}

size_t text_decode(const char *bytes, size_t available, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 1, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)bytes[0];
    size_t size = lead < 0x80 ? 1 : (size_t)__builtin_clz(~((uint32_t)lead << 24));
    if (size > 4 || size > available || (lead >= 0x80 && size < 2))
        return 0;
    uint32_t value = size == 1 ? lead : lead & (0x7fU >> size);
    for (size_t index = 1; index < size; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[index] & 0x3f);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    if (code)
        *code = value;
    return size;
}

const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int text_compare_ranks(const void *left, const void *right)
{
    return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

char *text_rank_list(rank_vector *ranks)
{
    VECTOR_SORT(*ranks, text_compare_ranks);
    size_t kept = 0;
    VECTOR_EACH (rank, *ranks) {
        if (kept == 0 || *rank != ranks->items[kept - 1])
            ranks->items[kept++] = *rank;
    }
    ranks->count = kept;
    char *list = memory_array(kept + 1, 12);
    ranklist_format(ranks->items, kept, list, (kept + 1) * 12);
    return list;
}

static struct phrase three_digits(double value, const char *unit)
{
    struct phrase phrase;
    int places = 2 - (fabs(value) >= 9.995) - (fabs(value) >= 99.95);
    snprintf(phrase.words, sizeof phrase.words, "%.*f %s", value == 0 ? 0 : places, value, unit);
    return phrase;
}

struct phrase text_time(double ns)
{
    if (ns == 0 || fabs(ns) >= 999.5e6)
        return three_digits(ns / 1e9, "s");
    return fabs(ns) >= 999.5e3 ? three_digits(ns / 1e6, "ms") : three_digits(ns / 1e3, "us");
}

struct phrase text_count(uint64_t number)
{
    struct phrase phrase;
    snprintf(phrase.words, sizeof phrase.words, number < 1000000000 ? "%.0f" : "%.3g",
             (double)number);
    return phrase;
}

struct phrase text_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return three_digits(bytes, units[unit]);
}

struct phrase text_ranks(const char *list)
{
    enum {
        SHOWN = 32
    };
    struct phrase phrase;
    int64_t count = 0;
    const char *cursor = list;
    for (int32_t first = 0, last = 0; ranklist_next(&cursor, &first, &last);)
        count += (int64_t)last - first + 1;
    const char *cut = strlen(list) > SHOWN ? memrchr(list, ',', SHOWN) : NULL;
    if (cut)
        snprintf(phrase.words, sizeof phrase.words, "ranks %.*s,... (%lld in all)",
                 (int)(cut - list), list, (long long)count);
    else
        snprintf(phrase.words, sizeof phrase.words, "rank%s %s", count == 1 ? "" : "s", list);
    return phrase;
}

bool text_reads_longer(double first_ns, double second_ns)
{
    return first_ns > second_ns &&
           strcmp(text_time(first_ns).words, text_time(second_ns).words) != 0;
}
