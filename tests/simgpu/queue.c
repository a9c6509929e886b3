#include "queue.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

static struct queue *queues;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool queue_idle(struct queue *queue)
{
    queue->pause_ns = min_i64(queue->pause_ns + 5 * NS_PER_US, 500 * NS_PER_US);
    clock_sleep_until(boottime_ns() + queue->pause_ns);
    return !LOAD(&queue->stopping);
}

static void *run(void *argument)
{
    struct queue *queue = argument;
    prctl(PR_SET_TIMERSLACK, NS_PER_US);
    prctl(PR_SET_NAME, queue->is_compute ? "simgpu-compute" : "simgpu-sdma");
    if (queue->is_compute)
        compute_run(queue);
    else
        sdma_run(queue);
    return NULL;
}

/* Hardware takes no signals. */
static bool start(struct queue *queue)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&queue->thread, NULL, run, queue);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure;
}

HSAKMT_STATUS hsaKmtCreateQueue(HSAuint32 node, HSA_QUEUE_TYPE type, HSAuint32 percentage,
                                HSA_QUEUE_PRIORITY priority, void *ring, HSAuint64 ring_bytes,
                                HsaEvent *event, HsaQueueResource *resource)
{
    (void)percentage;
    (void)priority;
    (void)event;
    struct queue *queue = malloc(sizeof *queue);
    if (!queue)
        return HSAKMT_STATUS_NO_MEMORY;
    *queue = (struct queue){
        .node = node,
        .is_compute = type == HSA_QUEUE_COMPUTE_AQL,
        .ring = ring,
        .ring_bytes = ring_bytes,
    };
    if (!queue->is_compute) {
        resource->Queue_read_ptr_aql = &queue->sdma_read_index;
        resource->Queue_write_ptr_aql = &queue->sdma_write_index;
    }
    queue->read_index = resource->Queue_read_ptr_aql;
    resource->Queue_DoorBell_aql = &queue->doorbell;
    resource->QueueId = (uintptr_t)queue;
    if (!start(queue)) {
        free(queue);
        return HSAKMT_STATUS_OUT_OF_RESOURCES;
    }
    pthread_mutex_lock(&lock);
    queue->next = queues;
    queues = queue;
    pthread_mutex_unlock(&lock);
    return HSAKMT_STATUS_SUCCESS;
}

/* Id 0 stands for all. */
static void destroy(HSA_QUEUEID id)
{
    pthread_mutex_lock(&lock);
    for (struct queue **link = &queues; *link;) {
        struct queue *queue = *link;
        if (id && id != (uintptr_t)queue) {
            link = &queue->next;
            continue;
        }
        *link = queue->next;
        STORE(&queue->stopping, true);
        pthread_join(queue->thread, NULL);
        free(queue);
    }
    pthread_mutex_unlock(&lock);
}

HSAKMT_STATUS hsaKmtDestroyQueue(HSA_QUEUEID id)
{
    if (!id)
        return HSAKMT_STATUS_INVALID_HANDLE;
    destroy(id);
    return HSAKMT_STATUS_SUCCESS;
}

/* Queues left open must stop here, because ROCr 7 unloads this library next. */
HSAKMT_STATUS hsaKmtCloseKFD(void)
{
    destroy(0);
    return HSAKMT_STATUS_SUCCESS;
}
