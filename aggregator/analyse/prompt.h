/* A message for which the receiver was already waiting takes just the latency, so such messages
 * line up along their side of a corridor. Where one node is always late, only one side has them,
 * and the truth lies beside that one, not in the middle. */
#ifndef RANKSKEW_PROMPT_H
#define RANKSKEW_PROMPT_H

#include "aggregator/analyse/corridor.h"

typedef VECTOR(double) latency_vector;

/* Adds the latency at each place where messages are prompt in both directions. */
void prompt_latencies(const struct corridor *corridor, latency_vector *latencies);

/* Where the prompt messages put the truth, sorted by x. The caller frees the items. */
point_vector prompt_hints(const struct corridor *corridor, double latency);

#endif
