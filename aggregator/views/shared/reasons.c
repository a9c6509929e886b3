#include "aggregator/views/shared/reasons.h"

#include "aggregator/util/signature.h"
#include "aggregator/views/shared/plural.h"
#include "common/base/ranklist.h"

#include <math.h>

struct evidence reasons_evidence(const struct finding *finding, enum quantity quantity)
{
    const struct evidence *found = finding_evidence(finding, quantity);
    return found ? *found : (struct evidence){quantity, EVIDENCE_ALL_RANKS, 0, NAN, NAN};
}

bool reasons_cost_is_waiting(const struct summary *summary, const struct finding *finding)
{
    switch (finding->rule) {
    case RULE_SMALL_TRANSFERS:
    case RULE_LARGE_TRANSFERS:
    case RULE_IDLE_THREADS:
    case RULE_IDLE_GPUS:
    case RULE_HIDDEN_PREEMPTION:
    case RULE_SLOWER_PASSES:
        return false;
    default:
        break;
    }
    /* Where all ranks share cores, none leads, and the cost is their time without a CPU. */
    const char *list = summary_text(summary, finding->ranks);
    int32_t first = 0;
    int32_t last = 0;
    return finding->kind != FINDING_SHARED_CORE || !ranklist_next(&list, &first, &last) ||
           first > 0 || last < summary->facts.size - 1;
}

static bool has_less_gpu_work(const struct finding *finding)
{
    return reasons_evidence(finding, QUANTITY_LESS_GPU_WORK).value > 0;
}

struct phrase reasons_count(double mean, const char *noun)
{
    return plural_count(mean > 0 && mean < 1e18 ? (uint64_t)nearbyint(mean) : 0, noun);
}

static void add_count(struct text *text, struct evidence count, const char *noun)
{
    text_add(text, "That is more work: %s against %.0f.", reasons_count(count.value, noun).words,
             count.others);
}

/* Ends a sentence on how many ranks share a CPU or a GPU, with the same number for the others. */
static void add_elsewhere(struct text *text, struct evidence sharers)
{
    if (!isnan(sharers.others))
        text_add(text, ", against %.3g elsewhere", sharers.others);
    text_add(text, ".");
}

/* Follows the name of the first of those nodes or devices. */
static void add_more(struct text *text, struct evidence places)
{
    if (places.value > 1)
        text_add(text, " and %.0f more", places.value - 1);
}

static void taking_turns(struct text *text, const struct summary *summary,
                         const struct finding *finding)
{
    (void)summary;
    text_add(text, "They take turns: %.0f%% of this work is done by one rank at a time.",
             100 * reasons_evidence(finding, QUANTITY_SHARE_ON_CRITICAL_PATH).value);
}

static void more_gpu_operations(struct text *text, const struct summary *summary,
                                const struct finding *finding)
{
    (void)summary;
    const struct evidence *launches = finding_evidence(finding, QUANTITY_LAUNCHES);
    if (launches)
        add_count(text, *launches, "launch");
    else
        add_count(text, reasons_evidence(finding, QUANTITY_COPIES), "copy");
}

static void larger_gpu_operations(struct text *text, const struct summary *summary,
                                  const struct finding *finding)
{
    (void)summary;
    const struct evidence *grid = finding_evidence(finding, QUANTITY_GRID_ITEMS);
    struct evidence size = grid ? *grid : reasons_evidence(finding, QUANTITY_COPY_SIZE);
    text_add(text, "That is more work: %s %.1f times as large.", grid ? "grids" : "copies",
             size.value / size.others);
}

static void compare_grids(struct text *text, const struct summary *summary,
                          const struct finding *finding)
{
    (void)summary;
    text_add(text, has_less_gpu_work(finding) ? "The launches are fewer or smaller"
                                              : "The grids are the same");
}

static void crowded_gpu(struct text *text, const struct summary *summary,
                        const struct finding *finding)
{
    (void)summary;
    struct evidence sharers = reasons_evidence(finding, QUANTITY_RANKS_PER_GPU);
    text_add(text, "The work is %s, but %.3g ranks share each of their GPUs",
             has_less_gpu_work(finding) ? "no more" : "the same", sharers.value);
    add_elsewhere(text, sharers);
}

static void add_devices(struct text *text, const struct summary *summary,
                        const struct finding *finding)
{
    const struct evidence *devices = finding_evidence(finding, QUANTITY_DEVICES);
    if (!devices) {
        text_add(text, "unknown");
        return;
    }
    /* A partition is stored as "ADDRESS/NUMBER". */
    const char *address = summary_text(summary, devices->subject);
    int length = (int)strcspn(address, "/");
    text_add(text, "%s %.*s", summary_text(summary, finding->host), length, address);
    if (address[length])
        text_add(text, " partition %s", address + length + 1);
    add_more(text, *devices);
}

static void add_gauge(struct text *text, const struct finding *finding, enum quantity quantity,
                      const char *label, double scale, const char *unit)
{
    const struct evidence *gauge = finding_evidence(finding, quantity);
    if (gauge)
        text_add(text, " %s %.0f against %.0f %s.", label, gauge->value * scale,
                 gauge->others * scale, unit);
}

static void add_throttling(struct text *text, const struct finding *finding, enum quantity quantity,
                           const char *cause)
{
    const struct evidence *share = finding_evidence(finding, quantity);
    if (share)
        text_add(text, " Throttled %s %.0f%% of the time, against %.0f%%.", cause, share->value,
                 share->others);
}

static void longer_kernels(struct text *text, const struct summary *summary,
                           const struct finding *finding)
{
    struct evidence time = reasons_evidence(finding, QUANTITY_KERNEL_TIME);
    text_add(text, "%s take %.2f times as long: a slower device (",
             has_less_gpu_work(finding) ? "Fewer launches or smaller grids"
                                        : "The same launches and grids",
             time.value / time.others);
    add_devices(text, summary, finding);
    text_add(text, ").");
    add_gauge(text, finding, QUANTITY_GPU_CLOCK, "Clock", 1e-6, "MHz");
    add_gauge(text, finding, QUANTITY_GPU_LOWEST_CLOCK, "Slowest die", 1e-6, "MHz");
    add_gauge(text, finding, QUANTITY_GPU_POWER, "Power", 1, "W");
    add_gauge(text, finding, QUANTITY_GPU_SOCKET_POWER, "Power of the socket", 1, "W");
    add_gauge(text, finding, QUANTITY_GPU_TEMPERATURE, "Temperature", 1, "C");
    add_throttling(text, finding, QUANTITY_GPU_THROTTLE_POWER, "by the power limit");
    add_throttling(text, finding, QUANTITY_GPU_THROTTLE_THERMAL, "by heat");
    add_throttling(text, finding, QUANTITY_GPU_THROTTLE_OTHER, "for other reasons");
}

static void crowded_core(struct text *text, const struct summary *summary,
                         const struct finding *finding)
{
    (void)summary;
    struct evidence sharers = reasons_evidence(finding, QUANTITY_RANKS_PER_CPU);
    text_add(text, "They share a core: %.3g ranks are bound to each of their CPUs", sharers.value);
    add_elsewhere(text, sharers);
}

static void lower_frequency(struct text *text, const struct summary *summary,
                            const struct finding *finding)
{
    struct evidence hz = reasons_evidence(finding, QUANTITY_CPU_FREQUENCY);
    text_add(text, "Their CPUs run at %.0f against %.0f MHz: a slower node (%s", hz.value / 1e6,
             hz.others / 1e6, summary_text(summary, finding->host));
    add_more(text, reasons_evidence(finding, QUANTITY_NODES));
    text_add(text, ").");
}

static void more_passes(struct text *text, const struct summary *summary,
                        const struct finding *finding)
{
    (void)summary;
    add_count(text, reasons_evidence(finding, QUANTITY_PASSES), "pass");
}

static void file_io(struct text *text, const struct summary *summary, const struct finding *finding)
{
    (void)summary;
    const struct evidence *time = finding_evidence(finding, QUANTITY_IO_TIME);
    text_add(text, "That is file I/O");
    if (time)
        text_add(text, ", for %s; the thread wrote %s and read %s in the run",
                 text_time(time->value).words,
                 text_size(reasons_evidence(finding, QUANTITY_WRITTEN).value).words,
                 text_size(reasons_evidence(finding, QUANTITY_READ).value).words);
    text_add(text, ".");
}

static void unequal_roles(struct text *text, const struct summary *summary,
                          const struct finding *finding)
{
    (void)summary;
    struct evidence ranks = reasons_evidence(finding, QUANTITY_RANKS);
    text_add(text,
             "The ranks have two roles, split %.0f to %.0f, and the other role waits for this one.",
             ranks.value, ranks.others);
}

static void idle_gpus(struct text *text, const struct summary *summary,
                      const struct finding *finding)
{
    (void)summary;
    text_add(text,
             "%.3g ranks share each of their GPUs, while the node has %.3g more that none uses.",
             reasons_evidence(finding, QUANTITY_RANKS_PER_GPU).value,
             reasons_evidence(finding, QUANTITY_IDLE_DEVICES).value);
}

static void slower_passes(struct text *text, const struct summary *summary,
                          const struct finding *finding)
{
    (void)summary;
    struct evidence passes = reasons_evidence(finding, QUANTITY_PASSES);
    text_add(text,
             "That is only %s against %.0f: the program makes up for a slow rank, or "
             "gives it larger tasks.",
             reasons_count(passes.value, "pass").words, passes.others);
}

/* A reason is the words that depend on the evidence, and then those that do not. Either may be
 * NULL. */
static const struct reason {
    void (*from_evidence)(struct text *text, const struct summary *summary,
                          const struct finding *finding);
    const char *fixed;
} reasons[RULE_COUNT] = {
    [RULE_WRITER_WAIT] = {NULL, "That delay is rankskew's own, and no work of the program's."},
    [RULE_TAKING_TURNS] = {taking_turns, NULL},
    [RULE_OWN_GPU_GAP] = {NULL, "Not all GPU work of these ranks was recorded, so more work cannot "
                                "be told from a slower device."},
    [RULE_OTHERS_GPU_GAP] = {NULL, "Not all GPU work of the other ranks was recorded, so more work "
                                   "cannot be told from a slower device."},
    [RULE_GPU_WAIT_GAP] =
        {NULL, "Their GPU work was not recorded, so this may be more work or a wait for the GPU."},
    [RULE_ONE_PHASE] = {NULL, "That is more work."},
    [RULE_CHANGING_RANKS] =
        {NULL, "The late rank changes from step to step, so the totals look balanced."},
    [RULE_MORE_GPU_OPERATIONS] = {more_gpu_operations, NULL},
    [RULE_LARGER_GPU_OPERATIONS] = {larger_gpu_operations, NULL},
    [RULE_OTHER_CODE_OBJECT] = {compare_grids,
                                ", but the kernel comes from a different code object."},
    [RULE_CROWDED_GPU] = {crowded_gpu, NULL},
    [RULE_OTHER_KERNELS_FAST] =
        {compare_grids,
         " and other kernels run at full speed, so this kernel's data make more work."},
    [RULE_SAME_GPU_FAST] =
        {compare_grids,
         " and other ranks run it faster on the same GPU, so this kernel's data make more work."},
    [RULE_LONGER_KERNELS] = {longer_kernels, NULL},
    [RULE_CROWDED_CORE] = {crowded_core, NULL},
    [RULE_LOWER_FREQUENCY] = {lower_frequency, NULL},
    [RULE_MORE_PASSES] = {more_passes, NULL},
    [RULE_GPU_NOT_COMPARED] = {NULL, "Their GPUs' work could not be compared, so more work cannot "
                                     "be told from a slower device."},
    [RULE_WHOLE_NODES] = {NULL, "That looks like more work, but these are whole nodes, and a "
                                "slower node would look the same."},
    [RULE_FILE_IO] = {file_io, NULL},
    [RULE_MORE_CPU_TIME] = {NULL, "That is more work: the extra time is spent computing."},
    [RULE_SLOWER_THROUGHOUT] = {NULL, "The extra time is spent computing, but so small a lead may "
                                      "be more work or a slower CPU."},
    [RULE_OUT_OF_STEP] = {NULL, "The others do as much of that work, but between other calls."},
    [RULE_INSIDE_CALL] =
        {NULL, "That time is inside the call and is no waiting, and nothing recorded says why."},
    [RULE_NO_EVIDENCE] =
        {NULL, "No states or samples show whether that is work, sleep or the lack of a CPU."},
    [RULE_HELD_LOCK] = {NULL, "Meanwhile a window's lock was held, which other ranks waited for."},
    [RULE_STALLED_TRANSFER] =
        {NULL, "Meanwhile a posted transfer stood still, since no MPI call drove it."},
    [RULE_UNEQUAL_ROLES] = {unequal_roles, NULL},
    [RULE_SMALL_TRANSFERS] = {NULL, "The job is bound by latency."},
    [RULE_LARGE_TRANSFERS] = {NULL, "The job is bound by bandwidth."},
    [RULE_WRITER_CPU] = {NULL, "That is rankskew's writer, which has to share their CPUs."},
    [RULE_JITTER] = {NULL,
                     "That is noise: no rank leads, and no one place varies more than the rest."},
    [RULE_HIDDEN_PREEMPTION] = {NULL,
                                "The totals are even, so the program makes up for a slow rank."},
    [RULE_SLOWER_PASSES] = {slower_passes, NULL},
    [RULE_IDLE_GPUS] = {idle_gpus, NULL},
};

/* Evidence that is told wherever a finding has it: the words before its time, and those after. */
static const struct measured_time {
    enum quantity quantity;
    const char *before;
    const char *after;
} measured_times[] = {
    {QUANTITY_ALL_WORK_TIME, "All their work together took ", ""},
    {QUANTITY_TRACER_TIME, "Time inside rankskew, which is no work of the program's, was ", ""},
    {QUANTITY_COLLECTOR_TIME, "Python collected garbage for ", ""},
    {QUANTITY_OFF_CPU_TIME, "That is no work: the thread was blocked for ", ""},
    {QUANTITY_PREEMPTED_TIME, "The thread was ready but had no CPU for ", ""},
    {QUANTITY_IDLE_THREAD_TIME, "A rank's threads idled for ", " in all"},
};

static void begin_sentence(struct text *text)
{
    if (text->length && text->data[text->length - 1] != ' ')
        text_add(text, " ");
}

/* The blocked time is that of a whole activity, and so may exceed the named function's time. */
static bool exceeds_function(const struct finding *finding, const struct evidence *time)
{
    struct evidence sampled = reasons_evidence(finding, QUANTITY_SAMPLED_TIME);
    return time->quantity == QUANTITY_OFF_CPU_TIME &&
           (text_reads_longer(time->value, sampled.value) ||
            text_reads_longer(time->others, sampled.others));
}

static void add_measured_times(struct text *text, const struct finding *finding)
{
    for (const struct measured_time *time = measured_times;
         time < measured_times + COUNT_OF(measured_times); time++) {
        const struct evidence *evidence = finding_evidence(finding, time->quantity);
        if (!evidence)
            continue;
        begin_sentence(text);
        text_add(text, "%s%s%s", time->before, text_time(evidence->value).words,
                 exceeds_function(finding, evidence) ? " there and in other code" : time->after);
        if (!isnan(evidence->others) && finding->when != WHEN_MOVING)
            text_add(text, ", against %s", text_time(evidence->others).words);
        text_add(text, ".");
    }
}

static void add_time_of_run(struct text *text, const struct finding *finding)
{
    const struct evidence *start = finding_evidence(finding, QUANTITY_PHASE_START);
    if (start)
        text_add(text, " It happens in one phase only, mostly from %s to %s.",
                 text_time(start->value).words,
                 text_time(reasons_evidence(finding, QUANTITY_PHASE_END).value).words);
    else if (finding->when == WHEN_MOVING && finding->rule != RULE_CHANGING_RANKS &&
             finding->rule != RULE_JITTER)
        text_add(text, " It comes and goes.");
}

void reasons_add(struct text *text, const struct summary *summary, const struct finding *finding)
{
    const struct evidence *unseen = finding_evidence(finding, QUANTITY_UNSEEN_WAIT_KERNEL_TIME);
    if (unseen)
        text_add(
            text,
            "That may be a wait for the GPU that left no record: kernel %s ran for %s against %s. ",
            signature_shorten(summary_text(summary, unseen->subject)).words,
            text_time(unseen->value).words, text_time(unseen->others).words);
    const struct reason *reason = &reasons[finding->rule];
    if (reason->from_evidence)
        reason->from_evidence(text, summary, finding);
    if (reason->fixed)
        text_add(text, "%s", reason->fixed);
    add_measured_times(text, finding);
    add_time_of_run(text, finding);
}
