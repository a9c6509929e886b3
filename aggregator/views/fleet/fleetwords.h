/* The sentences that all views of a fleet share. The caller frees each. */
#ifndef RANKSKEW_FLEETWORDS_H
#define RANKSKEW_FLEETWORDS_H

#include "aggregator/fleet/fleet.h"
#include "aggregator/util/text.h"

/* "0.0412", "17.3", "52100"; "unknown" for NaN. */
struct phrase fleetwords_hours(double hours);

/* "8%", "<1%"; "-" if there is no whole. */
struct phrase fleetwords_share(double part, double whole);

/* "2026-03-01", or "2026-03-01 14:00", in UTC. */
struct phrase fleetwords_date(int64_t realtime_s, bool with_time);

const char *fleetwords_state(enum job_state state);

/* "120 jobs lost 41.2 of their 521 node hours (8%)". */
char *fleetwords_headline(const struct fleet *fleet);

char *fleetwords_suspect(const struct suspect *suspect);

/* For a fleet without one. */
char *fleetwords_no_suspect(const struct fleet *fleet);

/* What is left out or uncertain, as an array of sentences. */
json_t *fleetwords_notes(const struct fleet *fleet);

#endif
