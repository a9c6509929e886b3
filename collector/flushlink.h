/* How producers and the flusher wake and wait for each other, across processes.
 * No wait is endless: a flusher that died, or makes no progress, is given up on. */
#ifndef RANKSKEW_FLUSHLINK_H
#define RANKSKEW_FLUSHLINK_H

#include "common/error.h"

#include <stdatomic.h>

enum flusher_state {
    FLUSHER_RUNNING,
    FLUSHER_FINISHED,
    FLUSHER_FAILED, /* `failure` says why */
    FLUSHER_DIED,
};

/* Lives in shared memory. Every atomic here is sequentially consistent: none is on a hot path. */
struct flushlink {
    _Atomic uint32_t wakes;      /* futex on which the flusher sleeps */
    _Atomic uint32_t progress;   /* futex on which producers sleep; moves after each flush */
    _Atomic uint32_t requested;  /* counts the flushes asked for */
    _Atomic uint32_t served;     /* `requested` as it was before the last whole flush */
    _Atomic uint32_t closing;    /* the enum ending that the last flush is to record, or 0 */
    _Atomic uint32_t state;      /* its store publishes `failure` */
    _Atomic uint64_t stalled_at; /* 1 + the `progress` at which a wait timed out, or 0 */
    _Atomic uint64_t request_stalled_at; /* the same for `served` */
    _Atomic int64_t flusher_pid;
    int64_t stall_limit_ns;
    struct error failure;
};

/* Called in the waiting process when a wait is given up, with the reason. May stay NULL. */
extern void (*flushlink_on_trouble)(const char *sentence);

void flushlink_wake(struct flushlink *link);

static inline uint32_t flushlink_progress(struct flushlink *link)
{
    return atomic_load(&link->progress);
}

/* A wait for one number to move, such as a buffer's tail. A record that is never finished holds
 * that up for good, while `progress` goes on for the other buffers. */
struct flushwait {
    _Atomic uint64_t *stalled_at; /* shared: 1 + the number at which a wait timed out, or 0 */
    uint64_t standing;            /* the rest starts as 0 */
    int64_t waited_ns;
};

/* Wakes the flusher and waits until `progress` is no longer `seen`. `standing` is the awaited
 * number as it is now; the stall limit counts from its last change. */
bool flushlink_await_progress(struct flushlink *link, uint32_t seen, struct flushwait *wait,
                              uint64_t standing);

/* Asks for a flush of all that has been written. With `wait`, returns whether it happened. */
bool flushlink_request(struct flushlink *link, bool wait);

/* Asks for the last flush. Only the first caller's `ending` counts. */
void flushlink_close(struct flushlink *link, uint32_t ending);
bool flushlink_await_finish(struct flushlink *link);

/* The flusher's side. Sleeps unless `wakes` has moved on from `seen`. */
void flushlink_sleep(struct flushlink *link, uint32_t seen, int64_t timeout_ns);
void flushlink_announce_progress(struct flushlink *link);

/* `failure` is NULL after a clean end. */
void flushlink_finish(struct flushlink *link, const struct error *failure);

#endif
