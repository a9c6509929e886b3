#include "collector/rocm/sdk/host_calls.h"

#include "collector/rocm/sdk/client.h"
#include "collector/rocm/sdk/counters.h"
#include "collector/rocm/sdk/operations.h"

#include <string.h>

/* The hsa_init that loads the SDK is not reported, hence the 1. Orders nothing. */
static _Atomic int64_t hsa_users = 1;

static _Thread_local uint64_t open_ranges;

static bool is_entry(const rocprofiler_callback_tracing_record_t *record)
{
    return record->phase == ROCPROFILER_CALLBACK_PHASE_ENTER;
}

/* A wait for any change of a signal is how HIP's listener for device-side calls idles. */
static bool is_idling(const rocprofiler_callback_tracing_record_t *record)
{
    const rocprofiler_callback_tracing_hsa_api_data_t *call = record->payload;
    return record->kind == ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API &&
           record->operation == ROCPROFILER_HSA_CORE_API_ID_hsa_signal_wait_scacquire &&
           call->args.hsa_signal_wait_scacquire.condition == HSA_SIGNAL_CONDITION_NE;
}

static void follow_wait(const rocprofiler_callback_tracing_record_t *record,
                        rocprofiler_user_data_t *began)
{
    if (is_entry(record))
        began->value = !is_idling(record) && sink->begin_wait();
    else if (began->value)
        sink->end_wait();
}

static void on_core_call(rocprofiler_callback_tracing_record_t record,
                         rocprofiler_user_data_t *kept, void *unused)
{
    (void)unused;
    if (record.operation == ROCPROFILER_HSA_CORE_API_ID_hsa_init) {
        if (is_entry(&record))
            atomic_fetch_add(&hsa_users, 1);
    } else if (record.operation == ROCPROFILER_HSA_CORE_API_ID_hsa_shut_down) {
        if (is_entry(&record) && atomic_fetch_sub(&hsa_users, 1) <= 1)
            counters_stop();
    } else {
        follow_wait(&record, kept);
    }
}

/* For a rectangular copy the SDK gives the GPU that performs it as both source and destination. */
static enum launch_kind kind_of_rectangle(const rocprofiler_callback_tracing_hsa_api_data_t *call)
{
    switch (call->args.hsa_amd_memory_async_copy_rect.dir) {
    case hsaHostToDevice:
        return LAUNCH_FROM_HOST;
    case hsaDeviceToHost:
        return LAUNCH_TO_HOST;
    default:
        return LAUNCH_PLAIN;
    }
}

static void on_extension_call(rocprofiler_callback_tracing_record_t record,
                              rocprofiler_user_data_t *kept, void *unused)
{
    (void)unused;
    if (record.operation != ROCPROFILER_HSA_AMD_EXT_API_ID_hsa_amd_memory_async_copy_rect)
        follow_wait(&record, kept);
    else if (is_entry(&record))
        operations_set_copy_kind(kind_of_rectangle(record.payload));
    else
        operations_set_copy_kind(LAUNCH_PLAIN);
}

static void on_marker(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *kept,
                      void *unused)
{
    (void)kept;
    (void)unused;
    const rocprofiler_callback_tracing_marker_api_data_t *call = record.payload;
    if (!is_entry(&record))
        return;
    if (record.operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA) {
        const char *name = call->args.roctxRangePushA.message;
        open_ranges++;
        sink->begin_region(name ? name : "", name ? strlen(name) : 0);
    } else if (record.operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStartA) {
        client_warn(false, "ranges begun with roctxRangeStart need not nest and are not recorded; "
                           "those of roctxRangePush are");
    } else if (open_ranges > 0) {
        /* A pop without a push must not end a region that the program began in another way. */
        open_ranges--;
        sink->end_region();
    }
}

#if SDK_SINCE(0, 5)
static void on_rccl_call(rocprofiler_callback_tracing_record_t record,
                         rocprofiler_user_data_t *began, void *unused)
{
    (void)unused;
    if (!is_entry(&record)) {
        if (began->value)
            sink->end_region();
        return;
    }
    const char *name = NULL;
    uint64_t length = 0;
    rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation, &name,
                                                           &length);
    /* Programs call this one in a loop while they wait. */
    began->value = name && strcmp(name, "ncclCommGetAsyncError") != 0;
    if (began->value)
        sink->begin_region(name, strlen(name));
}
#endif

bool host_calls_set_up(rocprofiler_context_id_t context)
{
    rocprofiler_tracing_operation_t markers[] = {
        ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA,
        ROCPROFILER_MARKER_CORE_API_ID_roctxRangePop,
        ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStartA,
    };
    rocprofiler_tracing_operation_t extension[] = {
        ROCPROFILER_HSA_AMD_EXT_API_ID_hsa_amd_memory_async_copy_rect,
        ROCPROFILER_HSA_AMD_EXT_API_ID_hsa_amd_signal_wait_any,
#if SDK_SINCE(1, 0) && HSA_AMD_EXT_API_TABLE_STEP_VERSION >= 5
        ROCPROFILER_HSA_AMD_EXT_API_ID_hsa_amd_signal_wait_all,
#endif
    };
    rocprofiler_tracing_operation_t core[] = {
        ROCPROFILER_HSA_CORE_API_ID_hsa_init,
        ROCPROFILER_HSA_CORE_API_ID_hsa_shut_down,
        ROCPROFILER_HSA_CORE_API_ID_hsa_signal_wait_relaxed,
        ROCPROFILER_HSA_CORE_API_ID_hsa_signal_wait_scacquire,
        ROCPROFILER_HSA_CORE_API_ID_hsa_signal_group_wait_any_relaxed,
        ROCPROFILER_HSA_CORE_API_ID_hsa_signal_group_wait_any_scacquire,
    };
    client_trace(context, ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, markers, COUNT_OF(markers),
                 on_marker, "ROCTx ranges");
#if SDK_SINCE(0, 5)
    client_trace(context, ROCPROFILER_CALLBACK_TRACING_RCCL_API, NULL, 0, on_rccl_call,
                 "RCCL calls");
#endif
    client_trace(context, ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API, extension,
                 COUNT_OF(extension), on_extension_call,
                 "waits for several signals, or the direction of rectangular copies");
    return client_trace(context, ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API, core, COUNT_OF(core),
                        on_core_call, "waits for the GPU, or hardware counters");
}
