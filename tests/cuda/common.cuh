// What the programs for a real GPU share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define CHECK(call)                                                         \
    do {                                                                    \
        if (int status = (call)) {                                          \
            fprintf(stderr, "line %d: CUDA status %d\n", __LINE__, status); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

// A chain of dependent steps, so that the time is that of the work and not of the wall clock.
// One million take about 2 ms.
static __device__ void churn(float *result, long steps)
{
    float value = threadIdx.x;
    for (long step = 0; step < steps; step++)
        value = value * 0.999f + 1;
    if (value < 0)
        *result = value;
}
