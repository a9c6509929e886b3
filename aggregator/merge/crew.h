/* Sets a team to work on one step: reading, the analysis, and the timeline. */
#ifndef RANKSKEW_CREW_H
#define RANKSKEW_CREW_H

#include "aggregator/merge/merge.h"
#include "aggregator/read/steps.h"

/* For the leader. Writes a job file at `draft` unless that is NULL, and returns the summary. */
struct summary *crew_lead(const struct merge_request *request, struct step *step,
                          const char *scratch, const char *draft, struct error *error);

/* The other workers do as the leader says, until it dismisses them. */
void crew_follow(struct team *team);
void crew_dismiss(struct team *team);

#endif
