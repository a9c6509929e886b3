/* The HSA back end: its life, and what its parts share.
 *
 * It attaches when the runtime starts, but opens the session only when a GPU is first used, so a
 * command that merely lists GPUs leaves no rank file. Each part has a function `*_hook` that names
 * its hooks, and `*_reset` if it holds something that dies with the runtime. */
#ifndef RANKSKEW_ROCM_TOOL_H
#define RANKSKEW_ROCM_TOOL_H

#include "collector/gpu.h"
#include "collector/rocm/table.h"

#include <pthread.h>

/* How long unfinished work may hold up the end of a queue, of the runtime or of the process. */
#define TOOL_DRAIN_LIMIT_NS NS_PER_S

static const struct gpu_sink *const sink = &rankskew_private_gpu;

/* The functions as they were before our hooks. Calls through these are seen by no later tool. */
extern struct hsa_functions runtime;

/* How many of the back end's locks this thread holds or waits for. A hook finds it above 0 if a
 * signal handler has called exit, and the program's exit handlers use the GPU. */
extern _Thread_local unsigned tool_lock_depth __attribute__((tls_model("initial-exec")));

/* For every lock of the back end. */
static inline void tool_lock(pthread_mutex_t *lock)
{
    tool_lock_depth++;
    atomic_signal_fence(memory_order_seq_cst); /* no handler finds the lock held and not counted */
    pthread_mutex_lock(lock);
}

static inline void tool_unlock(pthread_mutex_t *lock)
{
    pthread_mutex_unlock(lock);
    atomic_signal_fence(memory_order_seq_cst);
    tool_lock_depth--;
}

/* Hooks the table, unless that has been done or the other back end has claimed the process.
 * `on_start` runs when tracing begins. */
void tool_attach(struct root_table *root, void (*on_start)(void));

/* For a hook through which a GPU is used: begins tracing if it has not begun.
 * While this or tool_is_tracing is false, a hook must only pass its call on. Both are false on a
 * thread that holds a lock. */
bool tool_start(void);
bool tool_is_tracing(void);

/* Whether tracing has begun and not ended, whatever this thread holds. */
bool tool_is_active(void);

/* Records the kernels and copies that have ended. */
void tool_collect(void);

/* Gives a warning, unless `given` says that it has been given. */
void tool_warn_once(_Atomic bool *given, const char *sentence);

/* Converts to the runtime's system ticks. */
uint64_t tool_ticks_from_ns(int64_t ns);

/* Stores an operation that the GPU timed, or counts it as lost if those times cannot be true. */
void tool_record(enum device_action action, uint16_t thread, struct device_record record,
                 uint64_t start_ticks, uint64_t end_ticks);

/* One step of a wait for the GPU by polling. */
void tool_doze(void);

#endif
