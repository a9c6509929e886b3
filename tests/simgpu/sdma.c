/* Runs the gfx9 commands of a copy engine's queue. Each function takes a command as 32-bit words
 * and returns how many it has, or 0 on a stop. */
#include "queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum opcode {
    SDMA_NOTHING = 0,
    SDMA_COPY = 1,
    SDMA_FENCE = 5,
    SDMA_TRAP = 6,
    SDMA_POLL = 8,
    SDMA_ADD = 10,
    SDMA_FILL = 11,
    SDMA_TIMESTAMP = 13,
};

enum copy_form {
    COPY_LINEAR = 0,
    COPY_RECTANGLE = 4,
};

static uint64_t number_at(const uint32_t *words)
{
    return words[0] | (uint64_t)words[1] << 32;
}

static void *address_at(const uint32_t *words)
{
    return (void *)number_at(words);
}

static unsigned copy_linear(const struct queue *queue, const uint32_t *words)
{
    uint64_t bytes = (words[1] & 0x3fffffff) + UINT64_C(1);
    int64_t start_ns = boottime_ns();
    memmove(address_at(words + 5), address_at(words + 3), bytes);
    settings_log("copy", queue->node, bytes, start_ns, boottime_ns());
    return 7;
}

/* `side` is the five words that give an address, an offset and two pitches, in elements. */
static char *row_of(const uint32_t *side, uint64_t element_bytes, uint64_t row, uint64_t slice)
{
    uint64_t column = side[2] & 0x3fff;
    row += side[2] >> 16 & 0x3fff;
    slice += side[3] & 0x7ff;
    uint64_t row_pitch = (side[3] >> 13) + UINT64_C(1);
    uint64_t slice_pitch = (side[4] & 0xfffffff) + UINT64_C(1);
    return (char *)address_at(side) +
           (column + row * row_pitch + slice * slice_pitch) * element_bytes;
}

static unsigned copy_rectangle(const struct queue *queue, const uint32_t *words)
{
    uint64_t element_bytes = UINT64_C(1) << (words[0] >> 29);
    uint64_t row_bytes = ((words[11] & 0x3fff) + 1) * element_bytes;
    uint64_t rows = (words[11] >> 16 & 0x3fff) + 1;
    uint64_t slices = (words[12] & 0x7ff) + 1;
    int64_t start_ns = boottime_ns();
    for (uint64_t slice = 0; slice < slices; slice++) {
        for (uint64_t row = 0; row < rows; row++)
            memmove(row_of(words + 6, element_bytes, row, slice),
                    row_of(words + 1, element_bytes, row, slice), row_bytes);
    }
    settings_log("copy", queue->node, row_bytes * rows * slices, start_ns, boottime_ns());
    return 13;
}

static unsigned poll_memory(struct queue *queue, const uint32_t *words)
{
    /* Otherwise it polls a register, to flush a cache. */
    bool is_memory = words[0] >> 31;
    while (is_memory && (LOAD((uint32_t *)address_at(words + 1)) & words[4]) != words[3]) {
        if (!queue_idle(queue))
            return 0;
    }
    return 6;
}

static unsigned fill(const uint32_t *words)
{
    uint32_t *target = address_at(words + 1);
    for (uint32_t index = 0; index <= (words[4] & 0x3fffff) / 4; index++)
        target[index] = words[3];
    return 5;
}

static unsigned run_command(struct queue *queue, const uint32_t *words)
{
    unsigned form = words[0] >> 8 & 0xff;
    switch (words[0] & 0xff) {
    case SDMA_NOTHING:
        return 1 + (words[0] >> 16 & 0x3fff);
    case SDMA_COPY:
        if (form == COPY_LINEAR)
            return copy_linear(queue, words);
        if (form == COPY_RECTANGLE)
            return copy_rectangle(queue, words);
        break;
    case SDMA_FENCE:
        STORE((uint32_t *)address_at(words + 1), words[3]);
        return 4;
    case SDMA_TRAP:
        event_raise(words[1] & 0xfffffff);
        return 2;
    case SDMA_POLL:
        return poll_memory(queue, words);
    case SDMA_ADD:
        /* This lowers a signal, and so publishes the copy. */
        __atomic_fetch_add((uint64_t *)address_at(words + 1), number_at(words + 3),
                           __ATOMIC_ACQ_REL);
        return 8;
    case SDMA_FILL:
        return fill(words);
    case SDMA_TIMESTAMP:
        STORE((uint64_t *)address_at(words + 1), clock_ticks(queue->node, boottime_ns()));
        return 3;
    }
    fprintf(stderr, "simgpu: SDMA command %#x is not simulated\n", words[0]);
    abort();
}

void sdma_run(struct queue *queue)
{
    for (uint64_t offset = 0;;) {
        while (offset >= LOAD(&queue->doorbell)) {
            if (!queue_idle(queue))
                return;
        }
        queue->pause_ns = 0;
        unsigned words = run_command(queue, (uint32_t *)(queue->ring + offset % queue->ring_bytes));
        if (!words)
            return;
        offset += words * sizeof(uint32_t);
        STORE(queue->read_index, offset);
    }
}
