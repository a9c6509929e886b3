#ifndef HIP_CHECK_H
#define HIP_CHECK_H

#include <cstdio>
#include <cstdlib>
#include <hip/hip_runtime.h>

#define CHECK(call) hip_check(call, #call)

static inline void hip_check(hipError_t error, const char *call)
{
    if (error == hipSuccess)
        return;
    fprintf(stderr, "%s: %s\n", call, hipGetErrorName(error));
    exit(1);
}

#endif
