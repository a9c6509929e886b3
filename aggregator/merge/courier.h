/* Brings packed chunks from all workers to the leader's file while they go on packing. In a team, a
 * thread of the leader stores them, and nothing else may use HDF5 until the courier has ended. */
#ifndef RANKSKEW_COURIER_H
#define RANKSKEW_COURIER_H

#include "aggregator/result/columns.h"
#include "aggregator/team/team.h"

/* `tables` are the leader's, and are not looked at elsewhere. */
struct courier *courier_create(struct team *team, struct columns *const *tables);

/* This may meet the other workers, so until the next courier_drain the team must do nothing else.
 */
void courier_take(struct courier *courier, uint32_t table, const struct packed_chunk *chunk,
                  const void *data);

/* All workers call these. */
void courier_drain(struct courier *courier);
void courier_end(struct courier *courier);

#endif
