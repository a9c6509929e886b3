#include "aggregator/pipeline/clean.h"

#include "aggregator/pipeline/readback.h"
#include "aggregator/pipeline/stored.h"
#include "aggregator/read/budget/pagefile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHANGED "they changed during the merge, so the job is still running"
#define ENDED_ADVICE "once the job is over, add --ended"

/* A writer's last commit says how its process ended. */
static bool is_closed(const struct source *source)
{
    struct rankreader *reader = NULL;
    struct commit_row last = {0};
    char *path = memory_format("%s" RANKFILE_SUFFIX, source->stem);
    if (rankreader_open(path, &reader, NULL) == H5_OURS && reader->has_pages) {
        struct pagefile file;
        if (pagefile_read(&file, reader, 0))
            last = file.state.batch->commit;
        pagefile_clear(&file);
    } else if (reader && !rankreader_commit(reader, reader->commit_count - 1, &last)) {
        last.ending = ENDING_NONE;
    }
    rankreader_close(reader);
    free(path);
    return last.ending;
}

static bool check_over(const struct step *step, const struct summary *summary, struct error *error)
{
    VECTOR_EACH (source, step->sources) {
        if (!is_closed(source))
            return FAIL(error, "rank %d was killed or is still running; " ENDED_ADVICE,
                        source->rank);
    }
    return (int64_t)summary->ranks.count >= summary->facts.size ||
           FAIL(error, "some ranks have no files, and may be yet to start; " ENDED_ADVICE);
}

/* The merge names each file that it skipped or could not read to its end, by its path. */
static bool check_all_taken(const struct step *step, const struct summary *summary,
                            struct error *error)
{
    VECTOR_EACH (note, summary->notes) {
        const char *text = summary_text(summary, note->text);
        if (!strstr(text, step->directory))
            continue;
        VECTOR_EACH (source, step->sources) {
            if (strstr(text, source->stem))
                return FAIL(error, "not all of %s could be merged; move its files away first",
                            source->stem);
        }
    }
    return true;
}

static bool check_run(const struct step *step, const struct merged *merged, struct error *error)
{
    if (merged->summary->facts.source_fingerprint != (int64_t)step->fingerprint)
        return FAIL(error, CHANGED);
    if (merged->summary->facts.unread_events)
        return FAIL(error, "they hold windows that --max-events left out");
    return check_all_taken(step, merged->summary, error) && readback_check(merged->job_path, error);
}

static bool keep_earlier_runs(const struct merge_request *request, const struct step *step,
                              int64_t runs, struct error *error)
{
    struct merge_request earlier = *request;
    earlier.path = step->directory;
    earlier.step = NULL;
    bool kept = true;
    for (earlier.run = 1; kept && earlier.run < runs; earlier.run++) {
        struct merged merged;
        kept = merge_obtain(&earlier, &merged, error) && check_run(step, &merged, error);
        merged_clear(&merged);
    }
    return kept;
}

/* Somebody who links to other files, to merge them along, does not mean them to be removed. */
static bool check_no_links(const struct step *step, struct error *error)
{
    bool has_none = true;
    VECTOR_EACH (source, step->sources) {
        struct stat status;
        char *stem = memory_format("%s", source->stem);
        const char *host = dirname(stem);
        if (has_none && lstat(host, &status) == 0 && S_ISLNK(status.st_mode))
            has_none = FAIL(error, "%s is a symbolic link", host);
        free(stem);
    }
    return has_none;
}

static bool check_unchanged(const struct step *step, struct error *error)
{
    struct step *now = step_find(step->directory, NULL, NULL);
    bool same = now && now->fingerprint == step->fingerprint;
    step_destroy(now);
    return same || FAIL(error, CHANGED);
}

static bool put_mark(const char *path, const struct step *step, struct error *error)
{
    int mark = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool put = mark >= 0 && dprintf(mark, "%" PRIx64 "\n", step_latest_start_us(step)) > 0 &&
               (fsync(mark) == 0 || errno == EINVAL);
    if (!put)
        error_format(error, "cannot write %s: %s", path, strerror(errno));
    if (mark >= 0)
        close(mark);
    if (mark >= 0 && !put)
        unlink(path);
    return put;
}

/* The host's directory goes with its last file. */
static bool remove_source(const struct source *source, size_t *removed, struct error *error)
{
    /* A kill can leave the drafts. */
    static const char *const suffixes[] = {RANKFILE_SUFFIX ".new", JOURNAL_SUFFIX ".new",
                                           JOURNAL_SUFFIX, RANKFILE_SUFFIX};
    bool gone = true;
    for (size_t index = 0; gone && index < COUNT_OF(suffixes); index++) {
        char *path = memory_format("%s%s", source->stem, suffixes[index]);
        if (unlink(path) == 0)
            ++*removed;
        else if (errno != ENOENT)
            gone = FAIL(error, "cannot remove %s: %s", path, strerror(errno));
        free(path);
    }
    char *stem = memory_format("%s", source->stem);
    rmdir(dirname(stem));
    free(stem);
    return gone;
}

static bool may_remove(const struct merge_request *request, const struct merged *merged,
                       const struct step *step, bool has_ended, struct error *error)
{
    if (!check_no_links(step, error))
        return false;
    if (stored_is_left_over(step))
        return readback_check(merged->job_path, error);
    return check_run(step, merged, error) &&
           (has_ended || check_over(step, merged->summary, error)) &&
           keep_earlier_runs(request, step, merged->summary->facts.runs, error) &&
           check_unchanged(step, error);
}

bool clean_step(const struct merge_request *request, const struct merged *merged, bool has_ended,
                size_t *removed, struct error *error)
{
    char *job_path = memory_format("%s", merged->job_path);
    const char *directory = dirname(job_path);
    char *mark = memory_format("%s/" STORED_REMOVAL_MARK, directory);
    struct step *step = step_find(directory, NULL, NULL);
    bool done = !step || (may_remove(request, merged, step, has_ended, error) &&
                          (stored_is_left_over(step) || put_mark(mark, step, error)));
    if (!done)
        error_prefix(error, "the rank files are kept");
    *removed = 0;
    for (size_t index = 0; done && step && index < step->sources.count; index++)
        done = remove_source(&step->sources.items[index], removed, error);
    if (done)
        unlink(mark);
    step_destroy(step);
    free(mark);
    free(job_path);
    return done;
}
