/* A finding as numbers and names. The analyses add findings, and views/shared/wording.h makes their
 * sentences. The tables `findings` and `evidence` store each of these enums by its name, so their
 * values may change; only findings.c converts between the two. */
#ifndef RANKSKEW_SUMMARY_FINDINGS_H
#define RANKSKEW_SUMMARY_FINDINGS_H

#include "aggregator/summary/summary.h"

/* Each enum begins with the value for a name that is absent, or is one of a later release. */
enum finding_kind {
    FINDING_OTHER,
    FINDING_DEADLOCK,
    FINDING_POSSIBLE_DEADLOCK,
    FINDING_NEVER_ARRIVED,
    FINDING_TRACER,
    FINDING_SERIALISATION,
    FINDING_UNEXPLAINED,
    FINDING_ONE_PHASE,
    FINDING_MOVING_STRAGGLER,
    FINDING_MORE_WORK,
    FINDING_DIFFERENT_CODE,
    FINDING_SHARED_GPU,
    FINDING_SLOWER_DEVICE,
    FINDING_SHARED_CORE,
    FINDING_SLOWER_NODE,
    FINDING_BLOCKED,
    FINDING_IO,
    FINDING_PREEMPTED,
    FINDING_NOISE,
    FINDING_GARBAGE_COLLECTION,
    FINDING_THREAD_IMBALANCE,
    FINDING_ROLES,
    FINDING_LOCK,
    FINDING_NO_PROGRESS,
    FINDING_LATENCY_BOUND,
    FINDING_BANDWIDTH_BOUND,
    FINDING_KIND_COUNT,
};

/* What decided the kind. docs/internals/diagnosis.md describes each. */
enum finding_rule {
    RULE_NONE, /* the row came with its sentences, as those of format 1 do */
    RULE_WRITER_WAIT,
    RULE_TAKING_TURNS,
    RULE_OWN_GPU_GAP,
    RULE_OTHERS_GPU_GAP,
    RULE_GPU_WAIT_GAP,
    RULE_ONE_PHASE,
    RULE_CHANGING_RANKS,
    RULE_MORE_GPU_OPERATIONS,
    RULE_LARGER_GPU_OPERATIONS,
    RULE_OTHER_CODE_OBJECT,
    RULE_CROWDED_GPU,
    RULE_OTHER_KERNELS_FAST,
    RULE_SAME_GPU_FAST,
    RULE_LONGER_KERNELS,
    RULE_CROWDED_CORE,
    RULE_LOWER_FREQUENCY,
    RULE_MORE_PASSES,
    RULE_GPU_NOT_COMPARED,
    RULE_WHOLE_NODES,
    RULE_INSIDE_TRACER,
    RULE_WRITER_CPU,
    RULE_COLLECTING,
    RULE_FILE_IO,
    RULE_BLOCKED,
    RULE_PREEMPTED,
    RULE_IDLE_TEAM,
    RULE_MORE_CPU_TIME,
    RULE_SLOWER_THROUGHOUT,
    RULE_OUT_OF_STEP,
    RULE_INSIDE_CALL,
    RULE_NO_EVIDENCE,
    RULE_HELD_LOCK,
    RULE_STALLED_TRANSFER,
    RULE_UNEQUAL_ROLES,
    RULE_IDLE_THREADS,
    RULE_SMALL_TRANSFERS,
    RULE_LARGE_TRANSFERS,
    RULE_JITTER,
    RULE_HIDDEN_PREEMPTION,
    RULE_SLOWER_PASSES,
    RULE_IDLE_GPUS,
    RULE_MISMATCH,
    RULE_CYCLE,
    RULE_STANDSTILL,
    RULE_ABSENT,
    RULE_CALLBACK,
    RULE_OVERDUE,
    RULE_COUNT,
};

enum finding_when {
    WHEN_UNKNOWN,
    WHEN_ALWAYS,
    WHEN_PHASE,
    WHEN_MOVING,
    WHEN_COUNT,
};

enum confidence {
    CONFIDENCE_UNKNOWN,
    CONFIDENCE_LOW,
    CONFIDENCE_MEDIUM,
    CONFIDENCE_HIGH,
    CONFIDENCE_COUNT,
};

enum place_kind {
    PLACE_NONE,
    PLACE_CODE, /* the program's own, between two call sites */
    PLACE_REGION,
    PLACE_GPU_WAIT,
    PLACE_CALL,
    PLACE_TRACER,
    PLACE_KIND_COUNT,
};

enum place_part {
    PLACE_WHOLE,
    PLACE_CALL_PATH,
    PLACE_KERNEL,
    PLACE_COPY,
    PLACE_PART_COUNT,
};

/* An activity, and the part of it that took the extra time. */
struct place {
    enum place_kind kind;
    name_id name;       /* of the region or the call */
    uint32_t from_site; /* of PLACE_CODE; 0 where it has no such end */
    uint32_t to_site;
    enum place_part part;
    name_id part_name;
    uint32_t path; /* that ends in that function or launches that kernel; of a hang, the first
                      rank's stack */
};

/* docs/findings.md describes each. findings.c has their names and units. */
enum quantity {
    QUANTITY_OTHER,
    QUANTITY_TIME,
    QUANTITY_SAMPLED_TIME,
    QUANTITY_FURTHER_THREADS_TIME,
    QUANTITY_SHARE_OF_JOB,
    QUANTITY_SHARE_OF_SELECTION,
    QUANTITY_RUN_TIME,
    QUANTITY_SELECTED_TIME,
    QUANTITY_JUDGED_TIME,
    QUANTITY_COST_IN_WINDOWS,
    QUANTITY_COST_ERROR,
    QUANTITY_SHARE_ON_CRITICAL_PATH,
    QUANTITY_PHASE_START,
    QUANTITY_PHASE_END,
    QUANTITY_SHARE_WITH_GAP,
    QUANTITY_PASSES,
    QUANTITY_LAUNCHES,
    QUANTITY_COPIES,
    QUANTITY_GRID_ITEMS,
    QUANTITY_COPY_SIZE,
    QUANTITY_LESS_GPU_WORK,
    QUANTITY_KERNEL_TIME,
    QUANTITY_REMAINING_KERNEL_TIME,
    QUANTITY_SAME_GPU_KERNEL_TIME,
    QUANTITY_UNSEEN_WAIT_KERNEL_TIME,
    QUANTITY_RANKS_PER_GPU,
    QUANTITY_DEVICES,
    QUANTITY_GPU_CLOCK,
    QUANTITY_GPU_LOWEST_CLOCK,
    QUANTITY_GPU_POWER,
    QUANTITY_GPU_SOCKET_POWER,
    QUANTITY_GPU_TEMPERATURE,
    QUANTITY_GPU_THROTTLE_POWER,
    QUANTITY_GPU_THROTTLE_THERMAL,
    QUANTITY_GPU_THROTTLE_OTHER,
    QUANTITY_RANKS_PER_CPU,
    QUANTITY_CPU_FREQUENCY,
    QUANTITY_NODES,
    QUANTITY_RANKS,
    QUANTITY_RANKS_BEHIND,
    QUANTITY_BLOCKED_TIME,
    QUANTITY_FURTHER_THREADS,
    QUANTITY_CALL_SITE,
    QUANTITY_ROOT,
    QUANTITY_POLLING,
    QUANTITY_RECEIVER,
    QUANTITY_SENDER,
    QUANTITY_TAG,
    QUANTITY_COMMUNICATOR,
    QUANTITY_RUNNING_TIME,
    QUANTITY_PREEMPTED_TIME,
    QUANTITY_OFF_CPU_TIME,
    QUANTITY_COLLECTOR_TIME,
    QUANTITY_TRACER_TIME,
    QUANTITY_IO_TIME,
    QUANTITY_READ,
    QUANTITY_WRITTEN,
    QUANTITY_SHARE_EXPLAINED,
    QUANTITY_ALL_WORK_TIME,
    QUANTITY_TIME_IN_CALLS, /* the part of QUANTITY_TIME, where that is of both code and calls */
    QUANTITY_REMAINING_WORK_TIME,
    QUANTITY_IDLE_THREAD_TIME,
    QUANTITY_THREADS,
    QUANTITY_MAIN_THREAD_TIME,
    QUANTITY_WORKER_TIME,
    QUANTITY_BEST_RANKS,
    QUANTITY_TRANSFER_TIME,
    QUANTITY_CALLS,
    QUANTITY_CALL_SIZE,
    QUANTITY_SHARE_OF_TRANSFER,
    QUANTITY_IDLE_DEVICES,
    QUANTITY_COUNT,
};

/* In place of a rank, for evidence on all ranks of the finding. */
#define EVIDENCE_ALL_RANKS (-1)

/* A quantity may be given once for all ranks, or for one rank after another, as the steps of a
 * deadlock's cycle are. Evidence keeps the order in which it was added. */
struct evidence {
    enum quantity quantity;
    int32_t rank;
    name_id subject; /* what was measured, such as a kernel or a GPU's address; or 0 */
    double value;
    double others; /* the same on the ranks that they were compared with; or NaN */
};

struct finding {
    enum finding_kind kind;
    enum finding_rule rule;
    enum finding_when when;
    enum confidence confidence;
    name_id ranks; /* as "0-3,8" */
    name_id host;  /* of the first of them, which a narrowed summary may have no row for */
    struct place place;
    int64_t cost_ns;
    int64_t saving_ns; /* or UNKNOWN */
    VECTOR(struct evidence) evidence;
};

/* Adds evidence on all of the finding's ranks. The result is valid until more is added. */
struct evidence *finding_add_evidence(struct finding *finding, enum quantity quantity, double value,
                                      double others);

/* The first of that quantity, or NULL. */
const struct evidence *finding_evidence(const struct finding *finding, enum quantity quantity);

void finding_clear(struct finding *finding);

/* Stores it, without sentences, as the last row. */
void findings_add(struct summary *summary, const struct finding *finding);

/* The caller clears it. */
struct finding findings_get(const struct summary *summary, size_t index);

/* Copies a row with its sentences and evidence. The names of `to` must begin with those of `from`.
 */
struct finding_row *findings_copy(struct summary *to, const struct summary *from, size_t index);

/* Deadlocks first, and then by cost. */
void findings_sort(struct summary *summary);

/* Takes out those rows, with their evidence. */
void findings_remove(struct summary *summary, const bool *is_removed);

/* Whether the row is about how the job ended, and not about imbalance. */
bool findings_is_hang(const struct summary *summary, size_t index);

/* A finding's rows of the table `evidence` are those from `first` up to `end`. */
struct evidence_range {
    size_t first;
    size_t end;
};

struct evidence_range findings_evidence(const struct summary *summary, size_t index);

/* A note that views/shared/wording.h is to word. */
enum note_kind {
    NOTE_OTHER, /* it came with its sentence */
    NOTE_CONTENDED_CPUS,
    NOTE_CONTENDED_GPUS,
    NOTE_CLOCKS_HIDE_CAUSE,
    NOTE_KIND_COUNT,
};

void findings_add_note(struct summary *summary, enum note_kind kind);
bool findings_has_note(const struct summary *summary, enum note_kind kind);
enum note_kind findings_note_kind(const struct summary *summary, const struct note_row *note);

#endif
