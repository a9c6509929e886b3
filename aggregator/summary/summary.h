/* The result of a merge: all that a report shows, as the small tables of job.h5.
 * Text, JSON and status are views of this. docs/format.md describes each column.
 *
 * Members of type name_id number a text in `names`. Times are nanoseconds on the aligned clock,
 * counted from the start of the job's first process. */
#ifndef RANKSKEW_SUMMARY_H
#define RANKSKEW_SUMMARY_H

#include "aggregator/summary/libraries.h"
#include "aggregator/util/names.h"

typedef uint32_t name_id;

/* In place of a count, time or bound that is not known. */
#define UNKNOWN INT64_C(-1)

/* The name of the time in which a rank's buffer was full. */
#define WRITER_WAIT_WORDS "waiting for rankskew's writer"

struct job_facts {
    int64_t size;
    int64_t complete;
    int64_t uses_mpi;  /* or another library through which ranks communicate */
    int64_t libraries; /* bits of enum library */
    int64_t runs;      /* how many runs the step holds */
    int64_t run;       /* which of them this is, from 1 */
    int64_t start_realtime_ns;
    int64_t window_ns; /* T */
    int64_t events;
    int64_t source_fingerprint;
    int64_t lacks_timeline;
    int64_t unread_events; /* that the rank files have, and `merge --max-events` left out */
    int64_t matched_messages;
    int64_t unmatched_sends;
    int64_t unmatched_receives;
    int64_t unmatched_collectives;
    int64_t has_summed_samples;   /* under a budget: paths and states are of the whole run */
    int64_t unmatched_in_windows; /* under a budget: of those two kinds, the ones that count */
    int64_t acausal_messages;
    int64_t critical_path_ns;
    int64_t replayed_ns;     /* T in a replay with nothing changed, or UNKNOWN */
    int64_t joint_saving_ns; /* of all findings' cures together, or UNKNOWN */
    /* NaN where there is nothing to compute them from: */
    double replay_error; /* as a share of T; infinite if the replay failed */
    double parallel_efficiency;
    double load_balance;
    double communication_efficiency;
    double serialisation_efficiency;
    double transfer_efficiency;
    double thread_efficiency;
    double device_load_balance;
    double device_communication;
    double device_orchestration;
    double energy_j;
    char step[128];
    char job[64];
    char command[4096];
};

/* Past this error, the graph is not the job's, and nothing is predicted from it. */
#define REPLAY_ERROR_LIMIT 0.05
/* From this one on, the report says what it is. */
#define REPLAY_ERROR_NOTED 0.01

static inline bool summary_trusts_replay(const struct job_facts *facts)
{
    return facts->replay_error <= REPLAY_ERROR_LIMIT;
}

struct rank_row {
    int32_t rank;
    uint32_t node;
    uint32_t complete;
    name_id ending;
    name_id open_call;
    name_id affinity;
    uint32_t gaps; /* bit N: one of its processes may have done work of gap_subject N unseen */
    int32_t world; /* of a spawned rank: the first that was spawned with it; otherwise 0 */
    uint64_t dropped;
    int64_t start_ns;
    int64_t end_ns;
    int64_t trace_end_ns; /* where the size cap or damage cut the trace, or UNKNOWN */
    int64_t paused_ns;
    /* Further parts of the time from its start to its end; see coverage.h. */
    int64_t uncovered_ns;  /* some rank was not observed, so the times below leave it out */
    int64_t past_cap_ns;   /* some rank has only sums, by a size cap or a budget */
    int64_t standstill_ns; /* of SPAN_STANDSTILL */
    int64_t useful_ns;
    int64_t mpi_ns;
    int64_t waited_ns;
    int64_t caused_wait_ns;
    int64_t gpu_wait_ns;
    int64_t tracer_ns;   /* waiting for its writer, which is neither useful nor in MPI */
    int64_t critical_ns; /* UNKNOWN where ranks or a region were selected */
    int64_t past_cap_mpi_ns;
    int64_t bypass_ns; /* for which its main thread was sampled in calls that were not traced */
    /* These are over its own record, whatever the other ranks cover. */
    int64_t blind_ns; /* in which its calls were dropped, or the job was suspended */
    int64_t recorded_useful_ns;
    int64_t recorded_mpi_ns;
    uint32_t exit_way; /* an enum exit_way */
    int32_t exit_number;
};

/* A span that comparisons leave out. Sorted by rank. */
struct blind_span_row {
    int32_t rank;    /* that was not observed, or ALL_RANKS */
    uint32_t reason; /* an enum span_reason */
    int64_t start_ns;
    int64_t end_ns; /* FOREVER_NS if it lasts to the end */
};

/* One bin of the time profile of a rank whose budget has left rows out. Sorted by rank and time. */
struct profile_row {
    int32_t rank;
    int64_t start_ns;
    int64_t end_ns;
    int64_t mpi_ns; /* these two are of the main thread */
    int64_t gpu_wait_ns;
    int64_t kernel_ns;  /* summed over its queues */
    int64_t running_ns; /* these three are of the main thread */
    int64_t preempted_ns;
    int64_t blocked_ns;
};

/* One bin of a counter, or of the time on a path, under a budget. */
struct sample_profile_row {
    int32_t rank;
    name_id name; /* of the counter, or of the path's innermost function */
    name_id unit;
    int32_t device; /* or -1 */
    uint32_t path;  /* by function; 0 for a counter */
    int64_t start_ns;
    int64_t end_ns;
    double value;
};

enum thread_total {
    THREAD_READ,
    THREAD_WRITTEN,
    THREAD_STORAGE_READ,
    THREAD_MINOR_FAULTS,
    THREAD_MAJOR_FAULTS,
    THREAD_TOTAL_COUNT,
};

/* One thread, within its rank's window. Sorted by rank and thread; threads.h finds them. */
struct thread_row {
    int32_t rank;
    uint32_t thread;       /* 0 is the main one */
    uint32_t is_worker;    /* of an OpenMP team */
    uint32_t blocked_path; /* on which it was blocked longest, or 0 */
    /* All but the time inside rankskew are UNKNOWN if its states were not recorded. */
    int64_t start_ns;
    int64_t end_ns;
    int64_t running_ns;
    int64_t preempted_ns;
    int64_t blocked_ns;
    int64_t tracer_ns;
    int64_t idle_ns; /* of the first three, the part spent in an OpenMP runtime */
    int64_t totals[THREAD_TOTAL_COUNT];
};

struct node_row {
    name_id host;
    name_id clock_method;
    int64_t clock_offset_ns;
    int64_t clock_bound_ns; /* or UNKNOWN */
    /* As in struct node_clock: */
    uint32_t clock_parent;
    uint32_t clock_island;
    int64_t clock_step_doubt_ns;
    int64_t clock_doubt_ns;
    double clock_drift_ppm;
    double energy_j;
};

enum total_kind {
    TOTAL_CALL,
    TOTAL_KERNEL,
    TOTAL_COPY,
    TOTAL_REGION,
    TOTAL_FUNCTION,
    TOTAL_WAIT,
    TOTAL_ALLOCATION,
    TOTAL_HOT_SPOT, /* a function of the program's, with the libraries that it calls */
    TOTAL_KIND_COUNT,
};

struct sum {
    uint64_t count;
    int64_t total_ns;
    uint64_t amount;
};

/* Sorted by rank. The figures are over the time that all ranks cover, and so can be compared. */
struct total_row {
    int32_t rank;
    uint32_t kind;
    name_id name;
    uint64_t count;
    int64_t total_ns;
    int64_t wait_ns;
    uint64_t amount;     /* bytes; for a kernel, work-items */
    struct sum recorded; /* over the rank's own record */
};

struct message_row {
    int32_t from;
    int32_t to;
    uint64_t count;
    uint64_t bytes;
};

struct wait_row {
    int32_t waiter;
    int32_t late;
    uint64_t count;
    int64_t wait_ns;
};

struct counter_row {
    int32_t rank;
    name_id name;
    name_id unit;
    name_id scope;
    int32_t device; /* or -1 */
    uint64_t samples;
    int64_t covered_ns; /* the time between its samples */
    double min;
    double mean;
    double max;
    double total;
};

struct device_summary_row {
    uint32_t node;
    name_id address;
    name_id model;
    name_id ranks;
    int64_t runtime; /* an enum gpu_runtime, or one of a later release */
    /* These two are UNKNOWN if a rank on the node has a gap that bears on them. */
    int64_t kernel_ns;
    int64_t copy_ns; /* outside kernels */
    double energy_j;
};

struct code_object_row {
    name_id uri;
    name_id hash;
    name_id ranks;
    uint64_t bytes;
    uint64_t loads;
    uint64_t unloads;
    int64_t load_ns; /* of all loads, or UNKNOWN */
};

struct symbol_row {
    uint32_t code_object;
    name_id name;
    int64_t vector_registers;
    int64_t scalar_registers;
    int64_t shared_bytes;
    int64_t scratch_bytes;
    int64_t argument_bytes;
};

struct site_row {
    name_id module;
    name_id function;
    name_id file;
    uint32_t line;
    uint64_t offset;
    uint32_t path; /* that ends at it, or 0 */
};

/* The numbers of these two are stored. */
enum code_kind {
    CODE_NATIVE = 0,
    CODE_INLINED = 1,
    CODE_UNNAMED = 2, /* native, and without a symbol */
    CODE_PYTHON = 3,
    CODE_GARBAGE_COLLECTOR = 4,
    CODE_CUT = 5,
};

enum code_owner {
    OWNER_PROGRAM = 0,
    OWNER_LIBRARY = 1, /* of the kind that programs call and do not edit, such as BLAS or numpy */
    OWNER_SYSTEM = 2,  /* libc, the loader and the kernel's vDSO */
    OWNER_INTERPRETER = 3,
    OWNER_OPENMP = 4,
    OWNER_MPI = 5, /* with the libraries that carry its messages */
    OWNER_TRACER = 6,
};

/* A function, or a line of one. paths.h has what reads these and the next. */
struct frame_row {
    uint32_t kind;
    uint32_t owner;
    name_id function;
    name_id module;
    name_id file;
    uint32_t line;
};

/* A frame below a path of an earlier row. */
struct path_row {
    uint32_t parent;
    uint32_t frame;
    uint32_t by_function; /* the path through the same functions that has no lines */
    uint32_t depth;
};

/* The time in which a rank's threads were at the end of a path. Sorted by rank. */
struct path_total_row {
    int32_t rank;
    uint32_t path; /* by function */
    uint64_t samples;
    int64_t running_ns;
    int64_t blocked_ns;
    /* Their parts outside MPI, OpenMP's runtime and waits for the GPU: */
    int64_t main_running_ns;
    int64_t main_blocked_ns;
    int64_t further_running_ns;
};

/* All ranks' calls of one function from one path. Sorted by time, the longest first. */
struct call_path_row {
    name_id name;
    uint32_t path;
    uint64_t count;
    int64_t total_ns;
    int64_t wait_ns;
    int64_t max_ns; /* of one rank */
    int32_t max_rank;
};

/* One function's collectives on one communicator, of sizes within a factor of 2. */
struct bandwidth_row {
    name_id name;
    uint32_t communicator;
    name_id ranks;
    int32_t members;
    int32_t nodes;
    uint64_t count;
    uint64_t bytes;
    int64_t transfer_ns;
    double bus_factor; /* how often the busiest link carries each byte */
};

/* In bytes a second. */
static inline double bandwidth_rate(const struct bandwidth_row *row)
{
    return (double)row->bytes / seconds_from_ns(max_i64(1, row->transfer_ns));
}

struct cause_row {
    int32_t rank;
    name_id activity;
    int64_t caused_wait_ns;
};

struct critical_row {
    name_id activity;
    int64_t critical_ns;
    int64_t imbalance_ns;
};

/* The stored form of a `struct finding`. findings.h adds, reads and sorts these. */
struct finding_row {
    name_id kind;
    name_id ranks;
    /* These three are words, which views/shared/wording.h makes from the rest. */
    name_id cause;
    name_id text;
    name_id next_step;
    int64_t cost_ns;
    int64_t saving_ns; /* of run time, in a replay of its cure; or UNKNOWN */
    /* A file of format 1 has none of these. */
    name_id rule;
    name_id when;
    name_id confidence;
    name_id host;
    name_id activity_kind;
    name_id activity;
    uint32_t from_site;
    uint32_t to_site;
    name_id part_kind;
    name_id part;
    uint32_t path;
};

/* The stored form of a `struct evidence`. Sorted by finding. */
struct evidence_row {
    uint32_t finding; /* its row */
    name_id name;
    name_id unit;
    int32_t rank;
    name_id subject;
    double value;
    double others;
};

/* Where a rank that did not finish was last seen. */
struct state_row {
    int32_t rank;
    name_id doing;
    name_id waits_for;
    int64_t for_ns; /* or UNKNOWN */
    /* What `doing` is made of; see states.h: */
    name_id stance;
    name_id call;
    uint32_t site;
    name_id kernel;
    uint32_t path;
    int32_t tag;
    int32_t root;
    uint32_t communicator;
    uint32_t collective;
    uint8_t has_failed;
    /* The part of `for_ns` that counts as waiting, for whom, and who is behind that. */
    int64_t waited_ns;
    int32_t late;
    int32_t culprit;
};

struct note_row {
    name_id text;
    name_id kind; /* of a note that findings_add_note added; else 0 */
};

/* All but LAYER_GPU_BUSY follow the main thread, and add up to the cell's time on all its ranks. */
enum activity_layer {
    LAYER_USEFUL, /* outside MPI, and not blocked on the GPU */
    LAYER_TRANSFER,
    LAYER_WAITING,
    LAYER_SUMMED, /* in MPI between a budget's windows, where waiting is not told from transfer */
    LAYER_GPU_WAIT,
    LAYER_NO_DATA, /* outside the rank's window or the selection, paused, or past its trace */
    LAYER_GPU_BUSY,
    LAYER_COUNT,
};

/* One stretch of time on the ranks with data from `first_rank` to `last_rank`. */
struct activity_cell {
    int32_t first_rank;
    int32_t last_rank;
    uint32_t rank_count;
    int64_t start_ns;
    int64_t end_ns;
    int64_t time_ns[LAYER_COUNT]; /* summed over the ranks */
};

/* What a summary was narrowed to. It is not stored. All is 0 for a whole job. */
struct narrowing {
    name_id words; /* for a heading, as selection_describe gives them */
    name_id ranks;
    name_id region;
    int64_t from_ns;
    int64_t to_ns; /* INT64_MAX for the end */
    /* While findings are sought among more than was selected: the time of all that was. */
    double judged_ns;
    bool is_shorter; /* than the run */
};

struct summary {
    struct job_facts facts;
    struct narrowing narrowing;
    struct names names;
    VECTOR(struct rank_row) ranks;
    VECTOR(struct blind_span_row) blind_spans;
    VECTOR(struct profile_row) profile;
    VECTOR(struct sample_profile_row) sample_profile;
    VECTOR(struct thread_row) threads;
    VECTOR(struct node_row) nodes;
    VECTOR(struct total_row) totals;
    VECTOR(struct message_row) messages;
    VECTOR(struct wait_row) waits;
    VECTOR(struct counter_row) counters;
    VECTOR(struct device_summary_row) devices;
    VECTOR(struct code_object_row) code_objects;
    VECTOR(struct symbol_row) symbols;
    VECTOR(struct site_row) sites;
    VECTOR(struct frame_row) frames; /* these two are empty in a file of format 1 */
    VECTOR(struct path_row) paths;
    VECTOR(struct path_total_row) path_totals;
    VECTOR(struct call_path_row) call_paths;
    VECTOR(struct bandwidth_row) bandwidths;
    VECTOR(struct cause_row) causes;
    VECTOR(struct critical_row) critical;
    VECTOR(struct finding_row) findings;
    VECTOR(struct evidence_row) evidence;
    VECTOR(struct state_row) states;
    VECTOR(struct note_row) notes;
    VECTOR(struct activity_cell) activity; /* a coarse activity map, row by row */
};

/* Makes the facts that come from a replay unknown. */
void summary_forget_replay(struct job_facts *facts);

struct summary *summary_create(void);
void summary_destroy(struct summary *summary);

static inline const char *summary_text(const struct summary *summary, name_id name)
{
    return names_text(&summary->names, name);
}

static inline int64_t summary_window_ns(const struct rank_row *rank)
{
    return rank->end_ns - rank->start_ns - rank->paused_ns - rank->uncovered_ns;
}

static inline int64_t summary_recorded_ns(const struct rank_row *rank)
{
    return rank->end_ns - rank->start_ns - rank->paused_ns - rank->blind_ns;
}

/* The time in which a rank could have worked: the whole run, or if it was spawned, its window. */
static inline int64_t summary_available_ns(const struct summary *summary,
                                           const struct rank_row *row)
{
    return row->world ? summary_window_ns(row) : summary->facts.window_ns;
}

/* Whether the `amount` of such a total is a number of bytes. */
static inline bool summary_counts_bytes(enum total_kind kind)
{
    return kind == TOTAL_CALL || kind == TOTAL_COPY || kind == TOTAL_ALLOCATION;
}

/* Whether such a total is an estimate from samples. */
static inline bool summary_is_sampled(enum total_kind kind)
{
    return kind == TOTAL_FUNCTION || kind == TOTAL_HOT_SPOT;
}

/* Whether the names of such totals may be signatures. */
static inline bool summary_names_code(enum total_kind kind)
{
    return summary_is_sampled(kind) || kind == TOTAL_KERNEL;
}

/* Whether the rank may have done more of that kind than its totals say. */
bool summary_has_gap(const struct rank_row *rank, enum total_kind kind);

/* UNKNOWN if none was recorded and the rank has a gap, whose cause may hide its waits too. */
int64_t summary_gpu_wait_ns(const struct rank_row *rank);

/* The ranks with a gap in that kind, as "0-3,8". The caller frees it. */
char *summary_ranks_with_gap(const struct summary *summary, enum total_kind kind);

/* NULL for a rank without data. */
const struct rank_row *summary_rank(const struct summary *summary, int32_t rank);

/* Those on which a rank with a row ran. */
size_t summary_count_nodes(const struct summary *summary);

const char *summary_host(const struct summary *summary, const struct rank_row *rank);

/* "solve (app.c:12)", "app+0x1234", or "an unknown place" for site 0. If `is_brief`, the function's
 * signature is shortened. The caller frees it. */
char *summary_describe_site(const struct summary *summary, uint32_t site, bool is_brief);

/* Whether that MPI call opens or closes a rank's window, and so is no part of it. */
bool summary_is_outside_window(const struct summary *summary, name_id call);

/* "call", "kernel", and so on. */
const char *summary_kind_name(enum total_kind kind);

/* Adds a sentence on what is missing or uncertain. */
void summary_note(struct summary *summary, const char *format, ...) PRINTF_LIKE(2, 3);

/* The ranks of the job, or of the selection, that have no row, as "0-3,8". The caller frees it. */
char *summary_missing_ranks(const struct summary *summary);

/* What the ranks with data lack. */
struct gaps {
    uint64_t dropped_records;
    size_t unfinished_ranks;
    size_t cut_ranks;    /* whose trace the size cap or damage ended */
    size_t kernel_ranks; /* with a gap in their kernels */
    size_t copy_ranks;
    size_t call_ranks;  /* that communicated outside any traced call */
    bool has_only_sums; /* for some of the time, past a size cap or under a budget */
};

struct gaps summary_gaps(const struct summary *summary);

/* The largest first. */
void summary_sort_causes(struct summary *summary);

/* One name's time across all ranks with data. A rank without it counts as 0, or not at all if it
 * has a gap in that kind. */
struct spread {
    name_id name;
    uint64_t count;
    int64_t min_ns;
    int64_t max_ns;
    double mean_ns;
    int32_t max_rank;
    size_t rank_count;
};

typedef VECTOR(struct spread) spread_vector;

/* Sorted by imbalance, which is max minus mean. The caller frees the items. */
spread_vector summary_spreads(const struct summary *summary, enum total_kind kind);

/* The same without the calls that open and close a window, as the views show them. */
spread_vector summary_window_spreads(const struct summary *summary, enum total_kind kind);

#endif
