/* Fits each node's clock to its parent's in the tree. The leader has the evidence, and hands the
 * corridors out among the workers. */
#ifndef RANKSKEW_CLOCKFIT_H
#define RANKSKEW_CLOCKFIT_H

#include "aggregator/analyse/clocktree.h"

/* All workers call it, the others with no branches. It sets the leader's `shift` and
 * `step_doubt_ns`. */
void clockfit_run(struct clocks *clocks, struct team *team, const struct evidence *evidence,
                  const struct branch *branches, size_t count);

#endif
