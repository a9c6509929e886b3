/* Whether ranks compete for CPUs or GPUs throughout the job, so that who is late is largely chance.
 */
#ifndef RANKSKEW_CONTENTION_H
#define RANKSKEW_CONTENTION_H

#include "aggregator/model/trace.h"

enum contention {
    CONTENTION_NONE,
    CONTENTION_FOR_CPUS, /* and perhaps for GPUs too */
    CONTENTION_FOR_GPUS,
};

enum contention contention_find(const struct trace *trace);

#endif
