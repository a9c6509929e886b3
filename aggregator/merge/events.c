#include "aggregator/merge/events.h"

#include "aggregator/merge/members.h"
#include "aggregator/result/activitymap.h"
#include "aggregator/util/progress.h"

#include <math.h>

/* Enough for a terminal. A page makes a finer map from the timeline. */
enum {
    STORED_ROWS = 32,
    STORED_BINS = 128
};

struct writer {
    struct trace *trace;
    const struct collectives *collectives;
    struct activitybins *bins;
    struct timeline_index *range; /* of the rank at hand */
    struct columns *tables[TIMELINE_TABLE_COUNT];
    name_id pattern_names[PATTERN_COUNT];
    name_id gpu_wait_name;
    name_id pause_name;
    uint32_t process_in_rank;
};

/* A rank's further processes get numbers of their own from 65,536 on. */
static uint32_t thread_number(const struct process *process, uint32_t process_in_rank,
                              uint16_t thread)
{
    return process_in_rank << 16 | (thread == process->main_thread ? 0 : thread);
}

static bool is_send(const struct event *event)
{
    return event_sends(event) && !(event->flags & EVENT_CANCELLED);
}

static bool synchronises(const struct writer *writer, const struct event *event)
{
    return event->action == ACTION_COLLECTIVE && event->flags & EVENT_MATCHED &&
           collectives_synchronise(writer->trace, collectives_instance(writer->collectives, event),
                                   event);
}

/* NULL unless the row posts a request that ended, or ends one that was posted. */
static const struct event *posting_of(const struct event *event)
{
    bool ends = event->action == ACTION_COMPLETE || event->action == ACTION_CANCELLED;
    if (ends ? event->link >= 0 : event->link <= 0)
        return NULL;
    return ends ? event + event->link : event;
}

static struct timeline_action action_of(const struct writer *writer, const struct process *process,
                                        const struct event *event)
{
    const struct event *posting = posting_of(event);
    return (struct timeline_action){
        .time_ns = event->entry_ns,
        .bytes = event->action == ACTION_POLLS ? 0 : event->bytes,
        .rank = process->rank,
        .thread = thread_number(process, writer->process_in_rank, event->thread),
        .communicator = event->communicator,
        .peer = event->peer,
        .tag = event_is_collective(event) || event->peer == PEER_NONE ? 0 : event->tag,
        .request = posting ? (uint32_t)((posting - process->events) % UINT32_MAX) + 1 : 0,
        .action = event_sends(event) && !is_send(event) ? ACTION_CALL : event->action,
        .posted_as = posting && posting != event ? posting->action : 0,
    };
}

static void write_call(struct writer *writer, const struct process *process,
                       const struct event *event)
{
    bool polls = event->action == ACTION_POLLS;
    struct timeline_action action = action_of(writer, process, event);
    struct timeline_call *call = columns_append(writer->tables[TIMELINE_CALLS]);
    *call = (struct timeline_call){
        .start_ns = event->entry_ns,
        .duration_ns = event->exit_ns - event->entry_ns,
        .mpi_ns = event_inside_ns(event),
        .wait_ns = event->wait_ns,
        .bytes = action.bytes,
        .count = polls ? (uint32_t)event->polls : !(event->flags & ROW_UNFINISHED),
        .rank = process->rank,
        .thread = action.thread,
        .name = trace_operation(writer->trace, event)->name,
        .site = event->site,
        .communicator = event->communicator,
        .peer = event->peer,
        .tag = action.tag,
        .late_rank = event->wait_ns ? trace_process(writer->trace, event->cause)->rank : -1,
        .wait_pattern = writer->pattern_names[event->pattern],
        .kind = (uint8_t)trace_operation(writer->trace, event)->kind,
        .action = action.action,
        .request = action.request,
        .posted_as = action.posted_as,
        .synchronised = synchronises(writer, event),
    };
    if (event->wait_ns)
        call->late_by_ns =
            trace_event(writer->trace, event->cause)->entry_ns - event->entry_ns - event->wait_ns;
    writer->range->longest_call_ns = max_i64(writer->range->longest_call_ns, call->duration_ns);
    activitybins_add_call(writer->bins, call);
}

static void write_transfer(struct writer *writer, const struct process *process,
                           const struct event *receive)
{
    const struct event *completion = event_completion(receive);
    const struct event *send = trace_event(writer->trace, receive->partner);
    const struct process *sender = trace_process(writer->trace, receive->partner);
    if (completion)
        *(struct timeline_transfer *)columns_append(writer->tables[TIMELINE_TRANSFERS]) =
            (struct timeline_transfer){
                .send_ns = send->entry_ns,
                .receive_ns = completion->exit_ns,
                .bytes = send->flags & ROW_UNFINISHED ? receive->bytes : send->bytes,
                .from = sender->rank,
                .to = process->rank,
                .from_thread = thread_number(sender, 0, send->thread),
                .to_thread = thread_number(process, 0, completion->thread),
                .communicator = receive->communicator,
                .tag = send->tag,
            };
}

static void write_span(struct writer *writer, const struct process *process,
                       const struct event *event, int64_t *paused_ns)
{
    struct timeline_span span = {.start_ns = event->entry_ns,
                                 .duration_ns = event->exit_ns - event->entry_ns,
                                 .rank = process->rank,
                                 .thread =
                                     thread_number(process, writer->process_in_rank, event->thread),
                                 .name = writer->gpu_wait_name,
                                 .kind = SPAN_GPU_WAIT};
    if (event->action == ACTION_PAUSE)
        *paused_ns = event->entry_ns;
    if (event->action == ACTION_REGION_BEGIN) {
        span.kind = SPAN_REGION;
        span.name = event->region;
        span.depth = (uint8_t)event->tag;
        span.duration_ns = event->region_ns;
    } else if ((event->action == ACTION_RESUME || event->action == ACTION_END) &&
               *paused_ns != UNKNOWN) {
        span.kind = SPAN_PAUSE;
        span.name = writer->pause_name;
        span.start_ns = *paused_ns;
        span.duration_ns = event->entry_ns - *paused_ns;
        *paused_ns = UNKNOWN;
    } else if (event->action != ACTION_GPU_WAIT) {
        return;
    }
    *(struct timeline_span *)columns_append(writer->tables[TIMELINE_SPANS]) = span;
    activitybins_add_span(writer->bins, &span);
}

static void write_device_event(struct writer *writer, const struct process *process,
                               const struct device_event *event)
{
    struct timeline_device *operation = columns_append(writer->tables[TIMELINE_DEVICE]);
    *operation = (struct timeline_device){
        .launch_ns = event->launch_ns,
        .start_ns = event->start_ns,
        .duration_ns = event->end_ns - event->start_ns,
        .bytes = event->bytes,
        .rank = process->rank,
        .thread = thread_number(process, writer->process_in_rank, event->thread),
        .name = event->name,
        .device = event->device,
        .code_object = (int32_t)event->code_object - 1,
        .grid_x = event->grid[0],
        .grid_y = event->grid[1],
        .grid_z = event->grid[2],
        .workgroup_x = event->workgroup[0],
        .workgroup_y = event->workgroup[1],
        .workgroup_z = event->workgroup[2],
        .queue = event->queue,
        .kind = event->action,
        .finished = !(event->flags & ROW_UNFINISHED),
    };
    activitybins_add_device(writer->bins, operation);
}

static void write_sample(struct writer *writer, const struct process *process,
                         const struct sample *sample)
{
    const struct trace *trace = writer->trace;
    const struct series *series = &trace->series.items[sample->series];
    if (series->kind != COUNTER_ADDRESS)
        *(struct timeline_sample *)columns_append(writer->tables[TIMELINE_SAMPLES]) =
            (struct timeline_sample){.time_ns = sample->time_ns,
                                     .value = sample->value,
                                     .rank = process->rank,
                                     .name = series->name,
                                     .unit = series->unit,
                                     .device = series->device,
                                     .series = sample->series,
                                     .kind = (uint8_t)series->kind,
                                     .scope = (uint8_t)series->scope};
    else if (process->primary)
        *(struct timeline_function *)columns_append(writer->tables[TIMELINE_FUNCTIONS]) =
            (struct timeline_function){sample->time_ns, series->period_ns, process->rank,
                                       trace->code_places.items[sample->site].function};
}

static void write_process(struct writer *writer, const struct process *process)
{
    struct trace *trace = writer->trace;
    int64_t paused_ns = UNKNOWN;
    for (const struct event *event = process->events;
         event < process->events + process->event_count; event++) {
        trace_step(trace);
        if (!action_is_mpi(event->action))
            write_span(writer, process, event, &paused_ns);
        else if (!(event->flags & (ROW_EXTRA | ROW_PAUSED)))
            write_call(writer, process, event);
        if ((event->flags & (ROW_EXTRA | ROW_PAUSED)) == ROW_EXTRA)
            *(struct timeline_action *)columns_append(writer->tables[TIMELINE_FURTHER_ACTIONS]) =
                action_of(writer, process, event);
        if (event_receives(event) && event->flags & EVENT_MATCHED)
            write_transfer(writer, process, event);
    }
    for (size_t index = 0; index < process->device_event_count; index++) {
        trace_step(trace);
        write_device_event(writer, process, &process->device_events[index]);
    }
    for (const struct sample *sample = process->samples;
         sample < process->samples + process->sample_count; sample++) {
        trace_step(trace);
        if (!sample->unselected)
            write_sample(writer, process, sample);
    }
}

static void write_ranks(struct writer *writer, struct columns *index,
                        const struct transfer_source *transfers)
{
    VECTOR_EACH (process, writer->trace->processes) {
        writer->process_in_rank = process->primary ? 0 : writer->process_in_rank + 1;
        if (process->primary || !writer->range) {
            writer->range = columns_append(index);
            *writer->range = (struct timeline_index){.rank = process->rank};
            for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
                writer->range->first[table] = columns_count(writer->tables[table]);
            activitybins_begin_rank(writer->bins, process->row);
        }
        write_process(writer, process);
        if (transfers && process->primary)
            transfers->append(transfers->context, process->rank,
                              writer->tables[TIMELINE_TRANSFERS]);
        if (!process->primary)
            writer->range->longest_call_ns = UNKNOWN;
        for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
            writer->range->count[table] =
                columns_count(writer->tables[table]) - writer->range->first[table];
    }
}

static void keep_doubts(struct summary *summary, const struct clocks *clocks)
{
    for (size_t node = 0; node < clocks->count; node++) {
        const struct node_clock *clock = &clocks->nodes[node];
        struct node_row *row = &summary->nodes.items[node];
        row->clock_parent = clock->parent;
        row->clock_island = clock->island;
        row->clock_step_doubt_ns = (int64_t)fmin(clock->step_doubt_ns, 0x1p60);
        row->clock_doubt_ns = (int64_t)fmin(clock->doubt_ns, 0x1p60);
    }
}

bool events_write(hid_t file, const struct analysis *analysis,
                  const struct transfer_source *transfers, struct error *error)
{
    struct trace *trace = analysis->trace;
    struct summary *summary = trace->summary;
    struct writer writer = {
        .trace = trace,
        .collectives = &analysis->collectives,
        .bins = activitybins_create(summary, STORED_ROWS, STORED_BINS),
        .gpu_wait_name = names_add(&summary->names, "waiting for the GPU"),
        .pause_name =
            names_add(&summary->names, summary->narrowing.region ? "not selected" : "paused")};
    for (enum wait_pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        writer.pattern_names[pattern] = names_add(&summary->names, waits_pattern_name(pattern));
    for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
        writer.tables[table] = columns_create(file, &timeline_layouts[table]);
    keep_doubts(summary, &analysis->clocks);

    progress_begin("writing the timeline",
                   trace->events.count + trace->device_events.count + trace->samples.count);
    struct columns *index = columns_create(file, &timeline_index_layout);
    write_ranks(&writer, index, transfers);
    struct activitymap map = activitybins_finish(writer.bins);
    summary->activity.items = map.cells;
    summary->activity.count = map.row_count * map.bin_count;
    summary->activity.capacity = summary->activity.count;
    struct columns *path = columns_create(file, &timeline_path_layout);
    VECTOR_EACH (segment, analysis->critical_path)
        *(struct timeline_path *)columns_append(path) =
            (struct timeline_path){segment->start_ns, segment->end_ns, segment->rank};

    bool written = columns_finish(path, error);
    written &= columns_finish(index, written ? error : NULL);
    for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
        written &= columns_finish(writer.tables[table], written ? error : NULL);
    return written && members_write(file, trace, error);
}
