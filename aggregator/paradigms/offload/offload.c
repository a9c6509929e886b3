/* No record says that one stream waits for another. But a kernel that had been launched, whose
 * stream was free, and that started just as a collective ended, has waited for that collective.
 * And a collective is taken to need the last kernel that its thread launched before it. */
#include "aggregator/paradigms/offload/offload.h"

#include "aggregator/model/events.h"
#include "aggregator/model/graph.h"
#include "aggregator/model/locations.h"
#include "aggregator/util/search.h"

/* The GPU's timer and the kernels' records are put on the host's clock in different ways. */
#define EARLIEST_NS (100 * NS_PER_US)

typedef VECTOR(const struct event *) row_vector;

static row_vector list_completions(const struct process *process)
{
    row_vector completions = {0};
    PROCESS_EACH_EVENT (event, process) {
        if (event->action == ACTION_OFFLOAD_WAIT && event->thread == process->main_thread &&
            event->exit_ns > event->entry_ns)
            *VECTOR_ADD(completions) = event;
    }
    return completions;
}

/* NULL if none had ended by then. */
static const struct event *last_ended(const row_vector *completions, int64_t time_ns)
{
    size_t first =
        SEARCH_FIRST(at, 0, completions->count, completions->items[at]->exit_ns > time_ns);
    return first ? completions->items[first - 1] : NULL;
}

static void link_followers(struct trace *trace, uint8_t pattern, struct process *process)
{
    row_vector completions = list_completions(process);
    struct map free_since_ns = {0}; /* by stream */
    SPILL_EACH (operation, process->device_events, process->device_event_count) {
        if (!device_event_has_run(operation))
            continue;
        int64_t ready_ns = location_ready_ns(&free_since_ns, operation);
        const struct event *completion =
            last_ended(&completions, operation->start_ns + EARLIEST_NS);
        if (!completion || completion->exit_ns <= ready_ns + EARLIEST_NS)
            continue;
        graph_add(graph_of(trace), process,
                  (struct dependency){completion->exit_ns, trace_ref(trace, process, completion),
                                      process_device_row(process, operation), pattern, true});
    }
    map_clear(&free_since_ns);
    free(completions.items);
}

struct launched {
    const struct device_event *operation;
};

static int compare_launches(const void *left, const void *right)
{
    const struct device_event *first = ((const struct launched *)left)->operation;
    const struct device_event *second = ((const struct launched *)right)->operation;
    int order = COMPARE(first->thread, second->thread);
    order = order ? order : COMPARE(first->launch_ns, second->launch_ns);
    return order ? order : COMPARE(first->start_ns, second->start_ns);
}

/* The posting stands for the collective's start. */
static void link_producers(struct trace *trace, uint8_t pattern, struct process *process)
{
    VECTOR(struct launched) launches = {0};
    SPILL_EACH (operation, process->device_events, process->device_event_count) {
        if (!(operation->flags & ROW_UNFINISHED) &&
            (operation->action == DEVICE_KERNEL ||
             (operation->action == DEVICE_OFFLOADED_TO_GPU && operation->offloaded.posting)))
            VECTOR_ADD(launches)->operation = operation;
    }
    VECTOR_SORT(launches, compare_launches);
    const struct device_event *kernel = NULL;
    VECTOR_EACH (place, launches) {
        const struct device_event *launch = place->operation;
        if (launch->action == DEVICE_KERNEL)
            kernel = launch;
        else if (kernel && kernel->thread == launch->thread &&
                 kernel->end_ns <= process->events[launch->offloaded.posting - 1].entry_ns)
            graph_add_after_operation(trace, process, launch->offloaded.posting - 1, kernel,
                                      pattern);
    }
    free(launches.items);
}

struct patterns {
    uint8_t follower;
    uint8_t producer;
};

static void link_kernels(struct trace *trace, void *state, struct process *process)
{
    const struct patterns *patterns = state;
    if (!(process->libraries & (LIBRARY_NCCL | LIBRARY_RCCL)) ||
        process->event_count + process->device_event_count > ROW_LIMIT)
        return;
    link_followers(trace, patterns->follower, process);
    link_producers(trace, patterns->producer, process);
}

static void name_patterns(struct trace *trace, void *state)
{
    struct patterns *patterns = state;
    patterns->follower = graph_pattern(graph_of(trace), "behind a collective");
    patterns->producer = graph_pattern(graph_of(trace), "behind a kernel");
}

static const struct pass kernels_pass = {
    .name = "kernels beside collectives",
    .needs_own = PRODUCTS(&aligned_times_product),
    .gives = PRODUCTS(&graph_product),
    .state_bytes = sizeof(struct patterns),
    .begin = name_patterns,
    .visit = link_kernels,
};

const struct pass *const offload_passes[] = {&kernels_pass, &bandwidth_pass, NULL};
