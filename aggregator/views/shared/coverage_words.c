#include "aggregator/views/shared/coverage_words.h"

#include "aggregator/summary/findings.h"
#include "aggregator/summary/states.h"
#include "aggregator/views/shared/plural.h"
#include "common/format/record.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A gap below this share of the run, or of its calls, is left to the notes and the JSON. */
#define NOTABLE_SHARE 0.01

/* Takes over `ranks` and `text`. */
static void add(gap_vector *gaps, const char *reason, char *ranks, char *text, bool changes_reading)
{
    *VECTOR_ADD(*gaps) = (struct gap){reason, ranks, text, changes_reading};
}

static char *list_ranks(rank_vector *ranks)
{
    char *list = text_rank_list(ranks);
    free(ranks->items);
    return list;
}

static void add_unrecorded(gap_vector *gaps, const struct summary *summary)
{
    static const struct {
        const char *reason;
        const char *words;
        unsigned subjects;
        bool changes_reading;
    } kinds[] = {
        {"untraced_calls", "communicated outside any traced call", 1U << GAP_CALLS, true},
        {"untraced_gpu", "may have done GPU work that was not recorded",
         1U << GAP_KERNELS | 1U << GAP_COPIES, true},
        {"unsampled_threads", "had threads whose stacks or states were not recorded",
         1U << GAP_STACKS | 1U << GAP_PYTHON | 1U << GAP_STATES, false},
    };
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        rank_vector ranks = {0};
        VECTOR_EACH (row, summary->ranks) {
            if (row->gaps & kinds[kind].subjects)
                *VECTOR_ADD(ranks) = row->rank;
        }
        if (!ranks.count)
            continue;
        char *list = list_ranks(&ranks);
        add(gaps, kinds[kind].reason, list,
            memory_format("%s %s", text_ranks(list).words, kinds[kind].words),
            kinds[kind].changes_reading);
    }
}

/* The spans with one reason, within the run. */
struct spans {
    char *ranks;
    int64_t first_ns;
    int64_t total_ns;
    bool is_notable;
};

static struct spans gather_spans(const struct summary *summary, enum span_reason reason)
{
    struct interval run = {INT64_MAX, INT64_MIN};
    VECTOR_EACH (row, summary->ranks)
        run = (struct interval){min_i64(run.start_ns, row->start_ns),
                                max_i64(run.end_ns, row->end_ns)};
    interval_vector times = {0};
    rank_vector ranks = {0};
    int64_t first_ns = INT64_MAX;
    VECTOR_EACH (span, summary->blind_spans) {
        struct interval time =
            interval_within((struct interval){span->start_ns, span->end_ns}, run);
        if (span->reason != reason || time.end_ns <= time.start_ns)
            continue;
        intervals_add(&times, time);
        first_ns = min_i64(first_ns, span->start_ns);
        if (span->rank != ALL_RANKS)
            *VECTOR_ADD(ranks) = span->rank;
    }
    intervals_unite(&times);
    int64_t total_ns = intervals_overlap_ns(&times, run);
    free(times.items);
    return (struct spans){list_ranks(&ranks), first_ns, total_ns,
                          (double)total_ns > NOTABLE_SHARE * (double)(run.end_ns - run.start_ns)};
}

static char *describe_spans(const struct summary *summary, enum span_reason reason,
                            const struct spans *spans)
{
    struct phrase ranks = text_ranks(spans->ranks);
    struct phrase total = text_time((double)spans->total_ns);
    struct phrase first = text_time((double)spans->first_ns);
    switch (reason) {
    case SPAN_CAPPED:
        return memory_format("%s reached --max-size at %s%s", ranks.words, first.words,
                             summary_gaps(summary).has_only_sums
                                 ? " (efficiencies and totals of calls cover the whole run)"
                                 : "");
    case SPAN_THINNED:
        return memory_format("--budget kept only windows of the run");
    case SPAN_PAUSED:
        return memory_format("%s paused for %s, out of step with the others", ranks.words,
                             total.words);
    case SPAN_DROPPED:
        return memory_format("%s dropped calls for %s", ranks.words, total.words);
    case SPAN_JUMPED:
        return memory_format("%s left a call by a jump or an exception, which hides %s",
                             ranks.words, total.words);
    case SPAN_CUT_OFF:
        return memory_format("the record of %s ends early, at %s", ranks.words, first.words);
    default:
        return memory_format("the whole job was suspended for %s", total.words);
    }
}

static void add_spans(gap_vector *gaps, const struct summary *summary)
{
    static const char *const reasons[] = {
        [SPAN_CAPPED] = "cap",    [SPAN_PAUSED] = "pause",    [SPAN_DROPPED] = "drop",
        [SPAN_JUMPED] = "jump",   [SPAN_CUT_OFF] = "cut_off", [SPAN_SUSPENDED] = "suspended",
        [SPAN_THINNED] = "budget"};
    for (enum span_reason reason = 0; reason < COUNT_OF(reasons); reason++) {
        if (!reasons[reason])
            continue;
        struct spans spans = gather_spans(summary, reason);
        if (spans.total_ns)
            add(gaps, reasons[reason], spans.ranks, describe_spans(summary, reason, &spans),
                spans.is_notable || reason == SPAN_THINNED);
        else
            free(spans.ranks);
    }
}

static bool has_reason(const gap_vector *gaps, const char *reason)
{
    bool has = false;
    VECTOR_EACH (gap, *gaps)
        has |= strcmp(gap->reason, reason) == 0;
    return has;
}

/* Pauses that all ranks make alike, and drops of records other than calls, have no spans. */
static void add_own_gaps(gap_vector *gaps, const struct summary *summary)
{
    rank_vector paused = {0};
    rank_vector dropping = {0};
    int64_t longest_ns = 0;
    VECTOR_EACH (row, summary->ranks) {
        longest_ns = max_i64(longest_ns, row->paused_ns);
        if (row->paused_ns && !summary->narrowing.region && !has_reason(gaps, "pause"))
            *VECTOR_ADD(paused) = row->rank;
        if (row->dropped && !has_reason(gaps, "drop"))
            *VECTOR_ADD(dropping) = row->rank;
    }
    if (paused.count)
        add(gaps, "pause", list_ranks(&paused),
            memory_format("the program paused the recording for %s",
                          text_time((double)longest_ns).words),
            (double)longest_ns > NOTABLE_SHARE * (double)summary->facts.window_ns);
    if (!dropping.count)
        return;
    char *list = list_ranks(&dropping);
    add(gaps, "drop", list, memory_format("%s dropped records", text_ranks(list).words), true);
}

/* Other gaps leave calls without a partner too, and are the ones to name. */
static void add_unmatched(gap_vector *gaps, const struct summary *summary)
{
    const struct job_facts *facts = &summary->facts;
    int64_t count = coverage_unmatched(summary);
    bool is_explained = !facts->complete;
    VECTOR_EACH (gap, *gaps)
        is_explained |= gap->changes_reading;
    if (count)
        add(gaps, "unmatched", memory_format("%s", ""),
            memory_format("%s found no partner, and %s not searched for waits",
                          plural_count((uint64_t)count, "call").words, count == 1 ? "was" : "were"),
            !is_explained && (double)count > NOTABLE_SHARE * (double)facts->events);
}

gap_vector coverage_words_list(const struct summary *summary)
{
    gap_vector gaps = {0};
    char *missing = summary_missing_ranks(summary);
    if (*missing)
        add(&gaps, "missing", missing, memory_format("no data from %s", text_ranks(missing).words),
            true);
    else
        free(missing);
    add_unrecorded(&gaps, summary);
    add_spans(&gaps, summary);
    add_own_gaps(&gaps, summary);
    add_unmatched(&gaps, summary);
    if (findings_has_note(summary, NOTE_CLOCKS_HIDE_CAUSE))
        add(&gaps, "clocks", memory_format("%s", ""),
            memory_format("the nodes' clocks are too uncertain to confirm a cause of waiting"),
            true);
    return gaps;
}

void coverage_words_clear(gap_vector *gaps)
{
    VECTOR_EACH (gap, *gaps) {
        free(gap->ranks);
        free(gap->text);
    }
    free(gaps->items);
    *gaps = (gap_vector){0};
}

char *coverage_words_headline(const struct summary *summary)
{
    gap_vector gaps = coverage_words_list(summary);
    double share = coverage_share(summary);
    struct text text = {0};
    VECTOR_EACH (gap, gaps) {
        if (!gap->changes_reading)
            continue;
        if (text.length)
            text_add(&text, "; ");
        else if (share > 1 - NOTABLE_SHARE || share == 0)
            text_add(&text, "Not all was seen: ");
        else
            text_add(&text, "Covers %.*f%% of the %s: ", share < 0.1, 100 * share,
                     summary->narrowing.words ? "selection" : "job");
        text_add(&text, "%s", gap->text);
    }
    text_add(&text, "%s", text.length ? "." : "");
    if (has_reason(&gaps, "budget") && summary_gaps(summary).has_only_sums)
        text_add(&text,
                 " Efficiencies, the ranks' times, calls, kernels, %scounters and the findings' "
                 "costs are of the whole run, and the rest is of the windows.",
                 summary->facts.has_summed_samples ? "samples, states, " : "");
    coverage_words_clear(&gaps);
    return text_release(&text);
}

/* A launcher kills the other ranks when one fails, so such a signal says least. */
static int weight_of(const struct summary *summary, const struct rank_row *row)
{
    enum {
        KILL = 9,
        TERMINATE = 15
    };
    if (row->exit_number == KILL && summary_has_own_signal(summary, row))
        return 4;
    if (row->exit_way == EXIT_BY_SIGNAL)
        return row->exit_number == KILL || row->exit_number == TERMINATE ? 2 : 4;
    if (row->exit_way == EXIT_BY_STATUS)
        return row->exit_number ? 3 : 1;
    return row->exit_way == EXIT_BY_ABORT ? 5 : 0;
}

struct ending_words coverage_words_ending(const struct summary *summary)
{
    const struct rank_row *worst = summary->ranks.items;
    VECTOR_EACH (row, summary->ranks)
        worst = weight_of(summary, row) > weight_of(summary, worst) ? row : worst;
    struct ending_words ending = {.has_failed = weight_of(summary, worst) > 1};
    if (!weight_of(summary, worst))
        return ending;
    rank_vector ranks = {0};
    VECTOR_EACH (row, summary->ranks) {
        if (row->exit_way == worst->exit_way && row->exit_number == worst->exit_number)
            *VECTOR_ADD(ranks) = row->rank;
    }
    bool is_all = ranks.count == summary->ranks.count;
    char *list = list_ranks(&ranks);
    struct text text = {0};
    if (worst->exit_way == EXIT_BY_SIGNAL)
        text_add(&text, "signal %d (%s)", worst->exit_number, strsignal(worst->exit_number));
    else
        text_add(&text, "%s %d",
                 worst->exit_way == EXIT_BY_ABORT ? "MPI_Abort with code" : "exit status",
                 worst->exit_number);
    if (!is_all)
        text_add(&text, " on %s", text_ranks(list).words);
    snprintf(ending.phrase.words, sizeof ending.phrase.words, "%s", text.data);
    free(text.data);
    free(list);
    return ending;
}
