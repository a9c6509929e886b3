/* Sentences on a job as a whole, beside its findings. The caller frees them; each may be empty. */
#ifndef RANKSKEW_TIME_USE_H
#define RANKSKEW_TIME_USE_H

#include "aggregator/summary/summary.h"

/* "MPI takes 4% of the time; 61% of the sampled work is in solve and 20% in assemble." */
char *time_use_describe(const struct summary *summary);

/* What all findings' cures would save together, and rankskew's own share if that is notable. */
char *time_use_remarks(const struct summary *summary);

/* Says that there is no finding, and what was looked at. */
char *time_use_no_finding(const struct summary *summary);

/* The two figures of time_use_remarks: UNKNOWN and 0 where they are not worth telling. */
int64_t time_use_joint_saving_ns(const struct summary *summary);
double time_use_tracer_share(const struct summary *summary);

#endif
