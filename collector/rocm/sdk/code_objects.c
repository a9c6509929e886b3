#include "collector/rocm/sdk/code_objects.h"

#include "collector/rocm/sdk/client.h"
#include "collector/rocm/sdk/idmap.h"
#include "collector/rocm/symbol.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef rocprofiler_callback_tracing_code_object_load_data_t object_data;
typedef rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t kernel_data;

/* From the SDK's ids, which it never uses again, to the sink's. Kernels stay, because a dispatch
 * can reach us after its kernel was unloaded. */
static struct idmap objects = IDMAP_EMPTY;
static struct idmap kernels = IDMAP_EMPTY;

/* When threads load at once, the SDK may announce a thing on each of them. Holding this from the
 * look-up to the entry makes one definition of it. */
static pthread_mutex_t definition_lock = PTHREAD_MUTEX_INITIALIZER;

/* NULL unless all of it can be read and it begins as a code object does. */
static void *read_content(int descriptor, uint64_t offset, uint64_t bytes)
{
    char *content = bytes >= SELFMAG ? malloc(bytes) : NULL;
    uint64_t done = 0;
    while (content && done < bytes) {
        ssize_t count = pread(descriptor, content + done, bytes - done, (off_t)(offset + done));
        if (count > 0)
            done += (uint64_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    if (content && done == bytes && memcmp(content, ELFMAG, SELFMAG) == 0)
        return content;
    free(content);
    return NULL;
}

/* The SDK tells of an object when its executable is frozen. By then the program may have unmapped
 * the memory that it was loaded from, so the kernel does the reading. */
static void *copy_content(const object_data *data, uint64_t *bytes)
{
    struct stat status;
    if (data->storage_type == ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_FILE) {
        *bytes = fstat(data->storage_file, &status) == 0 ? (uint64_t)status.st_size : 0;
        return read_content(data->storage_file, 0, *bytes);
    }
    *bytes = data->memory_size;
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return NULL;
    void *content = read_content(memory, data->memory_base, *bytes);
    close(memory);
    return content;
}

static void load_object(const object_data *data)
{
    if (idmap_get(&objects, data->code_object_id))
        return;
    struct gpu_code_object object = {
        .uri = data->uri ? data->uri : "",
        .duration_ns = -1,
        .device = client_device(data->rocp_agent),
    };
    void *content = copy_content(data, &object.bytes);
    object.content = content;
    idmap_put(&objects, data->code_object_id, sink->load_code_object(&object));
    free(content);
}

static void load_kernel(const kernel_data *data)
{
    if (idmap_get(&kernels, data->kernel_id))
        return;
    char *symbol = strdup(data->kernel_name ? data->kernel_name : "");
    if (!symbol)
        return;
    symbol_cut_suffix(symbol);
    struct gpu_kernel kernel = {
        .symbol = symbol,
        .code_object = (uint32_t)idmap_get(&objects, data->code_object_id),
        .vector_registers = (int64_t)data->arch_vgpr_count + data->accum_vgpr_count,
        /* The SDK gives 0 for an architecture that it does not know. */
        .scalar_registers = data->sgpr_count ? (int64_t)data->sgpr_count : -1,
        .shared_bytes = data->group_segment_size,
        .scratch_bytes = data->private_segment_size,
        .argument_bytes = data->kernarg_segment_size,
    };
    idmap_put(&kernels, data->kernel_id, sink->load_kernel(&kernel));
    free(symbol);
}

static void load(const rocprofiler_callback_tracing_record_t *record)
{
    int saved_errno = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&definition_lock);
    if (record->operation == ROCPROFILER_CODE_OBJECT_LOAD)
        load_object(record->payload);
    else if (record->operation == ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER)
        load_kernel(record->payload);
    pthread_mutex_unlock(&definition_lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static void unload(const rocprofiler_callback_tracing_record_t *record)
{
    /* As it ends, the SDK calls all that is left unloaded, though the program did no such thing. */
    int is_ending = 0;
    rocprofiler_is_finalized(&is_ending);
    if (is_ending)
        return;
    if (record->operation == ROCPROFILER_CODE_OBJECT_LOAD) {
        const object_data *data = record->payload;
        sink->unload_code_object((uint32_t)idmap_take(&objects, data->code_object_id));
    } else if (record->operation == ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER) {
        const kernel_data *data = record->payload;
        sink->unload_kernel(code_objects_kernel(data->kernel_id));
    }
}

static void on_event(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *kept,
                     void *unused)
{
    (void)kept;
    (void)unused;
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_LOAD && client_enter())
        load(&record);
    else if (record.phase == ROCPROFILER_CALLBACK_PHASE_UNLOAD && client_is_active())
        unload(&record);
}

void code_objects_set_up(rocprofiler_context_id_t context)
{
    client_trace(context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, NULL, 0, on_event,
                 "code objects and the names of kernels");
}

uint32_t code_objects_kernel(uint64_t sdk_kernel_id)
{
    return (uint32_t)idmap_get(&kernels, sdk_kernel_id);
}
