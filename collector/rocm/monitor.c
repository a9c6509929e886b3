#include "collector/rocm/monitor.h"

#include "collector/rocm/copies.h"
#include "collector/rocm/tool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NS (10 * NS_PER_MS)

static pthread_t thread;
static _Atomic bool stopping; /* orders nothing */

/* The runtime spins at the start of every wait, so the thread waits there only while copies are
 * under way, and otherwise on a futex. A waker raises both. Each is lowered before the copies are
 * listed, so a copy is either in the list or ends the wait. */
static hsa_signal_t wake_signal;
static _Atomic uint32_t wake_word;

static void await_work(void)
{
    static hsa_signal_t signals[1 + COPIES_LIMIT];
    static hsa_signal_condition_t conditions[1 + COPIES_LIMIT];
    static hsa_signal_value_t values[1 + COPIES_LIMIT];
    atomic_store(&wake_word, 0);
    runtime.hsa_signal_silent_store_relaxed(wake_signal, 1);
    signals[0] = wake_signal;
    uint32_t count = 1 + copies_list_signals(signals + 1);
    if (count == 1) {
        struct timespec period = timespec_from_ns(PERIOD_NS);
        syscall(SYS_futex, &wake_word, FUTEX_WAIT_PRIVATE, 0, &period);
        return;
    }
    for (uint32_t index = 0; index < count; index++) {
        conditions[index] = HSA_SIGNAL_CONDITION_LT;
        values[index] = 1;
    }
    hsa_signal_value_t value = 0;
    runtime.hsa_amd_signal_wait_any(count, signals, conditions, values,
                                    tool_ticks_from_ns(PERIOD_NS), HSA_WAIT_STATE_BLOCKED, &value);
}

static void *run(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "rankskew-gpu");
    while (!atomic_load(&stopping)) {
        await_work();
        tool_collect();
    }
    return NULL;
}

void monitor_wake(void)
{
    runtime.hsa_signal_store_screlease(wake_signal, 0);
    if (!atomic_exchange(&wake_word, 1))
        syscall(SYS_futex, &wake_word, FUTEX_WAKE_PRIVATE, 1);
}

bool monitor_start(void)
{
    if (runtime.hsa_signal_create(1, 0, NULL, &wake_signal))
        return false;
    atomic_store(&stopping, false);
    /* The program's signals are for the program's threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        runtime.hsa_signal_destroy(wake_signal);
    return !failure;
}

void monitor_stop(void)
{
    atomic_store(&stopping, true);
    monitor_wake();
    pthread_join(thread, NULL);
    runtime.hsa_signal_destroy(wake_signal);
}
