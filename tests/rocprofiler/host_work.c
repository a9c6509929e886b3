/* The part of runtime.h that concerns calls which begin and end on the host. */
#include "tests/rocprofiler/runtime.h"

#include "tests/rocprofiler/standin.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void call(rocprofiler_callback_tracing_kind_t kind, int operation, void *payload,
                 void (*body)(void))
{
    struct carried carried = {0};
    standin_register();
    standin_notify(kind, operation, ROCPROFILER_CALLBACK_PHASE_ENTER, payload, &carried);
    if (body)
        body();
    standin_notify(kind, operation, ROCPROFILER_CALLBACK_PHASE_EXIT, payload, &carried);
}

static void take_two_milliseconds(void)
{
    usleep(2000);
}

static void add_user(void)
{
    standin_hsa_users++;
}

static void remove_user(void)
{
    standin_hsa_users--;
}

void runtime_init(char **words)
{
    (void)words;
    standin_register();
    /* The call that starts HSA has begun before the SDK can hook it. */
    if (standin_hsa_users == 0)
        add_user();
    else
        call(ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API, ROCPROFILER_HSA_CORE_API_ID_hsa_init, NULL,
             add_user);
}

void runtime_shut_down(char **words)
{
    (void)words;
    call(ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API, ROCPROFILER_HSA_CORE_API_ID_hsa_shut_down, NULL,
         remove_user);
}

void runtime_wait(char **words)
{
    rocprofiler_callback_tracing_hsa_api_data_t data = {0};
    bool is_change = strcmp(words[0], "change") == 0;
    data.args.hsa_signal_wait_scacquire.condition =
        is_change ? HSA_SIGNAL_CONDITION_NE : HSA_SIGNAL_CONDITION_LT;
    if (is_change || strcmp(words[0], "one") == 0)
        call(ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API,
             ROCPROFILER_HSA_CORE_API_ID_hsa_signal_wait_scacquire, &data, take_two_milliseconds);
    else if (strcmp(words[0], "any") == 0)
        call(ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API,
             ROCPROFILER_HSA_AMD_EXT_API_ID_hsa_amd_signal_wait_any, NULL, take_two_milliseconds);
    else
        call(ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API,
             ROCPROFILER_HSA_CORE_API_ID_hsa_signal_store_relaxed, NULL, NULL);
}

void runtime_roctx(char **words)
{
    rocprofiler_callback_tracing_marker_api_data_t data = {.args.roctxRangePushA.message =
                                                               words[1]};
    int operation = ROCPROFILER_MARKER_CORE_API_ID_roctxMarkA;
    if (strcmp(words[0], "push") == 0)
        operation = ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA;
    else if (strcmp(words[0], "pop") == 0)
        operation = ROCPROFILER_MARKER_CORE_API_ID_roctxRangePop;
    else if (strcmp(words[0], "start") == 0)
        operation = ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStartA;
    call(ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, operation, &data, NULL);
}

void runtime_rccl(char **words)
{
    int operation = 0;
    while (strcmp(standin_rccl_names[operation], words[0]) != 0)
        operation++;
#if STANDIN_SHAPE >= 5
    call(ROCPROFILER_CALLBACK_TRACING_RCCL_API, operation, NULL, NULL);
#endif
}

static void change_memory(int operation, uint64_t agent, uint64_t bytes)
{
#if STANDIN_SHAPE >= 6
    static _Thread_local char block;
    rocprofiler_callback_tracing_memory_allocation_data_t data = {
        .start_timestamp = (uint64_t)boottime_ns(),
        .agent_id = {agent},
        .address = {&block},
        .allocation_size = bytes,
    };
    data.end_timestamp = (uint64_t)boottime_ns();
    call(ROCPROFILER_CALLBACK_TRACING_MEMORY_ALLOCATION, operation, &data, NULL);
#else
    (void)operation;
    (void)agent;
    (void)bytes;
#endif
}

void runtime_allocate(char **words)
{
    change_memory(ROCPROFILER_MEMORY_ALLOCATION_ALLOCATE, strtoull(words[0], NULL, 10),
                  strtoull(words[1], NULL, 10));
}

void runtime_free(char **words)
{
    (void)words;
    change_memory(ROCPROFILER_MEMORY_ALLOCATION_FREE, 0, 0);
}
