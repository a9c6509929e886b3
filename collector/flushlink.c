#include "collector/flushlink.h"

#include "collector/futex.h"
#include "collector/procfile.h"

#define HEALTH_CHECK_NS (20 * NS_PER_MS)

void (*flushlink_on_trouble)(const char *sentence);

void flushlink_wake(struct flushlink *link)
{
    futex_advance(&link->wakes);
}

static bool give_up(const char *sentence)
{
    if (flushlink_on_trouble)
        flushlink_on_trouble(sentence);
    return false;
}

static bool flusher_can_progress(struct flushlink *link, uint32_t seen,
                                 const struct flushwait *wait)
{
    switch (atomic_load(&link->state)) {
    case FLUSHER_RUNNING:
        return atomic_load(&link->stalled_at) != seen + UINT64_C(1) &&
               atomic_load(wait->stalled_at) != wait->standing + 1;
    case FLUSHER_FAILED:
        return give_up(link->failure.text);
    case FLUSHER_DIED:
        return give_up("the writer process has died");
    default:
        return false;
    }
}

bool flushlink_await_progress(struct flushlink *link, uint32_t seen, struct flushwait *wait,
                              uint64_t standing)
{
    if (wait->standing != standing)
        wait->waited_ns = 0;
    wait->standing = standing;
    int64_t waited_before_ns = wait->waited_ns;
    while (flushlink_progress(link) == seen) {
        if (!flusher_can_progress(link, seen, wait))
            return false;
        if (wait->waited_ns >= link->stall_limit_ns) {
            atomic_store(wait->stalled_at, standing + 1);
            /* If nothing at all has moved for long, no other wait need be as patient. */
            if (waited_before_ns < link->stall_limit_ns / 2)
                atomic_store(&link->stalled_at, seen + UINT64_C(1));
            return give_up("the writer process makes no progress");
        }
        int64_t before_ns = boottime_ns();
        flushlink_wake(link);
        futex_sleep(&link->progress, seen, HEALTH_CHECK_NS);
        /* Added up in short steps, so that a suspended job does not look stalled. */
        wait->waited_ns += min_i64(boottime_ns() - before_ns, 2 * HEALTH_CHECK_NS);
        if (flushlink_progress(link) == seen && !procfile_alive(atomic_load(&link->flusher_pid)))
            atomic_compare_exchange_strong(&link->state, &(uint32_t){FLUSHER_RUNNING},
                                           FLUSHER_DIED);
    }
    return true;
}

bool flushlink_request(struct flushlink *link, bool wait)
{
    uint32_t ticket = atomic_fetch_add(&link->requested, 1) + 1;
    flushlink_wake(link);
    struct flushwait for_service = {.stalled_at = &link->request_stalled_at};
    while (wait) {
        uint32_t seen = flushlink_progress(link);
        uint32_t served = atomic_load(&link->served);
        if ((int32_t)(served - ticket) >= 0)
            break;
        if (!flushlink_await_progress(link, seen, &for_service, served))
            return false;
    }
    return true;
}

void flushlink_close(struct flushlink *link, uint32_t ending)
{
    atomic_compare_exchange_strong(&link->closing, &(uint32_t){0}, ending);
    flushlink_wake(link);
}

bool flushlink_await_finish(struct flushlink *link)
{
    struct flushwait for_progress = {.stalled_at = &link->stalled_at};
    for (;;) {
        uint32_t seen = flushlink_progress(link);
        if (atomic_load(&link->state) == FLUSHER_FINISHED)
            return true;
        if (!flushlink_await_progress(link, seen, &for_progress, seen))
            return atomic_load(&link->state) == FLUSHER_FINISHED;
    }
}

void flushlink_sleep(struct flushlink *link, uint32_t seen, int64_t timeout_ns)
{
    futex_sleep(&link->wakes, seen, timeout_ns);
}

void flushlink_announce_progress(struct flushlink *link)
{
    futex_advance(&link->progress);
}

void flushlink_finish(struct flushlink *link, const struct error *failure)
{
    if (failure)
        link->failure = *failure;
    atomic_store(&link->state, failure ? FLUSHER_FAILED : FLUSHER_FINISHED);
    flushlink_announce_progress(link);
}
