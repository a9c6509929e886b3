#include "collector/rank/skips.h"

#include <pthread.h>
#include <string.h>

enum {
    CHANNEL_BITS = 12,
    CHANNEL_PLACES = 1 << CHANNEL_BITS,
    CHANNEL_LIMIT = CHANNEL_PLACES / 2,
};

/* Sends or receives with one communicator, peer and tag; or the starts, the wildcard postings or
 * the first status of one request. */
struct channel {
    uint64_t request;
    uint32_t object;
    int32_t peer;
    int32_t tag;
    uint32_t action;
};

struct tally {
    struct channel channel;
    uint64_t count;
    /* What its row says. Where the channel is one request, they are its posting's or status's. */
    uint32_t object;
    int32_t peer;
    int32_t tag;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A signal handler that calls exit must not wait for its own thread. */
static _Thread_local bool holds_lock __attribute__((tls_model("initial-exec")));
static _Atomic bool is_dropping; /* changes under the lock */
static _Atomic bool has_given_up;
_Atomic bool skips_has_wildcards;

/* Under the lock. */
static struct {
    int64_t since_ns; /* of the drops */
    bool has_lost_count;
    uint32_t count;
    uint16_t places[CHANNEL_PLACES]; /* 1 + a tally, or 0 */
    struct tally tallies[CHANNEL_LIMIT];
} gap;

static const struct buffer *calls(void)
{
    return &session.journal.buffers[STREAM_CALLS];
}

static bool take_lock(void)
{
    if (holds_lock)
        return false;
    holds_lock = true;
    pthread_mutex_lock(&lock);
    return true;
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
    holds_lock = false;
}

static void begin_dropping(int64_t since_ns)
{
    if (!atomic_exchange(&is_dropping, true)) {
        gap.since_ns = since_ns;
        if (!has_given_up)
            atomic_store(&calls()->ring->first_drop_ns, since_ns);
    }
    /* Every claim now takes the slow way, and so comes to skips_claim. */
    atomic_store(&calls()->ring->limit, 0);
}

/* Its action is 0 for a row that is no end of a message. */
static struct channel channel_of(enum action action, const struct call_record *record)
{
    if (action == ACTION_START)
        return (struct channel){.request = record->request, .action = ACTION_SKIPPED_STARTS};
    if (action == ACTION_POST_RECEIVE && skips_is_wildcard(record))
        return (struct channel){.request = record->request, .action = ACTION_SKIPPED_RECEIVES};
    if ((action == ACTION_COMPLETE || action == ACTION_CANCELLED) && skips_has_wildcards)
        return (struct channel){.request = record->request, .action = ACTION_SKIPPED_STATUS};
    bool sends = action == ACTION_SEND || action == ACTION_POST_SEND;
    bool receives = action == ACTION_RECEIVE || action == ACTION_POST_RECEIVE;
    if (!(sends || receives) || record->peer == PEER_NONE)
        return (struct channel){0};
    return (struct channel){0, record->object, record->peer, record->tag,
                            sends ? ACTION_SKIPPED_SENDS : ACTION_SKIPPED_RECEIVES};
}

/* The place that has its tally, or else the empty one that would. */
static uint16_t *place_of(const struct channel *channel)
{
    uint64_t key = channel->request + ((uint64_t)channel->object << 44) +
                   ((uint64_t)channel->peer << 24) + 2 * (uint64_t)channel->tag + channel->action;
    uint64_t place = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CHANNEL_BITS);
    while (gap.places[place] &&
           memcmp(&gap.tallies[gap.places[place] - 1].channel, channel, sizeof *channel) != 0)
        place = (place + 1) % CHANNEL_PLACES;
    return &gap.places[place];
}

/* The rows of all tallies must fit into half of the buffer. */
static void count_on(const struct channel *channel, uint32_t object, int32_t peer, int32_t tag)
{
    uint16_t *place = place_of(channel);
    if (!*place && gap.count >= min_u64(CHANNEL_LIMIT, calls()->mask / 4)) {
        gap.has_lost_count = true;
        return;
    }
    if (!*place) {
        gap.tallies[gap.count] = (struct tally){.channel = *channel};
        *place = (uint16_t)++gap.count;
    }
    struct tally *tally = &gap.tallies[*place - 1];
    if (!tally->count)
        *tally = (struct tally){*channel, 0, object, peer, tag};
    tally->count++;
}

/* The status of a wildcard that was posted in this gap moves it to its message's channel. */
static void count_status(const struct channel *channel, struct call_record status)
{
    uint16_t place = *place_of(
        &(struct channel){.request = channel->request, .action = ACTION_SKIPPED_RECEIVES});
    struct tally *posted = place ? &gap.tallies[place - 1] : NULL;
    if (!posted || !posted->count) {
        count_on(channel, 0, status.peer, status.tag);
        return;
    }
    posted->count--;
    status.object = posted->object;
    status.peer = posted->peer == PEER_ANY || status.peer == PEER_NONE ? status.peer : posted->peer;
    status.tag = posted->tag == TAG_ANY ? status.tag : posted->tag;
    struct channel received = channel_of(ACTION_RECEIVE, &status);
    if (received.action)
        count_on(&received, status.object, status.peer, status.tag);
}

static bool action_prepares(enum action action)
{
    return action == ACTION_PREPARE_SEND || action == ACTION_PREPARE_RECEIVE ||
           action == ACTION_PREPARE_COLLECTIVE;
}

/* The merge knows a persistent request by its handle and the row that prepared it. */
static bool loses_request(enum action action, const struct call_record *record)
{
    struct channel starts = {.request = record->request, .action = ACTION_SKIPPED_STARTS};
    bool has_new_handle = action == ACTION_START && record->bytes;
    return has_new_handle || action_prepares(action) ||
           (action == ACTION_FREE_REQUEST && *place_of(&starts));
}

static void count_action(enum action action, const struct channel *channel,
                         const struct call_record *record)
{
    int32_t peer = action == ACTION_CANCELLED ? PEER_NONE : record->peer;
    if (loses_request(action, record))
        gap.has_lost_count = true;
    else if (channel->action == ACTION_SKIPPED_STATUS)
        count_status(channel, (struct call_record){.peer = peer, .tag = record->tag});
    else if (channel->action == ACTION_SKIPPED_STARTS)
        count_on(channel, 0, 0, 0);
    else if (channel->action)
        count_on(channel, record->object, peer, record->tag);
}

void skips_count(enum action action, const struct call_record *record)
{
    struct channel channel = channel_of(action, record);
    bool matters = channel.action || action_prepares(action) || action == ACTION_FREE_REQUEST;
    if (!matters || !session_is_open() || !take_lock())
        return;
    count_action(action, &channel, record);
    release_lock();
    /* Another thread has ended the gap during this call. */
    if (session_is_recording() && !is_dropping)
        skips_store_counts(&current_thread);
}

static void write_row(const struct thread *thread, uint64_t position, enum action action,
                      unsigned flags, struct call_record record)
{
    memcpy(buffer_slot(calls(), position)->payload, &record, sizeof record);
    buffer_publish(calls(), position,
                   header_make(action, ROW_PAUSED | flags, 0, 0) | thread->header);
}

/* Writes the rows of the tallies of statuses, or of all other tallies, after that position. Returns
 * the position of the last row. */
static uint64_t write_tallies(const struct thread *thread, uint64_t position, bool of_statuses)
{
    for (const struct tally *tally = gap.tallies; tally < gap.tallies + gap.count; tally++) {
        if ((tally->channel.action == ACTION_SKIPPED_STATUS) == of_statuses)
            write_row(thread, ++position, tally->channel.action, ROW_EXTRA,
                      (struct call_record){.request = tally->channel.request,
                                           .bytes = tally->count,
                                           .object = tally->object,
                                           .peer = tally->count ? tally->peer : PEER_NONE,
                                           .tag = tally->count ? tally->tag : 0});
    }
    return position;
}

/* Needs room for the rows. They bear that time, which no earlier row of the thread may follow. */
static void end_gap(const struct thread *thread, uint64_t ticks)
{
    uint64_t position = buffer_claim(calls(), 1 + gap.count, 0);
    if (position == BUFFER_DROPPED) {
        begin_dropping(boottime_ns());
        return;
    }
    if (is_dropping) {
        /* This thread's call may be older than the drops of another. */
        int64_t until_ns = session_time_ns(ticks);
        session_define_blind(BLIND_DROPPED, gap.since_ns,
                             until_ns > gap.since_ns ? until_ns : boottime_ns());
        if (!has_given_up)
            atomic_store(&calls()->ring->first_drop_ns, 0);
    }
    write_row(thread, position, ACTION_SKIPS, 0,
              (struct call_record){.entry_ticks = ticks,
                                   .exit_ticks = ticks,
                                   .peer = PEER_NONE,
                                   .tag = gap.has_lost_count});
    /* A status is of a request from before the gap, whose handle a later one may have now. */
    position = write_tallies(thread, position, true);
    write_tallies(thread, position, false);
    if (gap.count)
        memset(gap.places, 0, sizeof gap.places);
    gap.count = 0;
    gap.has_lost_count = false;
    atomic_store(&is_dropping, false);
}

static bool has_room_to_go_on(void)
{
    const struct buffer *definitions = &session.journal.buffers[STREAM_DEFINITIONS];
    return 2 * buffer_free_slots(calls()) > calls()->mask &&
           2 * buffer_free_slots(definitions) > definitions->mask;
}

uint64_t skips_claim(struct thread *thread, uint64_t header, const struct call_record *record,
                     uint64_t weight)
{
    /* A gap cannot end between a call and its extra rows, or among runs of polls, which overlap. */
    bool may_go_on = !(header_flags(header) & ROW_EXTRA) && header_action(header) != ACTION_POLLS;
    if (is_dropping && may_go_on && has_room_to_go_on() && take_lock()) {
        if (is_dropping)
            end_gap(thread, record->entry_ticks);
        release_lock();
    }
    if (is_dropping && weight != BUFFER_ESSENTIAL) {
        atomic_fetch_add_explicit(&calls()->ring->dropped, weight, memory_order_relaxed);
        return BUFFER_DROPPED;
    }
    uint64_t position = buffer_claim(calls(), 1, weight);
    if ((position == BUFFER_DROPPED || is_dropping) && take_lock()) {
        begin_dropping(session_time_ns(record->entry_ticks));
        release_lock();
    }
    return position;
}

void skips_store_counts(struct thread *thread)
{
    thread_end_polls(thread);
    if (!take_lock())
        return;
    if (!is_dropping && (gap.count || gap.has_lost_count)) {
        buffer_await_room(calls(), 1 + gap.count);
        end_gap(thread, session_ticks());
    }
    release_lock();
}

void skips_give_up(void)
{
    atomic_store(&has_given_up, true);
    buffer_count_drops(calls(), 0);
}

void skips_forget_all(void)
{
    pthread_mutex_init(&lock, NULL);
    if (gap.count || gap.has_lost_count)
        memset(&gap, 0, sizeof gap);
    atomic_store(&is_dropping, false);
    atomic_store(&has_given_up, false);
}
