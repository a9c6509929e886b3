#include "aggregator/summary/findings.h"

#include "aggregator/summary/states.h"
#include "aggregator/util/search.h"

static const char *const kind_names[FINDING_KIND_COUNT] = {
    [FINDING_DEADLOCK] = "deadlock",
    [FINDING_POSSIBLE_DEADLOCK] = "possible_deadlock",
    [FINDING_NEVER_ARRIVED] = "never_arrived",
    [FINDING_TRACER] = "tracer",
    [FINDING_SERIALISATION] = "serialisation",
    [FINDING_UNEXPLAINED] = "unexplained",
    [FINDING_ONE_PHASE] = "one_phase",
    [FINDING_MOVING_STRAGGLER] = "moving_straggler",
    [FINDING_MORE_WORK] = "more_work",
    [FINDING_DIFFERENT_CODE] = "different_code",
    [FINDING_SHARED_GPU] = "shared_gpu",
    [FINDING_SLOWER_DEVICE] = "slower_device",
    [FINDING_SHARED_CORE] = "shared_core",
    [FINDING_SLOWER_NODE] = "slower_node",
    [FINDING_BLOCKED] = "blocked",
    [FINDING_IO] = "io",
    [FINDING_PREEMPTED] = "preempted",
    [FINDING_NOISE] = "noise",
    [FINDING_GARBAGE_COLLECTION] = "garbage_collection",
    [FINDING_THREAD_IMBALANCE] = "thread_imbalance",
    [FINDING_ROLES] = "roles",
    [FINDING_LOCK] = "lock",
    [FINDING_NO_PROGRESS] = "no_progress",
    [FINDING_LATENCY_BOUND] = "latency_bound",
    [FINDING_BANDWIDTH_BOUND] = "bandwidth_bound",
};

static const char *const rule_names[RULE_COUNT] = {
    [RULE_WRITER_WAIT] = "writer_wait",
    [RULE_TAKING_TURNS] = "taking_turns",
    [RULE_OWN_GPU_GAP] = "own_gpu_gap",
    [RULE_OTHERS_GPU_GAP] = "others_gpu_gap",
    [RULE_GPU_WAIT_GAP] = "gpu_wait_gap",
    [RULE_ONE_PHASE] = "one_phase",
    [RULE_CHANGING_RANKS] = "changing_ranks",
    [RULE_MORE_GPU_OPERATIONS] = "more_gpu_operations",
    [RULE_LARGER_GPU_OPERATIONS] = "larger_gpu_operations",
    [RULE_OTHER_CODE_OBJECT] = "other_code_object",
    [RULE_CROWDED_GPU] = "crowded_gpu",
    [RULE_OTHER_KERNELS_FAST] = "other_kernels_fast",
    [RULE_SAME_GPU_FAST] = "same_gpu_fast",
    [RULE_LONGER_KERNELS] = "longer_kernels",
    [RULE_CROWDED_CORE] = "crowded_core",
    [RULE_LOWER_FREQUENCY] = "lower_frequency",
    [RULE_MORE_PASSES] = "more_passes",
    [RULE_GPU_NOT_COMPARED] = "gpu_not_compared",
    [RULE_WHOLE_NODES] = "whole_nodes",
    [RULE_INSIDE_TRACER] = "inside_tracer",
    [RULE_WRITER_CPU] = "writer_cpu",
    [RULE_COLLECTING] = "collecting",
    [RULE_FILE_IO] = "file_io",
    [RULE_BLOCKED] = "blocked",
    [RULE_PREEMPTED] = "preempted",
    [RULE_IDLE_TEAM] = "idle_team",
    [RULE_MORE_CPU_TIME] = "more_cpu_time",
    [RULE_SLOWER_THROUGHOUT] = "slower_throughout",
    [RULE_OUT_OF_STEP] = "out_of_step",
    [RULE_INSIDE_CALL] = "inside_call",
    [RULE_NO_EVIDENCE] = "no_evidence",
    [RULE_HELD_LOCK] = "held_lock",
    [RULE_STALLED_TRANSFER] = "stalled_transfer",
    [RULE_UNEQUAL_ROLES] = "unequal_roles",
    [RULE_IDLE_THREADS] = "idle_threads",
    [RULE_SMALL_TRANSFERS] = "small_transfers",
    [RULE_LARGE_TRANSFERS] = "large_transfers",
    [RULE_JITTER] = "jitter",
    [RULE_HIDDEN_PREEMPTION] = "hidden_preemption",
    [RULE_SLOWER_PASSES] = "slower_passes",
    [RULE_IDLE_GPUS] = "idle_gpus",
    [RULE_MISMATCH] = "mismatch",
    [RULE_CYCLE] = "cycle",
    [RULE_STANDSTILL] = "standstill",
    [RULE_ABSENT] = "absent",
    [RULE_CALLBACK] = "callback",
    [RULE_OVERDUE] = "overdue",
};

static const char *const when_names[WHEN_COUNT] = {
    [WHEN_ALWAYS] = "always",
    [WHEN_PHASE] = "phase",
    [WHEN_MOVING] = "moving",
};

static const char *const confidence_names[CONFIDENCE_COUNT] = {
    [CONFIDENCE_LOW] = "low",
    [CONFIDENCE_MEDIUM] = "medium",
    [CONFIDENCE_HIGH] = "high",
};

static const char *const place_names[PLACE_KIND_COUNT] = {
    [PLACE_CODE] = "code", [PLACE_REGION] = "region", [PLACE_GPU_WAIT] = "gpu_wait",
    [PLACE_CALL] = "call", [PLACE_TRACER] = "tracer",
};

static const char *const part_names[PLACE_PART_COUNT] = {
    [PLACE_CALL_PATH] = "function",
    [PLACE_KERNEL] = "kernel",
    [PLACE_COPY] = "copy",
};

static const char *const note_names[NOTE_KIND_COUNT] = {
    [NOTE_CONTENDED_CPUS] = "contended_cpus",
    [NOTE_CONTENDED_GPUS] = "contended_gpus",
    [NOTE_CLOCKS_HIDE_CAUSE] = "clocks_hide_cause",
};

static const char *const quantity_names[QUANTITY_COUNT] = {
    [QUANTITY_TIME] = "time",
    [QUANTITY_SAMPLED_TIME] = "sampled_time",
    [QUANTITY_FURTHER_THREADS_TIME] = "further_threads_time",
    [QUANTITY_SHARE_OF_JOB] = "share_of_job",
    [QUANTITY_SHARE_OF_SELECTION] = "share_of_selection",
    [QUANTITY_RUN_TIME] = "run_time",
    [QUANTITY_SELECTED_TIME] = "selected_time",
    [QUANTITY_JUDGED_TIME] = "judged_time",
    [QUANTITY_COST_IN_WINDOWS] = "cost_in_windows",
    [QUANTITY_COST_ERROR] = "cost_error",
    [QUANTITY_SHARE_ON_CRITICAL_PATH] = "share_on_critical_path",
    [QUANTITY_PHASE_START] = "phase_start",
    [QUANTITY_PHASE_END] = "phase_end",
    [QUANTITY_SHARE_WITH_GAP] = "share_with_gap",
    [QUANTITY_PASSES] = "passes",
    [QUANTITY_LAUNCHES] = "launches",
    [QUANTITY_COPIES] = "copies",
    [QUANTITY_GRID_ITEMS] = "grid_items",
    [QUANTITY_COPY_SIZE] = "copy_size",
    [QUANTITY_LESS_GPU_WORK] = "less_gpu_work",
    [QUANTITY_KERNEL_TIME] = "kernel_time",
    [QUANTITY_REMAINING_KERNEL_TIME] = "remaining_kernel_time",
    [QUANTITY_SAME_GPU_KERNEL_TIME] = "same_gpu_kernel_time",
    [QUANTITY_UNSEEN_WAIT_KERNEL_TIME] = "unseen_wait_kernel_time",
    [QUANTITY_RANKS_PER_GPU] = "ranks_per_gpu",
    [QUANTITY_DEVICES] = "devices",
    [QUANTITY_GPU_CLOCK] = "gpu_clock",
    [QUANTITY_GPU_LOWEST_CLOCK] = "gpu_lowest_clock",
    [QUANTITY_GPU_POWER] = "gpu_power",
    [QUANTITY_GPU_SOCKET_POWER] = "gpu_socket_power",
    [QUANTITY_GPU_TEMPERATURE] = "gpu_temperature",
    [QUANTITY_GPU_THROTTLE_POWER] = "gpu_throttle_power",
    [QUANTITY_GPU_THROTTLE_THERMAL] = "gpu_throttle_thermal",
    [QUANTITY_GPU_THROTTLE_OTHER] = "gpu_throttle_other",
    [QUANTITY_RANKS_PER_CPU] = "ranks_per_cpu",
    [QUANTITY_CPU_FREQUENCY] = "cpu_frequency",
    [QUANTITY_NODES] = "nodes",
    [QUANTITY_RANKS] = "ranks",
    [QUANTITY_RANKS_BEHIND] = "ranks_behind",
    [QUANTITY_BLOCKED_TIME] = "blocked_time",
    [QUANTITY_FURTHER_THREADS] = "further_threads",
    [QUANTITY_CALL_SITE] = "call_site",
    [QUANTITY_ROOT] = "root",
    [QUANTITY_POLLING] = "polling",
    [QUANTITY_RECEIVER] = "receiver",
    [QUANTITY_SENDER] = "sender",
    [QUANTITY_TAG] = "tag",
    [QUANTITY_COMMUNICATOR] = "communicator",
    [QUANTITY_RUNNING_TIME] = "running_time",
    [QUANTITY_PREEMPTED_TIME] = "preempted_time",
    [QUANTITY_OFF_CPU_TIME] = "off_cpu_time",
    [QUANTITY_COLLECTOR_TIME] = "collector_time",
    [QUANTITY_TRACER_TIME] = "tracer_time",
    [QUANTITY_IO_TIME] = "io_time",
    [QUANTITY_READ] = "read",
    [QUANTITY_WRITTEN] = "written",
    [QUANTITY_SHARE_EXPLAINED] = "share_explained",
    [QUANTITY_ALL_WORK_TIME] = "all_work_time",
    [QUANTITY_TIME_IN_CALLS] = "time_in_calls",
    [QUANTITY_REMAINING_WORK_TIME] = "remaining_work_time",
    [QUANTITY_IDLE_THREAD_TIME] = "idle_thread_time",
    [QUANTITY_THREADS] = "threads",
    [QUANTITY_MAIN_THREAD_TIME] = "main_thread_time",
    [QUANTITY_WORKER_TIME] = "worker_time",
    [QUANTITY_BEST_RANKS] = "best_ranks",
    [QUANTITY_TRANSFER_TIME] = "transfer_time",
    [QUANTITY_CALLS] = "calls",
    [QUANTITY_CALL_SIZE] = "call_size",
    [QUANTITY_SHARE_OF_TRANSFER] = "share_of_transfer",
    [QUANTITY_IDLE_DEVICES] = "idle_devices",
};

/* Counts and shares have none. */
static const char *const quantity_units[QUANTITY_COUNT] = {
    [QUANTITY_TIME] = "ns",
    [QUANTITY_SAMPLED_TIME] = "ns",
    [QUANTITY_FURTHER_THREADS_TIME] = "ns",
    [QUANTITY_RUN_TIME] = "ns",
    [QUANTITY_SELECTED_TIME] = "ns",
    [QUANTITY_JUDGED_TIME] = "ns",
    [QUANTITY_COST_IN_WINDOWS] = "ns",
    [QUANTITY_COST_ERROR] = "ns",
    [QUANTITY_PHASE_START] = "ns",
    [QUANTITY_PHASE_END] = "ns",
    [QUANTITY_BLOCKED_TIME] = "ns",
    [QUANTITY_COPY_SIZE] = "B",
    [QUANTITY_KERNEL_TIME] = "ns",
    [QUANTITY_REMAINING_KERNEL_TIME] = "ns",
    [QUANTITY_SAME_GPU_KERNEL_TIME] = "ns",
    [QUANTITY_UNSEEN_WAIT_KERNEL_TIME] = "ns",
    [QUANTITY_GPU_CLOCK] = "Hz",
    [QUANTITY_GPU_LOWEST_CLOCK] = "Hz",
    [QUANTITY_GPU_POWER] = "W",
    [QUANTITY_GPU_SOCKET_POWER] = "W",
    [QUANTITY_GPU_TEMPERATURE] = "C",
    [QUANTITY_GPU_THROTTLE_POWER] = "%",
    [QUANTITY_GPU_THROTTLE_THERMAL] = "%",
    [QUANTITY_GPU_THROTTLE_OTHER] = "%",
    [QUANTITY_CPU_FREQUENCY] = "Hz",
    [QUANTITY_RUNNING_TIME] = "ns",
    [QUANTITY_PREEMPTED_TIME] = "ns",
    [QUANTITY_OFF_CPU_TIME] = "ns",
    [QUANTITY_COLLECTOR_TIME] = "ns",
    [QUANTITY_TRACER_TIME] = "ns",
    [QUANTITY_IO_TIME] = "ns",
    [QUANTITY_MAIN_THREAD_TIME] = "ns",
    [QUANTITY_WORKER_TIME] = "ns",
    [QUANTITY_READ] = "B",
    [QUANTITY_WRITTEN] = "B",
    [QUANTITY_ALL_WORK_TIME] = "ns",
    [QUANTITY_TIME_IN_CALLS] = "ns",
    [QUANTITY_REMAINING_WORK_TIME] = "ns",
    [QUANTITY_IDLE_THREAD_TIME] = "ns",
    [QUANTITY_TRANSFER_TIME] = "ns",
    [QUANTITY_CALL_SIZE] = "B",
};

static name_id encode(struct summary *summary, const char *word)
{
    return word ? names_add(&summary->names, word) : 0;
}

/* The place of that name among the words, or 0. */
static unsigned decode(const struct summary *summary, name_id name, const char *const *words,
                       unsigned count)
{
    for (unsigned value = 1; value < count; value++) {
        if (strcmp(summary_text(summary, name), words[value]) == 0)
            return value;
    }
    return 0;
}

static enum finding_kind kind_of(const struct summary *summary, size_t index)
{
    return decode(summary, summary->findings.items[index].kind, kind_names, FINDING_KIND_COUNT);
}

struct evidence *finding_add_evidence(struct finding *finding, enum quantity quantity, double value,
                                      double others)
{
    struct evidence *evidence = VECTOR_ADD(finding->evidence);
    *evidence = (struct evidence){quantity, EVIDENCE_ALL_RANKS, 0, value, others};
    return evidence;
}

const struct evidence *finding_evidence(const struct finding *finding, enum quantity quantity)
{
    VECTOR_EACH (evidence, finding->evidence) {
        if (evidence->quantity == quantity)
            return evidence;
    }
    return NULL;
}

void finding_clear(struct finding *finding)
{
    free(finding->evidence.items);
    *finding = (struct finding){0};
}

void findings_add(struct summary *summary, const struct finding *finding)
{
    VECTOR_EACH (evidence, finding->evidence) {
        struct evidence_row *row = VECTOR_ADD(summary->evidence);
        row->finding = (uint32_t)summary->findings.count;
        row->name = encode(summary, quantity_names[evidence->quantity]);
        row->unit = encode(summary, quantity_units[evidence->quantity]);
        row->rank = evidence->rank;
        row->subject = evidence->subject;
        row->value = evidence->value;
        row->others = evidence->others;
    }
    struct finding_row *row = VECTOR_ADD(summary->findings);
    row->kind = encode(summary, kind_names[finding->kind]);
    row->rule = encode(summary, rule_names[finding->rule]);
    row->when = encode(summary, when_names[finding->when]);
    row->confidence = encode(summary, confidence_names[finding->confidence]);
    row->ranks = finding->ranks;
    row->host = finding->host;
    row->activity_kind = encode(summary, place_names[finding->place.kind]);
    row->activity = finding->place.name;
    row->from_site = finding->place.from_site;
    row->to_site = finding->place.to_site;
    row->part_kind = encode(summary, part_names[finding->place.part]);
    row->part = finding->place.part_name;
    row->path = finding->place.path;
    row->cost_ns = finding->cost_ns;
    row->saving_ns = finding->saving_ns;
}

struct evidence_range findings_evidence(const struct summary *summary, size_t index)
{
    const struct evidence_row *rows = summary->evidence.items;
    size_t first = SEARCH_FIRST(at, 0, summary->evidence.count, rows[at].finding >= index);
    struct evidence_range range = {first, first};
    while (range.end < summary->evidence.count && rows[range.end].finding == index)
        range.end++;
    return range;
}

struct finding findings_get(const struct summary *summary, size_t index)
{
    const struct finding_row *row = &summary->findings.items[index];
    struct finding finding = {
        .kind = kind_of(summary, index),
        .rule = decode(summary, row->rule, rule_names, RULE_COUNT),
        .when = decode(summary, row->when, when_names, WHEN_COUNT),
        .confidence = decode(summary, row->confidence, confidence_names, CONFIDENCE_COUNT),
        .ranks = row->ranks,
        .host = row->host,
        .place = {.kind = decode(summary, row->activity_kind, place_names, PLACE_KIND_COUNT),
                  .name = row->activity,
                  .from_site = row->from_site,
                  .to_site = row->to_site,
                  .part = decode(summary, row->part_kind, part_names, PLACE_PART_COUNT),
                  .part_name = row->part,
                  .path = row->path},
        .cost_ns = row->cost_ns,
        .saving_ns = row->saving_ns,
    };
    struct evidence_range range = findings_evidence(summary, index);
    for (size_t place = range.first; place < range.end; place++) {
        const struct evidence_row *stored = &summary->evidence.items[place];
        *VECTOR_ADD(finding.evidence) =
            (struct evidence){decode(summary, stored->name, quantity_names, QUANTITY_COUNT),
                              stored->rank, stored->subject, stored->value, stored->others};
    }
    return finding;
}

struct finding_row *findings_copy(struct summary *to, const struct summary *from, size_t index)
{
    struct evidence_range range = findings_evidence(from, index);
    for (size_t place = range.first; place < range.end; place++) {
        struct evidence_row *evidence = VECTOR_ADD(to->evidence);
        *evidence = from->evidence.items[place];
        evidence->finding = (uint32_t)to->findings.count;
    }
    struct finding_row *copy = VECTOR_ADD(to->findings);
    *copy = from->findings.items[index];
    return copy;
}

struct sort_key {
    bool is_deadlock;
    int64_t cost_ns;
    size_t index;
};

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *first = left;
    const struct sort_key *second = right;
    if (first->is_deadlock != second->is_deadlock)
        return first->is_deadlock ? -1 : 1;
    int order = COMPARE(second->cost_ns, first->cost_ns);
    return order ? order : COMPARE(first->index, second->index);
}

/* Much of the waiting that noise costs stays on any machine. So it gives way to each finding whose
 * cure saves more. */
static int64_t weight_ns(const struct summary *summary, size_t index)
{
    const struct finding_row *row = &summary->findings.items[index];
    int64_t cost_ns = row->cost_ns;
    if (kind_of(summary, index) != FINDING_NOISE || row->saving_ns == UNKNOWN)
        return cost_ns;
    VECTOR_EACH (other, summary->findings) {
        if (other->saving_ns > row->saving_ns)
            cost_ns = min_i64(cost_ns, other->cost_ns - 1);
    }
    return cost_ns;
}

static void replace_findings(struct summary *summary, const struct summary *others)
{
    free(summary->findings.items);
    free(summary->evidence.items);
    summary->findings = others->findings;
    summary->evidence = others->evidence;
}

/* A deadlock, or the death of a rank. */
static bool has_ended_job(const struct summary *summary, size_t index)
{
    const char *ranks = summary_text(summary, summary->findings.items[index].ranks);
    const struct rank_row *first = summary_rank(summary, (int32_t)strtol(ranks, NULL, 10));
    return kind_of(summary, index) == FINDING_DEADLOCK ||
           (kind_of(summary, index) == FINDING_NEVER_ARRIVED && first &&
            summary_has_own_signal(summary, first));
}

void findings_sort(struct summary *summary)
{
    VECTOR(struct sort_key) keys = {0};
    for (size_t index = 0; index < summary->findings.count; index++)
        *VECTOR_ADD(keys) =
            (struct sort_key){has_ended_job(summary, index), weight_ns(summary, index), index};
    VECTOR_SORT(keys, compare_keys);
    struct summary sorted = {0};
    VECTOR_EACH (key, keys)
        findings_copy(&sorted, summary, key->index);
    free(keys.items);
    replace_findings(summary, &sorted);
}

void findings_remove(struct summary *summary, const bool *is_removed)
{
    struct summary kept = {0};
    for (size_t index = 0; index < summary->findings.count; index++) {
        if (!is_removed[index])
            findings_copy(&kept, summary, index);
    }
    replace_findings(summary, &kept);
}

bool findings_is_hang(const struct summary *summary, size_t index)
{
    enum finding_kind kind = kind_of(summary, index);
    return kind == FINDING_DEADLOCK || kind == FINDING_POSSIBLE_DEADLOCK ||
           kind == FINDING_NEVER_ARRIVED;
}

void findings_add_note(struct summary *summary, enum note_kind kind)
{
    VECTOR_ADD(summary->notes)->kind = encode(summary, note_names[kind]);
}

enum note_kind findings_note_kind(const struct summary *summary, const struct note_row *note)
{
    return decode(summary, note->kind, note_names, NOTE_KIND_COUNT);
}

bool findings_has_note(const struct summary *summary, enum note_kind kind)
{
    bool has = false;
    VECTOR_EACH (note, summary->notes)
        has |= findings_note_kind(summary, note) == kind;
    return has;
}
