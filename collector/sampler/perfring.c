#include "collector/sampler/perfring.h"

#include <string.h>
#include <sys/mman.h>

/* PERF_FORMAT_LOST, which older headers lack. */
#define READ_LOST (UINT64_C(1) << 4)

struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
};

bool perfring_open(struct perfring *ring, struct perf_event_attr attributes, int64_t thread,
                   size_t bytes)
{
    attributes.read_format = READ_LOST;
    ring->descriptor = perf_open(&attributes, thread);
    if (ring->descriptor < 0) {
        attributes.read_format = 0;
        ring->descriptor = perf_open(&attributes, thread);
    }
    if (ring->descriptor < 0)
        return false;
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (bytes = max_u64(bytes, page_bytes); bytes >= page_bytes; bytes /= 2) {
        ring->mapped_bytes = page_bytes + bytes;
        ring->control =
            mmap(NULL, ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring->descriptor, 0);
        if (ring->control != MAP_FAILED)
            return true;
    }
    close(ring->descriptor);
    return false;
}

void perfring_close(struct perfring *ring)
{
    munmap(ring->control, ring->mapped_bytes);
    close(ring->descriptor);
}

static void copy_out(struct perfring *ring, size_t bytes)
{
    const struct perf_event_mmap_page *control = ring->control;
    const char *data = (const char *)control + control->data_offset;
    size_t start = control->data_tail % control->data_size;
    size_t first = min_u64(bytes, control->data_size - start);
    memcpy(ring->record, data + start, first);
    memcpy((char *)ring->record + first, data, bytes - first);
    ((char *)ring->record)[bytes] = '\0';
}

const struct perf_event_header *perfring_next(struct perfring *ring)
{
    struct perf_event_mmap_page *control = ring->control;
    const struct perf_event_header *header = (const void *)ring->record;
    /* Acquires the records that the kernel has written. */
    uint64_t unread = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) - control->data_tail;
    if (unread < sizeof *header)
        return NULL;
    ring->was_crowded |= unread > control->data_size / 2;
    copy_out(ring, sizeof *header);
    size_t bytes = header->size;
    if (bytes < sizeof *header || bytes > unread)
        return NULL;
    copy_out(ring, bytes);
    /* Releases the space to the kernel. */
    __atomic_store_n(&control->data_tail, control->data_tail + bytes, __ATOMIC_RELEASE);
    if (header->type == PERF_RECORD_LOST)
        ring->lost += ((const struct lost_record *)header)->count;
    return header;
}

uint64_t perfring_lost(struct perfring *ring, bool ask_kernel)
{
    struct {
        uint64_t value;
        uint64_t lost;
    } reading;
    /* The kernel's sum has been seen to creep up beside a ring that was never near full. */
    if (ask_kernel && ring->was_crowded &&
        read(ring->descriptor, &reading, sizeof reading) == sizeof reading)
        return max_u64(reading.lost, ring->lost);
    return ring->lost;
}
