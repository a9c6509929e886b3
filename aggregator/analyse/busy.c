/* How long each device was busy. Queues and ranks overlap, so that is the length of a union. A
 * device's ranks may be with several workers, and send their work to the one that measures it. */
#include "aggregator/analyse/analysis.h"
#include "aggregator/util/stretches.h"

/* A long run is measured in spans of time, in each of which about this many parcels begin. */
enum {
    PARCELS_PER_SPAN = 256
};

struct work {
    struct stretch time; /* may be empty */
    int32_t rank;
    bool is_kernel;
};

struct bounded_parcel {
    struct stretch time;
    const struct work *works;
    uint64_t count;
};

static uint32_t worker_of(const struct trace *trace, size_t device)
{
    return (uint32_t)(device * trace->team->size / trace->summary->devices.count);
}

/* Only what lies within the rank's window counts, as T does. */
static void send_work(const struct trace *trace, struct mail *mail, const struct process *process)
{
    const struct rank_row *row = trace_row(trace, process);
    SPILL_EACH (event, process->device_events, process->device_event_count) {
        if (event->device < 0 || event->action > DEVICE_FILL)
            continue;
        *(struct work *)mail_add(mail, (uint32_t)event->device,
                                 worker_of(trace, (size_t)event->device)) =
            (struct work){stretch_within((struct stretch){event->start_ns, event->end_ns},
                                         (struct stretch){row->start_ns, row->end_ns}),
                          process->rank, event->action == DEVICE_KERNEL};
    }
}

static struct bounded_parcel survey(const struct mail *mail, const struct parcel *parcel,
                                    rank_vector *ranks)
{
    struct bounded_parcel bounded = {
        {INT64_MAX, INT64_MIN}, mail_record(mail, parcel->first), parcel->count};
    spill_pace();
    SPILL_EACH (work, bounded.works, bounded.count) {
        bounded.time.start_ns = min_i64(bounded.time.start_ns, work->time.start_ns);
        bounded.time.end_ns = max_i64(bounded.time.end_ns, work->time.end_ns);
        if (!ranks->count || ranks->items[ranks->count - 1] != work->rank)
            *VECTOR_ADD(*ranks) = work->rank;
    }
    return bounded;
}

static int64_t union_ns(const struct bounded_parcel *parcels, size_t count, struct stretch span,
                        bool kernels_alone)
{
    stretch_vector set = {0};
    for (const struct bounded_parcel *parcel = parcels; parcel < parcels + count; parcel++) {
        if (parcel->time.end_ns <= span.start_ns)
            continue;
        spill_pace();
        SPILL_EACH (work, parcel->works, parcel->count) {
            if (work->is_kernel || !kernels_alone)
                stretches_add(&set, stretch_within(work->time, span));
        }
    }
    stretches_unite(&set);
    int64_t total_ns = stretches_overlap_ns(&set, span);
    free(set.items);
    return total_ns;
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct bounded_parcel *)left)->time.start_ns,
                   ((const struct bounded_parcel *)right)->time.start_ns);
}

/* Adds the time in kernels, the time at any work, and the list of ranks to `results`. */
static void measure(const struct mail *mail, uint32_t device, struct packet *results)
{
    VECTOR(struct bounded_parcel) bounded = {0};
    rank_vector ranks = {0};
    parcel_vector parcels = mail_parcels(mail, device);
    VECTOR_EACH (parcel, parcels)
        *VECTOR_ADD(bounded) = survey(mail, parcel, &ranks);
    VECTOR_SORT(bounded, compare_starts);
    int64_t *busy_ns = packet_add(results, 2 * sizeof *busy_ns);
    busy_ns[0] = busy_ns[1] = 0;
    for (size_t first = 0; first < bounded.count; first += PARCELS_PER_SPAN) {
        size_t end = min_u64(first + PARCELS_PER_SPAN, bounded.count);
        struct stretch span = {bounded.items[first].time.start_ns,
                               end < bounded.count ? bounded.items[end].time.start_ns : INT64_MAX};
        busy_ns[0] += union_ns(bounded.items, end, span, true);
        busy_ns[1] += union_ns(bounded.items, end, span, false);
    }
    char *list = text_rank_list(&ranks);
    packet_add_text(results, list);
    free(list);
    free(ranks.items);
    free(bounded.items);
}

void busy_measure(struct trace *trace)
{
    struct summary *summary = trace->summary;
    struct mail mail = mail_create(trace->team, sizeof(struct work), summary->devices.count);
    struct packet results = {0};
    TRACE_EACH_OWN (process, trace)
        send_work(trace, &mail, process);
    mail_deliver(&mail);
    for (uint32_t device = 0; device < summary->devices.count; device++) {
        if (worker_of(trace, device) == trace->team->worker)
            measure(&mail, device, &results);
    }
    mail_destroy(&mail);
    team_gather(trace->team, &results);
    for (size_t device = 0; team_leads(trace->team) && device < summary->devices.count; device++) {
        struct device_summary_row *row = &summary->devices.items[device];
        row->kernel_ns = (int64_t)packet_take_number(&results);
        row->copy_ns = (int64_t)packet_take_number(&results) - row->kernel_ns;
        row->ranks = names_add(&summary->names, packet_take_text(&results));
    }
    packet_clear(&results);
}
