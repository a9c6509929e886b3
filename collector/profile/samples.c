#include "collector/profile/samples.h"

#include "collector/util/procfile.h"

/* The interrupt that takes a sample lasts longer, and the byte that this clears would not compress.
 */
#define TIME_GRAIN_NS 256

/* How far the kernel's stamp may lie outside our own readings of the clock. */
#define CLOCK_SLACK_NS NS_PER_MS

/* The rank's memory stands in for what a sample's copy lacks only this soon after the sample. */
#define FRESH_NS NS_PER_MS

#define PAUSE_NS (15 * NS_PER_MS)

/* Then the writer sees to its other duties, though the rank may have filled the rings again. */
#define RECORDS_AT_ONCE 4096

struct mapping_event {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t start;
    uint64_t bytes;
    uint64_t offset;
    uint32_t device[2];
    uint64_t inode;
    uint64_t inode_generation;
    uint32_t protection;
    uint32_t flags;
    char path[];
};

struct task_event {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
};

bool samples_start(struct samples *samples, const struct sampler_context *context)
{
    samples->threads.pid = context->pid;
    samples->began_ns = boottime_ns();
    samples->namespace_offset_ns = procfile_boottime_offset_ns();
    pace_start(&samples->pace, context, samples->began_ns);
    return recorder_start(&samples->recorder, context);
}

void samples_end(struct samples *samples)
{
    taps_close(&samples->taps);
    threads_clear(&samples->threads);
    recorder_end(&samples->recorder);
}

static const struct buffer *buffer_of(const struct samples *samples)
{
    return &samples->recorder.context->journal->buffers[STREAM_SAMPLES];
}

bool samples_have_room(const struct samples *samples)
{
    const struct buffer *buffer = buffer_of(samples);
    return samples->recorder.context->ending || buffer_free_slots(buffer) > buffer->mask / 4;
}

/* One of so many of the kernel's samples is kept. */
static uint64_t stride_of(const struct samples *samples)
{
    return (uint64_t)(samples->pace.period_ns / samples->kernel_period_ns);
}

static void store_stack(struct samples *samples, struct rank_thread *thread,
                        const struct stack_sample *sample, int64_t time_ns)
{
    struct recorder *recorder = &samples->recorder;
    bool is_fresh = boottime_ns() - time_ns < FRESH_NS;
    recorder->memory.address = sample->registers.values[REGISTER_SP];
    recorder->memory.copy = sample->copy;
    recorder->memory.copy_bytes = sample->copy_bytes;
    recorder->memory.pid = is_fresh && recorder->map.may_read_rank ? sample->tid : 0;
    struct unwinding unwinding = recorder_unwind(recorder, &sample->registers, time_ns);
    pace_note_sample(&samples->pace, &recorder->stack, unwinding);
    recorder_weave(recorder, thread->tid, boottime_ns() - time_ns);
    recorder_store(recorder, thread, samples->pace.period_ns, time_ns);
}

static void take_sample(struct samples *samples)
{
    struct stack_sample sample;
    if (!taps_read_sample(&samples->taps, &sample) || sample.pid != samples->threads.pid)
        return;
    int64_t time_ns = sample.time_ns + samples->namespace_offset_ns;
    time_ns = (time_ns + TIME_GRAIN_NS / 2) / TIME_GRAIN_NS * TIME_GRAIN_NS;
    bool on_our_clock =
        time_ns > samples->began_ns - CLOCK_SLACK_NS && time_ns < boottime_ns() + CLOCK_SLACK_NS;
    struct rank_thread *thread = on_our_clock ? threads_get(&samples->threads, sample.tid) : NULL;
    if (thread) {
        if (thread->sampled_ns &&
            time_ns - thread->sampled_ns > PAUSE_NS + 2 * samples->kernel_period_ns)
            samples->resumed_ns = time_ns;
        thread->sampled_ns = time_ns;
        samples->is_busy = true;
        if (thread->turn++ % stride_of(samples) != 0)
            return;
    }
    if (thread && samples_have_room(samples))
        store_stack(samples, thread, &sample, time_ns);
    else
        samples->lost_stacks++;
}

static void take_mapping(struct samples *samples, const struct mapping_event *event)
{
    struct code_range range = {event->start, event->start + event->bytes, event->offset,
                               event->inode};
    if (event->pid == samples->threads.pid)
        codemap_add(&samples->recorder.map, &range, event->path);
}

static void take_task(struct samples *samples, const struct task_event *event)
{
    if (event->pid != samples->threads.pid)
        return;
    samples->threads_have_changed = true;
    if (event->header.type == PERF_RECORD_EXIT)
        pace_note_exit(&samples->pace, boottime_ns());
    else
        threads_get(&samples->threads, event->tid);
}

/* A stack that is lost leaves the record of calls whole, so it is no dropped record. */
static void store_losses(struct samples *samples, bool is_last)
{
    static const struct series_spec spec = {COUNTER_NAME_LOST_STACKS, "", SCOPE_RANK,
                                            COUNTER_TOTAL};
    if (samples->lost_stacks == samples->lost_stored)
        return;
    int64_t now_ns = boottime_ns();
    if (!is_last &&
        (now_ns - samples->lost_stored_ns < SAMPLER_TEND_NS || !samples_have_room(samples)))
        return;
    const struct sampler_context *context = samples->recorder.context;
    if (!samples->lost_stored)
        series_add(&samples->lost, &spec, context, samples->began_ns, 0);
    series_add(&samples->lost, &spec, context, now_ns, (double)samples->lost_stacks);
    samples->lost_stored = samples->lost_stacks;
    samples->lost_stored_ns = now_ns;
}

static void count_losses(struct samples *samples, bool is_last)
{
    uint64_t lost = taps_lost(&samples->taps, is_last);
    if (lost <= samples->lost_counted)
        return;
    uint64_t stride = stride_of(samples);
    samples->lost_stacks += (lost - samples->lost_counted + stride - 1) / stride;
    samples->lost_counted = lost;
}

void samples_take(struct samples *samples)
{
    const struct perf_event_header *header = NULL;
    for (size_t taken = 0; taken < RECORDS_AT_ONCE && (header = taps_next(&samples->taps));
         taken++) {
        if (header->type == PERF_RECORD_SAMPLE) {
            take_sample(samples);
        } else if (header->type == PERF_RECORD_MMAP2) {
            take_mapping(samples, (const void *)header);
        } else if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
            take_task(samples, (const void *)header);
        } else if (header->type == PERF_RECORD_LOST) {
            /* A mapping or a thread may have been among them. */
            codemap_scan(&samples->recorder.map);
            samples->threads_have_changed = true;
        }
    }
    count_losses(samples, false);
    store_losses(samples, false);
}

void samples_close(struct samples *samples)
{
    taps_stop(&samples->taps);
    samples_take(samples);
    count_losses(samples, true);
    store_losses(samples, true);
    taps_close(&samples->taps);
    samples->lost_counted = 0;
}
