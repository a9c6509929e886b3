/* The sentences on how a job ended: where its ranks stood, and who waited for whom. */
#ifndef RANKSKEW_HANG_WORDING_H
#define RANKSKEW_HANG_WORDING_H

#include "aggregator/summary/findings.h"

/* Sets each state's `doing`. */
void hang_wording_fill_states(struct summary *summary);

/* Sets the sentences of a finding about a hang. They quote `doing`, so call the above first. */
void hang_wording_fill(struct summary *summary, const struct finding *finding,
                       struct finding_row *row);

#endif
