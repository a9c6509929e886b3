#include "collector/rocm/codeobjects.h"

#include "collector/rocm/devices.h"
#include "collector/rocm/kernels.h"

#include <hsa/hsa_ven_amd_loader.h>
#include <pthread.h>
#include <stdlib.h>

#define INFO(name) HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_##name

struct object {
    struct object *next;
    hsa_executable_t executable;
    hsa_loaded_code_object_t loaded;
    hsa_code_object_reader_t reader; /* null once the image may be gone */
    int64_t load_ns;                 /* -1 if unknown */
    uint32_t id;                     /* 0 until it is frozen */
    struct kernel_list *kernels;
};

static hsa_ven_amd_loader_1_01_pfn_t loader;
static struct object *objects;
/* Held while an image is read, so that its reader cannot be destroyed meanwhile. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool ask(const struct object *object, hsa_ven_amd_loader_loaded_code_object_info_t attribute,
                void *value)
{
    return !loader.hsa_ven_amd_loader_loaded_code_object_get_info(object->loaded, attribute, value);
}

/* Needs the lock. */
static struct object *add(struct object fields)
{
    struct object *object = malloc(sizeof *object);
    if (!object)
        return NULL;
    *object = fields;
    object->next = objects;
    objects = object;
    return object;
}

static hsa_status_t load(hsa_executable_t executable, hsa_agent_t agent,
                         hsa_code_object_reader_t reader, const char *options,
                         hsa_loaded_code_object_t *result)
{
    if (!tool_start())
        return runtime.hsa_executable_load_agent_code_object(executable, agent, reader, options,
                                                             result);
    hsa_loaded_code_object_t loaded = {0};
    if (!result)
        result = &loaded;
    int64_t start_ns = boottime_ns();
    hsa_status_t status =
        runtime.hsa_executable_load_agent_code_object(executable, agent, reader, options, result);
    int64_t load_ns = boottime_ns() - start_ns;
    if (status != HSA_STATUS_SUCCESS)
        return status;
    tool_lock(&lock);
    add((struct object){
        .executable = executable, .loaded = *result, .reader = reader, .load_ns = load_ns});
    tool_unlock(&lock);
    return status;
}

static hsa_status_t destroy_reader(hsa_code_object_reader_t reader)
{
    if (tool_is_tracing()) {
        tool_lock(&lock);
        for (struct object *object = objects; object; object = object->next) {
            if (object->reader.handle == reader.handle)
                object->reader.handle = 0;
        }
        tool_unlock(&lock);
    }
    return runtime.hsa_code_object_reader_destroy(reader);
}

static void define(struct object *object, int64_t freeze_ns)
{
    struct kernel_source source = {.executable = object->executable};
    uint32_t uri_length = 0;
    if (!ask(object, INFO(AGENT), &source.agent) || !source.agent.handle ||
        !ask(object, INFO(LOAD_BASE), &source.base) ||
        !ask(object, INFO(LOAD_SIZE), &source.bytes) ||
        !ask(object, INFO(LOAD_DELTA), &source.bias))
        return;
    if (ask(object, INFO(CODE_OBJECT_STORAGE_MEMORY_SIZE), &source.image_bytes) &&
        object->reader.handle)
        ask(object, INFO(CODE_OBJECT_STORAGE_MEMORY_BASE), &source.image);
    char *uri = ask(object, INFO(URI_LENGTH), &uri_length) ? calloc(uri_length + 1UL, 1) : NULL;
    if (uri)
        ask(object, INFO(URI), uri);
    object->id = sink->load_code_object(&(struct gpu_code_object){
        .uri = uri ? uri : "",
        .content = source.image,
        .bytes = source.image_bytes,
        .duration_ns = object->load_ns < 0 ? -1 : object->load_ns + freeze_ns,
        .device = devices_of_agent(source.agent),
    });
    free(uri);
    source.code_object = object->id;
    object->kernels = kernels_load(&source);
}

/* Counts the code objects, and adds any that came through a function that we do not hook. */
static hsa_status_t enlist(hsa_executable_t executable, hsa_loaded_code_object_t loaded, void *data)
{
    int64_t *count = data;
    ++*count;
    const struct object *object = objects;
    while (object && object->loaded.handle != loaded.handle)
        object = object->next;
    if (!object)
        add((struct object){.executable = executable, .loaded = loaded, .load_ns = -1});
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t freeze(hsa_executable_t executable, const char *options)
{
    if (!tool_start())
        return runtime.hsa_executable_freeze(executable, options);
    int64_t start_ns = boottime_ns();
    hsa_status_t status = runtime.hsa_executable_freeze(executable, options);
    int64_t freeze_ns = boottime_ns() - start_ns;
    if (status != HSA_STATUS_SUCCESS)
        return status;
    int64_t count = 0;
    tool_lock(&lock);
    loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(executable, enlist, &count);
    for (struct object *object = objects; object; object = object->next) {
        if (object->executable.handle == executable.handle && !object->id)
            define(object, freeze_ns / max_i64(count, 1));
    }
    tool_unlock(&lock);
    return status;
}

/* NULL stands for every executable. */
static void unload(const hsa_executable_t *executable)
{
    tool_lock(&lock);
    for (struct object **link = &objects; *link;) {
        struct object *object = *link;
        if (executable && object->executable.handle != executable->handle) {
            link = &object->next;
            continue;
        }
        *link = object->next;
        kernels_unload(object->kernels);
        sink->unload_code_object(object->id);
        free(object);
    }
    tool_unlock(&lock);
}

static hsa_status_t destroy(hsa_executable_t executable)
{
    /* First, because another thread may be given these addresses the moment they are free. */
    if (tool_is_tracing())
        unload(&executable);
    return runtime.hsa_executable_destroy(executable);
}

void codeobjects_hook(struct hsa_functions *hooks)
{
    hooks->hsa_executable_load_agent_code_object = load;
    hooks->hsa_code_object_reader_destroy = destroy_reader;
    hooks->hsa_executable_freeze = freeze;
    hooks->hsa_executable_destroy = destroy;
}

bool codeobjects_start(void)
{
    return !runtime.hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader,
                                                         &loader);
}

void codeobjects_reset(void)
{
    unload(NULL);
}
