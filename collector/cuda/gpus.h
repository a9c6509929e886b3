/* The sink's numbers of the GPUs, which it knows by PCI address whatever CUDA_VISIBLE_DEVICES says.
 */
#ifndef RANKSKEW_CUDA_GPUS_H
#define RANKSKEW_CUDA_GPUS_H

#include "collector/cuda/client.h"

/* These give DEVICE_HOST where the driver does not tell. */
uint16_t gpus_number(uint32_t ordinal);
uint16_t gpus_of_context(CUcontext context);

#endif
