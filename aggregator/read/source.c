/* Reads what one process left: its rank file, and what recovery makes of its journal. */
#include "aggregator/read/source.h"

#include "aggregator/read/files/recovery.h"
#include "aggregator/read/loader.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A rank file, and what recovery made of its journal. Either may be missing. */
struct parts {
    struct rankreader *file;
    struct rankreader *tail;
    bool journal_is_away; /* in the spool of another node */
};

/* All 0 if there is none that can be read. */
static struct commit_row last_commit(struct rankreader *reader)
{
    struct commit_row last;
    bool found = reader && rankreader_commit(reader, reader->commit_count - 1, &last);
    return found ? last : (struct commit_row){0};
}

static bool is_closed(struct rankreader *reader)
{
    return last_commit(reader).ending;
}

/* A process that was only sampled removes its files when it ends, which may be just now. */
static bool is_gone(const struct source *source, const char *suffix)
{
    struct stat status;
    char *path = memory_format("%s%s", source->stem, suffix);
    bool is_gone = lstat(path, &status) != 0 && errno == ENOENT;
    free(path);
    return is_gone;
}

static void recover(struct trace *trace, const struct source *source,
                    const struct load_settings *settings, struct parts *parts)
{
    struct error cause;
    bool tries_journal = source->has_journal && !parts->journal_is_away;
    char *path =
        memory_format("%s/recovered-%u-%d.h5", settings->scratch, trace->team->worker, getpid());
    bool has_journal = tries_journal && recovery_run(settings->writer, source->stem, path, &cause);
    bool has_tail = has_journal || (last_commit(parts->file).capped_ns &&
                                    recovery_run_latest(settings->writer, source->stem, path));
    if (has_tail)
        rankreader_open(path, &parts->tail, &cause);
    unlink(path);
    free(path);
    if (!tries_journal && !has_tail)
        return;

    /* The writer may still be at work, so the rank file is looked at anew. */
    path = memory_format("%s" RANKFILE_SUFFIX, source->stem);
    rankreader_close(parts->file);
    parts->file = NULL;
    rankreader_open(path, &parts->file, NULL);
    free(path);
    if (is_closed(parts->file)) {
        rankreader_close(parts->tail);
        parts->tail = NULL;
    } else if (tries_journal && !(has_journal && parts->tail) && !is_gone(source, JOURNAL_SUFFIX)) {
        summary_note(trace->summary, "Skipped %s" JOURNAL_SUFFIX ": %s.", source->stem, cause.text);
    }
}

static bool open_parts(struct trace *trace, const struct source *source,
                       const struct load_settings *settings, struct parts *parts,
                       struct error *error)
{
    struct error cause = {""};
    char *path = memory_format("%s" RANKFILE_SUFFIX, source->stem);
    enum h5_verdict verdict =
        source->has_rank_file ? rankreader_open(path, &parts->file, &cause) : H5_OURS;
    if (verdict == H5_NEWER)
        error_format(error, "cannot read %s: %s", path, cause.text);
    else if (verdict != H5_OURS && !is_gone(source, RANKFILE_SUFFIX))
        summary_note(trace->summary, "Skipped %s: %s.", path, cause.text);
    free(path);
    if (verdict == H5_NEWER || is_closed(parts->file))
        return verdict != H5_NEWER;
    if (source->has_journal && !recovery_check_format(source->stem, error))
        return false;
    parts->journal_is_away = parts->file && recovery_is_on_other_node(source->stem);
    recover(trace, source, settings, parts);
    return true;
}

static void begin_process(struct loader *loader, const struct identity *identity, size_t source)
{
    struct trace *trace = loader->trace;
    struct names *names = &trace->summary->names;
    name_id host = names_add(names, identity->host);
    uint32_t node = catalog_node(trace, host, names_add(names, identity->clock));
    loader->process = VECTOR_ADD(trace->processes);
    *loader->process = (struct process){
        .source = source,
        .worker = trace->team->worker,
        .rank = (int32_t)identity->rank,
        .launcher_rank = (int32_t)identity->rank,
        .size = (int32_t)identity->size,
        .node = node,
        .pid = identity->pid,
        .command = names_add(names, identity->command),
        .affinity = names_add(names, identity->affinity),
        .job = names_add(names, identity->job),
        .selected_ranks = names_add(names, identity->selected_ranks),
        .start_ns = identity->start_boottime_ns,
        .last_ns = identity->start_boottime_ns,
        .start_realtime_ns = identity->start_realtime_ns,
        .flush_period_ns = identity->flush_period_ns,
        .provisional = true,
        .first_item = {trace->packed_events.rows.count, trace->device_events.count,
                       trace->samples.count},
        .first_model = trace->packed_events.models.count,
    };
    loader->cursor.first_model = loader->process->first_model;
}

void source_take_ending(struct loader *loader, const struct commit_row *commit)
{
    struct process *process = loader->process;
    process->provisional = commit->provisional;
    process->first_drop_ns = commit->first_drop_ns;
    process->dropped = 0;
    for (size_t stream = 0; stream < STREAM_COUNT; stream++)
        process->dropped += commit->dropped[stream];
    process->capped_ns = loader_is_plausible(loader, commit->capped_ns) ? commit->capped_ns : 0;
    process->last_ns = max_i64(process->last_ns, commit->last_ns);
    process->ending = (enum ending)min_u64(commit->ending, ENDING_RECOVERED);
}

static bool take_commit(struct loader *loader, struct rankreader *reader, uint64_t index)
{
    struct commit_row commit;
    if (!rankreader_commit(reader, index, &commit) || !loader_is_plausible(loader, commit.last_ns))
        return false;
    /* These hold for its rows, even if only some of those can be read. */
    loader->process->provisional = commit.provisional;
    loader->process->first_drop_ns = commit.first_drop_ns;
    if (!rows_take(loader, reader, &commit))
        return false;
    source_take_ending(loader, &commit);
    return true;
}

static bool take_part(struct loader *loader, struct rankreader *reader, uint64_t commit_count,
                      bool is_last_part)
{
    for (uint64_t index = 0; index < commit_count; index++) {
        loader->is_last_commit = is_last_part && index + 1 == commit_count;
        if (!reader || !take_commit(loader, reader, index))
            return false;
    }
    return true;
}

static void end_process(struct loader *loader)
{
    struct trace *trace = loader->trace;
    struct process *process = loader->process;
    writerwaits_place_rest(loader);
    libraries_finish(loader);
    deviceorder_restore(loader);
    offloads_weave(loader);
    packed_events_add_whole(&trace->packed_events, &loader->cursor,
                            (struct event){.entry_ns = process->last_ns,
                                           .exit_ns = process->last_ns,
                                           .peer = PEER_NONE,
                                           .thread = process->main_thread,
                                           .action = ACTION_END});
    lifetime_finish(loader);
    series_finish(loader);
    process->dropped += loader->implausible;
    process->event_count = trace->packed_events.rows.count - process->first_item[0];
    process->device_event_count = trace->device_events.count - process->first_item[1];
    process->sample_count = trace->samples.count - process->first_item[2];
    map_clear(&loader->ids);
    map_clear(&loader->addresses);
    map_clear(&loader->made);
    map_clear(&loader->collective_kernels);
    free(loader->modules.items);
    free(loader->signatures.items);
    free(loader->last_calls);
    free(loader->text.data);
}

static bool is_sane(const struct identity *identity)
{
    return (uint64_t)identity->rank < RANK_LIMIT && (uint64_t)identity->size <= RANK_LIMIT &&
           (uint64_t)identity->start_boottime_ns < UINT64_C(1) << 62 &&
           (uint64_t)identity->start_realtime_ns < UINT64_C(1) << 62;
}

static void take_parts(struct trace *trace, struct step *step, size_t source,
                       const struct parts *parts, uint64_t max_events)
{
    const char *stem = step->sources.items[source].stem;
    const struct identity *identity = parts->tail ? &parts->tail->identity : &parts->file->identity;
    if (!is_sane(identity) || trace->processes.count >= RANK_LIMIT) {
        summary_note(
            trace->summary,
            "Skipped %s: its rank, size or start is out of range; a job may have up to %d ranks.",
            stem, RANK_LIMIT);
        return;
    }
    struct loader loader = {
        .trace = trace, .worlds = &step->worlds, .first_series = trace->series.count};
    begin_process(&loader, identity, source);
    loader.process->journal_is_away = parts->journal_is_away;
    loader.process->has_snapshots = parts->file && parts->file->format >= 2;
    loader.process->names_other_step = strcmp(identity->step, step->name) != 0;
    uint64_t commit_count =
        parts->tail ? (uint64_t)identity->follows_commits : parts->file->commit_count;
    loader.process->has_budget = parts->file && parts->file->has_pages;
    bool whole = loader.process->has_budget
                     ? budgeted_take(&loader, parts->file, step->sources.count, max_events)
                     : take_part(&loader, parts->file, commit_count, !parts->tail) &&
                           (!parts->tail ||
                            take_part(&loader, parts->tail, parts->tail->commit_count, true));
    loader.process->damaged = !whole;
    end_process(&loader);
    bool empty = loader.process->event_count == 1 && !loader.process->sample_count;
    if (!whole)
        summary_note(trace->summary, "%s" RANKFILE_SUFFIX " is damaged or cut short; %s.", stem,
                     empty ? "it was skipped" : "what comes before the damage was kept");
    if (!whole && empty) {
        /* Its size still tells that the rank is missing. */
        trace->summary->facts.size = max_i64(trace->summary->facts.size, loader.process->size);
        free(loader.process->notes.items);
        free(loader.process->capped_totals.items);
        free(loader.process->blind_spans.items);
        trace->packed_events.rows.count = loader.process->first_item[0];
        trace->packed_events.models.count = loader.process->first_model;
        trace->device_events.count = loader.process->first_item[1];
        trace->processes.count--;
    }
}

bool source_load(struct trace *trace, struct step *step, size_t source,
                 const struct load_settings *settings, struct error *error)
{
    struct parts parts = {0};
    bool loaded = open_parts(trace, &step->sources.items[source], settings, &parts, error);
    if (parts.file || parts.tail)
        take_parts(trace, step, source, &parts, settings->max_events);
    rankreader_close(parts.file);
    rankreader_close(parts.tail);
    return loaded;
}
