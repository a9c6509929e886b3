/* The state of reading one process, which the files of read/ share. */
#ifndef RANKSKEW_LOADER_H
#define RANKSKEW_LOADER_H

#include "aggregator/read/catalog.h"
#include "aggregator/read/files/rankreader.h"
#include "aggregator/read/worlds.h"

struct mapped_module {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    int64_t since_ns;
    uint32_t module;
    bool is_contested; /* another lay at some of its addresses before */
};

struct call_times {
    int64_t entry_ns;
    int64_t exit_ns;
};

/* What decoding a row needs to know of its signature. */
struct signature {
    uint32_t model;
    uint16_t thread;
    bool is_extra;
    bool is_polls;
    bool is_snapshot;
    bool switches; /* it pauses or resumes */
};

struct writer_wait {
    uint16_t thread;
    int64_t from_ns;
    int64_t until_ns;
};

struct group_place {
    uint32_t group;
    int32_t rank;
};

struct loader {
    struct trace *trace;
    struct process *process;
    struct map ids; /* from a kind of definition and the process's id to the trace's, plus 1 */
    struct map addresses; /* to raw paths of one frame, plus 1 */
    struct map threads;   /* from a thread's id to its number, plus 1 */
    uint16_t last_thread;
    size_t first_series;
    struct map made; /* how often a communicator with these members has been defined */
    VECTOR(struct mapped_module) modules;
    struct stored_place last_place; /* to which a DEFINE_PLACE may add a level; all 0 for none */
    struct worlds *worlds;
    /* The job-wide rank of its world's rank 0. Where each task is a world, the task's number. */
    int32_t rank_shift;
    bool is_spawned;
    bool is_paused;
    uint32_t restarts;                   /* how often MPI started again after it had ended */
    VECTOR(struct signature) signatures; /* the window */
    uint64_t first_signature;
    struct call_times *last_calls; /* by thread */
    size_t last_call_count;
    uint32_t mpi_thread; /* 1 + the last that was seen to call MPI, or 0 */
    struct packed_events_cursor cursor;
    bool is_last_commit;                     /* so that what is flagged ROW_SNAPSHOT counts */
    VECTOR(struct writer_wait) writer_waits; /* that have no event yet */
    uint64_t implausible;                    /* rows that were left out, and count as dropped */
    VECTOR(struct group_place) places;       /* in communicators of other libraries than MPI */
    int64_t joined_ns;                       /* when it had the first of those, or 0 */
    struct map collective_kernels;           /* holds the names of those that it has defined */
    struct text text;                        /* of the commit's definitions */
};

static inline void loader_bind(struct loader *loader, enum definition_kind kind, uint32_t id,
                               uint64_t value)
{
    map_set(&loader->ids, map_pair(kind, id), value + 1);
}

/* `absent` if the process has no such definition. */
static inline uint64_t loader_look_up(const struct loader *loader, enum definition_kind kind,
                                      uint64_t id, uint64_t absent)
{
    uint64_t found = id <= UINT32_MAX ? map_get(&loader->ids, map_pair(kind, (uint32_t)id)) : 0;
    return found ? found - 1 : absent;
}

/* Whether a time could be one of this process. Others mark a file as damaged. */
static inline bool loader_is_plausible(const struct loader *loader, int64_t time_ns)
{
    const uint64_t two_years_ns = UINT64_C(1) << 56;
    return (uint64_t)time_ns - (uint64_t)loader->process->start_ns + two_years_ns <
           2 * two_years_ns;
}

/* definitions.c. `text` ends with a zero byte. False if the definition is absurd. */
bool definitions_take(struct loader *loader, const struct definition_row *row, const char *text);

/* code.c. The last two give a site and a raw path, or 0 for a place that is unknown. */
void code_take_module(struct loader *loader, const struct definition_row *row, const char *text);
void code_take_path(struct loader *loader, const struct definition_row *row, const char *text);
void code_take_place(struct loader *loader, const struct definition_row *row);
uint32_t code_site(struct loader *loader, uint64_t site);
uint32_t code_sampled_path(struct loader *loader, double value, bool is_address);

/* series.c. These take a DEFINE_COUNTER, a DEFINE_THREAD and a sample. */
void series_take(struct loader *loader, const struct definition_row *row, const char *text);
void series_take_thread(struct loader *loader, const struct definition_row *row);
void series_take_sample(struct loader *loader, const struct sample_row *row);

/* After the last row: gives the series of threads their threads' numbers. */
void series_finish(struct loader *loader);

/* lifetime.c. Takes a definition of the process's world, of a spawn or of a restart. */
bool lifetime_take(struct loader *loader, const struct definition_row *row);

/* After the last row: makes ordinary calls of the ends of MPI that a restart followed. */
void lifetime_finish(struct loader *loader);

/* communicators.c */
bool communicators_take(struct loader *loader, const struct definition_row *row, const char *text);
void communicators_take_neighbours(struct loader *loader, const struct definition_row *row,
                                   const char *text);

#define DEVICE_EVENTS_EACH(event, loader)                                    \
    SPILL_EACH (event,                                                       \
                (struct device_event *)(loader)->trace->device_events.data + \
                    (loader)->process->first_item[1],                        \
                (loader)->trace->device_events.count - (loader)->process->first_item[1])

/* deviceorder.c. After the last row: puts each stream's operations in their order. */
void deviceorder_restore(struct loader *loader);

/* offload/libraries.c. Takes a DEFINE_COMMUNICATOR of ORIGIN_LIBRARY, whose numbers are in range.
 */
void libraries_take(struct loader *loader, const struct definition_row *row, const char *text);

/* After the last row: gives the process its rank, if nothing else has, and its groups a member. */
void libraries_finish(struct loader *loader);

/* offload/operations.c. For each kernel that is defined. */
void offloads_note_kernel(struct loader *loader, name_id name);

/* offload/weave.c. After the last row: adds those of the offloaded operations. */
void offloads_weave(struct loader *loader);

/* gpudefinitions.c */
void gpudefinitions_take(struct loader *loader, const struct definition_row *row, const char *text);

/* writerwaits.c. Takes a DEFINE_WRITER_WAIT. */
void writerwaits_take(struct loader *loader, const struct definition_row *row);

/* Adds the events of the thread's waits that had ended before this call of its did. */
void writerwaits_place_before(struct loader *loader, uint16_t thread, struct call_times call);
void writerwaits_place_rest(struct loader *loader);

/* rows.c. Appends the packed events, device events and samples of a commit. */
bool rows_take(struct loader *loader, struct rankreader *reader, const struct commit_row *commit);
bool rows_take_piece(struct loader *loader, struct rankreader *reader, const struct batch *piece);

/* Appends one row without duration, between two pieces. */
bool rows_take_mark(struct loader *loader, const struct signature_row *row, int64_t time_ns);

/* source.c. Takes what a commit says of the process as a whole. */
void source_take_ending(struct loader *loader, const struct commit_row *commit);

/* budget/budgeted.c. In place of the commits; the step has that many `sources`, which share
 * `max_events` unless that is 0. False if the file is damaged. */
bool budgeted_take(struct loader *loader, struct rankreader *reader, size_t sources,
                   uint64_t max_events);

#endif
