#include "collector/rocm/sdk/allocations.h"

#include "collector/rocm/sdk/client.h"
#include "collector/rocm/sdk/idmap.h"

#if SDK_SINCE(0, 6)

typedef rocprofiler_callback_tracing_memory_allocation_data_t allocation_data;

/* For a free, the SDK gives the address alone. This maps it to a block: the bytes, and the device
 * in the low bits. A block made while paused is left out, and so its free is too. */
static struct idmap blocks = IDMAP_EMPTY;

enum {
    DEVICE_BITS = 8
};
_Static_assert(JOURNAL_DEVICES < 1 << DEVICE_BITS, "a device's number fits beside the bytes");

static void record_block(enum device_action action, const allocation_data *data, uint64_t block)
{
    struct device_record record = {
        .launch_ns = (int64_t)data->start_timestamp,
        .start_ns = (int64_t)data->start_timestamp,
        .end_ns = (int64_t)data->end_timestamp,
        .memory.bytes = block >> DEVICE_BITS,
        .device = block & ((1 << DEVICE_BITS) - 1),
    };
    sink->record(action, sink->thread(), &record);
}

static void allocate(const allocation_data *data)
{
    if (!data->address.ptr || !gpus_find(&client_gpus, data->agent_id) || !client_enter() ||
        !sink->is_recording())
        return;
    uint64_t block = data->allocation_size << DEVICE_BITS | client_device(data->agent_id);
    idmap_put(&blocks, (uintptr_t)data->address.ptr, block);
    record_block(DEVICE_ALLOCATE, data, block);
}

static void on_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *kept,
                    void *unused)
{
    (void)unused;
    const allocation_data *data = record.payload;
    bool is_entry = record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER;
    if (record.operation == ROCPROFILER_MEMORY_ALLOCATION_ALLOCATE ||
        record.operation == ROCPROFILER_MEMORY_ALLOCATION_VMEM_ALLOCATE) {
        if (!is_entry)
            allocate(data);
    } else if (is_entry) {
        /* By the return, another thread may have been given the address. */
        kept->value = client_is_active() ? idmap_take(&blocks, (uintptr_t)data->address.ptr) : 0;
    } else if (kept->value) {
        record_block(DEVICE_FREE, data, kept->value);
    }
}

void allocations_set_up(rocprofiler_context_id_t context)
{
    client_trace(context, ROCPROFILER_CALLBACK_TRACING_MEMORY_ALLOCATION, NULL, 0, on_call,
                 "allocations");
}

#else

void allocations_set_up(rocprofiler_context_id_t context)
{
    (void)context;
}

#endif
