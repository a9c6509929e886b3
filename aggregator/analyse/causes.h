/* The passes that follow waits back to their causes. They take each slab in turn while it is in the
 * cache. All workers call them, and `finish` frees what `begin` made. */
#ifndef RANKSKEW_CAUSES_H
#define RANKSKEW_CAUSES_H

#include "aggregator/analyse/analysis.h"
#include "aggregator/analyse/slabs.h"

/* Charges every wait to the activities that caused it. */
struct blame *blame_begin(struct analysis *analysis, const struct slabs *slabs);
void blame_take_slab(struct blame *blame);
void blame_finish(struct blame *blame);

/* Follows the critical path. It needs the slab as blame has left it. */
struct critical *critical_begin(struct analysis *analysis, const struct slabs *slabs);
void critical_take_slab(struct critical *critical);
void critical_finish(struct critical *critical);

#endif
