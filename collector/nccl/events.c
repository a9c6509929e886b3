/* An operation is announced when it is launched, and then runs on one or more channels, whose
 * starts and stops a thread of the library reports. It lasts from the first start to the last stop.
 *
 * Handles are numbers and never pointers: the library keeps them past an event's stop, and a graph
 * keeps them for all of its replays. */
#include "collector/nccl/events.h"

#include "collector/nccl/gputimer.h"
#include "collector/nccl/operations.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The lowest bits of a handle. The others are a caller, or an operation's serial number. */
enum handle_kind {
    HANDLE_CALLER = 1,
    HANDLE_OPERATION = 2,
    HANDLE_KIND_BITS = 2,
};

enum {
    PENDING_LIMIT = 1 << 16, /* some kernels report no channel */
    CHECKED_CHANNELS = 64,
    AMD_TICK_NS = 10, /* of wall_clock64 */
};

/* Never freed, since events may still name it after its end. */
struct communicator {
    struct nccl_member member;
    struct gputimer timer;
    uint64_t first_serial;                  /* of its operations */
    uint64_t start_ticks[CHECKED_CHANNELS]; /* the latest on each channel */
    /* The library finds an operation's times by counting, on the host and on the GPU. After a send
     * to itself, or graphs that take turns with direct calls, those counts differ. It then reports
     * the times of other operations, and only the kernels' own are of use. */
    bool is_out_of_step;
};

struct pending {
    struct offloaded operation;
    struct communicator *communicator;
    uint32_t least_channels;
    uint32_t started;
    uint32_t stopped;
};

bool nccl_is_rccl;

static const struct offload_sink *const sink = &rankskew_private_offload;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Under the lock, as are the communicators' counts and timers. */
static struct handlemap pending = {.value_bytes = sizeof(struct pending)};
static uint64_t last_serial;

static _Atomic int64_t first_joined_ns; /* orders nothing */

/* When the library told of this thread's last two calls or launches. A kernel that it has just
 * told of was launched between those times. */
static _Thread_local int64_t news_ns[2];

static void *make_handle(enum handle_kind kind, uint64_t value)
{
    return (void *)(value << HANDLE_KIND_BITS | kind); /* NOLINT(performance-no-int-to-ptr) */
}

/* 0 for a handle of another kind. */
static uint64_t read_handle(enum handle_kind kind, const void *handle)
{
    uint64_t bits = (uintptr_t)handle;
    return bits % (1 << HANDLE_KIND_BITS) == kind ? bits >> HANDLE_KIND_BITS : 0;
}

/* Version 4 tells of no call, but outside graphs it launches on the calling thread. */
static struct offload_caller find_caller(const void *parent)
{
    uint64_t packed = read_handle(HANDLE_CALLER, parent);
    if (packed && sink->is_recording())
        return (struct offload_caller){(uint32_t)packed, (uint16_t)(packed >> 32)};
    return sink->caller(NULL);
}

static struct nccl_function *find_function(const char *name)
{
    struct nccl_function *function = nccl_functions;
    while (function < &nccl_functions[NCCL_OTHER_COLLECTIVE] &&
           (!name || strcmp(function->function.name + strlen("nccl"), name) != 0))
        function++;
    return function;
}

/* Each name has its bits in it, as "ncclBfloat16" does. The library calls ncclUint8 "Unknown". */
static uint64_t datatype_bytes(const char *name)
{
    const char *digits = name ? strpbrk(name, "123456789") : NULL;
    return digits ? max_u64(1, strtoul(digits, NULL, 10) / 8) : 1;
}

/* Needs the lock. Forgets the operation, unless `communicator` is given and is not its own. */
static void abandon(uint64_t serial, const struct communicator *communicator)
{
    struct pending *one = handlemap_find(&pending, serial);
    if (!one || (communicator && one->communicator != communicator))
        return;
    one->operation.record.end_ns = boottime_ns();
    if (one->started)
        sink->end(&one->operation, true);
    handlemap_remove(&pending, serial);
}

/* Needs the lock. Returns the handle for its channels. */
static void *await_channels(struct pending announced)
{
    uint64_t serial = ++last_serial;
    abandon(serial - PENDING_LIMIT, NULL);
    struct pending *place = handlemap_insert(&pending, serial);
    if (place)
        *place = announced;
    return place ? make_handle(HANDLE_OPERATION, serial) : NULL;
}

static void *announce(struct communicator *communicator, const struct nccl_event *event,
                      bool is_message)
{
    struct nccl_function *function =
        find_function(is_message ? event->message.function : event->collective.function);
    if (is_message == (function->action == ACTION_POST_COLLECTIVE))
        return NULL;
    uint64_t bytes = is_message
                         ? event->message.count * datatype_bytes(event->message.datatype)
                         : event->collective.count * datatype_bytes(event->collective.datatype);
    int32_t peer = is_message ? event->message.peer : event->collective.root;
    bool is_to_itself = is_message && peer == communicator->member.rank;
    /* RCCL, and a message that is empty on some channel, report fewer than they announce. */
    struct pending announced = {
        .communicator = communicator,
        .least_channels = is_message || nccl_is_rccl ? 1 : event->collective.channel_count};
    announced.operation = nccl_operation_describe(&communicator->member, function, bytes, peer);
    struct offload_caller caller = find_caller(event->parent);
    bool is_recorded = nccl_operation_sign(&announced.operation, function, caller) && !is_to_itself;
    announced.operation.record.launch_ns = boottime_ns();
    /* The kernel's first thread reads the end. Only in a ring do the others keep step with it. */
    announced.operation.may_end_early = is_message || !event->collective.algorithm ||
                                        strcmp(event->collective.algorithm, "RING") != 0;
    pthread_mutex_lock(&lock);
    nccl_operation_number(&announced.operation, &communicator->member);
    communicator->is_out_of_step |= is_to_itself;
    bool is_out_of_step = communicator->is_out_of_step;
    void *handle = is_recorded && !is_out_of_step ? await_channels(announced) : NULL;
    pthread_mutex_unlock(&lock);
    if (is_recorded && is_out_of_step && news_ns[0])
        nccl_operation_leave_to_kernel(announced.operation, news_ns[0], news_ns[1]);
    return handle;
}

static void note_news(void)
{
    news_ns[0] = news_ns[1] ? news_ns[1] : first_joined_ns;
    news_ns[1] = boottime_ns();
}

/* Needs the lock. The kernel is launched first, and the library may take a moment to tell of it. */
static int64_t convert(const struct pending *one, uint64_t ticks)
{
    const int64_t telling_ns = NS_PER_MS;
    return gputimer_convert(&one->communicator->timer, ticks,
                            one->operation.record.launch_ns - telling_ns, boottime_ns());
}

/* Needs the lock. A channel does its operations in order. */
static bool starts_in_order(struct communicator *communicator, const struct nccl_event *event)
{
    if (event->channel.number >= CHECKED_CHANNELS)
        return true;
    uint64_t *latest = &communicator->start_ticks[event->channel.number];
    bool is_in_order = event->channel.timer >= *latest;
    *latest = event->channel.timer;
    return is_in_order;
}

static void *start_channel(const struct nccl_event *event)
{
    uint64_t serial = read_handle(HANDLE_OPERATION, event->parent);
    pthread_mutex_lock(&lock);
    struct pending *one = handlemap_find(&pending, serial);
    if (one && !starts_in_order(one->communicator, event)) {
        one->communicator->is_out_of_step = true;
        abandon(serial, NULL);
        one = NULL;
    }
    if (one) {
        struct device_record *record = &one->operation.record;
        int64_t start_ns = convert(one, event->channel.timer);
        record->start_ns = one->started ? min_i64(record->start_ns, start_ns) : start_ns;
        record->launch_ns = min_i64(record->launch_ns, start_ns);
        if (!one->started++)
            sink->start(&one->operation);
    }
    pthread_mutex_unlock(&lock);
    return one ? event->parent : NULL;
}

static int record_state(void *handle, int state, const uint64_t *timer)
{
    if (state != NCCL_CHANNEL_STOPPED || !timer)
        return 0;
    uint64_t serial = read_handle(HANDLE_OPERATION, handle);
    struct offloaded ended = {0};
    pthread_mutex_lock(&lock);
    struct pending *one = handlemap_find(&pending, serial);
    if (one) {
        struct device_record *record = &one->operation.record;
        record->end_ns = max_i64(max_i64(record->end_ns, record->start_ns), convert(one, *timer));
    }
    if (one && ++one->stopped >= max_u64(one->started, one->least_channels)) {
        ended = one->operation;
        handlemap_remove(&pending, serial);
    }
    pthread_mutex_unlock(&lock);
    if (ended.thread)
        sink->end(&ended, false);
    return 0;
}

static void *start_event(void *context, uint64_t type, const struct nccl_event *event)
{
    if (type == NCCL_KERNEL || type == NCCL_COLLECTIVE_CALL || type == NCCL_MESSAGE_CALL)
        note_news();
    if (!context)
        return NULL;
    if (type == NCCL_COLLECTIVE || type == NCCL_MESSAGE)
        return announce(context, event, type == NCCL_MESSAGE);
    if (type == NCCL_CHANNEL)
        return start_channel(event);
    if (type != NCCL_COLLECTIVE_CALL && type != NCCL_MESSAGE_CALL)
        return NULL;
    struct offload_caller caller = sink->caller(NULL);
    return make_handle(HANDLE_CALLER, (uint64_t)caller.thread << 32 | caller.path);
}

static int start_event_4(void *context, void **handle, const struct nccl_event *event)
{
    *handle = start_event(context, event->type_4, event);
    return 0;
}

static int start_event_5(void *context, void **handle, const struct nccl_event *event)
{
    *handle = start_event(context, event->type_5, event);
    return 0;
}

/* The mask is one for the process, so a communicator that is left out must not clear it. */
static int init_5(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                  int rank, void *logger)
{
    (void)name;
    (void)nodes;
    (void)logger;
    atomic_store(&rankskew_private_has_nccl_plugin, true);
    atomic_compare_exchange_strong(&first_joined_ns, &(int64_t){0}, boottime_ns());
    struct nccl_member member = nccl_member_join(nccl_is_rccl, id, rank, size);
    struct communicator *communicator = member.id ? malloc(sizeof *communicator) : NULL;
    *context = communicator;
    if (!communicator)
        return 0;
    *communicator = (struct communicator){member, .timer.tick_ns = nccl_is_rccl ? AMD_TICK_NS : 1};
    pthread_mutex_lock(&lock);
    communicator->first_serial = last_serial + 1;
    pthread_mutex_unlock(&lock);
    __atomic_store_n(mask, NCCL_KERNEL | NCCL_COLLECTIVE | NCCL_MESSAGE | NCCL_CHANNEL,
                     __ATOMIC_RELAXED);
    return 0;
}

static int init_4(void **context, int *mask, const char *name, uint64_t id, int nodes, int size,
                  int rank, void *logger)
{
    return init_5(context, id, mask, name, nodes, size, rank, logger);
}

/* An operation that is under way has been aborted. */
static int finalize(void *context)
{
    const struct communicator *communicator = context;
    pthread_mutex_lock(&lock);
    for (uint64_t serial = last_serial;
         communicator && pending.count && serial >= communicator->first_serial &&
         last_serial - serial < PENDING_LIMIT;
         serial--)
        abandon(serial, communicator);
    pthread_mutex_unlock(&lock);
    return 0;
}

static int ignore(void *unused)
{
    (void)unused;
    return 0;
}

const struct nccl_profiler nccl_events_4 = {"rankskew", .init_4 = init_4, start_event_4,
                                            ignore,     record_state,     finalize};
const struct nccl_profiler nccl_events_5 = {"rankskew", .init_5 = init_5, start_event_5,
                                            ignore,     record_state,     finalize};
