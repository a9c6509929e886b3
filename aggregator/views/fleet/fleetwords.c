#include "aggregator/views/fleet/fleetwords.h"

#include "aggregator/views/shared/plural.h"

#include <math.h>
#include <stdio.h>

struct phrase fleetwords_hours(double hours)
{
    struct phrase phrase = {"unknown"};
    if (!isnan(hours))
        snprintf(phrase.words, sizeof phrase.words, hours >= 999 && hours < 1e8 ? "%.0f" : "%.3g",
                 hours);
    return phrase;
}

struct phrase fleetwords_share(double part, double whole)
{
    struct phrase phrase = {"-"};
    double percent = 100 * part / whole;
    if (percent > 0 && percent < 1)
        return (struct phrase){"<1%"};
    if (isfinite(percent))
        snprintf(phrase.words, sizeof phrase.words, "%.0f%%", percent);
    return phrase;
}

struct phrase fleetwords_date(int64_t realtime_s, bool with_time)
{
    struct phrase phrase = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){realtime_s}, &parts))
        strftime(phrase.words, sizeof phrase.words, with_time ? "%Y-%m-%d %H:%M" : "%Y-%m-%d",
                 &parts);
    return phrase;
}

const char *fleetwords_state(enum job_state state)
{
    static const char *const names[JOB_STATE_COUNT] = {
        [JOB_COMPLETE] = "complete", [JOB_FAILED] = "failed", [JOB_PARTIAL] = "partial"};
    return names[state];
}

static void add_loss(struct text *text, double lost, double judged, const char *unit)
{
    text_add(text, "%s of %s %s hours (%s)", fleetwords_hours(lost).words,
             fleetwords_hours(judged).words, unit, fleetwords_share(lost, judged).words);
}

char *fleetwords_headline(const struct fleet *fleet)
{
    const struct job_group *total = &fleet->total;
    struct text text = {0};
    size_t judged = total->jobs - total->unjudged_jobs;
    if (!judged)
        return memory_format("What %s lost is not known", plural_count(total->jobs, "job").words);
    text_add(&text, "%s lost ", plural_count(judged, "job").words);
    add_loss(&text, total->lost_node_hours, total->judged_node_hours, "node");
    if (total->judged_gpu_hours > 0) {
        text_add(&text, " and ");
        add_loss(&text, total->lost_gpu_hours, total->judged_gpu_hours, "GPU");
    }
    return text_release(&text);
}

char *fleetwords_suspect(const struct suspect *suspect)
{
    static const char *const powers[] = {"1",      "10",      "100",      "1,000",
                                         "10,000", "100,000", "a million"};
    struct text text = {0};
    struct phrase first = fleetwords_date(suspect->first_late_realtime_ns / NS_PER_S, false);
    struct phrase last = fleetwords_date(suspect->last_late_realtime_ns / NS_PER_S, false);
    if (suspect->device)
        text_add(&text, "GPU %s of %s", suspect->device, suspect->host);
    else
        text_add(&text, "Node %s", suspect->host);
    text_add(&text, " was late in %zu of its %zu jobs, with %s and %s, ", suspect->late_jobs.count,
             suspect->compared_jobs, plural_count(suspect->programs, "program").words,
             plural_count(suspect->users, "user").words);
    if (strcmp(first.words, last.words) == 0)
        text_add(&text, "on %s", first.words);
    else
        text_add(&text, "from %s to %s", first.words, last.words);
    if (suspect->jobs_since)
        text_add(&text, ", and not in the %s since",
                 plural_count(suspect->jobs_since, "job").words);
    size_t digits = min_u64((size_t)(-suspect->log_chance / M_LN10), COUNT_OF(powers) - 1);
    text_add(&text,
             ". That cost %s node hours; the costliest finding is %s. The chance of a coincidence "
             "is estimated at under 1 in %s.",
             fleetwords_hours(suspect->lost_node_hours).words, suspect->kind, powers[digits]);
    return text_release(&text);
}

char *fleetwords_no_suspect(const struct fleet *fleet)
{
    if (!fleet->compared_nodes && !fleet->compared_gpus)
        return memory_format("No node or GPU could be compared, since that takes jobs on several.");
    return memory_format("Of %s and %s, none was late more often than chance and the programs "
                         "explain.",
                         plural_count(fleet->compared_nodes, "node").words,
                         plural_count(fleet->compared_gpus, "GPU").words);
}

/* Takes over the sentence. */
static void add_note(json_t *notes, bool applies, char *sentence)
{
    if (applies)
        json_array_append_new(notes, json_string(sentence));
    free(sentence);
}

json_t *fleetwords_notes(const struct fleet *fleet)
{
    /* As in a report, a gap of under 1% is not worth a sentence. */
    const double notable_coverage = 0.99;
    const struct job_group *total = &fleet->total;
    size_t gapped = 0;
    VECTOR_EACH (job, fleet->jobs)
        gapped += job->is_judged && job->coverage < notable_coverage;
    json_t *notes = json_array();
    add_note(notes, fleet->skipped.count,
             memory_format("Skipped %s that could not be read.",
                           plural_count(fleet->skipped.count, "path").words));
    add_note(notes, total->unjudged_jobs,
             memory_format("The loss of %s with %s node hours is not known, since too little was "
                           "recorded.",
                           plural_count(total->unjudged_jobs, "further job").words,
                           fleetwords_hours(total->node_hours - total->judged_node_hours).words));
    add_note(
        notes, total->estimated_node_hours > 0,
        memory_format("Of the lost node hours, %s are the ranks' mean waiting, because no "
                      "saving could be replayed. ~ marks a figure that is mostly of that kind.",
                      fleetwords_hours(total->estimated_node_hours).words));
    add_note(notes, gapped,
             memory_format("The record of %s has gaps. What was lost in them is not counted.",
                           plural_count(gapped, "job").words));
    add_note(notes, total->unknown_gpu_jobs,
             memory_format("GPU hours leave out %s whose GPU work was not all recorded.",
                           plural_count(total->unknown_gpu_jobs, "job").words));
    add_note(notes, total->incomplete_jobs,
             memory_format("%s with %s node hours failed or left a partial record. Only findings "
                           "count as lost, not the whole run.",
                           plural_count(total->incomplete_jobs, "job").words,
                           fleetwords_hours(total->incomplete_node_hours).words));
    add_note(notes, fleet->earlier_runs,
             memory_format("Left out %s of steps that ran more than once. 'rankskew merge --run N' "
                           "makes one count.",
                           plural_count(fleet->earlier_runs, "earlier run").words));
    add_note(notes, fleet->copies,
             memory_format("Left out %s of jobs that were found twice.",
                           plural_count(fleet->copies, "duplicate").words));
    add_note(notes, fleet->unmerged_jobs,
             memory_format("%s had to be merged in memory. After 'rankskew merge', a job is read "
                           "much faster.",
                           plural_count(fleet->unmerged_jobs, "job").words));
    return notes;
}
