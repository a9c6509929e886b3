#include "aggregator/views/shared/wording.h"

#include "aggregator/summary/code_words.h"
#include "aggregator/summary/paths.h"
#include "aggregator/util/signature.h"
#include "aggregator/views/shared/advice.h"
#include "aggregator/views/shared/hang_wording.h"
#include "aggregator/views/shared/reasons.h"

#include <ctype.h>
#include <math.h>

static const char *const notes[NOTE_KIND_COUNT] = {
    [NOTE_CONTENDED_CPUS] = "The ranks compete for CPUs, which makes waiting of its own, so only "
                            "large imbalances are findings.",
    [NOTE_CONTENDED_GPUS] =
        "The ranks share GPUs, on which their collectives take turns. That makes "
        "waiting of its own, so only large imbalances are findings.",
    [NOTE_CLOCKS_HIDE_CAUSE] =
        "Some ranks seem to make others wait, but by no more than the nodes' "
        "clocks may be off, so that is no finding. A run with --clock-probe would tell.",
};

/* The caller frees it. */
static char *describe_activity(const struct summary *summary, const struct place *place)
{
    switch (place->kind) {
    case PLACE_CODE:
        return code_words_between(summary, place->from_site, place->to_site);
    case PLACE_REGION:
        return memory_format("region %s", summary_text(summary, place->name));
    case PLACE_GPU_WAIT:
        return memory_format("waiting for the GPU");
    case PLACE_TRACER:
        return memory_format(WRITER_WAIT_WORDS);
    default:
        return memory_format("%s", summary_text(summary, place->name));
    }
}

static name_id name_cause(struct summary *summary, const struct place *place)
{
    if (place->name && !(place->kind == PLACE_CALL && place->part_name))
        return place->name;
    if (place->part_name)
        return place->part_name;
    return names_take(&summary->names, describe_activity(summary, place));
}

/* Whether the text begins with the sampled function's time, and not the activity's. A region is the
 * user's own word for the work, and so comes first. A role is more than one function, and an
 * unexplained lead may be too. */
static bool opens_with_function(const struct finding *finding)
{
    return finding->place.kind != PLACE_REGION && finding->kind != FINDING_ROLES &&
           (finding->kind != FINDING_UNEXPLAINED || finding->rule == RULE_SLOWER_THROUGHOUT);
}

static struct phrase short_name(const struct summary *summary, name_id name)
{
    return signature_shorten(summary_text(summary, name));
}

/* "solve (app.c:12, under main), mostly in dgemm_". */
static void add_function(struct text *text, const struct summary *summary,
                         const struct finding *finding)
{
    const struct place *place = &finding->place;
    struct evidence time = reasons_evidence(finding, QUANTITY_SAMPLED_TIME);
    bool is_own = place->path && paths_frame(summary, place->path)->owner == OWNER_PROGRAM;
    char *words = is_own ? code_words_path(summary, place->path)
                         : memory_format("%s", short_name(summary, place->part_name).words);
    text_add(text, "%s", words);
    free(words);
    if (time.subject)
        text_add(text, ", mostly in %s", short_name(summary, time.subject).words);
    if (place->kind == PLACE_CALL && opens_with_function(finding))
        text_add(text, ", called back by %s", summary_text(summary, place->name));
    if (10 * reasons_evidence(finding, QUANTITY_FURTHER_THREADS_TIME).value > time.value)
        text_add(text, ", summed over threads");
}

static void add_activity(struct text *text, const struct summary *summary,
                         const struct place *place)
{
    char *activity = describe_activity(summary, place);
    if (place->kind == PLACE_GPU_WAIT && place->part_name)
        text_add(text, "%s, mostly for %s %s", activity,
                 place->part == PLACE_COPY ? "copies" : "kernel",
                 short_name(summary, place->part_name).words);
    else if (place->kind == PLACE_GPU_WAIT || place->kind == PLACE_TRACER)
        text_add(text, "%s", activity);
    else
        text_add(text, "in %s", activity);
    free(activity);
    if (place->kind == PLACE_GPU_WAIT && place->path) {
        char *launcher = code_words_path(summary, place->path);
        text_add(text, " from %s", launcher);
        free(launcher);
    }
}

/* Calls whose time does not show in three digits would only distract. */
static void add_calls(struct text *text, const struct finding *finding)
{
    double calls_ns = reasons_evidence(finding, QUANTITY_TIME_IN_CALLS).value;
    if (1000 * calls_ns > reasons_evidence(finding, QUANTITY_TIME).value)
        text_add(text, " and in calls (%s of it, apart from waiting)", text_time(calls_ns).words);
}

static void add_others(struct text *text, struct evidence time, const char *who)
{
    if (!isnan(time.others))
        text_add(text, ", against %s%s", text_time(time.others).words, who);
    text_add(text, ".");
}

static struct phrase capital_ranks(const struct summary *summary, const struct finding *finding)
{
    struct phrase ranks = text_ranks(summary_text(summary, finding->ranks));
    ranks.words[0] = (char)toupper((unsigned char)ranks.words[0]);
    return ranks;
}

/* "Rank 5 on node1 spent 75.2 ms in region solve, against 50.3 ms on the other ranks." */
static void add_opening(struct text *text, const struct summary *summary,
                        const struct finding *finding)
{
    const struct evidence *sampled = finding_evidence(finding, QUANTITY_SAMPLED_TIME);
    bool leads_with_function = sampled && opens_with_function(finding);
    struct evidence time =
        leads_with_function ? *sampled : reasons_evidence(finding, QUANTITY_TIME);
    const char *list = summary_text(summary, finding->ranks);
    struct phrase ranks = capital_ranks(summary, finding);
    if (strpbrk(list, ",-"))
        text_add(text, "%s spent %s each ", ranks.words, text_time(time.value).words);
    else
        text_add(text, "%s on %s spent %s ", ranks.words, summary_text(summary, finding->host),
                 text_time(time.value).words);
    if (leads_with_function) {
        text_add(text, "in ");
        add_function(text, summary, finding);
    } else {
        add_activity(text, summary, &finding->place);
        add_calls(text, finding);
    }
    add_others(text, time, " on the other ranks");
    if (!sampled || leads_with_function)
        return;
    text_add(text, " Samples put %s in ", text_time(sampled->value).words);
    add_function(text, summary, finding);
    add_others(text, *sampled, "");
}

static void add_transfers(struct text *text, const struct summary *summary,
                          const struct finding *finding)
{
    text_add(
        text,
        "Transfers took %s on each rank, apart from any waiting. %.0f%% of that is in %s a rank "
        "of %s",
        text_time(reasons_evidence(finding, QUANTITY_TRANSFER_TIME).value).words,
        100 * reasons_evidence(finding, QUANTITY_SHARE_OF_TRANSFER).value,
        reasons_count(reasons_evidence(finding, QUANTITY_CALLS).value, "call").words,
        summary_text(summary, finding->place.name));
    char *path = finding->place.path ? code_words_path(summary, finding->place.path) : NULL;
    if (path)
        text_add(text, " from %s", path);
    free(path);
    text_add(text, ", which moves %s on average.",
             text_size(reasons_evidence(finding, QUANTITY_CALL_SIZE).value).words);
}

static void add_threads(struct text *text, const struct summary *summary,
                        const struct finding *finding)
{
    text_add(text, "%s spent %s on the main thread and %s on the mean further one in ",
             capital_ranks(summary, finding).words,
             text_time(reasons_evidence(finding, QUANTITY_MAIN_THREAD_TIME).value).words,
             text_time(reasons_evidence(finding, QUANTITY_WORKER_TIME).value).words);
    add_function(text, summary, finding);
    text_add(text, ".");
}

static bool is_about_transfers(const struct finding *finding)
{
    return finding->kind == FINDING_LATENCY_BOUND || finding->kind == FINDING_BANDWIDTH_BOUND;
}

static void add_cost(struct text *text, const struct summary *summary,
                     const struct finding *finding)
{
    const struct evidence *of_selection = finding_evidence(finding, QUANTITY_SHARE_OF_SELECTION);
    const struct evidence *selected = finding_evidence(finding, QUANTITY_SELECTED_TIME);
    double share =
        of_selection ? of_selection->value : reasons_evidence(finding, QUANTITY_SHARE_OF_JOB).value;
    double span_ns =
        selected ? selected->value : reasons_evidence(finding, QUANTITY_RUN_TIME).value;
    const char *span = selected ? "selected" : "run's";
    /* A part of the run is named only if the figures show the difference. */
    const struct evidence *judged = finding_evidence(finding, QUANTITY_JUDGED_TIME);
    bool is_estimate = finding_evidence(finding, QUANTITY_COST_IN_WINDOWS);
    bool is_part = !is_estimate && judged && judged->value < 0.99 * span_ns;
    if (is_part) {
        span_ns = judged->value;
        span = "examined";
    }
    if (is_estimate && judged)
        text_add(
            text,
            "Those figures are of windows that last %s together. Over the whole run it cost about ",
            text_time(judged->value).words);
    else
        text_add(text, "It cost ");
    const struct evidence *error = finding_evidence(finding, QUANTITY_COST_ERROR);
    text_add(text, "%s", text_time((double)finding->cost_ns).words);
    if (error)
        text_add(text, " (+-%s)", text_time(error->value).words);
    text_add(text, "%s, %.0f%% of %s time",
             reasons_cost_is_waiting(summary, finding) ? " of waiting" : "", 100 * share,
             is_part        ? "the examined"
             : of_selection ? "the selection's"
                            : "all ranks'");
    if (finding->saving_ns == 0)
        text_add(text, "; %s alone would save nothing", advice_cure(finding));
    else if (finding->saving_ns != UNKNOWN)
        text_add(text, "; %s would save %s of the %s %s", advice_cure(finding),
                 text_time((double)finding->saving_ns).words, span, text_time(span_ns).words);
    text_add(text, ".");
    if (finding->confidence == CONFIDENCE_LOW)
        text_add(text, " Confidence is low.");
}

static char *word_next_step(const struct summary *summary, const struct finding *finding,
                            name_id cause)
{
    const struct place *place = &finding->place;
    if (place->kind == PLACE_REGION) {
        char *region = describe_activity(summary, place);
        char *words = advice_next_step(summary, finding, region);
        free(region);
        return words;
    }
    bool has_name = place->name || place->part_name;
    return advice_next_step(summary, finding,
                            has_name ? short_name(summary, cause).words : "that code");
}

static void word_imbalance(struct summary *summary, const struct finding *finding,
                           struct finding_row *row)
{
    struct text text = {0};
    if (is_about_transfers(finding))
        add_transfers(&text, summary, finding);
    else if (finding->rule == RULE_IDLE_THREADS)
        add_threads(&text, summary, finding);
    else
        add_opening(&text, summary, finding);
    text_add(&text, " ");
    reasons_add(&text, summary, finding);
    text_add(&text, " ");
    add_cost(&text, summary, finding);
    row->cause = name_cause(summary, &finding->place);
    row->text = names_take(&summary->names, text_release(&text));
    row->next_step = names_take(&summary->names, word_next_step(summary, finding, row->cause));
}

void wording_fill(struct summary *summary)
{
    hang_wording_fill_states(summary);
    for (size_t index = 0; index < summary->findings.count; index++) {
        struct finding finding = findings_get(summary, index);
        if (finding.rule != RULE_NONE && findings_is_hang(summary, index))
            hang_wording_fill(summary, &finding, &summary->findings.items[index]);
        else if (finding.rule != RULE_NONE)
            word_imbalance(summary, &finding, &summary->findings.items[index]);
        finding_clear(&finding);
    }
    VECTOR_EACH (note, summary->notes) {
        enum note_kind kind = findings_note_kind(summary, note);
        if (kind != NOTE_OTHER)
            note->text = names_add(&summary->names, notes[kind]);
    }
}
