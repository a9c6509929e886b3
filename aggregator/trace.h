/* A job in memory: its processes, their events, and the tables that those refer to.
 * read/ fills it, and the passes of analyse/ add to it in turn. */
#ifndef RANKSKEW_TRACE_H
#define RANKSKEW_TRACE_H

#include "aggregator/result/summary.h"
#include "aggregator/util/spill.h"
#include "aggregator/util/text.h"
#include "common/record.h"

enum {
    RANK_LIMIT = 1 << 23,
    /* Beside the values of common/record.h: */
    ACTION_END = 64,    /* closes a process's events, at its last sign of life */
    PEER_UNKNOWN = -4,  /* outside this world, or in a group whose members were not recorded */
    EVENT_MATCHED = 16, /* `partner` is set */
    EVENT_CANCELLED = 32,
    EVENT_AFTER_DROP = 64, /* rows before it were dropped, so its place in any order is unknown */
    EVENT_CONTINUED = 128, /* it began before the selected time: its time counts, but not it */
};

/* A process and one of its events; 0 for none. */
typedef uint64_t event_ref;

enum wait_pattern {
    PATTERN_NONE,
    PATTERN_LATE_SENDER,
    PATTERN_LATE_RECEIVER,
    PATTERN_BARRIER,
    PATTERN_ALL_TO_ALL,
    PATTERN_LATE_BROADCAST,
    PATTERN_EARLY_REDUCE,
    PATTERN_COUNT,
};

/* One row of a call stream. A process's events are in the order of their exits. */
struct event {
    int64_t entry_ns; /* on the node's own clock until clocks_apply */
    int64_t exit_ns;
    union {
        uint64_t bytes;
        int64_t inside_ns; /* of ACTION_POLLS */
        int64_t region_ns; /* of ACTION_REGION_BEGIN, after ranks_summarise: until its end */
    };
    union {
        event_ref partner; /* the other end of a message: its send, or its receive's posting */
        uint64_t instance; /* of a collective: its place in its sequence */
        uint64_t polls;    /* of ACTION_POLLS */
    };
    union {
        uint64_t request; /* until requests_link */
        event_ref cause;  /* where wait_ns is set: the call whose entry ended the wait */
    };
    int64_t wait_ns;
    double carried_ns; /* later waits of other ranks that this wait caused */
    int32_t link;      /* the distance from a posting to its completion, or back; 0 for none */
    int32_t peer;      /* a world rank after requests_link */
    union {
        int32_t tag;       /* for a region's row, its depth */
        uint32_t sequence; /* of a collective */
    };
    union {
        uint32_t communicator;
        name_id region;
    };
    uint32_t site;
    uint32_t activity; /* what the main thread did before this row */
    uint16_t operation;
    uint16_t thread;
    uint16_t epoch; /* how often the process had been paused */
    uint8_t action;
    uint8_t flags;
    uint8_t pattern;
};

struct device_event {
    int64_t launch_ns;
    int64_t start_ns;
    int64_t end_ns;
    uint64_t bytes;
    uint32_t grid[3];
    name_id name;         /* the kernel's; for other actions, one such as "copy host to device" */
    uint32_t code_object; /* 1 + its row in the summary, or 0 */
    int32_t device;       /* its row in the summary, or -1 */
    uint16_t workgroup[3];
    uint16_t queue;
    uint16_t thread;
    uint8_t action;
    uint8_t flags;
};

static inline uint64_t device_event_items(const struct device_event *event)
{
    return (uint64_t)event->grid[0] * event->grid[1] * event->grid[2];
}

struct sample {
    int64_t time_ns;
    union {
        double value;
        uint32_t site; /* for a series of COUNTER_ADDRESS: a row of `code_places` */
    };
    uint32_t series;
    /* Of the time since the series' previous sample, the share that was not selected, in parts of
     * UINT16_MAX: */
    uint16_t left_out;
    bool unselected;
};

/* One counter of one process. */
struct series {
    name_id name;
    name_id unit;
    enum counter_scope scope;
    enum counter_kind kind;
    int32_t device;
    int64_t period_ns; /* of COUNTER_ADDRESS */
};

/* A DEFINE_TOTAL. */
struct capped_total {
    enum total_subject subject;
    uint32_t id; /* an operation, or a kernel's name */
    bool on_main_thread;
    uint64_t count;
    int64_t ns;
    uint64_t bytes;
};

struct process {
    size_t source; /* which of the step's files it came from */
    int32_t rank;
    int32_t launcher_rank;
    int32_t size;
    uint32_t node;
    int64_t pid;
    name_id command;
    name_id affinity;
    name_id job;
    name_id selected_ranks;
    bool has_world;   /* MPI_Init returned */
    bool provisional; /* it used no MPI, GPU or marker */
    bool damaged;
    uint16_t main_thread;
    bool main_is_unsampled; /* addresses are sampled on the thread whose id is the pid */
    enum ending ending;
    uint64_t dropped;
    int64_t first_drop_ns; /* these two are 0 if it did not happen */
    int64_t capped_ns;
    int64_t start_ns;
    int64_t last_ns;
    int64_t start_realtime_ns;
    int64_t ancestor_lead_ns; /* of a fork: how long its program had run by `start_ns` */
    int64_t flush_period_ns;

    struct event *events;
    size_t event_count;
    struct device_event *device_events;
    size_t device_event_count;
    struct sample *samples;
    size_t sample_count;
    uint64_t first_item[3]; /* of each of those three in its spill */
    VECTOR(struct capped_total) capped_totals;
    VECTOR(name_id) notes;

    /* Set by trace_settle: */
    bool primary; /* it stands for its rank; others only add kernels, regions and counters */
    size_t row;   /* its rank's, in the summary */
};

struct operation {
    name_id name;
    name_id family; /* the name without "_c": ranks may mix the two */
    enum operation_kind kind;
};

struct module {
    name_id path;
    name_id build_id;
    int64_t bytes; /* these two stand in for a missing build id */
    int64_t modified_ns;
};

/* A place in the code, the same on every rank. */
struct code_place {
    uint32_t module; /* 0 if unknown */
    uint64_t offset;
    name_id function; /* set by symbols_resolve */
};

struct group {
    int32_t size;
    int32_t first;    /* without `members`, they are first, first + 1, ... */
    int32_t *members; /* world ranks, or PEER_UNKNOWN */
};

/* A communicator as its local group sees it: an intercommunicator has two of these. */
struct communicator {
    uint64_t context; /* equal for both sides */
    uint32_t local;   /* groups */
    uint32_t peers;
};

/* Two readings of one exchange of --clock-probe: the first happened before the second. */
struct clock_probe {
    int32_t from_rank;
    int32_t to_rank;
    int64_t from_ns;
    int64_t to_ns;
};

struct trace {
    struct summary *summary;
    VECTOR(struct process) processes;
    struct spill events;
    struct spill device_events;
    struct spill samples;
    /* Item 0 of each of these stands for "none": */
    VECTOR(struct operation) operations;
    VECTOR(struct module) modules;
    VECTOR(struct code_place) sites;       /* of calls; the summary's `sites` match them */
    VECTOR(struct code_place) code_places; /* of samples */
    VECTOR(struct group) groups;
    VECTOR(struct communicator) communicators;
    VECTOR(struct series) series;
    VECTOR(struct clock_probe) probes;
    VECTOR(rank_vector) code_object_ranks;
    struct map known;           /* finds the items of the tables above while reading */
    struct map primary_of_rank; /* to 1 + a process */
    uint64_t group_members;     /* allocated so far */
    uint32_t steps_since_check;
    bool restored; /* from a job.h5, so that each rank's window and ending are known already */
};

/* `scratch` is a directory for working files, and must outlive the trace. */
struct trace *trace_create(const char *scratch);

/* Frees the summary too, unless the caller has taken it and set it to NULL. */
void trace_destroy(struct trace *trace);

/* Ends appending, and leads each process to its items. trace_settle does this too. */
bool trace_seal(struct trace *trace, struct error *error);

/* After reading: orders the processes by rank, picks each rank's primary one, and makes the rows of
 * the summary's `ranks`. */
bool trace_settle(struct trace *trace, struct error *error);

void trace_check_memory(struct trace *trace);

/* Call once for each item visited, so that a large trace does not fill the memory. */
static inline void trace_step(struct trace *trace)
{
    if (UNLIKELY(++trace->steps_since_check == 1 << 14))
        trace_check_memory(trace);
}

/* To the first event of the process of that number. */
static inline event_ref trace_first_ref(size_t process)
{
    return (uint64_t)(process + 1) << 40;
}

static inline event_ref trace_ref(const struct trace *trace, const struct process *process,
                                  const struct event *event)
{
    return trace_first_ref((size_t)(process - trace->processes.items)) |
           (uint64_t)(event - process->events);
}

static inline struct process *trace_process(const struct trace *trace, event_ref ref)
{
    return &trace->processes.items[(ref >> 40) - 1];
}

static inline struct event *trace_event(const struct trace *trace, event_ref ref)
{
    return &trace_process(trace, ref)->events[ref & ((UINT64_C(1) << 40) - 1)];
}

/* NULL for a rank without data. */
static inline struct process *trace_primary(const struct trace *trace, int32_t rank)
{
    uint64_t found = rank >= 0 ? map_get(&trace->primary_of_rank, (uint64_t)rank) : 0;
    return found ? &trace->processes.items[found - 1] : NULL;
}

static inline struct rank_row *trace_row(const struct trace *trace, const struct process *process)
{
    return &trace->summary->ranks.items[process->row];
}

static inline const struct operation *trace_operation(const struct trace *trace,
                                                      const struct event *event)
{
    return &trace->operations.items[event->operation];
}

static inline const char *trace_text(const struct trace *trace, name_id name)
{
    return summary_text(trace->summary, name);
}

static inline int32_t group_world_rank(const struct group *group, int32_t rank)
{
    if (rank >= group->size)
        return PEER_UNKNOWN;
    return group->members ? group->members[rank] : group->first + rank;
}

/* Whether the row is a call, or a wait or mark, of the thread that the figures follow. */
static inline bool event_is_main(const struct process *process, const struct event *event)
{
    return event->thread == process->main_thread && !(event->flags & ROW_EXTRA);
}

/* The time that the row spent in MPI, or blocked. */
static inline int64_t event_inside_ns(const struct event *event)
{
    return event->action == ACTION_POLLS ? event->inside_ns : event->exit_ns - event->entry_ns;
}

static inline bool event_sends(const struct event *event)
{
    return event->action == ACTION_SEND || event->action == ACTION_POST_SEND;
}

static inline bool event_receives(const struct event *event)
{
    return event->action == ACTION_RECEIVE || event->action == ACTION_POST_RECEIVE;
}

static inline bool event_is_collective(const struct event *event)
{
    return event->action == ACTION_COLLECTIVE || event->action == ACTION_POST_COLLECTIVE;
}

/* The row at whose exit a send, receive or collective was over. NULL if it never was. */
static inline const struct event *event_completion(const struct event *event)
{
    bool blocking = event->action == ACTION_SEND || event->action == ACTION_RECEIVE ||
                    event->action == ACTION_COLLECTIVE;
    if (blocking)
        return event->flags & ROW_UNFINISHED ? NULL : event;
    return event->link > 0 ? event + event->link : NULL;
}

#endif
