#include "collector/cuda/flushing.h"

#include "collector/cuda/activities.h"
#include "collector/ticker.h"

#define PERIOD_NS (50 * NS_PER_MS)
#define GRACE_NS NS_PER_S
#define PATIENCE_NS (3 * NS_PER_S)

enum phase {
    PHASE_PERIODIC,
    PHASE_ENDING,
    PHASE_OVER,
};

static void tick(bool is_last);

static struct ticker ticker = TICKER_OF(tick);
static _Atomic enum phase phase; /* the store of PHASE_OVER publishes the last records */
static bool has_thread;

static void nap(void)
{
    struct timespec span = timespec_from_ns(NS_PER_MS);
    nanosleep(&span, NULL);
}

/* False once the flushing has been abandoned, which a fatal error inside this very flush does. */
static bool flush(uint32_t flags)
{
    if (atomic_load(&phase) != PHASE_OVER)
        cupti.ActivityFlushAll(flags);
    return atomic_load(&phase) != PHASE_OVER;
}

/* A plain flush delivers only buffers whose operations have all ended. A forced one delivers the
 * others too, and CUPTI then forgets the unfinished operations. */
static void flush_last(void)
{
    int64_t deadline_ns = boottime_ns() + GRACE_NS;
    while (flush(0) && activities_are_pending() && boottime_ns() < deadline_ns)
        nap();
    if (flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
        activities_count_dropped();
    atomic_store(&phase, PHASE_OVER);
}

static void tick(bool is_last)
{
    (void)is_last;
    enum phase reached = atomic_load(&phase);
    if (reached == PHASE_ENDING)
        flush_last();
    else if (reached == PHASE_PERIODIC && activities_are_pending())
        flush(0);
}

void flushing_start(void)
{
    has_thread = ticker_start(&ticker, "rankskew-flush", PERIOD_NS);
    if (!has_thread)
        sink->warn(false, "cannot start a thread; kernels and copies are stored late, and a kill "
                          "can lose any number");
}

/* The last flush is left to the thread: if exit was called from a signal handler, this one may hold
 * a lock of CUPTI's. */
void flushing_end(void)
{
    atomic_compare_exchange_strong(&phase, &(enum phase){PHASE_PERIODIC}, PHASE_ENDING);
    if (has_thread)
        ticker_wake(&ticker);
    else
        flush_last();
    int64_t deadline_ns = boottime_ns() + PATIENCE_NS;
    while (atomic_load(&phase) != PHASE_OVER && boottime_ns() < deadline_ns)
        nap();
    if (atomic_load(&phase) == PHASE_OVER)
        ticker_stop(&ticker);
    flushing_abandon();
}

void flushing_abandon(void)
{
    atomic_store(&phase, PHASE_OVER);
    activities_close();
}
