/* Turns the records of one GPU's samples into the sink's counters: one for each instance of a
 * hardware counter, and one for all its instances together. All calls must take turns. */
#ifndef RANKSKEW_SDK_READINGS_H
#define RANKSKEW_SDK_READINGS_H

#include "collector/rocm/sdk/selection.h"

struct readings;

/* `selection` must outlive it. NULL if memory has run out. */
struct readings *readings_create(const struct selection *selection, uint16_t device);

/* Accepts NULL. */
void readings_destroy(struct readings *readings);

/* Adds a record to the sample that is being taken. */
void readings_add(struct readings *readings, const sdk_counter_record *record);

/* Ends that sample and stores it. A counter of which an instance is missing is left out.
 * Single instances are stored about once a second, and whenever `is_last`. */
void readings_store(struct readings *readings, int64_t time_ns, bool is_last);

#endif
