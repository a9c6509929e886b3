/* How producers and the flusher wake and wait for each other, across processes.
 * No wait is endless: a flusher that died, or makes no progress, is given up on. */
#ifndef RANKSKEW_FLUSHLINK_H
#define RANKSKEW_FLUSHLINK_H

#include "common/base/error.h"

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

/* The start of what the flusher's process has printed, which tells why it died. It need not end
 * with a zero. May stay NULL. */
#define FLUSHLINK_LAST_WORDS_BYTES 512
extern const char *flushlink_last_words;

/* Called in a thread that has waited for the flusher since that time: before each short sleep, and
 * once more when the wait is over. May stay NULL. */
extern void (*flushlink_on_wait)(int64_t since_ns, bool is_over);

void flushlink_wake(struct flushlink *link);

static inline uint32_t flushlink_progress(struct flushlink *link)
{
    return atomic_load(&link->progress);
}

/* A wait for one number to move, such as a buffer's tail. A record that is never finished holds
 * that up for good, while `progress` goes on for the other buffers. */
struct flushwait {
    _Atomic uint64_t *stalled_at; /* shared: 1 + the number at which a wait timed out, or 0 */
    /* Wakes the flusher before each sleep. A request needs only the one wake that comes with it;
     * more would make a commit of each sample. */
    bool keeps_waking;
    uint64_t standing; /* the rest starts as 0 */
    int64_t waited_ns;
    int64_t since_ns; /* when it first slept */
};

/* Waits until `progress` is no longer `seen`. `standing` is the awaited number as it is now; the
 * stall limit counts from its last change. */
bool flushlink_await_progress(struct flushlink *link, uint32_t seen, struct flushwait *wait,
                              uint64_t standing);

/* Ends a wait that may have slept, and tells flushlink_on_wait if it did. */
void flushlink_end_wait(const struct flushwait *wait);

/* Asks for a flush of all that has been written. With `wait`, returns whether it happened. */
bool flushlink_request(struct flushlink *link, bool wait);

/* The same, but it waits for `patience_ns` at most, and gives up on nothing. */
void flushlink_request_within(struct flushlink *link, int64_t patience_ns);

/* Waits up to `patience_ns` for the flusher's first sign of progress. False if the flusher has
 * failed or died by then. */
bool flushlink_await_start(struct flushlink *link, int64_t patience_ns, struct error *error);

/* Asks for the last flush. Only the first caller's `ending` counts. */
void flushlink_close(struct flushlink *link, uint32_t ending);
bool flushlink_await_finish(struct flushlink *link);

/* The flusher's side. Sleeps unless `wakes` has moved on from `seen`. */
void flushlink_sleep(struct flushlink *link, uint32_t seen, int64_t timeout_ns);
void flushlink_announce_progress(struct flushlink *link);

/* Tells those who asked that `requested` was `ticket` before a flush that is now stored. */
void flushlink_serve(struct flushlink *link, uint32_t ticket);

/* Ends the waits for progress beyond `seen`, as if they had timed out. */
void flushlink_declare_stall(struct flushlink *link, uint32_t seen);

/* `failure` is NULL after a clean end. */
void flushlink_finish(struct flushlink *link, const struct error *failure);

#endif
