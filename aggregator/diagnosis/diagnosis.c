#include "aggregator/diagnosis/diagnosis.h"

#include "aggregator/diagnosis/late.h"
#include "aggregator/diagnosis/whole/whole.h"

void diagnosis_run(struct trace *trace, const struct activities *activities,
                   const struct kernel_source *kernels, cure_vector *cures)
{
    struct ledger ledger;
    ledger_open(&ledger, trace, activities, kernels, cures);
    if (ledger_is_contended(&ledger))
        findings_add_note(ledger.summary, ledger.contention == CONTENTION_FOR_CPUS
                                              ? NOTE_CONTENDED_CPUS
                                              : NOTE_CONTENDED_GPUS);
    /* These explain waiting that would otherwise read as a lead of some ranks. */
    holds_find(&ledger);
    cores_find(&ledger);
    roles_find(&ledger);
    /* A selection of ranks or a region is explained by more than it holds, and only its waiting is
     * kept apart. */
    bool is_whole = ledger.summary->narrowing.judged_ns <= 0;
    if (is_whole)
        transfers_find(&ledger);
    late_find(&ledger);
    /* These make nobody wait for another rank. */
    if (is_whole) {
        teams_find(&ledger);
        hidden_find(&ledger);
        idle_gpus_find(&ledger);
    }
    ledger_close(&ledger);
}

static int64_t saving_of_run_ns(const struct trace *trace, int64_t replayed_ns)
{
    double factor = trace->coverage.estimate.factor > 0 ? trace->coverage.estimate.factor : 1;
    return replayed_ns == UNKNOWN ? UNKNOWN : (int64_t)(factor * (double)max_i64(0, replayed_ns));
}

void diagnosis_conclude(struct trace *trace, const cure_vector *cures)
{
    struct summary *summary = trace->summary;
    for (size_t index = 0; index < cures->count; index++)
        summary->findings.items[index].saving_ns =
            saving_of_run_ns(trace, cures->items[index].saving_ns);
    summary->facts.joint_saving_ns = saving_of_run_ns(trace, summary->facts.joint_saving_ns);
    findings_sort(summary);
}
