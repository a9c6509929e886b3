/* Reads a kernel's register counts from its descriptor in a code object. */
#ifndef RANKSKEW_ROCM_DESCRIPTOR_H
#define RANKSKEW_ROCM_DESCRIPTOR_H

#include "collector/gpu.h"

/* `address` is the descriptor's virtual address in the ELF image, and `target` is a name such as
 * "gfx90a". The counts are rounded up to the blocks in which registers are reserved. One that
 * cannot be told becomes -1. */
void descriptor_read_registers(const void *image, uint64_t image_bytes, uint64_t address,
                               const char *target, struct gpu_kernel *kernel);

#endif
