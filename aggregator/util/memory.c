#include "aggregator/util/memory.h"

#include "aggregator/util/progress.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void memory_give_up(const char *format, ...)
{
    char sentence[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    for (char *byte = sentence; *byte; byte++)
        *byte = iscntrl((unsigned char)*byte) ? '?' : *byte;
    progress_end();
    fprintf(stderr, "rankskew: %s\n", sentence);
    exit(1);
}

static void *checked(void *memory)
{
    if (!memory)
        memory_give_up("out of memory");
    return memory;
}

void *memory_array(size_t count, size_t item_bytes)
{
    return checked(calloc(count ? count : 1, item_bytes));
}

void *memory_resize(void *memory, size_t count, size_t item_bytes)
{
    return checked(reallocarray(memory, count ? count : 1, item_bytes));
}

void *memory_aligned(size_t bytes)
{
    void *memory = NULL;
    return checked(posix_memalign(&memory, 4 * KIB, bytes) == 0 ? memory : NULL);
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void memory_grow(void *items, size_t *capacity, size_t item_bytes)
{
    char **array = items;
    *capacity = *capacity + *capacity / 2 + 8;
    *array = memory_resize(*array, *capacity, item_bytes);
}
