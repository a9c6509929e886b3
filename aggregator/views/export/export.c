#include "aggregator/views/export/export.h"

#include "aggregator/summary/code_words.h"
#include "aggregator/summary/coverage.h"
#include "aggregator/summary/paths.h"
#include "aggregator/util/progress.h"
#include "aggregator/views/shared/plural.h"
#include "aggregator/views/shared/target.h"
#include "common/format/record.h"

#include <string.h>
#include <unistd.h>

#ifdef RANKSKEW_HAS_OTF2
#define OTF2_WRITE otf2_write
#else
#define OTF2_WRITE NULL
#endif

static const char *const otf2_entries[] = {"traces.otf2", "traces.def", "traces", NULL};

const struct export_format export_formats[] = {
    {"perfetto", NULL, true, perfetto_write, NULL},
    {"otf2", otf2_entries, true, OTF2_WRITE, "OTF2 3.0"},
    {"csv", NULL, false, csv_write, NULL},
    {"folded", NULL, false, folded_write, NULL},
    {0},
};

bool export_write(const struct export_format *format, struct export_job *job, const char *job_path,
                  const char *output, struct error *error)
{
    /* First, because the target's scratch directory replaces one that may hold the job file. */
    job->reader = timelinereader_open(job_path, job->summary, error);
    if (!job->reader)
        return false;
    struct target target;
    bool written = target_open(&target, output, format->entries, error);
    job->stream = target.stream;
    job->directory = target.draft;
    job->to_terminal = target.stream && isatty(fileno(target.stream));
    /* Anything written directly may go to the terminal that would show the progress. */
    if (target.draft)
        progress_begin("exporting ranks", job->summary->ranks.count);
    if (written && !format->write(job, error)) {
        error_prefix(error, "cannot write %s", output);
        written = false;
    }
    written &= timelinereader_close(job->reader, written ? error : NULL);
    written = written && target_commit(&target, error);
    target_close(&target);
    progress_end();
    return written;
}

bool export_takes_rank(const struct export_job *job, size_t row)
{
    return selection_has_rank(&job->selection, job->summary->ranks.items[row].rank) &&
           !(job->stream && ferror(job->stream));
}

char *export_site_path(const struct summary *summary, uint32_t site)
{
    uint32_t path = site < summary->sites.count ? summary->sites.items[site].path : 0;
    uint32_t steps[PATHS_DEPTH_LIMIT];
    size_t depth = paths_has_callers(summary, path) ? paths_unfold(summary, path, steps) : 0;
    struct text words = {0};
    for (size_t level = 0; level < depth; level++) {
        if (code_words_is_telling(summary, steps[level]))
            text_add(&words, "%s%s", words.length ? " > " : "",
                     summary_text(summary, paths_frame(summary, steps[level])->function));
    }
    return text_release(&words);
}

char *export_thread_name(uint32_t thread)
{
    struct text name = {0};
    if (thread >> 16)
        text_add(&name, "process %u, ", thread >> 16);
    if (thread & UINT16_MAX)
        text_add(&name, "thread %u", thread & UINT16_MAX);
    else
        text_add(&name, "main thread");
    return text_release(&name);
}

char *export_device_name(const struct summary *summary, int32_t device)
{
    if (device < 0 || (size_t)device >= summary->devices.count)
        return memory_format("GPU");
    return memory_format("GPU %s", summary_text(summary, summary->devices.items[device].address));
}

char *export_counter_name(const struct summary *summary, const struct timeline_sample *sample)
{
    const char *name = summary_text(summary, sample->name);
    if (sample->device < 0)
        return memory_format("%s%s", name, sample->scope == SCOPE_NODE ? " (node-wide)" : "");
    char *device = export_device_name(summary, sample->device);
    char *whole = memory_format("%s (%s%s)", name, device,
                                sample->scope == SCOPE_RANK ? "" : ", device-wide");
    free(device);
    return whole;
}

struct phrase export_cut_traces(const struct export_job *job)
{
    struct phrase phrase = {""};
    size_t count = 0;
    VECTOR_EACH (rank, job->summary->ranks)
        count += rank->trace_end_ns != UNKNOWN && rank->trace_end_ns < job->selection.to_ns &&
                 selection_has_rank(&job->selection, rank->rank);
    if (coverage_has_windows(job->summary))
        snprintf(phrase.words, sizeof phrase.words, "--budget kept only windows of the run");
    else if (count)
        snprintf(phrase.words, sizeof phrase.words, "the trace of %.40s ends early",
                 plural_count(count, "rank").words);
    return phrase;
}

char *export_describe(const struct export_job *job)
{
    const struct job_facts *facts = &job->summary->facts;
    char *part = selection_describe(&job->selection);
    struct phrase cut = export_cut_traces(job);
    char *raw =
        memory_format("%s job, step %s%s%s%s%s", facts->complete ? "Complete" : "PARTIAL",
                      facts->step, *part ? ", " : "", part, *cut.words ? "; " : "", cut.words);
    struct names valid = {0};
    char *whole = memory_format("%s", names_text(&valid, names_take(&valid, raw)));
    names_clear(&valid);
    free(part);
    return whole;
}
