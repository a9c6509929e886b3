#include "aggregator/views/html/marks.h"

#include "aggregator/summary/coverage.h"
#include "aggregator/summary/paths.h"
#include "aggregator/util/search.h"
#include "aggregator/views/shared/spanend.h"
#include "common/format/record.h"

struct reading {
    const struct page_source *source;
    size_t row;
    mark_visitor *visit;
    void *context;
    struct map labels; /* from a path to 1 + its label */
};

/* A sample of the main thread's stack, taken while it was blocked. */
struct look {
    int64_t time_ns;
    uint32_t path;
};

typedef VECTOR(struct look) look_vector;

static void emit(const struct reading *reading, struct mark mark)
{
    reading->visit(reading->context, &mark);
}

static void read_calls(const struct reading *reading)
{
    struct timeline_cursor cursor =
        timelinereader_seek(reading->source->reader, TIMELINE_CALLS, reading->row);
    for (const struct timeline_call *call; (call = timelinereader_next(&cursor));)
        emit(reading,
             (struct mark){call->thread ? MARK_THREAD_CALL : MARK_CALL, call->name, call->start_ns,
                           call->duration_ns, call->count,
                           call->count > 1 ? call->mpi_ns : (int64_t)call->bytes, call->wait_ns,
                           call->late_rank, call->wait_pattern, call->thread, call->meeting});
}

/* Whether the span never ended. A span that the selection's end cut off may have ended later. */
static bool is_left_open(const struct reading *reading, const struct timeline_span *span)
{
    const struct summary *summary = reading->source->summary;
    const struct narrowing *narrowing = &summary->narrowing;
    return spanend_is_missing(&summary->ranks.items[reading->row], span) &&
           (!narrowing->words || span->start_ns + span->duration_ns < narrowing->to_ns);
}

static void read_spans(const struct reading *reading)
{
    static const enum mark_kind kinds[] = {[SPAN_REGION] = MARK_REGION,
                                           [SPAN_GPU_WAIT] = MARK_GPU_WAIT,
                                           [SPAN_PAUSE] = MARK_PAUSE,
                                           [SPAN_WRITER_WAIT] = MARK_PAUSE};
    struct timeline_cursor cursor =
        timelinereader_seek(reading->source->reader, TIMELINE_SPANS, reading->row);
    for (const struct timeline_span *span; (span = timelinereader_next(&cursor));) {
        if (span->kind < COUNT_OF(kinds) && (span->thread == 0 || span->kind == SPAN_PAUSE))
            emit(reading,
                 (struct mark){kinds[span->kind], span->name, span->start_ns, span->duration_ns,
                               !is_left_open(reading, span), .detail = span->depth});
    }
}

static void read_device(const struct reading *reading)
{
    struct timeline_cursor cursor =
        timelinereader_seek(reading->source->reader, TIMELINE_DEVICE, reading->row);
    for (const struct timeline_device *work; (work = timelinereader_next(&cursor));) {
        enum mark_kind kind = work->kind == DEVICE_KERNEL ? MARK_KERNEL
                              : work->kind <= DEVICE_FILL ? MARK_COPY
                                                          : MARK_OFFLOADED;
        if (kind != MARK_OFFLOADED || device_action_is_offloaded(work->kind))
            emit(reading, (struct mark){kind, work->name, work->start_ns, work->duration_ns,
                                        work->finished, .detail = (int64_t)work->bytes});
    }
}

/* A function that a finding names, with all that it calls; or else the program's innermost one.
 * It is 0 inside MPI, and for a thread that idles in an OpenMP runtime. */
static name_id find_label(const struct page_source *source, uint32_t path)
{
    const struct summary *summary = source->summary;
    name_id own = 0;
    if (paths_owner(summary, path) == OWNER_OPENMP)
        return 0;
    for (uint32_t step = path; step; step = paths_parent(summary, step)) {
        const struct frame_row *frame = paths_frame(summary, step);
        if (!own && frame->owner == OWNER_MPI)
            return 0;
        if (culprits_has_function(&source->culprits, frame->function))
            return frame->function;
        if (!own && frame->owner == OWNER_PROGRAM && frame->kind != CODE_INLINED)
            own = frame->function;
    }
    return own ? own : paths_function(summary, path);
}

static name_id label_of(struct reading *reading, uint32_t path)
{
    if (!path || path >= reading->source->summary->paths.count)
        return 0;
    if (!map_get(&reading->labels, path))
        map_set(&reading->labels, path, 1 + (uint64_t)find_label(reading->source, path));
    return (name_id)(map_get(&reading->labels, path) - 1);
}

/* A sample stands for the period that ends with it. */
static void add_sample(struct reading *reading, struct mark *run,
                       const struct timeline_function *sample)
{
    name_id label = sample->path ? label_of(reading, sample->path) : sample->name;
    int64_t start_ns = sample->time_ns - sample->period_ns;
    int64_t end_ns = run->start_ns + run->duration_ns;
    bool follows = run->count && sample->time_ns >= end_ns;
    if (!follows || label != run->name || start_ns - end_ns > sample->period_ns / 2) {
        if (run->name)
            emit(reading, *run);
        *run = (struct mark){MARK_WORK, label, follows ? max_i64(start_ns, end_ns) : start_ns,
                             .thread = sample->thread};
    }
    run->duration_ns = sample->time_ns - run->start_ns;
    run->detail = max_i64(run->detail, sample->period_ns);
    run->count++;
}

static void read_work(struct reading *reading)
{
    VECTOR(struct mark) runs = {0}; /* the latest of each thread */
    struct map places = {0};
    struct timeline_cursor cursor =
        timelinereader_seek(reading->source->reader, TIMELINE_FUNCTIONS, reading->row);
    for (const struct timeline_function *sample; (sample = timelinereader_next(&cursor));) {
        size_t place = map_place(&places, sample->thread, runs.count);
        add_sample(reading, place < runs.count ? &runs.items[place] : VECTOR_ADD(runs), sample);
    }
    VECTOR_EACH (run, runs) {
        if (run->name)
            emit(reading, *run);
    }
    free(runs.items);
    map_clear(&places);
}

static int compare_looks(const void *left, const void *right)
{
    return COMPARE(((const struct look *)left)->time_ns, ((const struct look *)right)->time_ns);
}

/* The path of the first such sample in that time, or 0. */
static uint32_t path_during(const look_vector *looks, int64_t start_ns, int64_t end_ns)
{
    size_t low = SEARCH_FIRST(at, 0, looks->count, looks->items[at].time_ns >= start_ns);
    return low < looks->count && looks->items[low].time_ns <= end_ns ? looks->items[low].path : 0;
}

/* Most further threads that are blocked have nothing to do, so those blocks are no marks. */
static void read_states(struct reading *reading)
{
    struct timeline_cursor cursor =
        timelinereader_seek(reading->source->reader, TIMELINE_THREADS, reading->row);
    struct timeline_cursor again = cursor;
    look_vector looks = {0};
    for (const struct timeline_thread_sample *seen; (seen = timelinereader_next(&cursor));) {
        if (seen->kind == COUNTER_BLOCKED_PATH && seen->thread == 0)
            *VECTOR_ADD(looks) = (struct look){seen->time_ns, seen->path};
    }
    VECTOR_SORT(looks, compare_looks);
    for (const struct timeline_thread_sample *span; (span = timelinereader_next(&again));) {
        if (span->kind != COUNTER_SPENT || !(span->value > 0 && span->value < (double)FOREVER_NS))
            continue;
        int64_t length_ns = (int64_t)span->value;
        struct mark mark = {MARK_PREEMPTED, .start_ns = span->time_ns - length_ns,
                            .duration_ns = length_ns, .count = 1, .thread = span->thread};
        if (span->state == THREAD_BLOCKED && span->thread == 0) {
            mark.kind = MARK_BLOCKED;
            mark.name = label_of(reading, path_during(&looks, mark.start_ns, span->time_ns));
        }
        if (mark.kind == MARK_BLOCKED || span->state == THREAD_PREEMPTED)
            emit(reading, mark);
    }
    free(looks.items);
}

void marks_read(const struct page_source *source, size_t row, mark_visitor *visit, void *context)
{
    struct reading reading = {source, row, visit, context, {0}};
    read_calls(&reading);
    read_spans(&reading);
    read_device(&reading);
    read_work(&reading);
    read_states(&reading);
    map_clear(&reading.labels);
}
