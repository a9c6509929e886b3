#include "aggregator/analyse/analysis.h"

#include "aggregator/read/symbols.h"

struct analysis *analysis_run(struct trace *trace)
{
    struct analysis *analysis = memory_array(1, sizeof *analysis);
    analysis->trace = trace;
    symbols_resolve(trace);
    requests_link(trace);
    messages_match(trace);
    collectives_match(&analysis->collectives, trace);
    clocks_estimate(&analysis->clocks, trace, &analysis->collectives);
    clocks_apply(&analysis->clocks, trace);
    collectives_find_latest(&analysis->collectives, trace);
    waits_find(analysis);
    ranks_summarise(analysis);
    devices_summarise(trace);
    counters_summarise(trace);
    activities_measure(&analysis->activities, trace);
    blame_charge(analysis);
    critical_follow(analysis);
    hangs_find(analysis);
    findings_find(analysis);
    quality_assess(analysis);
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    collectives_clear(&analysis->collectives);
    clocks_clear(&analysis->clocks);
    activities_clear(&analysis->activities);
    free(analysis->critical_path.items);
    free(analysis);
}
