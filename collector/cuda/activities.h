/* CUPTI's records of kernels, copies and fills, from its buffers to the sink. */
#ifndef RANKSKEW_CUDA_ACTIVITIES_H
#define RANKSKEW_CUDA_ACTIVITIES_H

#include "collector/cuda/client.h"

CUptiResult activities_enable(void);

/* Leaves CUPTI as another client expects to find it. */
void activities_disable(void);

/* Whether CUPTI holds a buffer of ours. */
bool activities_are_pending(void);

/* Counts what CUPTI has dropped since it last delivered a buffer. */
void activities_count_dropped(void);

/* Counts all that has not been delivered as lost, and ignores what comes later. */
void activities_close(void);

#endif
