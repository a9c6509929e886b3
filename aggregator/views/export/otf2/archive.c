#include "aggregator/views/export/otf2/archive.h"

#include "common/format/record.h"

/* Tells leak checkers that this one stays open on purpose. */
static OTF2_Archive *volatile abandoned __attribute__((used));

static OTF2_ErrorCode note_failure(void *context, const char *file, uint64_t line,
                                   const char *function, OTF2_ErrorCode code, const char *format,
                                   va_list arguments)
{
    (void)file;
    (void)line;
    (void)function;
    (void)format;
    (void)arguments;
    struct archive *archive = context;
    if (code > OTF2_SUCCESS && !archive->failed) {
        archive->failed = true;
        error_format(&archive->failure, "%s", OTF2_Error_GetDescription(code));
    }
    return code;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_last)
{
    (void)context;
    (void)type;
    (void)location;
    (void)caller;
    (void)is_last;
    return OTF2_FLUSH;
}

/* Gives each of OTF2's writers one chunk of memory. When refused a second, the writer flushes the
 * first. By itself it would hold 128 MiB. */
static void *give_one_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location,
                            void **held, uint64_t bytes)
{
    (void)context;
    (void)type;
    (void)location;
    if (*held)
        return NULL;
    *held = memory_resize(NULL, bytes, 1);
    return *held;
}

static void free_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **held,
                       bool is_last)
{
    (void)context;
    (void)type;
    (void)location;
    (void)is_last;
    free(*held);
    *held = NULL;
}

OTF2_StringRef archive_string(struct archive *archive, const char *text)
{
    size_t known = archive->strings.texts.count;
    uint32_t string = names_add(&archive->strings, text);
    if (string >= known)
        OTF2_GlobalDefWriter_WriteString(archive->definitions, string,
                                         names_text(&archive->strings, string));
    return string;
}

OTF2_StringRef archive_take_string(struct archive *archive, char *text)
{
    OTF2_StringRef string = archive_string(archive, text);
    free(text);
    return string;
}

void archive_add_path(struct archive *archive, uint32_t site)
{
    if (!map_get(&archive->site_paths, site)) {
        char *path = export_site_path(archive->job->summary, site);
        map_set(&archive->site_paths, site, 1 + (uint64_t)archive_take_string(archive, path));
    }
    /* String 0 is the empty one. */
    OTF2_StringRef string = (OTF2_StringRef)(map_get(&archive->site_paths, site) - 1);
    if (string)
        OTF2_AttributeList_AddStringRef(archive->attributes, ATTRIBUTE_PATH, string);
}

/* OTF2's number and name for each enum gpu_runtime. */
static const struct {
    OTF2_Paradigm paradigm;
    const char *name;
} runtimes[] = {
    [RUNTIME_UNKNOWN] = {OTF2_PARADIGM_UNKNOWN, NULL},
    [RUNTIME_ROCM] = {OTF2_PARADIGM_HIP, "HIP"},
    [RUNTIME_CUDA] = {OTF2_PARADIGM_CUDA, "CUDA"},
};

static size_t runtime_of(const struct device_summary_row *device)
{
    bool known = (uint64_t)device->runtime < COUNT_OF(runtimes);
    return known ? (size_t)device->runtime : RUNTIME_UNKNOWN;
}

/* Returns the paradigm of all the job's GPUs, if they have one. */
static OTF2_Paradigm define_gpu_paradigms(struct archive *archive)
{
    OTF2_Paradigm paradigm = OTF2_PARADIGM_UNKNOWN;
    bool seen[COUNT_OF(runtimes)] = {false};
    size_t count = 0;
    VECTOR_EACH (device, archive->job->summary->devices) {
        size_t runtime = runtime_of(device);
        if (seen[runtime])
            continue;
        seen[runtime] = true;
        count++;
        paradigm = runtimes[runtime].paradigm;
        if (runtime != RUNTIME_UNKNOWN)
            OTF2_GlobalDefWriter_WriteParadigm(archive->definitions, paradigm,
                                               archive_string(archive, runtimes[runtime].name),
                                               OTF2_PARADIGM_CLASS_ACCELERATOR);
    }
    return count == 1 ? paradigm : OTF2_PARADIGM_UNKNOWN;
}

OTF2_Paradigm archive_device_paradigm(const struct archive *archive, int32_t device)
{
    const struct summary *summary = archive->job->summary;
    if (device < 0 || (size_t)device >= summary->devices.count)
        return archive->gpu_paradigm;
    return runtimes[runtime_of(&summary->devices.items[device])].paradigm;
}

static void define_basics(struct archive *archive)
{
    static const char *const attributes[][2] = {
        [ATTRIBUTE_CALLS] = {"calls", "Calls in this run of polls"},
        [ATTRIBUTE_RUN_NS] = {"run_ns", "From the run's first entry to its last exit"},
        [ATTRIBUTE_BYTES] = {"bytes", "Bytes copied, filled, allocated or freed"},
        [ATTRIBUTE_PATH] = {"path", "The functions that made the call, the outermost first"},
    };
    const struct summary *summary = archive->job->summary;
    archive_string(archive, "");
    if (summary->facts.uses_mpi)
        OTF2_GlobalDefWriter_WriteParadigm(archive->definitions, OTF2_PARADIGM_MPI,
                                           archive_string(archive, "MPI"),
                                           OTF2_PARADIGM_CLASS_PROCESS);
    archive->gpu_paradigm = define_gpu_paradigms(archive);
    for (uint32_t index = 0; index < COUNT_OF(attributes); index++)
        OTF2_GlobalDefWriter_WriteAttribute(
            archive->definitions, index, archive_string(archive, attributes[index][0]),
            archive_string(archive, attributes[index][1]),
            index == ATTRIBUTE_PATH ? OTF2_TYPE_STRING : OTF2_TYPE_UINT64);
}

/* The root is 0, and a node is 1 + its row. */
static void define_machine(struct archive *archive)
{
    const struct summary *summary = archive->job->summary;
    OTF2_GlobalDefWriter *definitions = archive->definitions;
    OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions, 0, archive_string(archive, "cluster"),
                                             archive_string(archive, "machine"),
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(definitions, 0, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    for (uint32_t node = 0; node < summary->nodes.count; node++) {
        const char *host = summary_text(summary, summary->nodes.items[node].host);
        OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions, node + 1,
                                                 archive_string(archive, host),
                                                 archive_string(archive, "node"), 0);
        OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(definitions, node + 1,
                                                       OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    }
    VECTOR_EACH (rank, summary->ranks) {
        if (!selection_has_rank(&archive->job->selection, rank->rank))
            continue;
        char *name = memory_format("%sRank %d", archive_has_mpi(archive) ? "MPI " : "", rank->rank);
        OTF2_GlobalDefWriter_WriteLocationGroup(
            definitions, archive->group_count, archive_take_string(archive, name),
            OTF2_LOCATION_GROUP_TYPE_PROCESS, rank->node + 1, OTF2_UNDEFINED_LOCATION_GROUP);
        map_set(&archive->places, (uint64_t)rank->rank, ++archive->group_count);
    }
}

bool archive_open(struct archive *archive, const struct export_job *job)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {give_one_chunk, free_chunk};
    /* A chunk must hold the largest definition, which is a group of all ranks. */
    uint64_t chunk_bytes =
        min_u64(OTF2_CHUNK_SIZE_MIN + 10 * job->summary->ranks.count, OTF2_CHUNK_SIZE_MAX);
    *archive = (struct archive){.job = job, .last_ns = job->selection.from_ns};
    OTF2_Error_RegisterCallback(note_failure, archive);
    archive->handle =
        OTF2_Archive_Open(job->directory, "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          chunk_bytes, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (archive->failed)
        return false;
    char *description = export_describe(job);
    OTF2_Archive_SetFlushCallbacks(archive->handle, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(archive->handle, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive->handle);
    OTF2_Archive_SetCreator(archive->handle, "rankskew " RANKSKEW_VERSION);
    OTF2_Archive_SetDescription(archive->handle, description);
    free(description);
    OTF2_Archive_OpenEvtFiles(archive->handle);
    archive->definitions = OTF2_Archive_GetGlobalDefWriter(archive->handle);
    archive->attributes = OTF2_AttributeList_New();
    if (archive->failed)
        return false;
    define_basics(archive);
    define_machine(archive);
    return !archive->failed;
}

static void finish_definitions(struct archive *archive)
{
    int64_t from_ns = archive->job->selection.from_ns;
    OTF2_GlobalDefWriter_WriteClockProperties(
        archive->definitions, NS_PER_S, (uint64_t)from_ns, (uint64_t)(archive->last_ns - from_ns),
        (uint64_t)(archive->job->summary->facts.start_realtime_ns + from_ns));
    OTF2_Archive_CloseEvtFiles(archive->handle);
    /* Readers expect a file of local definitions for each location, even an empty one. */
    OTF2_Archive_OpenDefFiles(archive->handle);
    VECTOR_EACH (location, archive->locations) {
        if (!archive->failed)
            OTF2_Archive_CloseDefWriter(archive->handle,
                                        OTF2_Archive_GetDefWriter(archive->handle, *location));
    }
    OTF2_Archive_CloseDefFiles(archive->handle);
}

bool archive_close(struct archive *archive, struct error *error)
{
    if (!archive->failed)
        finish_definitions(archive);
    /* Closing a file that it failed to write, the library would use a buffer that it has freed. */
    if (archive->failed)
        abandoned = archive->handle;
    else
        OTF2_Archive_Close(archive->handle);
    if (archive->attributes)
        OTF2_AttributeList_Delete(archive->attributes);
    OTF2_Error_RegisterCallback(NULL, NULL);
    names_clear(&archive->strings);
    map_clear(&archive->regions);
    map_clear(&archive->metrics);
    map_clear(&archive->site_paths);
    map_clear(&archive->places);
    free(archive->locations.items);
    return !archive->failed || FAIL(error, "%s", archive->failure.text);
}

OTF2_LocationGroupRef archive_device_group(struct archive *archive, size_t row, int32_t device)
{
    const struct rank_row *rank = &archive->job->summary->ranks.items[row];
    char *name = export_device_name(archive->job->summary, device);
    OTF2_GlobalDefWriter_WriteLocationGroup(
        archive->definitions, archive->group_count,
        archive_take_string(archive, memory_format("%s of rank %d", name, rank->rank)),
        OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, rank->node + 1,
        (uint32_t)map_get(&archive->places, (uint64_t)rank->rank) - 1);
    free(name);
    return archive->group_count++;
}

void archive_open_location(struct archive *archive, struct location *location, char *name)
{
    location->name = archive_take_string(archive, name);
    location->events = OTF2_Archive_GetEvtWriter(archive->handle, location->id);
    *VECTOR_ADD(archive->locations) = location->id;
}

void archive_close_location(struct archive *archive, const struct location *location)
{
    uint64_t count = 0;
    if (archive->failed)
        return;
    OTF2_EvtWriter_GetNumberOfEvents(location->events, &count);
    OTF2_Archive_CloseEvtWriter(archive->handle, location->events);
    OTF2_GlobalDefWriter_WriteLocation(archive->definitions, location->id, location->name,
                                       location->type, count, location->group);
}
