#include "aggregator/util/spill.h"

#include "aggregator/util/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Writing to a mapped file costs a fault for each page, so the heap goes as far as it may. */
#define HEAP_LIMIT_ITEMS (UINT64_C(1) << 22)
#define FILE_BUFFER_ITEMS 8192
#define MAPPED_LIMIT_BYTES (256 * MIB)

struct spill spill_create(const char *directory, size_t item_bytes)
{
    return (struct spill){.directory = directory, .item_bytes = item_bytes, .descriptor = -1};
}

void spill_destroy(struct spill *spill)
{
    if (spill->mapped)
        munmap(spill->data, spill->count * spill->item_bytes);
    else
        free(spill->data);
    if (spill->item_bytes && spill->descriptor >= 0)
        close(spill->descriptor);
    *spill = spill_create(spill->directory, spill->item_bytes);
}

static void write_out(struct spill *spill)
{
    if (spill->descriptor < 0 && !spill->failure) {
        char *path = memory_format("%s/spill-XXXXXX", spill->directory);
        spill->descriptor = mkostemp(path, O_CLOEXEC);
        if (spill->descriptor < 0)
            spill->failure = errno;
        unlink(path);
        free(path);
    }
    for (size_t done = 0; done < spill->used_bytes && !spill->failure;) {
        ssize_t written = write(spill->descriptor, spill->data + done, spill->used_bytes - done);
        if (written < 0)
            spill->failure = errno;
        done += (size_t)written;
    }
    spill->used_bytes = 0;
}

void spill_make_room(struct spill *spill)
{
    size_t items = FILE_BUFFER_ITEMS;
    if (spill->descriptor >= 0 || spill->failure || spill->count >= HEAP_LIMIT_ITEMS)
        write_out(spill);
    else
        items = max_u64(2 * spill->count, 1024);
    spill->data = memory_resize(spill->data, items, spill->item_bytes);
    spill->capacity_bytes = items * spill->item_bytes;
}

bool spill_seal(struct spill *spill, struct error *error)
{
    if (!spill->data)
        spill_make_room(spill);
    if (spill->descriptor >= 0)
        write_out(spill);
    if (spill->descriptor >= 0 && !spill->failure) {
        void *mapping = mmap(NULL, spill->count * spill->item_bytes, PROT_READ | PROT_WRITE,
                             MAP_SHARED, spill->descriptor, 0);
        if (mapping == MAP_FAILED) {
            spill->failure = errno;
        } else {
            free(spill->data);
            spill->data = mapping;
            spill->mapped = true;
        }
    }
    if (spill->failure)
        return FAIL(error, "cannot keep the merge's working data in %s: %s", spill->directory,
                    strerror(spill->failure));
    return true;
}

void spill_evict(const struct spill *spill)
{
    if (spill->mapped)
        madvise(spill->data, spill->count * spill->item_bytes, MADV_DONTNEED);
}

bool spill_is_crowded(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return true;
    char *cursor = fgets(line, sizeof line, file);
    fclose(file);
    /* The third number counts the resident pages of files. */
    unsigned long long pages = 0;
    for (int field = 0; cursor && field < 3; field++)
        pages = strtoull(cursor, &cursor, 10);
    return pages * (unsigned)getpagesize() > MAPPED_LIMIT_BYTES;
}
