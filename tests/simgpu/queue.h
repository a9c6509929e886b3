/* A queue and the thread that stands for its hardware. */
#ifndef SIMGPU_QUEUE_H
#define SIMGPU_QUEUE_H

#include "simgpu.h"

#include <pthread.h>

struct queue {
    struct queue *next;
    uint32_t node;
    bool is_compute;
    char *ring;
    uint64_t ring_bytes;
    uint64_t *read_index; /* counts packets on a compute queue, and bytes on an SDMA queue */
    uint64_t doorbell;
    uint64_t sdma_read_index;
    uint64_t sdma_write_index;
    bool stopping;
    int64_t pause_ns; /* set it to 0 on finding work */
    pthread_t thread;
};

/* The runtime rings a doorbell by a plain store, so queues poll. This sleeps a little longer each
 * time, and returns false once the queue is being destroyed. */
bool queue_idle(struct queue *queue);

/* These return when the queue is being destroyed. */
void compute_run(struct queue *queue);
void sdma_run(struct queue *queue);

#endif
