/* The plugin as a client of CUPTI: its start, its end, and the one callback. */
#ifndef RANKSKEW_CUDA_CLIENT_H
#define RANKSKEW_CUDA_CLIENT_H

#include "collector/cuda/library.h"
#include "collector/gpu.h"

static const struct gpu_sink *const sink = &rankskew_private_gpu;

/* The driver calls this from cuInit. */
EXPORTED int InitializeInjection(void);

#endif
