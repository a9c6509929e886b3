#include "aggregator/util/memory.h"

#include "aggregator/util/progress.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum telling {
    UNTOLD,
    BEING_TOLD,
    TOLD,
};

static atomic_int own_telling;
/* It orders nothing but the one sentence before the others' exits. */
static atomic_int *telling = &own_telling;

void memory_share_giving_up(void)
{
    if (telling != &own_telling)
        return;
    void *shared =
        mmap(NULL, sizeof *telling, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared != MAP_FAILED)
        telling = shared;
}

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
    if (atomic_compare_exchange_strong(telling, &(int){UNTOLD}, BEING_TOLD)) {
        fprintf(stderr, "rankskew: %s\n", sentence);
        atomic_store(telling, TOLD);
    }
    /* The leader's exit would kill a worker that is about to tell. */
    for (int ms = 0; atomic_load(telling) != TOLD && ms < 1000; ms++)
        usleep(1000);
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
