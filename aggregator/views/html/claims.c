/* The findings, each with the figures by which the page's sections bear it out. */
#include "aggregator/views/html/parts.h"
#include "aggregator/views/shared/advice.h"
#include "aggregator/views/shared/reasons.h"

static bool names_rank(const struct page_source *source, size_t index, int32_t rank)
{
    return culprits_findings_of(&source->culprits, rank) >> index & 1;
}

/* The mean time of that row of the tables on the finding's ranks and on the others; NULL if the
 * finding's ranks have no such row. */
static json_t *row_json(const struct page_source *source, size_t index, enum total_kind kind,
                        name_id name)
{
    const struct summary *summary = source->summary;
    double sums_ns[2] = {0};
    double counts[2] = {0};
    VECTOR_EACH (total, summary->totals) {
        if (total->kind == kind && total->name == name)
            sums_ns[names_rank(source, index, total->rank)] += (double)total->total_ns;
    }
    if (sums_ns[true] <= 0)
        return NULL;
    VECTOR_EACH (row, summary->ranks) {
        bool is_named = names_rank(source, index, row->rank);
        counts[is_named] += is_named || !summary_has_gap(row, kind);
    }
    return json_pack("{s:i, s:o, s:o, s:o}", "kind", kind, "name", values_name(summary, name),
                     "own_ns", jsonvalue_real(sums_ns[true] / counts[true]), "others_ns",
                     jsonvalue_real(sums_ns[false] / counts[false]));
}

/* A file of format 1 does not say what kind of thing a cause is, so each kind is tried. The
 * cause of slow transfers is the function that makes the calls, and their time is in the call's
 * row. */
static json_t *find_row(const struct page_source *source, size_t index,
                        const struct finding *finding)
{
    const struct place *place = &finding->place;
    bool is_transfer =
        finding->kind == FINDING_LATENCY_BOUND || finding->kind == FINDING_BANDWIDTH_BOUND;
    name_id name = is_transfer ? place->name : source->summary->findings.items[index].cause;
    static const enum total_kind kinds[] = {TOTAL_REGION, TOTAL_KERNEL,   TOTAL_COPY,
                                            TOTAL_CALL,   TOTAL_HOT_SPOT, TOTAL_FUNCTION};
    bool may_be_region = place->kind == PLACE_REGION || place->kind == PLACE_NONE;
    json_t *row = NULL;
    for (size_t next = !may_be_region; !row && next < COUNT_OF(kinds); next++)
        row = row_json(source, index, kinds[next], name);
    return row ? row : json_null();
}

static json_t *evidence_json(const struct summary *summary, size_t index)
{
    struct evidence_range range = findings_evidence(summary, index);
    json_t *rows = json_array();
    for (size_t place = range.first; place < range.end; place++) {
        const struct evidence_row *row = &summary->evidence.items[place];
        if (row->rank == EVIDENCE_ALL_RANKS)
            json_array_append_new(
                rows, json_pack("{s:o, s:o, s:o, s:o}", "name", values_name(summary, row->name),
                                "unit", values_name(summary, row->unit), "value",
                                jsonvalue_real(row->value), "others", jsonvalue_real(row->others)));
    }
    return rows;
}

static int64_t sum_caused_ns(const struct page_source *source, size_t index)
{
    int64_t caused_ns = 0;
    VECTOR_EACH (row, source->summary->ranks)
        caused_ns += names_rank(source, index, row->rank) ? row->caused_wait_ns : 0;
    return caused_ns;
}

static json_t *claim_json(const struct page_source *source, size_t index)
{
    const struct summary *summary = source->summary;
    const struct finding_row *row = &summary->findings.items[index];
    struct finding finding = findings_get(summary, index);
    bool is_hang = findings_is_hang(summary, index);
    json_t *object = json_pack(
        "{s:s, s:o, s:o, s:o, s:I, s:I, s:I, s:b, s:b, s:s, s:o, s:o}", "ranks",
        summary_text(summary, row->ranks), "who", values_ranks(summary, row->ranks), "text",
        values_sentence(summary, row->text), "next_step", values_sentence(summary, row->next_step),
        "cost_ns", (json_int_t)row->cost_ns, "saving_ns", (json_int_t)row->saving_ns, "caused_ns",
        (json_int_t)sum_caused_ns(source, index), "is_hang", is_hang, "is_waiting",
        reasons_cost_is_waiting(summary, &finding), "cure", advice_cure(&finding), "evidence",
        evidence_json(summary, index), "row",
        is_hang ? json_null() : find_row(source, index, &finding));
    const struct {
        const char *key;
        name_id name;
    } names[] = {
        {"kind", row->kind},           {"rule", row->rule}, {"cause", row->cause},
        {"part_kind", row->part_kind}, {"part", row->part}, {"activity_kind", row->activity_kind},
    };
    for (size_t place = 0; place < COUNT_OF(names); place++)
        json_object_set_new(object, names[place].key, values_name(summary, names[place].name));
    finding_clear(&finding);
    return object;
}

json_t *claims_json(const struct page_source *source)
{
    json_t *rows = json_array();
    for (size_t index = 0; index < source->culprits.finding_count; index++)
        json_array_append_new(rows, claim_json(source, index));
    return values_list(rows, source->summary->findings.count);
}
