#include "aggregator/summary/tables.h"

#define TIME_COLUMN_AS(name, member) H5_COLUMN_AS(name, member, COLUMN_I64, "ns", false)
#define OPTIONAL_TIME_COLUMN_AS(name, member) H5_COLUMN_AS(name, member, COLUMN_I64, "ns", true)
#define OPTIONAL_TIME_COLUMN(member) OPTIONAL_TIME_COLUMN_AS(#member, member)
#define OPTIONAL_NAME_COLUMN(member) H5_OPTIONAL_COLUMN(member, COLUMN_U32, UNIT_NAME)

#define ROW struct rank_row
static const struct h5_column ranks_columns[] = {
    H5_COLUMN(rank, COLUMN_I32),
    H5_COLUMN(node, COLUMN_U32),
    H5_COLUMN(complete, COLUMN_U32),
    NAME_COLUMN(ending),
    NAME_COLUMN(open_call),
    NAME_COLUMN(affinity),
    H5_OPTIONAL_COLUMN(gaps, COLUMN_U32, NULL),
    H5_OPTIONAL_COLUMN(world, COLUMN_I32, NULL),
    H5_COLUMN(dropped, COLUMN_U64),
    TIME_COLUMN(start_ns),
    TIME_COLUMN(end_ns),
    TIME_COLUMN(trace_end_ns),
    TIME_COLUMN(paused_ns),
    OPTIONAL_TIME_COLUMN(blind_ns),
    TIME_COLUMN_AS("useful_ns", recorded_useful_ns),
    TIME_COLUMN_AS("mpi_ns", recorded_mpi_ns),
    TIME_COLUMN(waited_ns),
    TIME_COLUMN(caused_wait_ns),
    TIME_COLUMN(gpu_wait_ns),
    OPTIONAL_TIME_COLUMN(tracer_ns),
    TIME_COLUMN_AS("critical_path_ns", critical_ns),
    OPTIONAL_TIME_COLUMN(uncovered_ns),
    OPTIONAL_TIME_COLUMN_AS("covered_useful_ns", useful_ns),
    OPTIONAL_TIME_COLUMN_AS("covered_mpi_ns", mpi_ns),
    OPTIONAL_TIME_COLUMN(past_cap_ns),
    OPTIONAL_TIME_COLUMN(past_cap_mpi_ns),
    OPTIONAL_TIME_COLUMN(standstill_ns),
    OPTIONAL_TIME_COLUMN(bypass_ns),
    H5_OPTIONAL_COLUMN(exit_way, COLUMN_U32, NULL),
    H5_OPTIONAL_COLUMN(exit_number, COLUMN_I32, NULL),
    {0},
};
#undef ROW

#define ROW struct blind_span_row
static const struct h5_column blind_spans_columns[] = {
    H5_OPTIONAL_COLUMN(rank, COLUMN_I32, NULL),
    H5_COLUMN(reason, COLUMN_U32),
    TIME_COLUMN(start_ns),
    TIME_COLUMN(end_ns),
    {0},
};
#undef ROW

#define ROW struct profile_row
static const struct h5_column profile_columns[] = {
    H5_OPTIONAL_COLUMN(rank, COLUMN_I32, NULL),
    TIME_COLUMN(start_ns),
    TIME_COLUMN(end_ns),
    TIME_COLUMN(mpi_ns),
    TIME_COLUMN(gpu_wait_ns),
    TIME_COLUMN(kernel_ns),
    OPTIONAL_TIME_COLUMN(running_ns),
    OPTIONAL_TIME_COLUMN(preempted_ns),
    OPTIONAL_TIME_COLUMN(blocked_ns),
    {0},
};
#undef ROW

#define ROW struct sample_profile_row
static const struct h5_column sample_profile_columns[] = {
    H5_OPTIONAL_COLUMN(rank, COLUMN_I32, NULL),
    NAME_COLUMN(name),
    NAME_COLUMN(unit),
    H5_COLUMN(device, COLUMN_I32),
    H5_COLUMN(path, COLUMN_U32),
    TIME_COLUMN(start_ns),
    TIME_COLUMN(end_ns),
    H5_COLUMN(value, COLUMN_F64),
    {0},
};
#undef ROW

#define ROW struct thread_row
static const struct h5_column threads_columns[] = {
    H5_OPTIONAL_COLUMN(rank, COLUMN_I32, NULL),
    H5_COLUMN(thread, COLUMN_U32),
    H5_COLUMN_AS("openmp_worker", is_worker, COLUMN_U32, NULL, false),
    H5_COLUMN(blocked_path, COLUMN_U32),
    TIME_COLUMN(start_ns),
    TIME_COLUMN(end_ns),
    TIME_COLUMN(running_ns),
    TIME_COLUMN(preempted_ns),
    TIME_COLUMN(blocked_ns),
    TIME_COLUMN(tracer_ns),
    TIME_COLUMN(idle_ns),
    H5_COLUMN_AS("read", totals[THREAD_READ], COLUMN_I64, "B", false),
    H5_COLUMN_AS("written", totals[THREAD_WRITTEN], COLUMN_I64, "B", false),
    H5_COLUMN_AS("storage_read", totals[THREAD_STORAGE_READ], COLUMN_I64, "B", false),
    H5_COLUMN_AS("minor_page_faults", totals[THREAD_MINOR_FAULTS], COLUMN_I64, NULL, false),
    H5_COLUMN_AS("major_page_faults", totals[THREAD_MAJOR_FAULTS], COLUMN_I64, NULL, false),
    {0},
};
#undef ROW

#define ROW struct node_row
static const struct h5_column nodes_columns[] = {
    NAME_COLUMN(host),
    NAME_COLUMN(clock_method),
    TIME_COLUMN(clock_offset_ns),
    TIME_COLUMN(clock_bound_ns),
    H5_COLUMN(clock_parent, COLUMN_U32),
    H5_COLUMN(clock_island, COLUMN_U32),
    TIME_COLUMN(clock_step_doubt_ns),
    TIME_COLUMN(clock_doubt_ns),
    H5_COLUMN_IN(clock_drift_ppm, COLUMN_F64, "ppm"),
    H5_COLUMN_IN(energy_j, COLUMN_F64, "J"),
    {0},
};
#undef ROW

#define ROW struct total_row
static const struct h5_column totals_columns[] = {
    H5_COLUMN(rank, COLUMN_I32),
    H5_COLUMN(kind, COLUMN_U32),
    NAME_COLUMN(name),
    H5_COLUMN_AS("count", recorded.count, COLUMN_U64, NULL, false),
    TIME_COLUMN_AS("total_ns", recorded.total_ns),
    TIME_COLUMN_AS("waited_ns", wait_ns),
    H5_COLUMN_AS("amount", recorded.amount, COLUMN_U64, NULL, false),
    H5_COLUMN_AS("covered_count", count, COLUMN_U64, NULL, true),
    OPTIONAL_TIME_COLUMN_AS("covered_ns", total_ns),
    H5_COLUMN_AS("covered_amount", amount, COLUMN_U64, NULL, true),
    {0},
};
#undef ROW

#define ROW struct message_row
static const struct h5_column messages_columns[] = {
    H5_COLUMN(from, COLUMN_I32),
    H5_COLUMN(to, COLUMN_I32),
    H5_COLUMN(count, COLUMN_U64),
    H5_COLUMN_IN(bytes, COLUMN_U64, "B"),
    {0},
};
#undef ROW

#define ROW struct wait_row
static const struct h5_column waits_columns[] = {
    H5_COLUMN(waiter, COLUMN_I32),
    H5_COLUMN(late, COLUMN_I32),
    H5_COLUMN(count, COLUMN_U64),
    TIME_COLUMN_AS("waited_ns", wait_ns),
    {0},
};
#undef ROW

#define ROW struct counter_row
static const struct h5_column counters_columns[] = {
    H5_COLUMN(rank, COLUMN_I32),
    NAME_COLUMN(name),
    NAME_COLUMN(unit),
    NAME_COLUMN(scope),
    H5_COLUMN(device, COLUMN_I32),
    H5_COLUMN(samples, COLUMN_U64),
    TIME_COLUMN(covered_ns),
    H5_COLUMN(min, COLUMN_F64),
    H5_COLUMN(mean, COLUMN_F64),
    H5_COLUMN(max, COLUMN_F64),
    H5_COLUMN(total, COLUMN_F64),
    {0},
};
#undef ROW

#define ROW struct device_summary_row
static const struct h5_column devices_columns[] = {
    H5_COLUMN(node, COLUMN_U32),
    NAME_COLUMN(address),
    NAME_COLUMN(model),
    NAME_COLUMN(ranks),
    H5_COLUMN(runtime, COLUMN_I64),
    TIME_COLUMN(kernel_ns),
    TIME_COLUMN(copy_ns),
    H5_COLUMN_IN(energy_j, COLUMN_F64, "J"),
    {0},
};
#undef ROW

#define ROW struct code_object_row
static const struct h5_column code_objects_columns[] = {
    NAME_COLUMN(uri),
    NAME_COLUMN(hash),
    NAME_COLUMN(ranks),
    H5_COLUMN_IN(bytes, COLUMN_U64, "B"),
    H5_COLUMN(loads, COLUMN_U64),
    H5_COLUMN(unloads, COLUMN_U64),
    TIME_COLUMN(load_ns),
    {0},
};
#undef ROW

#define ROW struct symbol_row
static const struct h5_column symbols_columns[] = {
    H5_COLUMN(code_object, COLUMN_U32),
    NAME_COLUMN(name),
    H5_COLUMN(vector_registers, COLUMN_I64),
    H5_COLUMN(scalar_registers, COLUMN_I64),
    H5_COLUMN_IN(shared_bytes, COLUMN_I64, "B"),
    H5_COLUMN_IN(scratch_bytes, COLUMN_I64, "B"),
    H5_COLUMN_IN(argument_bytes, COLUMN_I64, "B"),
    {0},
};
#undef ROW

#define ROW struct site_row
static const struct h5_column sites_columns[] = {
    NAME_COLUMN(module),
    NAME_COLUMN(function),
    NAME_COLUMN(file),
    H5_COLUMN(line, COLUMN_U32),
    H5_COLUMN_IN(offset, COLUMN_U64, "B"),
    H5_OPTIONAL_COLUMN(path, COLUMN_U32, NULL),
    {0},
};
#undef ROW

#define ROW struct frame_row
static const struct h5_column frames_columns[] = {
    OPTIONAL_NAME_COLUMN(function),
    NAME_COLUMN(module),
    NAME_COLUMN(file),
    H5_COLUMN(line, COLUMN_U32),
    H5_COLUMN(kind, COLUMN_U32),
    H5_COLUMN(owner, COLUMN_U32),
    {0},
};
#undef ROW

#define ROW struct path_row
static const struct h5_column paths_columns[] = {
    H5_OPTIONAL_COLUMN(parent, COLUMN_U32, NULL),
    H5_COLUMN(frame, COLUMN_U32),
    H5_COLUMN(by_function, COLUMN_U32),
    H5_COLUMN(depth, COLUMN_U32),
    {0},
};
#undef ROW

#define ROW struct path_total_row
static const struct h5_column path_totals_columns[] = {
    H5_OPTIONAL_COLUMN(rank, COLUMN_I32, NULL),
    H5_COLUMN(path, COLUMN_U32),
    H5_COLUMN(samples, COLUMN_U64),
    TIME_COLUMN(running_ns),
    TIME_COLUMN(blocked_ns),
    TIME_COLUMN(main_running_ns),
    TIME_COLUMN(main_blocked_ns),
    TIME_COLUMN(further_running_ns),
    {0},
};
#undef ROW

#define ROW struct call_path_row
static const struct h5_column call_paths_columns[] = {
    OPTIONAL_NAME_COLUMN(name),           H5_COLUMN(path, COLUMN_U32),
    H5_COLUMN(count, COLUMN_U64),         TIME_COLUMN(total_ns),
    TIME_COLUMN_AS("waited_ns", wait_ns), TIME_COLUMN(max_ns),
    H5_COLUMN(max_rank, COLUMN_I32),      {0},
};
#undef ROW

#define ROW struct bandwidth_row
static const struct h5_column bandwidths_columns[] = {
    OPTIONAL_NAME_COLUMN(name),
    H5_COLUMN(communicator, COLUMN_U32),
    NAME_COLUMN(ranks),
    H5_COLUMN(members, COLUMN_I32),
    H5_COLUMN(nodes, COLUMN_I32),
    H5_COLUMN(count, COLUMN_U64),
    H5_COLUMN_AS("bytes", bytes, COLUMN_U64, "B", false),
    TIME_COLUMN(transfer_ns),
    H5_COLUMN(bus_factor, COLUMN_F64),
    {0},
};
#undef ROW

#define ROW struct cause_row
static const struct h5_column causes_columns[] = {
    H5_COLUMN(rank, COLUMN_I32),
    NAME_COLUMN(activity),
    TIME_COLUMN(caused_wait_ns),
    {0},
};
#undef ROW

#define ROW struct critical_row
static const struct h5_column critical_columns[] = {
    NAME_COLUMN(activity),
    TIME_COLUMN_AS("total_ns", critical_ns),
    TIME_COLUMN(imbalance_ns),
    {0},
};
#undef ROW

#define ROW struct finding_row
static const struct h5_column findings_columns[] = {
    NAME_COLUMN(kind),
    NAME_COLUMN(ranks),
    NAME_COLUMN(cause),
    NAME_COLUMN(text),
    NAME_COLUMN(next_step),
    TIME_COLUMN(cost_ns),
    TIME_COLUMN(saving_ns),
    OPTIONAL_NAME_COLUMN(rule),
    OPTIONAL_NAME_COLUMN(when),
    OPTIONAL_NAME_COLUMN(confidence),
    OPTIONAL_NAME_COLUMN(host),
    OPTIONAL_NAME_COLUMN(activity_kind),
    OPTIONAL_NAME_COLUMN(activity),
    H5_OPTIONAL_COLUMN(from_site, COLUMN_U32, NULL),
    H5_OPTIONAL_COLUMN(to_site, COLUMN_U32, NULL),
    OPTIONAL_NAME_COLUMN(part_kind),
    OPTIONAL_NAME_COLUMN(part),
    H5_OPTIONAL_COLUMN(path, COLUMN_U32, NULL),
    {0},
};
#undef ROW

/* A table whose first column is optional may be absent as a whole. */
#define ROW struct evidence_row
static const struct h5_column evidence_columns[] = {
    H5_OPTIONAL_COLUMN(finding, COLUMN_U32, NULL),
    OPTIONAL_NAME_COLUMN(name),
    OPTIONAL_NAME_COLUMN(unit),
    H5_OPTIONAL_COLUMN(rank, COLUMN_I32, NULL),
    OPTIONAL_NAME_COLUMN(subject),
    H5_OPTIONAL_COLUMN(value, COLUMN_F64, NULL),
    H5_OPTIONAL_COLUMN(others, COLUMN_F64, NULL),
    {0},
};
#undef ROW

#define ROW struct state_row
static const struct h5_column states_columns[] = {
    H5_COLUMN(rank, COLUMN_I32),
    NAME_COLUMN(doing),
    NAME_COLUMN(waits_for),
    TIME_COLUMN(for_ns),
    H5_OPTIONAL_COLUMN(stance, COLUMN_U32, UNIT_NAME),
    H5_OPTIONAL_COLUMN(call, COLUMN_U32, UNIT_NAME),
    H5_OPTIONAL_COLUMN(site, COLUMN_U32, NULL),
    H5_OPTIONAL_COLUMN(kernel, COLUMN_U32, UNIT_NAME),
    H5_OPTIONAL_COLUMN(path, COLUMN_U32, NULL),
    H5_OPTIONAL_COLUMN(tag, COLUMN_I32, NULL),
    H5_OPTIONAL_COLUMN(root, COLUMN_I32, NULL),
    H5_OPTIONAL_COLUMN(communicator, COLUMN_U32, NULL),
    H5_OPTIONAL_COLUMN(collective, COLUMN_U32, NULL),
    H5_OPTIONAL_COLUMN(has_failed, COLUMN_U8, NULL),
    OPTIONAL_TIME_COLUMN(waited_ns),
    H5_OPTIONAL_COLUMN(late, COLUMN_I32, NULL),
    H5_OPTIONAL_COLUMN(culprit, COLUMN_I32, NULL),
    {0},
};
#undef ROW

#define ROW struct note_row
static const struct h5_column notes_columns[] = {
    NAME_COLUMN(text),
    OPTIONAL_NAME_COLUMN(kind),
    {0},
};
#undef ROW

#define ROW struct activity_cell
static const struct h5_column activity_columns[] = {
    H5_COLUMN(first_rank, COLUMN_I32),
    H5_COLUMN(last_rank, COLUMN_I32),
    H5_COLUMN(rank_count, COLUMN_U32),
    TIME_COLUMN(start_ns),
    TIME_COLUMN(end_ns),
    TIME_COLUMN_AS("useful_ns", time_ns[LAYER_USEFUL]),
    TIME_COLUMN_AS("transfer_ns", time_ns[LAYER_TRANSFER]),
    TIME_COLUMN_AS("waited_ns", time_ns[LAYER_WAITING]),
    OPTIONAL_TIME_COLUMN_AS("summed_mpi_ns", time_ns[LAYER_SUMMED]),
    TIME_COLUMN_AS("gpu_wait_ns", time_ns[LAYER_GPU_WAIT]),
    TIME_COLUMN_AS("no_data_ns", time_ns[LAYER_NO_DATA]),
    TIME_COLUMN_AS("gpu_busy_ns", time_ns[LAYER_GPU_BUSY]),
    {0},
};
#undef ROW

#define TABLE_AS(name, member, row)                                                       \
    {                                                                                     \
        {name, member##_columns, sizeof(struct row), 0}, offsetof(struct summary, member) \
    }
#define TABLE(member, row) TABLE_AS(#member, member, row)

const struct summary_table summary_tables[] = {
    TABLE(ranks, rank_row),
    TABLE(blind_spans, blind_span_row),
    TABLE_AS("time_profile", profile, profile_row),
    TABLE(sample_profile, sample_profile_row),
    TABLE(threads, thread_row),
    TABLE(nodes, node_row),
    TABLE(totals, total_row),
    TABLE(messages, message_row),
    TABLE(waits, wait_row),
    TABLE(counters, counter_row),
    TABLE(devices, device_summary_row),
    TABLE(code_objects, code_object_row),
    TABLE(symbols, symbol_row),
    TABLE(sites, site_row),
    TABLE(frames, frame_row),
    TABLE(paths, path_row),
    TABLE(path_totals, path_total_row),
    TABLE(call_paths, call_path_row),
    TABLE(bandwidths, bandwidth_row),
    TABLE(causes, cause_row),
    TABLE_AS("critical_activities", critical, critical_row),
    TABLE(findings, finding_row),
    TABLE(evidence, evidence_row),
    TABLE(states, state_row),
    TABLE(notes, note_row),
    TABLE_AS("heat_map", activity, activity_cell),
    {{0}, 0},
};

#define ROW struct job_facts
const struct h5_column job_fact_fields[] = {
    H5_COLUMN(size, COLUMN_I64),
    H5_COLUMN(complete, COLUMN_I64),
    H5_COLUMN(uses_mpi, COLUMN_I64),
    H5_OPTIONAL_COLUMN(libraries, COLUMN_I64, NULL),
    H5_COLUMN(runs, COLUMN_I64),
    H5_COLUMN(run, COLUMN_I64),
    H5_COLUMN(start_realtime_ns, COLUMN_I64),
    H5_COLUMN(window_ns, COLUMN_I64),
    H5_COLUMN(events, COLUMN_I64),
    H5_COLUMN(source_fingerprint, COLUMN_I64),
    H5_OPTIONAL_COLUMN(lacks_timeline, COLUMN_I64, NULL),
    H5_OPTIONAL_COLUMN(unread_events, COLUMN_I64, NULL),
    H5_COLUMN(matched_messages, COLUMN_I64),
    H5_COLUMN(unmatched_sends, COLUMN_I64),
    H5_COLUMN(unmatched_receives, COLUMN_I64),
    H5_COLUMN(unmatched_collectives, COLUMN_I64),
    H5_OPTIONAL_COLUMN(has_summed_samples, COLUMN_I64, NULL),
    H5_OPTIONAL_COLUMN(unmatched_in_windows, COLUMN_I64, NULL),
    H5_COLUMN(acausal_messages, COLUMN_I64),
    H5_COLUMN(critical_path_ns, COLUMN_I64),
    H5_COLUMN(parallel_efficiency, COLUMN_F64),
    H5_COLUMN(load_balance, COLUMN_F64),
    H5_COLUMN(communication_efficiency, COLUMN_F64),
    H5_OPTIONAL_COLUMN(replayed_ns, COLUMN_I64, NULL),
    H5_OPTIONAL_COLUMN(joint_saving_ns, COLUMN_I64, NULL),
    H5_OPTIONAL_COLUMN(replay_error, COLUMN_F64, NULL),
    H5_OPTIONAL_COLUMN(serialisation_efficiency, COLUMN_F64, NULL),
    H5_OPTIONAL_COLUMN(transfer_efficiency, COLUMN_F64, NULL),
    H5_OPTIONAL_COLUMN(thread_efficiency, COLUMN_F64, NULL),
    H5_COLUMN(device_load_balance, COLUMN_F64),
    H5_COLUMN(device_communication, COLUMN_F64),
    H5_COLUMN(device_orchestration, COLUMN_F64),
    H5_COLUMN(energy_j, COLUMN_F64),
    H5_COLUMN(step, COLUMN_CHARS),
    H5_COLUMN(job, COLUMN_CHARS),
    H5_COLUMN(command, COLUMN_CHARS),
    {0},
};
#undef ROW
