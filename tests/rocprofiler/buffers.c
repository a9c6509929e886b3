/* The stand-in's buffers. Each is emptied at its watermark or on request, on another thread. */
#include "tests/rocprofiler/standin.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    CAPACITY = 8192
};

/* Indexed by its handle, from 1 on. */
static struct buffer {
    pthread_mutex_t lock; /* held through a callback, so that a full buffer loses nothing */
    rocprofiler_context_id_t context;
    rocprofiler_buffer_tracing_cb_t callback;
    void *data;
    bool has_thread;
    size_t watermark;
    size_t bytes;
    size_t count;
    rocprofiler_record_header_t *headers[CAPACITY];
} buffers[4];

static uint64_t buffer_count;
static _Atomic size_t buffered; /* falls only after the callback has returned */

rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_context_id_t context, size_t bytes,
                                               size_t watermark, rocprofiler_buffer_policy_t policy,
                                               rocprofiler_buffer_tracing_cb_t callback, void *data,
                                               rocprofiler_buffer_id_t *id)
{
    standin_require_set_up();
    standin_require(policy == ROCPROFILER_BUFFER_POLICY_LOSSLESS && watermark <= bytes,
                    "a buffer is lossless");
    standin_require(buffer_count + 1 < COUNT_OF(buffers), "there are few buffers");
    if (standin_refuses("buffer"))
        return ROCPROFILER_STATUS_ERROR;
    id->handle = ++buffer_count;
    struct buffer *buffer = &buffers[id->handle];
    pthread_mutex_init(&buffer->lock, NULL);
    buffer->context = context;
    buffer->callback = callback;
    buffer->data = data;
    buffer->watermark = watermark;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_create_callback_thread(rocprofiler_callback_thread_t *thread)
{
    standin_require_set_up();
    thread->handle = 1;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_assign_callback_thread(rocprofiler_buffer_id_t id,
                                                        rocprofiler_callback_thread_t thread)
{
    standin_require_set_up();
    buffers[id.handle].has_thread = thread.handle != 0;
    return ROCPROFILER_STATUS_SUCCESS;
}

static void *call_back(void *data)
{
    struct buffer *buffer = data;
    buffer->callback(buffer->context, (rocprofiler_buffer_id_t){(uint64_t)(buffer - buffers)},
                     buffer->headers, buffer->count, buffer->data, 0);
    return NULL;
}

static void empty(struct buffer *buffer)
{
    if (buffer->count == 0)
        return;
    standin_require(buffer->has_thread, "a buffer has a callback thread of its own");
    pthread_t thread;
    standin_require(pthread_create(&thread, NULL, call_back, buffer) == 0, "a thread can be had");
    pthread_join(thread, NULL);
    for (size_t index = 0; index < buffer->count; index++)
        free(buffer->headers[index]);
    buffered -= buffer->count;
    buffer->count = 0;
    buffer->bytes = 0;
}

rocprofiler_status_t rocprofiler_flush_buffer(rocprofiler_buffer_id_t id)
{
    int finalized = 0;
    rocprofiler_is_finalized(&finalized);
    standin_require(finalized <= 0, "no buffer is flushed after the end");
    standin_require(id.handle >= 1 && id.handle <= buffer_count, "a flushed buffer exists");
    struct buffer *buffer = &buffers[id.handle];
    pthread_mutex_lock(&buffer->lock);
    empty(buffer);
    pthread_mutex_unlock(&buffer->lock);
    return ROCPROFILER_STATUS_SUCCESS;
}

void standin_buffer_add(rocprofiler_buffer_id_t id, uint32_t category, uint32_t kind,
                        const void *record, size_t bytes)
{
    rocprofiler_record_header_t *header = malloc(sizeof *header + bytes);
    standin_require(header, "memory can be had");
    *header = (rocprofiler_record_header_t){category, kind, memcpy(header + 1, record, bytes)};

    struct buffer *buffer = &buffers[id.handle];
    pthread_mutex_lock(&buffer->lock);
    buffered++;
    buffer->headers[buffer->count++] = header;
    buffer->bytes += bytes;
    if (buffer->bytes >= buffer->watermark || buffer->count == CAPACITY)
        empty(buffer);
    pthread_mutex_unlock(&buffer->lock);
}

void standin_jam(void)
{
    pthread_mutex_lock(&buffers[1].lock);
}

size_t standin_buffered(void)
{
    return buffered;
}
