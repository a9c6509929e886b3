#include "collector/rocm/tool.h"

#include "collector/rocm/codeobjects.h"
#include "collector/rocm/copies.h"
#include "collector/rocm/copyforms.h"
#include "collector/rocm/devices.h"
#include "collector/rocm/memory.h"
#include "collector/rocm/queueforms.h"
#include "collector/rocm/queues.h"
#include "collector/rocm/signals.h"
#include "collector/rocm/unseen.h"
#include "collector/rocm/waits.h"
#include "collector/util/ticker.h"

#include <pthread.h>
#include <stdio.h>

/* The runtime translates a GPU's clock to within microseconds. */
#define CLOCK_TOLERANCE_NS (10 * NS_PER_MS)

#define MONITOR_PERIOD_NS (10 * NS_PER_MS)
#define MONITOR_PERIOD_WITH_COPIES_NS NS_PER_MS
#define EXIT_PATIENCE_NS (5 * TOOL_DRAIN_LIMIT_NS)

__extension__ typedef unsigned __int128 wide_integer;

enum stage {
    STAGE_DETACHED,
    STAGE_ATTACHED, /* no GPU has been used yet */
    STAGE_TRACING,
    STAGE_PASSIVE, /* the hooks are in place, and do nothing */
};

struct hsa_functions runtime;
_Thread_local unsigned tool_lock_depth __attribute__((tls_model("initial-exec")));

static _Atomic enum stage stage;       /* its store publishes what `begin` sets up */
static _Atomic uint32_t runtime_users; /* hsa_init less hsa_shut_down; orders nothing */
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static void (*start_callback)(void);
static bool runtime_is_newer;
static uint64_t ticks_per_s;
static struct ticker monitor;

void tool_warn_once(_Atomic bool *given, const char *sentence)
{
    /* The flag orders nothing. */
    if (!atomic_exchange(given, true))
        sink->warn(false, sentence);
}

static int64_t ns_from_ticks(uint64_t ticks)
{
    if (ticks_per_s == NS_PER_S)
        return (int64_t)min_u64(ticks, INT64_MAX);
    wide_integer ns = (wide_integer)ticks * NS_PER_S / ticks_per_s;
    return ns < INT64_MAX ? (int64_t)ns : INT64_MAX;
}

uint64_t tool_ticks_from_ns(int64_t ns)
{
    return (uint64_t)((wide_integer)ns * ticks_per_s / NS_PER_S);
}

void tool_record(enum device_action action, uint16_t thread, struct device_record record,
                 uint64_t start_ticks, uint64_t end_ticks)
{
    static _Atomic bool warned;
    int64_t start_ns = ns_from_ticks(start_ticks);
    int64_t end_ns = ns_from_ticks(end_ticks);
    if (end_ns < start_ns || start_ns < record.launch_ns - CLOCK_TOLERANCE_NS ||
        end_ns > boottime_ns() + CLOCK_TOLERANCE_NS) {
        sink->count_lost(1);
        tool_warn_once(&warned, "the HSA runtime gave impossible times for some GPU operations; "
                                "they are counted as dropped");
        return;
    }
    /* Nothing starts before its launch. The duration is the GPU's own, and stays. */
    record.start_ns = max_i64(start_ns, record.launch_ns);
    record.end_ns = record.start_ns + (end_ns - start_ns);
    sink->record(action, thread, &record);
}

void tool_doze(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_US}, NULL);
}

void tool_collect(void)
{
    copies_collect();
    queues_collect();
}

static void drain(void)
{
    if (!tool_is_tracing())
        return;
    int64_t deadline_ns = boottime_ns() + TOOL_DRAIN_LIMIT_NS;
    for (tool_collect(); queues_are_busy() || copies_are_pending(); tool_collect()) {
        if (boottime_ns() > deadline_ns)
            break;
        tool_doze();
    }
    queues_give_up();
    copies_give_up();
}

/* The monitor collects the kernels that the program has not waited for, and the copies that the
 * runtime's event thread misses while a callback of the program blocks it. It polls, because
 * hsa_amd_signal_wait_any of ROCm 7 crashes when it times out. */
static void tick(bool is_last)
{
    tool_collect();
    if (is_last)
        drain();
    monitor.period_ns = copies_are_pending() ? MONITOR_PERIOD_WITH_COPIES_NS : MONITOR_PERIOD_NS;
}

/* Once in each life of the runtime. */
static bool start_monitor(void)
{
    monitor = (struct ticker){.tick = tick};
    return ticker_start(&monitor, "rankskew-gpu", MONITOR_PERIOD_NS);
}

static void drain_at_exit(void)
{
    if (tool_is_active() && !ticker_stop(&monitor, EXIT_PATIENCE_NS))
        sink->warn(false, "the last GPU operations could not be collected at exit, and may be "
                          "missing");
}

static void record_blindness(const char *sentence)
{
    sink->record_gap(GAP_KERNELS, sentence);
    sink->record_gap(GAP_COPIES, sentence);
}

static bool begin(void)
{
    static _Atomic bool warned;
    if (!sink->begin())
        return false;
    start_callback();
    if (runtime.hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &ticks_per_s) ||
        !ticks_per_s || !codeobjects_start() || !waits_start() || !start_monitor()) {
        record_blindness("cannot set up tracing in the HSA runtime; GPU work is not recorded");
        return false;
    }
    if (runtime_is_newer)
        tool_warn_once(&warned, "the HSA runtime has functions that rankskew does not know; any "
                                "copies that go through them are not recorded");
    sink->at_exit(drain_at_exit);
    return true;
}

bool tool_is_active(void)
{
    return atomic_load(&stage) == STAGE_TRACING;
}

bool tool_is_tracing(void)
{
    return tool_is_active() && !tool_lock_depth;
}

bool tool_start(void)
{
    if (atomic_load(&stage) == STAGE_ATTACHED && !tool_lock_depth) {
        tool_lock(&start_lock);
        if (atomic_load(&stage) == STAGE_ATTACHED)
            atomic_store(&stage, begin() ? STAGE_TRACING : STAGE_PASSIVE);
        tool_unlock(&start_lock);
    }
    return tool_is_tracing();
}

static hsa_status_t init(void)
{
    hsa_status_t status = runtime.hsa_init();
    if (status == HSA_STATUS_SUCCESS)
        atomic_fetch_add(&runtime_users, 1);
    return status;
}

/* We count the runtime's users, because it calls no OnUnload while an SDK client is present. */
static hsa_status_t shut_down(void)
{
    /* The process is ending, and the runtime would wait for a thread that needs our lock. */
    if (tool_lock_depth)
        return HSA_STATUS_SUCCESS;
    if (atomic_fetch_sub(&runtime_users, 1) != 1)
        return runtime.hsa_shut_down();
    drain();
    if (atomic_exchange(&stage, STAGE_DETACHED) == STAGE_TRACING) {
        ticker_stop(&monitor, INT64_MAX);
        queues_reset();
        unseen_reset();
        copies_reset();
        signals_reset();
        codeobjects_reset();
        memory_reset();
        devices_reset();
    }
    return runtime.hsa_shut_down();
}

/* The child has no monitor, and our locks may be held for good. */
static void leave_child_alone(void)
{
    if (atomic_load(&stage) != STAGE_DETACHED)
        atomic_store(&stage, STAGE_PASSIVE);
}

static void refuse(const struct root_table *root)
{
    char sentence[160];
    snprintf(sentence, sizeof sentence,
             "the HSA runtime's table of functions (version %u) has a layout that rankskew does "
             "not know; GPU work is not recorded",
             root->version.major);
    if (sink->begin())
        record_blindness(sentence);
}

void tool_attach(struct root_table *root, void (*on_start)(void))
{
    static bool claimed; /* the runtime may start more than once */
    if (atomic_load(&stage) != STAGE_DETACHED)
        return;
    if (!claimed) {
        if (!sink->claim())
            return;
        claimed = true;
        pthread_atfork(NULL, NULL, leave_child_alone);
    }
    if (!table_is_known(root)) {
        atomic_store(&stage, STAGE_PASSIVE);
        refuse(root);
        return;
    }
    table_read(root, &runtime);
    start_callback = on_start;
    runtime_is_newer = table_is_newer(root);

    struct hsa_functions hooks = {.hsa_init = init, .hsa_shut_down = shut_down};
    codeobjects_hook(&hooks);
    copies_hook(&hooks);
    copyforms_hook(&hooks);
    memory_hook(&hooks);
    queueforms_hook(&hooks);
    signals_hook(&hooks);
    unseen_hook(&hooks);
    waits_hook(&hooks);
    queues_hook(&hooks, (struct queue_conditions){
                            .is_before_rocm_6 = root->version.major == 1,
                            .taken_by_other_tool =
                                !table_is_unhooked(root, (any_function *)runtime.hsa_queue_create),
                        });
    atomic_store(&runtime_users, 1);
    atomic_store(&stage, STAGE_ATTACHED);
    table_write(root, &hooks);
}
