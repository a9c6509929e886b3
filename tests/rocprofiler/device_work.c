/* The part of runtime.h that concerns code objects, kernels and copies. */
#include "tests/rocprofiler/runtime.h"

#include "tests/rocprofiler/standin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    UNFINISHED_LIMIT = 4096
};

struct dispatch {
    rocprofiler_callback_tracing_kernel_dispatch_data_t data;
    struct carried carried;
    int64_t before_ns;
    int64_t after_ns;
    pid_t thread;
};

static _Atomic uint64_t last_id; /* orders nothing */
static _Thread_local uint64_t object_id;
static _Thread_local struct dispatch *unfinished[UNFINISHED_LIMIT];
static _Thread_local size_t unfinished_count;

static uint64_t number(const char *word)
{
    return strtoull(word, NULL, 10);
}

static void announce(rocprofiler_callback_tracing_code_object_load_data_t object,
                     standin_phase phase)
{
    char name[32];
    snprintf(name, sizeof name, "kernel_%" PRIu64 ".kd", object.code_object_id);
    rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t kernel = {
        .code_object_id = object.code_object_id,
        .kernel_id = object.code_object_id + 1000000,
        .kernel_name = name,
        .arch_vgpr_count = 24,
        .accum_vgpr_count = 8,
        .sgpr_count = 16,
        .group_segment_size = 512,
        .private_segment_size = 64,
        .kernarg_segment_size = 40,
    };
    standin_notify(ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, ROCPROFILER_CODE_OBJECT_LOAD, phase,
                   &object, &(struct carried){0});
    standin_notify(ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
                   ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, phase, &kernel,
                   &(struct carried){0});
}

void runtime_unload(char **words)
{
    (void)words;
    if (object_id)
        announce(
            (rocprofiler_callback_tracing_code_object_load_data_t){.code_object_id = object_id},
            ROCPROFILER_CALLBACK_PHASE_UNLOAD);
    object_id = 0;
}

static void unload_at_exit(void)
{
    runtime_unload(NULL);
}

__attribute__((constructor)) static void watch_exit(void)
{
    standin_on_finalize = unload_at_exit;
}

void runtime_load(char **words)
{
    int file = open(words[1], O_RDONLY);
    size_t bytes = (size_t)lseek(file, 0, SEEK_END);
    void *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    standin_require(memory != MAP_FAILED, "a code object can be mapped");
    bool is_unmapped = strcmp(words[2], "unmapped") == 0;
    char uri[4200];
    snprintf(uri, sizeof uri, "file://%s", words[1]);
    object_id = ++last_id;
    rocprofiler_callback_tracing_code_object_load_data_t object = {
        .code_object_id = object_id, .rocp_agent = {number(words[0])}, .uri = uri};
    if (strcmp(words[2], "file") == 0) {
        object.storage_type = ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_FILE;
        object.storage_file = file;
    } else {
        object.storage_type = ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_MEMORY;
        object.memory_base = is_unmapped ? 4096 : (uintptr_t)memory;
        object.memory_size = bytes;
    }
    announce(object, ROCPROFILER_CALLBACK_PHASE_LOAD);
    if (strcmp(words[2], "twice") == 0)
        announce(object, ROCPROFILER_CALLBACK_PHASE_LOAD);
    munmap(memory, bytes);
    close(file);
}

void runtime_launch(char **words)
{
    for (uint64_t left = number(words[2]); left > 0; left--) {
        struct dispatch *dispatch = calloc(1, sizeof *dispatch);
        standin_require(dispatch && unfinished_count < UNFINISHED_LIMIT,
                        "few kernels are unfinished");
        unfinished[unfinished_count++] = dispatch;
        uint64_t id = ++last_id;
        dispatch->data.dispatch_info = (rocprofiler_kernel_dispatch_info_t){
            .agent_id = {number(words[0])},
            .queue_id = {number(words[1])},
            .dispatch_id = id,
            .kernel_id = object_id + 1000000,
            .grid_size = {(uint32_t)id, 2, 3},
            .workgroup_size = {64, 2, 1},
        };
        dispatch->thread = gettid();
        dispatch->before_ns = boottime_ns();
        standin_request(ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, &dispatch->carried);
        standin_notify(ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH,
                       ROCPROFILER_KERNEL_DISPATCH_ENQUEUE, ROCPROFILER_CALLBACK_PHASE_ENTER,
                       &dispatch->data, &dispatch->carried);
        standin_notify(ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH,
                       ROCPROFILER_KERNEL_DISPATCH_ENQUEUE, ROCPROFILER_CALLBACK_PHASE_EXIT,
                       &dispatch->data, &dispatch->carried);
        dispatch->after_ns = boottime_ns();
    }
}

/* `data` is a list of dispatches that ends with NULL. */
static void *complete(void *data)
{
    for (struct dispatch **next = data; *next; next++) {
        struct dispatch *dispatch = *next;
        const rocprofiler_kernel_dispatch_info_t *info = &dispatch->data.dispatch_info;
        rocprofiler_buffer_tracing_kernel_dispatch_record_t record = {
            .start_timestamp = (uint64_t)dispatch->after_ns + 1,
            .end_timestamp = (uint64_t)boottime_ns() + 1,
            .dispatch_info = *info,
        };
        standin_notify(ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH,
                       ROCPROFILER_KERNEL_DISPATCH_COMPLETE, ROCPROFILER_CALLBACK_PHASE_NONE,
                       &dispatch->data, &dispatch->carried);
        standin_emit(ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, &record, sizeof record,
                     &dispatch->carried);
        standin_log("kernel",
                    "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d %" PRId64 " %" PRIu64
                    " %" PRIu64,
                    info->dispatch_id, info->kernel_id - 1000000, info->agent_id.handle,
                    info->queue_id.handle, (int)dispatch->thread, dispatch->before_ns,
                    record.start_timestamp, record.end_timestamp);
    }
    return NULL;
}

void runtime_finish(char **words)
{
    size_t count = strcmp(words[0], "all") == 0 ? unfinished_count : 1;
    size_t first = strcmp(words[0], "newest") == 0 ? unfinished_count - 1 : 0;
    struct dispatch *ending[UNFINISHED_LIMIT + 1] = {0};
    for (size_t index = 0; index < count; index++)
        ending[index] = unfinished[first + index];
    unfinished_count -= count;
    for (size_t index = first; index < unfinished_count; index++)
        unfinished[index] = unfinished[index + count];

    /* The runtime reports completions on a thread of its own. */
    pthread_t thread;
    if (strcmp(words[0], "silently") != 0 && pthread_create(&thread, NULL, complete, ending) == 0)
        pthread_join(thread, NULL);
    for (size_t index = 0; index < count; index++)
        free(ending[index]);
}

void runtime_copy(char **words)
{
    struct carried carried = {0};
    int64_t before_ns = boottime_ns();
    standin_request(ROCPROFILER_BUFFER_TRACING_MEMORY_COPY, &carried);
    rocprofiler_buffer_tracing_memory_copy_record_t record = {
        .start_timestamp = (uint64_t)boottime_ns(),
        .src_agent_id = {number(words[0])},
        .dst_agent_id = {number(words[1])},
        .bytes = number(words[2]),
    };
    record.end_timestamp = (uint64_t)boottime_ns();
    standin_emit(ROCPROFILER_BUFFER_TRACING_MEMORY_COPY, &record, sizeof record, &carried);
    standin_log("copy", "%" PRId64 " %" PRIu64 " %" PRIu64, before_ns, record.start_timestamp,
                record.end_timestamp);
}

void runtime_copy_rectangle(char **words)
{
    rocprofiler_callback_tracing_hsa_api_data_t call = {
        .args.hsa_amd_memory_async_copy_rect.dir = (hsa_amd_copy_direction_t)number(words[1])};
    struct carried carried = {0};
    int operation = ROCPROFILER_HSA_AMD_EXT_API_ID_hsa_amd_memory_async_copy_rect;
    standin_notify(ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API, operation,
                   ROCPROFILER_CALLBACK_PHASE_ENTER, &call, &carried);
    runtime_copy((char *[]){words[0], words[0], words[2]});
    standin_notify(ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API, operation,
                   ROCPROFILER_CALLBACK_PHASE_EXIT, &call, &carried);
}
