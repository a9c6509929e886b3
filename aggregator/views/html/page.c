#include "aggregator/views/html/page.h"

#include "aggregator/summary/coverage.h"
#include "aggregator/util/text.h"
#include "aggregator/views/html/parts.h"
#include "aggregator/views/html/shell.h"
#include "aggregator/views/shared/coverage_words.h"
#include "aggregator/views/shared/time_use.h"

static json_t *facts_json(const struct page_source *source)
{
    const struct summary *summary = source->summary;
    const struct job_facts *facts = &summary->facts;
    char *missing = summary_missing_ranks(summary);
    json_t *object = json_pack(
        "{s:s, s:o, s:o, s:o, s:b, s:b, s:s, s:o}", "version", RANKSKEW_VERSION, "command",
        values_text(facts->command, sizeof facts->command), "job",
        values_text(facts->job, sizeof facts->job), "step",
        values_text(facts->step, sizeof facts->step), "complete", facts->complete != 0, "uses_mpi",
        facts->uses_mpi != 0, "missing", *missing ? text_ranks(missing).words : "", "energy_j",
        jsonvalue_real(facts->energy_j));
    free(missing);
    char *coverage = coverage_words_headline(summary);
    struct ending_words ending = coverage_words_ending(summary);
    json_object_set_new(object, "library", json_string(libraries_name(facts->libraries).words));
    json_object_set_new(object, "coverage", json_string(coverage));
    json_object_set_new(object, "ending", json_string(ending.phrase.words));
    json_object_set_new(object, "has_failed", json_boolean(ending.has_failed));
    free(coverage);
    json_object_set_new(object, "has_summed_samples",
                        json_boolean(summary->facts.has_summed_samples));
    json_object_set_new(object, "has_windows", json_boolean(coverage_has_windows(summary)));
    json_object_set_new(object, "replay_error", jsonvalue_real(facts->replay_error));
    json_object_set_new(object, "tracer_share", jsonvalue_real(time_use_tracer_share(summary)));
    int64_t waited_ns = 0;
    VECTOR_EACH (row, summary->ranks)
        waited_ns += row->waited_ns;
    json_object_set_new(object, "selection", values_name(summary, summary->narrowing.words));
    const struct {
        const char *key;
        int64_t value;
    } counts[] = {
        {"size", facts->size},
        {"ranks", (int64_t)summary->ranks.count},
        {"nodes", (int64_t)summary_count_nodes(summary)},
        {"run", facts->run},
        {"runs", facts->runs},
        {"realtime_ms", facts->start_realtime_ns / NS_PER_MS},
        {"start_ns", source->start_ns},
        {"end_ns", source->end_ns},
        {"run_ns", coverage_run_ns(summary)},
        {"waited_ns", waited_ns},
        {"joint_saving_ns", time_use_joint_saving_ns(summary)},
        {"events", facts->events},
        {"matched_messages", facts->matched_messages},
        {"unmatched_sends", facts->unmatched_sends},
        {"unmatched_receives", facts->unmatched_receives},
        {"unmatched_collectives", facts->unmatched_collectives},
        {"acausal_messages", facts->acausal_messages},
    };
    for (size_t index = 0; index < COUNT_OF(counts); index++)
        json_object_set_new(object, counts[index].key, json_integer(counts[index].value));
    return object;
}

static json_t *efficiency_json(const struct job_facts *facts)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "serialisation",
                     jsonvalue_real(facts->serialisation_efficiency), "transfer",
                     jsonvalue_real(facts->transfer_efficiency), "thread_efficiency",
                     jsonvalue_real(facts->thread_efficiency), "parallel",
                     jsonvalue_real(facts->parallel_efficiency), "load_balance",
                     jsonvalue_real(facts->load_balance), "communication",
                     jsonvalue_real(facts->communication_efficiency), "device_load_balance",
                     jsonvalue_real(facts->device_load_balance), "device_communication",
                     jsonvalue_real(facts->device_communication), "device_orchestration",
                     jsonvalue_real(facts->device_orchestration));
}

static json_t *totals_json(const struct summary *summary)
{
    json_t *kinds = json_array();
    for (enum total_kind kind = 0; kind < TOTAL_KIND_COUNT; kind++)
        json_array_append_new(kinds, spreads_json(summary, kind));
    return kinds;
}

static json_t *build_document(const struct page_source *source)
{
    const struct summary *summary = source->summary;
    jsonvalue_start();
    json_t *document = json_object();
    json_object_set_new(document, "facts", facts_json(source));
    json_object_set_new(document, "efficiency", efficiency_json(&summary->facts));
    json_object_set_new(document, "findings", claims_json(source));
    lists_add_conclusions(document, source);
    lists_add_machines(document, source);
    json_object_set_new(document, "heat", heat_json(source));
    json_object_set_new(document, "ranks", bars_json(source));
    json_object_set_new(document, "waits", matrix_of_waits(source));
    json_object_set_new(document, "messages", matrix_of_messages(source));
    json_object_set_new(document, "totals", totals_json(summary));
    json_object_set_new(document, "flames", flames_json(source));
    json_object_set_new(document, "counters", curves_json(source));
    json_object_set_new(document, "timeline", lanes_json(source));
    return document;
}

static int64_t measure_open_call(const struct page_source *source, size_t row)
{
    const struct rank_row *rank = &source->summary->ranks.items[row];
    struct timeline_cursor cursor = timelinereader_seek(source->reader, TIMELINE_CALLS, row);
    for (const struct timeline_call *call;
         rank->open_call && (call = timelinereader_next(&cursor));) {
        if (call->count == 0 && call->thread == 0)
            return max_i64(0,
                           rank->end_ns - max_i64(rank->start_ns, call->start_ns + call->wait_ns));
    }
    return 0;
}

bool page_write(const char *path, const struct summary *summary, const char *job_path,
                struct error *error)
{
    struct page_source source = {.summary = summary,
                                 .reader = timelinereader_open(job_path, summary, error),
                                 .start_ns = INT64_MAX,
                                 .end_ns = INT64_MIN};
    if (!source.reader)
        return false;
    source.culprits = culprits_gather(summary);
    source.open_ns = memory_array(summary->ranks.count, sizeof *source.open_ns);
    VECTOR_EACH (row, summary->ranks) {
        size_t place = (size_t)(row - summary->ranks.items);
        source.open_ns[place] = measure_open_call(&source, place);
        source.start_ns = min_i64(source.start_ns, row->start_ns);
        source.end_ns = max_i64(source.end_ns, row->end_ns);
    }
    source.end_ns = max_i64(source.end_ns, source.start_ns + 1);
    json_t *document = build_document(&source);
    bool written = timelinereader_close(source.reader, error) &&
                   shell_write(path, web_report, document, error);
    json_decref(document);
    free(source.open_ns);
    culprits_clear(&source.culprits);
    return written;
}
