/* The plugin's life as a client of the SDK, and what its parts share. */
#ifndef RANKSKEW_SDK_CLIENT_H
#define RANKSKEW_SDK_CLIENT_H

#include "collector/gpu.h"
#include "collector/rocm/sdk/gpus.h"

#include <pthread.h>

/* How long the end waits for the last tick of a thread. */
#define CLIENT_EXIT_PATIENCE_NS (5 * NS_PER_S)

static const struct gpu_sink *const sink = &rankskew_private_gpu;

/* Constant once the SDK has been set up. */
extern struct gpus client_gpus;

/* Call it before touching any state on behalf of the GPU: the first call starts the plugin's
 * threads. False after the end, and in a child forked after that first call, which inherits
 * records that are not its own and locks that may be held. */
bool client_enter(void);

/* Whether client_enter has been true and would still be. Starts nothing. */
bool client_is_active(void);

/* For a lock that is held only briefly. A signal handler that calls exit can leave one held for
 * good, and the exit then waits for the SDK's threads, which call us. So this gives up after a
 * while, with a warning, and is false for every lock from then on. */
bool client_lock(pthread_mutex_t *lock);

/* The sink's number for an agent. DEVICE_HOST for a CPU. */
uint16_t client_device(rocprofiler_agent_id_t agent);

/* Has `callback` called for the given operations of a kind, or for all if `count` is 0.
 * On failure it warns that `subject` will be missing. Only while the SDK is being set up. */
bool client_trace(rocprofiler_context_id_t context, rocprofiler_callback_tracing_kind_t kind,
                  rocprofiler_tracing_operation_t *operations, size_t count,
                  rocprofiler_callback_tracing_cb_t callback, const char *subject);

/* Makes a lossless buffer with a callback thread of its own. Only while the SDK is being set up. */
rocprofiler_status_t client_create_buffer(rocprofiler_context_id_t context, size_t bytes,
                                          rocprofiler_buffer_tracing_cb_t callback,
                                          rocprofiler_buffer_id_t *buffer);

/* Passes each distinct sentence to the sink once. */
void client_warn(bool about_counters, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
