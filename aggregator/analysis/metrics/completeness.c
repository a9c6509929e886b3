/* Says what is missing, dropped or uncertain. Ranks with the same trouble share a sentence. */
#include "aggregator/analysis/analysis.h"
#include "aggregator/analysis/coverage/coverage.h"
#include "aggregator/summary/paths.h"
#include "aggregator/summary/placeholders.h"

#include <math.h>
#include <string.h>

struct complaint {
    name_id text;
    rank_vector ranks;
};

struct complaints {
    struct summary *summary;
    VECTOR(struct complaint) all;
    struct map places;
};

static void complain(struct complaints *complaints, int32_t rank, name_id text)
{
    size_t place = map_place(&complaints->places, text, complaints->all.count);
    if (place == complaints->all.count)
        VECTOR_ADD(complaints->all)->text = text;
    *VECTOR_ADD(complaints->all.items[place].ranks) = rank;
}

/* What it costs that the record ends at its last commit, without the journal. */
static void describe_cut(struct text *text, const struct trace *trace,
                         const struct process *process)
{
    name_id open_call = process->primary ? trace_row(trace, process)->open_call : 0;
    if (process->has_budget) {
        text_add(text,
                 "killed or still running%s%s. With --budget, up to a second of calls is missing, "
                 "or more if the output stalled",
                 open_call ? ", and last seen in " : "", trace_text(trace, open_call));
        return;
    }
    if (process->journal_is_away)
        text_add(
            text, "killed or still running, and last seen %s%s. The journal was left on the node",
            open_call ? "in " : "outside ",
            open_call ? trace_text(trace, open_call) : libraries_name(process->libraries).words);
    else
        text_add(text, "no journal could be read");
    if (process_lacks_totals(process))
        text_add(text, ", so the totals past --max-size are missing");
    else if (process->journal_is_away)
        text_add(text, ", so up to a second of calls is missing, or more if the output stalled; "
                       "after a kill, 'rankskew merge' launched on the job's nodes recovers them");
    else
        text_add(text, ", so the record ends at the last flush; a lost node costs up to %s, and %s",
                 text_time((double)process->flush_period_ns).words,
                 process->has_snapshots ? "a call that was open for under a second may be unknown"
                                        : "the open call is unknown");
}

static void complain_of_ending(struct complaints *complaints, const struct trace *trace,
                               const struct process *process)
{
    struct names *names = &complaints->summary->names;
    const struct rank_row *row = trace_row(trace, process);
    struct text text = {0};
    bool cut_off = process->ending == ENDING_NONE && !process->damaged && !row->complete;
    if (cut_off)
        describe_cut(&text, trace, process);
    else if (process->primary && !row->complete && process->ending == ENDING_EXIT &&
             process->first_drop_ns && !row->open_call)
        text_add(&text, "exited, and the end of the run is among the dropped records");
    else if (process->primary && !row->complete && !process->damaged)
        text_add(&text, "%s%s%s",
                 process->ending == ENDING_ABRUPT         ? "stopped before the end"
                 : process->ending != ENDING_EXIT         ? "killed or still running"
                 : libraries_have_mpi(process->libraries) ? "exited without finishing MPI"
                                                          : "exited with an error",
                 row->open_call ? ", in " : "", trace_text(trace, row->open_call));
    if (text.length)
        complain(complaints, process->rank, names_take(names, text_release(&text)));
}

static void note_processes(struct trace *trace)
{
    struct summary *summary = trace->summary;
    struct complaints complaints = {.summary = summary};
    VECTOR_EACH (process, trace->processes) {
        complain_of_ending(&complaints, trace, process);
        VECTOR_EACH (note, process->notes)
            complain(&complaints, process->rank, *note);
    }
    VECTOR_EACH (complaint, complaints.all) {
        char *list = text_rank_list(&complaint->ranks);
        summary_note(summary, "R%s: %s.", text_ranks(list).words + 1,
                     summary_text(summary, complaint->text));
        free(list);
        free(complaint->ranks.items);
    }
    free(complaints.all.items);
    map_clear(&complaints.places);
}

static void note_losses(struct trace *trace)
{
    struct summary *summary = trace->summary;
    rank_vector dropping = {0};
    rank_vector capped = {0};
    bool is_threaded = false;
    uint64_t dropped = 0;
    int64_t earliest_cap_ns = INT64_MAX;
    VECTOR_EACH (process, trace->processes) {
        dropped += process->dropped;
        if (process->dropped || process->first_drop_ns)
            *VECTOR_ADD(dropping) = process->rank;
        if (process->capped_ns && !process_lacks_totals(process)) {
            *VECTOR_ADD(capped) = process->rank;
            is_threaded |= process->is_threaded;
            earliest_cap_ns = min_i64(earliest_cap_ns, process->capped_ns);
        }
    }
    char *list = text_rank_list(&dropping);
    if (*list)
        summary_note(summary,
                     "%llu record%s dropped on %s. Ranks are compared over the time in which none "
                     "dropped a call.",
                     (unsigned long long)dropped, dropped == 1 ? " was" : "s were",
                     text_ranks(list).words);
    free(list);
    list = text_rank_list(&capped);
    if (*list)
        summary_note(
            summary,
            "The trace ends at %s on %s, where --max-size was reached. Totals of calls and kernels "
            "cover the whole run; messages, waits, regions and counters do not.%s",
            text_time((double)earliest_cap_ns).words, text_ranks(list).words,
            is_threaded ? " From there on, the calls of further threads count as useful time."
                        : "");
    summary->facts.complete &= !dropping.count;
    free(list);
    free(dropping.items);
    free(capped.items);
}

static void note_unread(struct summary *summary)
{
    /* Of a rank. With fewer, trials on real programs often gave another finding or cost. */
    const int64_t enough_events = 5000;
    bool are_few = summary->facts.events < enough_events * (int64_t)summary->ranks.count;
    if (summary->facts.unread_events)
        summary_note(summary,
                     "The merge left out %lld recorded events, because of --max-events. Without "
                     "that flag, 'rankskew merge' uses more and longer windows.%s",
                     (long long)summary->facts.unread_events,
                     are_few ? " So few may miss a cause, or misjudge its cost." : "");
}

static void note_overlap(struct trace *trace)
{
    if (!trace->runs_overlap)
        return;
    summary_note(trace->summary,
                 "Two runs of this step overlap in time, so their ranks may be crossed and any "
                 "figure wrong. Give jobs that run at once each its own --step or -o.");
    trace->summary->facts.complete = false;
}

static void note_tracer_time(struct summary *summary)
{
    const int64_t worth_a_note_per_cent = 1;
    rank_vector delayed = {0};
    int64_t longest_ns = 0;
    VECTOR_EACH (row, summary->ranks) {
        if (100 * row->tracer_ns > worth_a_note_per_cent * summary_window_ns(row)) {
            *VECTOR_ADD(delayed) = row->rank;
            longest_ns = max_i64(longest_ns, row->tracer_ns);
        }
    }
    char *list = text_rank_list(&delayed);
    if (*list)
        summary_note(summary,
                     "R%s spent %s%s " WRITER_WAIT_WORDS ". That time counts neither as useful "
                     "nor as MPI's.",
                     text_ranks(list).words + 1, delayed.count > 1 ? "up to " : "",
                     text_time((double)longest_ns).words);
    free(list);
    free(delayed.items);
}

static void note_missing(struct trace *trace)
{
    struct summary *summary = trace->summary;
    char *missing = summary_missing_ranks(summary);
    const char *selected = trace_text(trace, trace->processes.items[0].selected_ranks);
    if (*missing) {
        summary_note(summary,
                     "No data from %s%s%s. Figures cover the other ranks, and waiting for the "
                     "missing ones counts as transfer.",
                     text_ranks(missing).words,
                     *selected ? "; recording was limited by --ranks " : "", selected);
        summary->facts.complete = false;
    }
    free(missing);
}

static bool samples_code(const struct trace *trace)
{
    bool samples = false;
    VECTOR_EACH (series, trace->series)
        samples |= series->kind == COUNTER_PATH;
    return samples;
}

static bool has_functions(const struct summary *summary)
{
    bool has = false;
    VECTOR_EACH (total, summary->totals)
        has |= summary_is_sampled(total->kind);
    return has;
}

static void note_stacks(struct summary *summary)
{
    const uint64_t worth_a_note_per_cent = 2;
    struct stack_count count = paths_count_stacks(summary, 0, summary->path_totals.count);
    if (100 * count.cut > worth_a_note_per_cent * count.samples)
        summary_note(summary,
                     "%llu of %llu sampled stacks are cut: they begin with " PLACEHOLDER_CUT
                     ", and their time is missing from their outer callers.",
                     (unsigned long long)count.cut, (unsigned long long)count.samples);
    double lost = 0;
    VECTOR_EACH (counter, summary->counters) {
        if (counter->total > 0 &&
            strcmp(summary_text(summary, counter->name), COUNTER_NAME_LOST_STACKS) == 0)
            lost += counter->total;
    }
    if (100 * lost > (double)(worth_a_note_per_cent * count.samples))
        summary_note(summary,
                     "%.0f stacks were lost, against %llu that were kept, because the writer fell "
                     "behind. The sampled times of functions are that much too short.",
                     lost, (unsigned long long)count.samples);
}

/* Outside a budget's windows, each rank has rows whose partners the others did not keep. */
static void note_unmatched(struct summary *summary)
{
    const struct job_facts *facts = &summary->facts;
    if (coverage_has_windows(summary)) {
        if (coverage_unmatched(summary) && !coverage_has_partners(summary))
            summary_note(summary,
                         "Not matched, so not fully searched for waits: %lld receives and "
                         "collective calls in the windows.",
                         (long long)coverage_unmatched(summary));
    } else if (facts->unmatched_sends || coverage_unmatched(summary)) {
        summary_note(
            summary,
            "Not matched, so not fully searched for waits: %lld send%s, %lld receive%s, "
            "%lld collective call%s.",
            (long long)facts->unmatched_sends, facts->unmatched_sends == 1 ? "" : "s",
            (long long)facts->unmatched_receives, facts->unmatched_receives == 1 ? "" : "s",
            (long long)facts->unmatched_collectives, facts->unmatched_collectives == 1 ? "" : "s");
    }
}

static void note_analysis(const struct trace *trace)
{
    struct summary *summary = trace->summary;
    const struct job_facts *facts = &summary->facts;
    size_t unbounded = 0;
    bool paused = false;
    bool has_told_why = false;
    VECTOR_EACH (node, summary->nodes)
        unbounded += node->clock_bound_ns == UNKNOWN;
    VECTOR_EACH (row, summary->ranks) {
        paused |= row->paused_ns > 0;
        has_told_why |= row->gaps >> GAP_STACKS & 1;
    }
    if (paused)
        summary_note(summary,
                     "Recording was paused for part of the run; figures leave that time out%s.",
                     trace->pauses_agree ? "" : ", on all ranks, since they did not pause alike");
    note_unmatched(summary);
    if (unbounded)
        summary_note(
            summary,
            "%zu node%s set by the wall clock or by one-way messages, with no bound, for lack of "
            "two-way communication.",
            unbounded, unbounded == 1 ? " is" : "s are");
    if (facts->acausal_messages)
        summary_note(summary,
                     "The clocks could not be fitted fully: %lld message%s to arrive before "
                     "being sent.",
                     (long long)facts->acausal_messages,
                     facts->acausal_messages == 1 ? " seems" : "s seem");
    if (summary->findings.count && !has_functions(summary) && !has_told_why &&
        !summary->devices.count && facts->complete)
        summary_note(summary, "Functions were not sampled: %s.",
                     samples_code(trace) ? "the sampled threads hardly ran outside MPI"
                                         : "it was turned off, or perf_event is forbidden there");
}

static void assess(struct trace *trace, void *state)
{
    (void)state;
    if (!team_leads(trace->team))
        return;
    struct summary *summary = trace->summary;
    /* What reading and the other passes have noted is of less weight, and goes last. */
    __typeof__(summary->notes) earlier = summary->notes;
    memset(&summary->notes, 0, sizeof summary->notes);
    summary->facts.complete = true;
    VECTOR_EACH (row, summary->ranks)
        summary->facts.complete &= row->complete && !coverage_lacks_calls(row);
    note_overlap(trace);
    note_missing(trace);
    note_processes(trace);
    note_losses(trace);
    note_unread(summary);
    note_tracer_time(summary);
    VECTOR_EACH (note, earlier)
        *VECTOR_ADD(summary->notes) = *note;
    free(earlier.items);
    note_stacks(summary);
    note_analysis(trace);
}

const struct product findings_product = {.name = "findings"};

const struct pass completeness_pass = {
    .name = "completeness",
    .needs = PRODUCTS(&rank_times_product, &devices_product, &findings_product, &bypass_product),
    .begin = assess,
};
