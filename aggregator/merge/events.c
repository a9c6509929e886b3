#include "aggregator/merge/events.h"

#include "aggregator/result/columns.h"
#include "aggregator/result/timeline.h"

struct writer {
    struct trace *trace;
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

static void write_call(struct writer *writer, const struct process *process,
                       const struct event *event)
{
    bool polls = event->action == ACTION_POLLS;
    *(struct timeline_call *)columns_append(writer->tables[TIMELINE_CALLS]) =
        (struct timeline_call){
            .start_ns = event->entry_ns,
            .duration_ns = event->exit_ns - event->entry_ns,
            .mpi_ns = event_inside_ns(event),
            .wait_ns = event->wait_ns,
            .bytes = polls ? 0 : event->bytes,
            .count = polls ? (uint32_t)event->polls : !(event->flags & ROW_UNFINISHED),
            .rank = process->rank,
            .thread = thread_number(process, writer->process_in_rank, event->thread),
            .name = trace_operation(writer->trace, event)->name,
            .site = event->site,
            .communicator = event->communicator,
            .peer = event->peer,
            .tag = event_is_collective(event) || event->peer == PEER_NONE ? 0 : event->tag,
            .late_rank = event->wait_ns ? trace_process(writer->trace, event->cause)->rank : -1,
            .wait_pattern = writer->pattern_names[event->pattern],
        };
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
}

static void write_device_event(struct writer *writer, const struct process *process,
                               const struct device_event *event)
{
    *(struct timeline_device *)columns_append(writer->tables[TIMELINE_DEVICE]) =
        (struct timeline_device){
            .launch_ns = event->launch_ns,
            .start_ns = event->start_ns,
            .duration_ns = event->end_ns - event->start_ns,
            .bytes = event->bytes,
            .rank = process->rank,
            .thread = thread_number(process, writer->process_in_rank, event->thread),
            .name = event->name,
            .device = event->device,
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
        if (event_receives(event) && event->flags & EVENT_MATCHED)
            write_transfer(writer, process, event);
    }
    for (size_t index = 0; index < process->device_event_count; index++) {
        trace_step(trace);
        write_device_event(writer, process, &process->device_events[index]);
    }
    for (const struct sample *sample = process->samples;
         sample < process->samples + process->sample_count; sample++) {
        const struct series *series = &trace->series.items[sample->series];
        trace_step(trace);
        if (series->kind != COUNTER_ADDRESS)
            *(struct timeline_sample *)columns_append(writer->tables[TIMELINE_SAMPLES]) =
                (struct timeline_sample){sample->time_ns, sample->value, process->rank,
                                         series->name,    series->unit,  series->device};
    }
}

bool events_write(hid_t file, const struct analysis *analysis, struct error *error)
{
    struct trace *trace = analysis->trace;
    struct names *names = &trace->summary->names;
    struct writer writer = {.trace = trace,
                            .gpu_wait_name = names_add(names, "waiting for the GPU"),
                            .pause_name = names_add(names, "paused")};
    for (enum wait_pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        writer.pattern_names[pattern] = names_add(names, waits_pattern_name(pattern));
    for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
        writer.tables[table] = columns_create(file, &timeline_layouts[table]);

    struct columns *index = columns_create(file, &timeline_index_layout);
    struct timeline_index *range = NULL;
    VECTOR_EACH (process, trace->processes) {
        writer.process_in_rank = process->primary ? 0 : writer.process_in_rank + 1;
        if (process->primary || !range) {
            range = columns_append(index);
            range->rank = process->rank;
            for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
                range->first[table] = columns_count(writer.tables[table]);
        }
        write_process(&writer, process);
        for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
            range->count[table] = columns_count(writer.tables[table]) - range->first[table];
    }
    struct columns *path = columns_create(file, &timeline_path_layout);
    VECTOR_EACH (segment, analysis->critical_path)
        *(struct timeline_path *)columns_append(path) =
            (struct timeline_path){segment->start_ns, segment->end_ns, segment->rank};

    bool written = columns_finish(path, error);
    written &= columns_finish(index, written ? error : NULL);
    for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
        written &= columns_finish(writer.tables[table], written ? error : NULL);
    return written;
}
