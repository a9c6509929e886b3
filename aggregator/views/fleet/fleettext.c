/* A fleet in a terminal. */
#include "aggregator/views/compare/textrows.h"
#include "aggregator/views/fleet/fleetwords.h"
#include "aggregator/views/fleet/views.h"
#include "aggregator/views/shared/plural.h"

#include <math.h>

enum {
    USUAL_ROWS = 5,
    USUAL_PERIODS = 7,
    FINDING_LINES = 2,
    DAY_S = 24 * 3600,
    NAME_WIDTH = 20,
    /* Of the columns before the last: the name, the jobs, the node hours, their share and the GPU
     * hours, with the space after each. */
    FIGURES_WIDTH = NAME_WIDTH + 7 + 10 + 6 + 10 + 2,
};

struct table_row {
    const char *name;
    struct phrase jobs;
    struct phrase node_hours;
    struct phrase share;
    struct phrase gpu_hours;
    const char *why;
};

static struct phrase lost_hours(double lost, double estimated)
{
    struct phrase phrase;
    snprintf(phrase.words, sizeof phrase.words, "%s%.100s", estimated > lost / 2 ? "~" : "",
             fleetwords_hours(lost).words);
    return phrase;
}

static void print_row(const struct terminal *terminal, struct table_row row)
{
    terminal_cell(terminal, row.name, NAME_WIDTH);
    fprintf(terminal->stream, " %6s %9s %5s %9s%s", row.jobs.words, row.node_hours.words,
            row.share.words, row.gpu_hours.words, *row.why ? "  " : "");
    struct terminal rest = *terminal;
    rest.width -= FIGURES_WIDTH;
    terminal_line(&rest, "%s", row.why);
}

static void print_titles(const struct terminal *terminal, const char *name, const char *why)
{
    fputc('\n', terminal->stream);
    terminal_style(terminal, STYLE_STRONG);
    print_row(terminal, (struct table_row){name, {"Jobs"}, {"Node h"}, {"Share"}, {"GPU h"}, why});
    terminal_style(terminal, STYLE_PLAIN);
}

static void print_title(const struct terminal *terminal, const char *title)
{
    fputc('\n', terminal->stream);
    terminal_style(terminal, STYLE_STRONG);
    terminal_line(terminal, "%s", title);
    terminal_style(terminal, STYLE_PLAIN);
}

static void print_group(const struct terminal *terminal, const char *name,
                        const struct job_group *group)
{
    struct text why = {0};
    for (size_t index = 0; index < min_u64(group->reasons.count, 2); index++) {
        const struct reason *reason = &group->reasons.items[index];
        text_add(&why, "%s%s %s", index ? ", " : "", reason->kind,
                 fleetwords_share(reason->lost_node_hours, group->lost_node_hours).words);
    }
    print_row(terminal, (struct table_row){
                            name, text_count(group->jobs),
                            lost_hours(group->lost_node_hours, group->estimated_node_hours),
                            fleetwords_share(group->lost_node_hours, group->judged_node_hours),
                            fleetwords_hours(group->lost_gpu_hours), why.data ? why.data : ""});
    free(why.data);
}

static void print_groups(const struct terminal *terminal, const char *title,
                         const group_vector *groups, size_t limit)
{
    print_titles(terminal, title, "Why");
    for (size_t index = 0; index < min_u64(groups->count, limit); index++)
        print_group(terminal, groups->items[index].name, &groups->items[index]);
    textrows_print_rest(terminal, groups->count, limit);
}

static void print_kinds(const struct terminal *terminal, const struct job_group *total,
                        size_t limit)
{
    if (total->reasons.count)
        print_titles(terminal, "Lost, by kind", "");
    for (size_t index = 0; index < min_u64(total->reasons.count, limit); index++) {
        const struct reason *reason = &total->reasons.items[index];
        print_row(terminal, (struct table_row){
                                reason->kind, text_count(reason->jobs),
                                lost_hours(reason->lost_node_hours, reason->estimated_node_hours),
                                fleetwords_share(reason->lost_node_hours, total->judged_node_hours),
                                fleetwords_hours(reason->lost_gpu_hours), ""});
    }
    textrows_print_rest(terminal, total->reasons.count, limit);
}

static void print_trend(const struct terminal *terminal, const struct fleet *fleet, size_t limit)
{
    if (fleet->trend.count < 2)
        return;
    char *title = memory_format("Lost, by %s", fleet->period.name);
    size_t first = fleet->trend.count - min_u64(fleet->trend.count, limit);
    print_titles(terminal, title, "Why");
    if (first)
        terminal_line(terminal, "  %zu earlier, shown by --all", first);
    for (size_t index = first; index < fleet->trend.count; index++) {
        const struct job_group *period = &fleet->trend.items[index];
        print_group(terminal,
                    fleetwords_date(period->start_realtime_s, fleet->period.length_s < DAY_S).words,
                    period);
    }
    free(title);
}

/* Takes over the text. */
static void print_numbered(const struct terminal *terminal, size_t index, char *text)
{
    char lead[32];
    snprintf(lead, sizeof lead, "%2zu. ", index + 1);
    terminal_paragraph(terminal, lead, text, 0);
    free(text);
}

static void print_suspects(const struct terminal *terminal, const struct fleet *fleet, size_t limit)
{
    print_title(terminal, "Suspects");
    for (size_t index = 0; index < min_u64(fleet->suspects.count, limit); index++)
        print_numbered(terminal, index, fleetwords_suspect(&fleet->suspects.items[index]));
    textrows_print_rest(terminal, fleet->suspects.count, limit);
    if (fleet->suspects.count)
        return;
    char *none = fleetwords_no_suspect(fleet);
    terminal_paragraph(terminal, "    ", none, 0);
    free(none);
}

static char *describe_job(const struct fleet *fleet, const struct fleet_job *job)
{
    struct text text = {0};
    double lost_s = job_lost_s(job);
    text_add(&text, "%s of %s, %s on %s", fleet_text(fleet, job->program),
             fleet_text(fleet, job->user), fleetwords_state(job->state),
             plural_count((size_t)job->nodes, "node").words);
    if (!job->losses.count) {
        text_add(&text, job->is_judged ? ", has no finding." : ", left too little to judge.");
        return text_release(&text);
    }
    text_add(
        &text, ", lost %s node hours (%s)",
        lost_hours(job_node_hours(job, lost_s), job_node_hours(job, job_estimated_s(job))).words,
        fleetwords_share(lost_s, job->run_s).words);
    if (job->gpus > 0)
        text_add(&text, " and %s GPU hours", fleetwords_hours(job_gpu_hours(job, lost_s)).words);
    text_add(&text, ": %s", fleet_text(fleet, job->losses.items[0].kind));
    return text_release(&text);
}

static void print_jobs(const struct terminal *terminal, const struct fleet *fleet, size_t limit)
{
    print_title(terminal, "Jobs");
    for (size_t index = 0; index < min_u64(fleet->jobs.count, limit); index++) {
        const struct fleet_job *job = &fleet->jobs.items[index];
        print_numbered(terminal, index, describe_job(fleet, job));
        /* A path is neither cut nor folded, so that it can be copied into a command. */
        char *path = terminal_escape(job->path);
        fprintf(terminal->stream, "    %s\n", path);
        free(path);
        terminal_style(terminal, STYLE_FAINT);
        if (job->finding)
            terminal_paragraph(terminal, "    ",
                               json_string_value(json_object_get(job->finding, "text")),
                               limit == SIZE_MAX ? 0 : FINDING_LINES);
        terminal_style(terminal, STYLE_PLAIN);
    }
    textrows_print_rest(terminal, fleet->jobs.count, limit);
}

static void print_notes(const struct terminal *terminal, const struct fleet *fleet, size_t limit)
{
    json_t *notes = fleetwords_notes(fleet);
    if (json_array_size(notes))
        print_title(terminal, "Notes");
    for (size_t index = 0; index < json_array_size(notes); index++)
        terminal_paragraph(terminal, "  - ", json_string_value(json_array_get(notes, index)), 0);
    json_decref(notes);
    if (fleet->skipped.count)
        print_title(terminal, "Skipped");
    for (size_t index = 0; index < min_u64(fleet->skipped.count, limit); index++) {
        const struct skipped *skipped = &fleet->skipped.items[index];
        char *line = memory_format("%s: %s", skipped->path, skipped->reason);
        terminal_paragraph(terminal, "  - ", line, 0);
        free(line);
    }
    textrows_print_rest(terminal, fleet->skipped.count, limit);
}

void fleettext_print(const struct terminal *terminal, const struct fleet *fleet, bool everything)
{
    size_t limit = everything ? SIZE_MAX : USUAL_ROWS;
    char *headline = fleetwords_headline(fleet);
    terminal_style(terminal, STYLE_STRONG);
    terminal_paragraph(terminal, "", headline, 0);
    terminal_style(terminal, STYLE_PLAIN);
    free(headline);
    terminal_line(terminal, "Started from %s to %s UTC",
                  fleetwords_date(fleet->first_realtime_ns / NS_PER_S, true).words,
                  fleetwords_date(fleet->last_realtime_ns / NS_PER_S, true).words);
    print_suspects(terminal, fleet, limit);
    print_jobs(terminal, fleet, limit);
    print_kinds(terminal, &fleet->total, limit);
    print_groups(terminal, "Lost, by program", &fleet->programs, limit);
    print_groups(terminal, "Lost, by user", &fleet->users, limit);
    print_trend(terminal, fleet, everything ? SIZE_MAX : USUAL_PERIODS);
    print_notes(terminal, fleet, limit);
}
