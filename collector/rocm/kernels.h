/* The kernels that are loaded now, by the address with which a dispatch names them. */
#ifndef RANKSKEW_ROCM_KERNELS_H
#define RANKSKEW_ROCM_KERNELS_H

#include "collector/rocm/tool.h"

/* A code object as it lies in a GPU's memory. */
struct kernel_source {
    hsa_executable_t executable;
    hsa_agent_t agent;
    uint32_t code_object; /* the sink's id */
    uint64_t base;
    uint64_t bytes;
    int64_t bias;      /* a loaded address less the address in the image */
    const void *image; /* NULL if it is gone */
    uint64_t image_bytes;
};

struct kernel_list;

/* Defines the code object's kernels. */
struct kernel_list *kernels_load(const struct kernel_source *source);

/* Call it before the runtime frees the addresses. Accepts NULL. */
void kernels_unload(struct kernel_list *list);

/* The sink's id. An address that we never saw loaded gets that of "(unknown kernel)". */
uint32_t kernels_find(uint64_t address);

#endif
