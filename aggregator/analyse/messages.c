/* Matches messages. Between two ranks, those with one communicator and tag arrive in the order in
 * which they were sent, and go to receives in the order in which those were posted. */
#include "aggregator/analyse/analysis.h"
#include "aggregator/analyse/order.h"

/* A list of sends, chained through their `partner`. */
struct queue {
    event_ref first;
    event_ref last;
};

struct matcher {
    struct trace *trace;
    struct map pairs;            /* from two ranks to their row of the message matrix */
    VECTOR(struct queue) unread; /* for each such row */
    /* For one receiver, by channel: the sends that were read past in search of another's. */
    struct map skipped_first;
    struct map skipped_last;
    struct map doubtful; /* for one receiver: the wildcards whose messages are not known */
};

static bool takes_part(const struct event *event)
{
    return event->peer >= 0 && event->communicator &&
           !(event->flags & (EVENT_CANCELLED | EVENT_AFTER_DROP));
}

static uint64_t context_of(const struct trace *trace, const struct event *event)
{
    return trace->communicators.items[event->communicator].context;
}

/* After a pause, both ranks count afresh. */
static uint64_t channel_with(const struct trace *trace, const struct event *event, int32_t sender,
                             int32_t tag)
{
    return map_mix(context_of(trace, event) + event->epoch,
                   map_pair((uint32_t)sender, (uint32_t)tag));
}

static uint64_t channel_of(const struct trace *trace, int32_t sender, const struct event *event)
{
    return channel_with(trace, event, sender, event->tag);
}

static void add_send(struct matcher *matcher, struct process *process, struct event *event)
{
    struct summary *summary = matcher->trace->summary;
    size_t place =
        map_place(&matcher->pairs, map_pair((uint32_t)process->rank, (uint32_t)event->peer),
                  summary->messages.count);
    if (place == summary->messages.count) {
        *VECTOR_ADD(summary->messages) =
            (struct message_row){.from = process->rank, .to = event->peer};
        VECTOR_ADD(matcher->unread)->first = 0;
    }
    if (!(event->flags & ROW_UNFINISHED)) {
        summary->messages.items[place].count++;
        summary->messages.items[place].bytes += event->bytes;
    }
    if (!takes_part(event))
        return;
    struct queue *queue = &matcher->unread.items[place];
    event_ref ref = trace_ref(matcher->trace, process, event);
    *(queue->first ? &trace_event(matcher->trace, queue->last)->partner : &queue->first) = ref;
    queue->last = ref;
}

struct timed_send {
    int64_t entry_ns;
    struct event *event;
};

static int compare_sends(const void *left, const void *right)
{
    const struct timed_send *first = left;
    const struct timed_send *second = right;
    int order = COMPARE(first->entry_ns, second->entry_ns);
    return order ? order : COMPARE(first->event, second->event);
}

static bool is_message(const struct event *event)
{
    return event_sends(event) && event->peer >= 0 && !(event->flags & EVENT_CANCELLED);
}

/* Rows are in the order of their exits, but messages leave in the order of their entries. The two
 * differ only where threads send at once. */
static void add_sends(struct matcher *matcher, struct process *process)
{
    struct event *end = process->events + process->event_count;
    VECTOR(struct timed_send) sends = {0};
    int64_t latest_ns = INT64_MIN;
    bool in_order = true;
    for (const struct event *event = process->events; in_order && event < end; event++) {
        trace_step(matcher->trace);
        if (is_message(event)) {
            in_order = event->entry_ns >= latest_ns;
            latest_ns = event->entry_ns;
        }
    }
    for (struct event *event = process->events; event < end; event++) {
        trace_step(matcher->trace);
        if (is_message(event) && in_order)
            add_send(matcher, process, event);
        else if (is_message(event))
            *VECTOR_ADD(sends) = (struct timed_send){event->entry_ns, event};
    }
    VECTOR_SORT(sends, compare_sends);
    VECTOR_EACH (send, sends) {
        trace_step(matcher->trace);
        add_send(matcher, process, send->event);
    }
    free(sends.items);
}

static void skip(struct matcher *matcher, uint64_t channel, event_ref send)
{
    event_ref last = map_get(&matcher->skipped_last, channel);
    trace_event(matcher->trace, send)->partner = 0;
    if (last)
        trace_event(matcher->trace, last)->partner = send;
    else
        map_set(&matcher->skipped_first, channel, send);
    map_set(&matcher->skipped_last, channel, send);
}

static event_ref take_skipped(struct matcher *matcher, const struct event *receive, bool only_look)
{
    uint64_t channel = channel_of(matcher->trace, receive->peer, receive);
    event_ref send = map_get(&matcher->skipped_first, channel);
    if (!send || only_look)
        return send;
    event_ref next = trace_event(matcher->trace, send)->partner;
    map_set(&matcher->skipped_first, channel, next);
    if (!next)
        map_set(&matcher->skipped_last, channel, 0);
    return send;
}

static event_ref take_send(struct matcher *matcher, int32_t rank, const struct event *receive,
                           bool only_look)
{
    struct trace *trace = matcher->trace;
    event_ref send = matcher->skipped_first.count ? take_skipped(matcher, receive, only_look) : 0;
    uint64_t pair = map_get(&matcher->pairs, map_pair((uint32_t)receive->peer, (uint32_t)rank));
    if (send || !pair)
        return send;
    struct queue *queue = &matcher->unread.items[pair - 1];
    while ((send = queue->first)) {
        const struct event *candidate = trace_event(trace, send);
        bool fits = candidate->tag == receive->tag && candidate->epoch == receive->epoch &&
                    context_of(trace, candidate) == context_of(trace, receive);
        if (!fits || !only_look)
            queue->first = candidate->partner;
        if (fits)
            break;
        skip(matcher, channel_of(trace, receive->peer, candidate), send);
        trace_step(trace);
    }
    return send;
}

/* A wildcard receive whose status was never seen may have taken any message that fits it, so the
 * place of each later receive that it overlaps is unknown. */
static bool is_in_doubt(struct matcher *matcher, const struct event *event)
{
    const struct trace *trace = matcher->trace;
    struct map *doubtful = &matcher->doubtful;
    if (event->peer == PEER_ANY || event->tag == TAG_ANY) {
        if (event->action == ACTION_POST_RECEIVE && !(event->flags & EVENT_CANCELLED))
            map_set(doubtful, channel_of(trace, event->peer, event), 1);
        return true;
    }
    return doubtful->count &&
           (map_get(doubtful, channel_with(trace, event, PEER_ANY, event->tag)) ||
            map_get(doubtful, channel_with(trace, event, event->peer, TAG_ANY)) ||
            map_get(doubtful, channel_with(trace, event, PEER_ANY, TAG_ANY)));
}

static void match_receives(struct matcher *matcher, struct process *process)
{
    struct trace *trace = matcher->trace;
    for (struct event *event = process->events; event < process->events + process->event_count;
         event++) {
        bool probes = event->action == ACTION_PROBE;
        trace_step(trace);
        if (!(event_receives(event) || probes) || is_in_doubt(matcher, event) || !takes_part(event))
            continue;
        event->partner = take_send(matcher, process->rank, event, probes);
        if (!event->partner)
            continue;
        event->flags |= EVENT_MATCHED;
        if (probes)
            continue;
        struct event *send = trace_event(trace, event->partner);
        send->partner = trace_ref(trace, process, event);
        send->flags |= EVENT_MATCHED;
    }
    map_clear(&matcher->skipped_first);
    map_clear(&matcher->skipped_last);
    map_clear(&matcher->doubtful);
}

static bool is_out_of_step(const struct trace *trace, const struct process *process,
                           const struct event *event)
{
    /* What a kill cut off is uneven for that reason. */
    if (!(event->flags & EVENT_MATCHED))
        return process->ending == ENDING_EXIT;
    const struct event *completion = event_receives(event) ? event_completion(event) : NULL;
    return completion && order_is_before(process, completion, trace_process(trace, event->partner),
                                         trace_event(trace, event->partner));
}

/* Ranks need not resume at the same point of their exchange. A channel on which, after a pause,
 * the sends and receives do not come out even, or a receive precedes its send, is not trusted. */
static void distrust_uneven_channels(struct trace *trace)
{
    struct map uneven = {0};
    for (int pass = 0; pass < 2; pass++) {
        VECTOR_EACH (process, trace->processes) {
            if (process->events[process->event_count - 1].epoch == 0)
                continue;
            for (struct event *event = process->events;
                 event < process->events + process->event_count; event++) {
                bool sends = event_sends(event);
                trace_step(trace);
                if (!event->epoch || !takes_part(event) ||
                    !(sends || event_receives(event) || event->action == ACTION_PROBE))
                    continue;
                uint64_t key =
                    map_mix(channel_of(trace, sends ? process->rank : event->peer, event),
                            (uint64_t)(sends ? event->peer : process->rank));
                if (pass == 0 && is_out_of_step(trace, process, event))
                    map_set(&uneven, key, 1);
                if (pass == 1 && map_get(&uneven, key))
                    event->flags &= (uint8_t)~EVENT_MATCHED;
            }
        }
    }
    map_clear(&uneven);
}

static void count_matches(struct trace *trace)
{
    struct job_facts *facts = &trace->summary->facts;
    VECTOR_EACH (process, trace->processes) {
        for (const struct event *event = process->events;
             event < process->events + process->event_count; event++) {
            bool matched = event->flags & EVENT_MATCHED;
            trace_step(trace);
            if (event->peer == PEER_NONE || event->flags & EVENT_CANCELLED)
                continue;
            facts->matched_messages += event_sends(event) && matched;
            facts->unmatched_sends += event_sends(event) && !matched;
            facts->unmatched_receives += event_receives(event) && !matched;
        }
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const struct message_row *first = left;
    const struct message_row *second = right;
    int order = COMPARE(first->from, second->from);
    return order ? order : COMPARE(first->to, second->to);
}

void messages_match(struct trace *trace)
{
    struct summary *summary = trace->summary;
    struct matcher matcher = {.trace = trace};
    VECTOR_EACH (process, trace->processes)
        add_sends(&matcher, process);
    VECTOR_EACH (process, trace->processes)
        match_receives(&matcher, process);
    distrust_uneven_channels(trace);
    count_matches(trace);

    size_t kept = 0;
    VECTOR_EACH (row, summary->messages) {
        if (row->count)
            summary->messages.items[kept++] = *row;
    }
    summary->messages.count = kept;
    VECTOR_SORT(summary->messages, compare_pairs);
    map_clear(&matcher.pairs);
    free(matcher.unread.items);
}
