/* A job in memory: its processes, their events, and the tables that those refer to. read/ fills it,
 * and passes add to it in turn. Every worker has the tables and knows every
 * process, but has the rows of its own processes alone. Only the leader's summary becomes whole. */
#ifndef RANKSKEW_TRACE_H
#define RANKSKEW_TRACE_H

#include "aggregator/model/coverage.h"
#include "aggregator/model/packed_events.h"
#include "aggregator/model/places.h"
#include "aggregator/model/sample_sums.h"
#include "aggregator/parallel/shuffle.h"
#include "aggregator/util/text.h"

enum {
    RANK_LIMIT = 1 << 23,
};

/* Of one process's rows in each table, and of the messages to one worker's ranks. */
#define ROW_LIMIT UINT64_C(0xfff00000)

/* One counter of one process. */
struct series {
    name_id name;
    name_id unit;
    enum counter_scope scope;
    enum counter_kind kind;
    int32_t device;
    int64_t period_ns; /* of COUNTER_PATH, which a COUNTER_ADDRESS is read as */
    /* The rest is of SCOPE_THREAD. */
    int32_t tid;     /* 0 in a selection */
    uint16_t thread; /* as its events have it; threads without events are numbered after those */
    uint8_t state;   /* of COUNTER_SPENT: an enum thread_state */
    bool is_main;
};

static inline bool series_has_paths(const struct series *series)
{
    return series->kind == COUNTER_PATH || series->kind == COUNTER_BLOCKED_PATH;
}

/* What has no rows, past a size cap or between the windows of a budget. */
struct capped_total {
    enum total_subject subject;
    uint32_t id; /* an operation, or a kernel's name */
    bool on_main_thread;
    uint64_t count;
    int64_t ns;
    uint64_t bytes;
};

/* Ranks of a communicator with a topology, to which a process sends in its collectives. */
struct neighbours {
    uint32_t communicator;
    int32_t first;
    int32_t last;
};

/* One thread of a process; see locations.h. */
struct location {
    uint32_t end_row; /* 1 + its last that is not extra, or 0 */
    uint16_t thread;
    bool communicates; /* some row of it is a call */
};

struct process {
    size_t source; /* which of the step's files it came from */
    uint32_t worker;
    int32_t rank;
    int32_t launcher_rank;
    int32_t size;
    uint32_t node;
    int64_t pid;
    name_id command;
    name_id affinity;
    name_id job;
    name_id selected_ranks;
    unsigned libraries; /* bits of enum library, for those that it has joined a world of */
    bool has_world;     /* MPI_Init returned, or it has a communicator of another library */
    bool provisional;   /* it used no MPI, GPU or marker */
    bool is_threaded;   /* several of its threads called MPI */
    bool damaged;
    bool names_other_step;
    bool journal_is_away; /* it lies in the spool of another node */
    bool has_snapshots;   /* its commits tell what was under way, as they do from format 2 on */
    bool counts_skips;    /* as WORLD_COUNTS_SKIPS says */
    bool is_serialised;   /* as WORLD_IS_SERIALISED says */
    bool has_dropped;     /* calls, and went on recording */
    bool may_miscount;    /* it has posted wildcard receives, or skipped more than it could count */
    bool has_budget;
    uint16_t main_thread;
    uint32_t pause_count;
    enum ending ending;
    enum exit_way exit_way;
    int32_t exit_number;
    uint64_t dropped;
    uint32_t gaps; /* bit N stands for gap_subject N */
    int64_t
        first_drop_ns; /* of the drops with which its record ends, or which it could not count */
    int64_t capped_ns; /* these two are 0 if it did not happen */
    int64_t start_ns;
    int64_t last_ns;
    int64_t start_realtime_ns;
    int64_t ancestor_lead_ns; /* of a fork: how long its program had run by `start_ns` */
    int64_t flush_period_ns;
    /* These two are 0 unless a budget has left rows out: the time from one window to the next, and
     * where the last gap in its calls ends. */
    int64_t window_period_ns;
    int64_t thinned_until_ns;
    uint64_t unread_events; /* that its file has, and `merge --max-events` left out */

    /* The pointers are NULL for another worker's process. */
    struct event *events;
    size_t event_count;
    struct device_event *device_events;
    size_t device_event_count;
    struct sample *samples;
    size_t sample_count;
    uint64_t first_item[3]; /* of each of those three in its spill */
    uint64_t first_model;   /* of its packed events, which lie as its events will */
    VECTOR(struct location) threads;
    uint64_t actions;          /* bit N is set if a row was recorded with action N */
    uint64_t first_dependency; /* in the graph */
    uint64_t dependency_count;
    /* These point into the products of analyses. The columns have an item for each event, and one
     * more. */
    struct wait *waits;
    size_t wait_count;
    uint32_t *waits_before;
    struct exposure *exposures; /* NULL if no call of a further thread is exposed */
    uint32_t *activities;
    int32_t last_device; /* of its last kernel, or -1; set with the devices' totals */
    VECTOR(struct capped_total) capped_totals;
    VECTOR(name_id) notes;
    VECTOR(struct neighbours) neighbours;
    VECTOR(struct blind_span) blind_spans;
    VECTOR(struct profile_row) profile; /* on its node's clock */
    struct sample_sums sums;
    const struct coverage *coverage; /* the trace's */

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

/* A call path as it was recorded, in terms that are the same on every rank: a frame, below a path
 * that comes before it in the table. */
struct raw_path {
    uint32_t parent;
    enum frame_kind kind;
    uint32_t module;  /* 0 if unknown */
    name_id function; /* these three are a Python frame's */
    name_id file;
    uint32_t line;
    uint64_t offset; /* of a return address, 1 less */
    uint32_t site;   /* 0 unless calls were made there */
};

struct group {
    uint64_t key; /* the same on every rank */
    int32_t size;
    int32_t first;    /* without `members`, they are first, first + 1, ... */
    int32_t repeats;  /* members that are a further GPU of the one before; set by trace_settle */
    int32_t *members; /* world ranks, or PEER_UNKNOWN; until trace_settle, also by hearsay */
};

/* A member that another one listed is kept apart from one that spoke for itself, so that files
 * which disagree give one result for any number of workers. This converts both ways. */
static inline int32_t group_hearsay(int32_t member)
{
    return PEER_UNKNOWN - 1 - member;
}

/* A communicator as its local group sees it: an intercommunicator has two of these. */
struct communicator {
    uint64_t context; /* equal for both sides */
    uint32_t local;   /* groups */
    uint32_t peers;
    bool is_world;
};

/* Two readings of one exchange of --clock-probe: the first happened before the second. */
struct clock_probe {
    int32_t from_rank;
    int32_t to_rank;
    int64_t from_ns;
    int64_t to_ns;
};

/* Of a code object, while files are read. */
struct code_source {
    char *uri;
    rank_vector sources; /* that loaded it */
};

struct held_product {
    const struct product *product;
    void *data;
};

struct trace {
    struct team *team;
    struct summary *summary;
    VECTOR(struct process) processes;
    size_t first_own; /* this worker's processes are a range of those */
    size_t end_own;
    uint64_t all_events;                /* of all workers */
    struct packed_events packed_events; /* until the events are made of them */
    struct spill events;
    struct spill device_events;
    struct spill samples;
    VECTOR(struct held_product) products; /* see pass.h */
    const struct pass *pass;              /* that is running, or NULL */
    /* Item 0 of each of these stands for "none": */
    VECTOR(struct operation) operations;
    VECTOR(struct module) modules;
    VECTOR(struct raw_path) raw_paths; /* until they are named, and become the summary's `paths` */
    VECTOR(uint32_t) sites;            /* their raw paths; the summary's `sites` match them */
    VECTOR(struct group) groups;
    VECTOR(struct communicator) communicators;
    VECTOR(struct series) series;
    VECTOR(struct clock_probe) probes;
    struct places places;                    /* until the raw paths are named */
    VECTOR(name_id) node_clocks;             /* beside the summary's `nodes` */
    VECTOR(struct code_source) code_sources; /* beside its `code_objects` */
    struct map known;                        /* finds the items of the tables above while reading */
    struct map primary_of_rank;              /* to 1 + a process */
    uint64_t group_members;                  /* of all groups together */
    size_t shared_names;                     /* how many of the summary's all workers have */
    bool runs_overlap;                       /* as in `struct step` */
    struct coverage coverage;
    bool has_gaps; /* some rank has paused, or dropped rows */
    /* The ranks paused equally often and, once collectives are counted, at the same points. */
    bool pauses_agree;
    /* Messages are counted from 0 after each pause, since the skipped ones may not be known. */
    bool counts_afresh;
    bool restored; /* from a job.h5, so that each rank's window and ending are known already */
};

struct trace *trace_create(struct team *team);

/* Frees the summary too, unless the caller has taken it and set it to NULL. */
void trace_destroy(struct trace *trace);

/* Ends appending, and leads each own process to its items. trace_settle does this too. */
void trace_seal(struct trace *trace);

/* After reading: orders the processes by rank, picks each rank's primary one, and makes the rows of
 * the summary's `ranks` and room for the events. Each worker must have a range of ranks. */
void trace_settle(struct trace *trace);

/* The times in which the process was paused. The caller frees the items. */
interval_vector process_pauses(const struct process *process);

/* An empty spill with room for a column of each own process, so that it never moves. */
struct spill trace_column(const struct trace *trace, size_t item_bytes);

/* Gives the other workers the names that the leader has added. */
void trace_share_names(struct trace *trace);

#define TRACE_EACH_OWN(process, trace)                                               \
    for (struct process * (process) = (trace)->processes.items + (trace)->first_own; \
         (process) < (trace)->processes.items + (trace)->end_own; (process)++)

#define PROCESS_EACH_EVENT(event, process) \
    SPILL_EACH (event, (process)->events, (process)->event_count)

/* Whether the totals past the size cap are unknown, since they were in a journal alone. */
static inline bool process_lacks_totals(const struct process *process)
{
    return process->capped_ns && process->ending == ENDING_NONE && !process->capped_totals.count;
}

static inline uint32_t trace_number(const struct trace *trace, const struct process *process)
{
    return (uint32_t)(process - trace->processes.items);
}

static inline bool trace_is_own(const struct trace *trace, uint32_t process)
{
    return process >= trace->first_own && process < trace->end_own;
}

/* For an extra row, it refers to that row's call. */
static inline event_ref trace_ref(const struct trace *trace, const struct process *process,
                                  const struct event *event)
{
    return event_ref_to(trace_number(trace, process),
                        (uint32_t)(event_call(event) - process->events));
}

static inline struct process *trace_process(const struct trace *trace, event_ref ref)
{
    return &trace->processes.items[event_ref_process(ref)];
}

/* Room for a record to that process. */
static inline void *trace_shuffle_to(const struct trace *trace, struct shuffle *shuffle,
                                     const struct process *process)
{
    return shuffle_add(shuffle, trace_number(trace, process), process->worker);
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

/* Whether the row is a call that involves others, and has returned. */
static inline bool trace_is_exchange(const struct trace *trace, const struct event *row)
{
    enum operation_kind kind = trace_operation(trace, row)->kind;
    return event_is_call(row) && row->action != ACTION_POLLS && !(row->flags & ROW_UNFINISHED) &&
           kind != OPERATION_LOCAL && kind != OPERATION_LIFETIME;
}

static inline const char *trace_text(const struct trace *trace, name_id name)
{
    return summary_text(trace->summary, name);
}

/* The number by which a report names a communicator: 0 for MPI_COMM_WORLD. */
static inline uint32_t trace_shown_communicator(const struct trace *trace, uint32_t communicator)
{
    return trace->communicators.items[communicator].is_world ? 0 : communicator;
}

static inline int32_t group_world_rank(const struct group *group, int32_t rank)
{
    if (rank >= group->size)
        return PEER_UNKNOWN;
    return group->members ? group->members[rank] : group->first + rank;
}

static inline bool process_has_action(const struct process *process, enum action action)
{
    return process->actions >> action & 1;
}

/* Whether it has come to the call that ends MPI. */
static inline bool process_has_left_mpi(const struct process *process)
{
    bool has_left = process_has_action(process, ACTION_FINALIZE);
    VECTOR_EACH (total, process->capped_totals)
        has_left |= total->subject == TOTAL_OF_FINALIZE;
    return has_left;
}

/* Whether it exited, and has rows up to then. */
static inline bool process_is_recorded_to_exit(const struct process *process)
{
    return process->ending == ENDING_EXIT && !process->first_drop_ns && !process->capped_ns;
}

/* A process's operations on GPUs are numbered after its events. */
static inline uint32_t process_device_row(const struct process *process,
                                          const struct device_event *operation)
{
    return (uint32_t)(process->event_count + (size_t)(operation - process->device_events));
}

/* Whether any process has called a function of that kind. */
static inline bool trace_has_kind(const struct trace *trace, enum operation_kind kind)
{
    VECTOR_EACH (operation, trace->operations) {
        if (operation->kind == kind)
            return true;
    }
    return false;
}

/* Whether its sums tell how long calls held it up. They do not divide the waits for a GPU, and do
 * not say how much of a further thread's calls is exposed. */
bool process_sums_its_calls(const struct process *process);

/* Up to where its rows go. */
static inline int64_t process_rows_end_ns(const struct process *process)
{
    return process->capped_ns ? process->capped_ns : process->last_ns;
}

/* When the region that the row begins was left, or the record of it ends. */
static inline int64_t event_region_end_ns(const struct process *process, const struct event *begin)
{
    return begin->region_end ? process->events[begin->region_end].entry_ns
                             : process_rows_end_ns(process);
}

#endif
