#include "aggregator/read/load.h"

#include "aggregator/read/files/runs.h"
#include "aggregator/read/source.h"
#include "aggregator/read/unite.h"
#include "aggregator/util/progress.h"
#include "common/format/identity.h"

#include <stdio.h>

/* Opening a file costs about as much as reading this many bytes of it. */
#define OPENING_BYTES (8 * KIB)

static int compare_sources(const void *left, const void *right)
{
    const struct source *first = left;
    const struct source *second = right;
    int order = COMPARE(first->rank, second->rank);
    return order ? order : COMPARE(first->place, second->place);
}

static double weight_of(const struct source *source)
{
    return source->foreign || source->left_out ? 0 : (double)(source->bytes + OPENING_BYTES);
}

/* Sorts the sources by rank, and gives each worker a range of whole ranks, of about equal size. */
static void deal_out(struct step *step, uint32_t workers)
{
    double total = 1;
    double before = 0;
    VECTOR_SORT(step->sources, compare_sources);
    VECTOR_EACH (source, step->sources)
        total += weight_of(source);
    VECTOR_EACH (source, step->sources) {
        bool same_rank = source > step->sources.items && source[-1].rank == source->rank;
        double middle = before + weight_of(source) / 2;
        source->worker = same_rank
                             ? source[-1].worker
                             : (uint32_t)min_u64((uint64_t)(middle / total * workers), workers - 1);
        before += weight_of(source);
    }
}

/* A process without MPI belongs to the world rank of its task's MPI process. */
static void adopt_world_ranks(struct trace *trace)
{
    struct map world_ranks = {0};
    VECTOR_EACH (process, trace->processes) {
        if (process->has_world)
            map_set(&world_ranks, (uint64_t)process->launcher_rank, (uint64_t)process->rank + 1);
    }
    VECTOR_EACH (process, trace->processes) {
        uint64_t found = map_get(&world_ranks, (uint64_t)process->launcher_rank);
        if (!process->has_world && found)
            process->rank = (int32_t)(found - 1);
    }
    map_clear(&world_ranks);
}

static struct trace *load_sources(struct step *step, const struct load_settings *settings,
                                  uint32_t workers, struct error *error)
{
    struct trace *trace = trace_create(settings->team);
    bool loaded = true;
    size_t own_count = 0;
    deal_out(step, workers);
    worlds_forget_claims(&step->worlds);
    VECTOR_EACH (source, step->sources)
        own_count += source->worker == settings->team->worker;
    progress_begin("reading the ranks' files", own_count);
    VECTOR_EACH (source, step->sources) {
        if (!loaded || source->worker != settings->team->worker)
            continue;
        if (source->foreign)
            summary_note(trace->summary, "Skipped %s" RANKFILE_SUFFIX ": it is of another step.",
                         source->stem);
        else if (!source->left_out)
            loaded =
                source_load(trace, step, (size_t)(source - step->sources.items), settings, error);
        progress_advance(1);
    }
    loaded = team_agree(settings->team, loaded, error);
    if (loaded) {
        trace = unite_traces(trace);
        worlds_share(&step->worlds, settings->team);
    }
    if (loaded && !trace->processes.count) {
        const struct summary *summary = trace->summary;
        loaded =
            FAIL(error, "%s holds no rank file that can be read. %s", step->directory,
                 summary->notes.count ? summary_text(summary, summary->notes.items[0].text) : "");
    }
    if (loaded)
        return trace;
    trace_destroy(trace);
    return NULL;
}

/* Where no file names the step, its directory was renamed, and all of them belong. */
static bool mark_foreign(const struct trace *trace, const struct step *step)
{
    size_t others = 0;
    VECTOR_EACH (process, trace->processes)
        others += process->names_other_step;
    if (others == 0 || others == trace->processes.count)
        return false;
    VECTOR_EACH (process, trace->processes)
        step->sources.items[process->source].foreign = process->names_other_step;
    return true;
}

/* A file is named after the launcher's number, which need not be its rank. Returns whether any was
 * dealt out or read under a wrong one. The last reading's numbers of spawned ranks must stand. */
static bool correct_ranks(struct trace *trace, struct step *step, bool is_last_reading)
{
    bool wrong = !is_last_reading && worlds_number(&step->worlds, trace);
    adopt_world_ranks(trace);
    VECTOR_EACH (process, trace->processes) {
        wrong |= step->sources.items[process->source].rank != process->rank;
        step->sources.items[process->source].rank = process->rank;
    }
    return wrong;
}

static void describe_job(struct trace *trace, const struct step *step)
{
    struct job_facts *facts = &trace->summary->facts;
    const struct process *first = &trace->processes.items[0];
    snprintf(facts->step, sizeof facts->step, "%s", step->name);
    snprintf(facts->job, sizeof facts->job, "%s", trace_text(trace, first->job));
    snprintf(facts->command, sizeof facts->command, "%s", trace_text(trace, first->command));
    facts->source_fingerprint = (int64_t)step->fingerprint;
    VECTOR_EACH (process, trace->processes) {
        facts->events +=
            (int64_t)(process->event_count + process->device_event_count + process->sample_count);
        facts->unread_events += (int64_t)process->unread_events;
    }
}

struct trace *load_step(struct step *step, const struct load_settings *settings,
                        struct error *error)
{
    uint32_t workers = settings->team->size;
    VECTOR_EACH (source, step->sources)
        source->left_out = false;
    struct trace *trace = load_sources(step, settings, workers, error);
    if (trace && mark_foreign(trace, step)) {
        trace_destroy(trace);
        trace = load_sources(step, settings, workers, error);
    }
    if (!trace)
        return NULL;
    int64_t runs = runs_select(trace, step, settings->run);
    if (settings->run > runs || runs > 1) {
        trace_destroy(trace);
        trace = settings->run > runs ? NULL : load_sources(step, settings, workers, error);
    }
    if (settings->run > runs)
        error_format(error, "step %s has no run %lld; it has %lld", step->name,
                     (long long)settings->run, (long long)runs);
    /* The ranks of a job that is just starting may change yet again. The leader then takes all. */
    for (int attempt = 0; trace && correct_ranks(trace, step, attempt == 2) && attempt < 2;
         attempt++) {
        trace_destroy(trace);
        trace = load_sources(step, settings, attempt ? 1 : workers, error);
    }
    if (!trace)
        return NULL;
    worlds_describe(&step->worlds, trace);
    trace_settle(trace);
    worlds_mark_rows(&step->worlds, trace);
    trace->runs_overlap = step->runs_overlap;
    trace->summary->facts.runs = runs;
    trace->summary->facts.run = settings->run ? settings->run : runs;
    describe_job(trace, step);
    return trace;
}
