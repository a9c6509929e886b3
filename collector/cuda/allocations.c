#include "collector/cuda/allocations.h"

#include "collector/cuda/gpus.h"
#include "collector/handlemap.h"

#include <pthread.h>

struct block {
    uint64_t bytes;
    uint16_t device;
};

/* By address or handle, which is all that a free gives. A block made while paused is left out, and
 * so its free is too. */
static struct handlemap blocks = {.value_bytes = sizeof(struct block)};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct block leaving;
static _Thread_local uint64_t leaving_key;

static void keep(uint64_t key, struct block block)
{
    pthread_mutex_lock(&lock);
    struct block *kept = handlemap_insert(&blocks, key);
    if (kept)
        *kept = block;
    pthread_mutex_unlock(&lock);
}

static void record_block(enum device_action action, struct block block, int64_t entry_ns)
{
    struct device_record record = {.launch_ns = entry_ns,
                                   .start_ns = entry_ns,
                                   .end_ns = boottime_ns(),
                                   .memory.bytes = block.bytes,
                                   .device = block.device};
    sink->record(action, sink->thread(), &record);
}

void allocations_allocate(CUpti_CallbackId id, const CUpti_CallbackData *call, int64_t entry_ns)
{
    /* The other functions' parameters begin as these do. */
    const cuMemAlloc_v2_params *plain = call->functionParams;
    const cuMemAllocPitch_v2_params *pitched = call->functionParams;
    const cuMemCreate_params *placed = call->functionParams;
    struct block block = {.bytes = plain->bytesize};
    if (id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2)
        block.bytes = *pitched->pPitch * pitched->Height;
    if (id != CUPTI_DRIVER_TRACE_CBID_cuMemCreate)
        block.device = gpus_of_context(call->context);
    else if (placed->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        block.device = gpus_number((uint32_t)placed->prop->location.id);
    if (!block.device || !block.bytes || !sink->is_recording())
        return;
    keep(*plain->dptr, block);
    record_block(DEVICE_ALLOCATE, block, entry_ns);
}

/* By the return, another thread may have been given the address. */
void allocations_enter_free(const CUpti_CallbackData *call)
{
    const cuMemFree_v2_params *parameters = call->functionParams;
    leaving_key = parameters->dptr;
    pthread_mutex_lock(&lock);
    const struct block *kept = handlemap_find(&blocks, leaving_key);
    leaving = kept ? *kept : (struct block){0};
    handlemap_remove(&blocks, leaving_key);
    pthread_mutex_unlock(&lock);
}

void allocations_leave_free(int64_t entry_ns, bool succeeded)
{
    if (leaving.bytes && succeeded)
        record_block(DEVICE_FREE, leaving, entry_ns);
    else if (leaving.bytes)
        keep(leaving_key, leaving);
}
