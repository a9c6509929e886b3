/* Facts about where each rank ran, as arrays for suspect_contrast. */
#ifndef RANKSKEW_SURROUNDINGS_H
#define RANKSKEW_SURROUNDINGS_H

#include "aggregator/analyse/suspect.h"

/* The mean of a counter on the rank, or on the device that it uses. */
double *surroundings_counter(const struct trace *trace, const char *name);

/* Ranks for each CPU, among the ranks of a node that are bound to the same CPUs. */
double *surroundings_ranks_per_cpu(const struct trace *trace);

/* How many ranks use the rank's device. */
double *surroundings_ranks_per_device(const struct trace *trace);

/* The mean work-items of the rank's traced launches of a kernel. */
double *surroundings_grids(const struct trace *trace, name_id kernel);

/* Keys for suspect_add_sharers: each rank's GPU, and the CPUs that it is bound to. */
uint64_t *surroundings_devices(const struct trace *trace);
uint64_t *surroundings_cpu_sets(const struct trace *trace);

/* Whether the suspect's ranks took a kernel from code that no other rank took it from. */
bool surroundings_code_differs(const struct trace *trace, const struct suspect *suspect,
                               name_id kernel);

/* Whether the suspect's ranks are all those of some nodes. */
bool surroundings_are_whole_nodes(const struct trace *trace, const struct suspect *suspect);

/* Those of the suspect's ranks: "node3 and 2 more", "node3 0000:c1:00.0". The caller frees it. */
char *surroundings_name_nodes(const struct trace *trace, const struct suspect *suspect);
char *surroundings_name_devices(const struct trace *trace, const struct suspect *suspect);

#endif
