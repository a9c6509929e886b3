/* The sentences that say why a finding's ranks were late: one for each rule, from its evidence. */
#ifndef RANKSKEW_REASONS_H
#define RANKSKEW_REASONS_H

#include "aggregator/summary/findings.h"
#include "aggregator/util/text.h"

void reasons_add(struct text *text, const struct summary *summary, const struct finding *finding);

/* Both figures are NaN if the finding has no such evidence. */
struct evidence reasons_evidence(const struct finding *finding, enum quantity quantity);

/* False for a cost such as that of transfers or idle threads, which no rank spent waiting for
 * another. */
bool reasons_cost_is_waiting(const struct summary *summary, const struct finding *finding);

/* A count that is the mean over a finding's ranks, rounded, with its noun: "1 pass", "2 passes". */
struct phrase reasons_count(double mean, const char *noun);

#endif
