/* Writes an analysed trace's events as the timeline of job.h5. */
#ifndef RANKSKEW_EVENTS_H
#define RANKSKEW_EVENTS_H

#include "aggregator/analyse/analysis.h"
#include "common/h5.h"

bool events_write(hid_t file, const struct analysis *analysis, struct error *error);

#endif
