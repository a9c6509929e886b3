/* What ROCr 7 needs on top of ROCr 5. It links the thunk statically, but with HSA_ENABLE_DTIF=1 it
 * takes every thunk call from libdtif.so. */
#include "simgpu.h"

#ifdef SIMGPU_ROCM7
#include <amdgpu.h>

void *DtifCreate(const char *client)
{
    (void)client;
    return &settings;
}

HSAKMT_STATUS hsaKmtModelEnabled(bool *enabled)
{
    *enabled = false;
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtGetRuntimeCapabilities(HSAuint32 *mask)
{
    *mask = 0;
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtAvailableMemory(HSAuint32 node, HSAuint64 *bytes)
{
    (void)node;
    *bytes = SIMGPU_MEMORY_BYTES;
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtGetAMDGPUDeviceHandle(HSAuint32 node, HsaAMDGPUDeviceHandle *device)
{
    (void)node;
    *device = &settings; /* it only ever comes back to amdgpu_query_gpu_info */
    return HSAKMT_STATUS_SUCCESS;
}

int amdgpu_query_gpu_info(amdgpu_device_handle device, struct amdgpu_gpu_info *info)
{
    (void)device;
    *info = (struct amdgpu_gpu_info){.gpu_counter_freq = NS_PER_MS / SIMGPU_NS_PER_TICK};
    return 0;
}

HSAKMT_STATUS hsaKmtAllocMemoryAlign(HSAuint32 node, HSAuint64 bytes, HSAuint64 alignment,
                                     HsaMemFlags flags, void **address)
{
    return memory_allocate(node, bytes, alignment, flags, address);
}

HSAKMT_STATUS hsaKmtCreateQueueExt(HSAuint32 node, HSA_QUEUE_TYPE type, HSAuint32 percentage,
                                   HSA_QUEUE_PRIORITY priority, HSAuint32 engine, void *ring,
                                   HSAuint64 ring_bytes, HsaEvent *event,
                                   HsaQueueResource *resource)
{
    (void)engine;
    return hsaKmtCreateQueue(node, type, percentage, priority, ring, ring_bytes, event, resource);
}

HSAKMT_STATUS hsaKmtWaitOnEvent_Ext(HsaEvent *event, HSAuint32 timeout_ms, uint64_t *age)
{
    (void)age;
    return hsaKmtWaitOnEvent(event, timeout_ms);
}

HSAKMT_STATUS hsaKmtWaitOnMultipleEvents_Ext(HsaEvent *list[], HSAuint32 count, bool all,
                                             HSAuint32 timeout_ms, uint64_t *ages)
{
    (void)ages;
    return hsaKmtWaitOnMultipleEvents(list, count, all, timeout_ms);
}
#endif
