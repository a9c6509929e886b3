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
#define PERIOD_WITH_COPIES_NS NS_PER_MS

static pthread_t thread;
static _Atomic uint32_t stopping;       /* a futex; orders nothing */
static void (*_Atomic delegated)(void); /* its clearing publishes what the task did */

/* It polls, because hsa_amd_signal_wait_any of ROCm 7 crashes when it times out. */
static void *run(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "rankskew-gpu");
    while (!atomic_load(&stopping)) {
        struct timespec period =
            timespec_from_ns(copies_are_pending() ? PERIOD_WITH_COPIES_NS : PERIOD_NS);
        syscall(SYS_futex, &stopping, FUTEX_WAIT_PRIVATE, false, &period);
        tool_collect();
        void (*task)(void) = atomic_load(&delegated);
        if (task) {
            task();
            atomic_store(&delegated, NULL);
        }
    }
    return NULL;
}

bool monitor_start(void)
{
    atomic_store(&stopping, false);
    /* The program's signals are for the program's threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure;
}

void monitor_delegate(void (*task)(void), int64_t limit_ns)
{
    int64_t deadline_ns = boottime_ns() + limit_ns;
    atomic_store(&delegated, task);
    syscall(SYS_futex, &stopping, FUTEX_WAKE_PRIVATE, 1);
    while (atomic_load(&delegated) && boottime_ns() < deadline_ns)
        tool_doze();
}

void monitor_stop(void)
{
    atomic_store(&stopping, true);
    syscall(SYS_futex, &stopping, FUTEX_WAKE_PRIVATE, 1);
    pthread_join(thread, NULL);
}
