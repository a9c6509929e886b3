/* No record says that one stream waits for another. But an operation that had been launched, whose
 * stream was free, and that started just as an earlier one ended on another stream, has waited for
 * that one. */
#include "aggregator/model/events.h"
#include "aggregator/model/graph.h"
#include "aggregator/model/locations.h"
#include "aggregator/paradigms/gpu/gpu.h"
#include "aggregator/util/search.h"

/* A stream goes on so soon after the end that it waits for. A longer delay is no usual latency. */
#define RELEASE_NS (50 * NS_PER_US)

struct delayed {
    const struct device_event *operation;
    int64_t ready_ns;
    const struct device_event *releaser;
};

typedef VECTOR(struct delayed) delayed_vector;

static int compare_starts(const void *left, const void *right)
{
    const struct device_event *first = ((const struct delayed *)left)->operation;
    const struct device_event *second = ((const struct delayed *)right)->operation;
    int order = COMPARE(first->start_ns, second->start_ns);
    return order ? order : COMPARE(first, second);
}

/* By their starts. None if there is only one stream. */
static delayed_vector list_delayed(const struct process *process)
{
    delayed_vector all = {0};
    struct map free_since_ns = {0}; /* by stream */
    SPILL_EACH (operation, process->device_events, process->device_event_count) {
        if (!device_event_has_run(operation))
            continue;
        int64_t ready_ns = location_ready_ns(&free_since_ns, operation);
        if (operation->start_ns > ready_ns + RELEASE_NS && free_since_ns.count > 1)
            *VECTOR_ADD(all) = (struct delayed){operation, ready_ns, NULL};
    }
    map_clear(&free_since_ns);
    VECTOR_SORT(all, compare_starts);
    return all;
}

static void offer_releaser(const delayed_vector *all, const struct device_event *ended)
{
    size_t first =
        SEARCH_FIRST(at, 0, all->count, all->items[at].operation->start_ns >= ended->end_ns);
    for (struct delayed *one = all->items + first;
         one < all->items + all->count && one->operation->start_ns <= ended->end_ns + RELEASE_NS;
         one++) {
        if (ended->launch_ns < one->operation->launch_ns && ended->end_ns > one->ready_ns &&
            (!one->releaser || ended->end_ns > one->releaser->end_ns))
            one->releaser = ended;
    }
}

static void link_streams(struct trace *trace, void *pattern, struct process *process)
{
    if (!process->device_event_count ||
        process->event_count + process->device_event_count > ROW_LIMIT)
        return;
    delayed_vector all = list_delayed(process);
    SPILL_EACH (operation, process->device_events, all.count ? process->device_event_count : 0) {
        if (device_event_has_run(operation))
            offer_releaser(&all, operation);
    }
    VECTOR_EACH (one, all) {
        if (one->releaser)
            graph_add_after_operation(trace, process, process_device_row(process, one->operation),
                                      one->releaser, *(uint8_t *)pattern);
    }
    free(all.items);
}

static void name_pattern(struct trace *trace, void *pattern)
{
    *(uint8_t *)pattern = graph_pattern(graph_of(trace), "behind a kernel");
}

const struct pass crossings_pass = {
    .name = "streams behind streams",
    .needs_own = PRODUCTS(&aligned_times_product),
    .gives = PRODUCTS(&graph_product),
    .state_bytes = sizeof(uint8_t),
    .begin = name_pattern,
    .visit = link_streams,
};
