/* CUDA's modules as code objects. A kernel's record holds its name but not its module, so that is
 * found by the symbols of the modules that were loaded when it ran. */
#ifndef RANKSKEW_CUDA_MODULES_H
#define RANKSKEW_CUDA_MODULES_H

#include "collector/cuda/client.h"

void modules_load(CUcontext context, const CUpti_ModuleResourceData *data);
void modules_unload(CUcontext context, const CUpti_ModuleResourceData *data);

/* The sink's id for the kernel of that run, which is defined at its first. It has no code object
 * unless exactly one module can have held it. */
uint32_t modules_kernel(struct gpu_kernel kernel, const struct device_record *run);

#endif
