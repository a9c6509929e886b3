/* --clock-probe: ping-pongs between one rank of each node, along a binomial tree, on a communicator
 * of our own. It is the only communication that we ever add. Every wait in it has a time limit.
 *
 * All ranks take part, also those that do not record. */
#ifndef RANKSKEW_MPI_PROBE_H
#define RANKSKEW_MPI_PROBE_H

#include "common/base/base.h"

/* `member` is any address in the MPI library. Does nothing unless the option is set. */
void probe_bind(const void *member);

/* Whether probe_start or probe_finish has yet to run. */
bool probe_is_due(void);

/* After MPI_Init, and before MPI_Finalize. */
void probe_start(void);
void probe_finish(void);

#endif
