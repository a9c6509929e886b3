#include "aggregator/views/export/otf2/catalog.h"

#include "common/base/prefix.h"
#include "common/format/record.h"

#include <string.h>

static OTF2_RegionRef write_region(struct archive *archive, OTF2_RegionRef region,
                                   OTF2_StringRef name, OTF2_RegionRole role,
                                   OTF2_Paradigm paradigm)
{
    OTF2_StringRef file =
        paradigm == OTF2_PARADIGM_MPI ? archive_string(archive, "MPI") : OTF2_UNDEFINED_STRING;
    OTF2_GlobalDefWriter_WriteRegion(archive->definitions, region, name, name, 0, role, paradigm,
                                     OTF2_REGION_FLAG_NONE, file, 0, 0);
    return region;
}

static OTF2_RegionRef define_region(struct archive *archive, const struct slice *slice,
                                    OTF2_RegionRole role, OTF2_Paradigm paradigm)
{
    uint32_t variant = (uint32_t)role << 16 | (uint32_t)paradigm << 8 | (uint32_t)slice->kind << 1 |
                       (slice->unfinished ? 1 : 0);
    size_t known = archive->regions.count;
    uint32_t region = (uint32_t)map_place(&archive->regions, map_pair(variant, slice->name), known);
    if (region < known)
        return region;
    OTF2_StringRef name = archive_take_string(
        archive, memory_format("%s%s", summary_text(archive->job->summary, slice->name),
                               slice->unfinished            ? " (unfinished)"
                               : slice->kind == SLICE_POLLS ? " (polls)"
                                                            : ""));
    return write_region(archive, region, name, role, paradigm);
}

OTF2_RegionRef catalog_strand_region(struct archive *archive, const struct strand_edge *edge)
{
    const uint32_t first_variant = 1U << 24; /* beyond those of slices */
    OTF2_StringRef name = archive_string(archive, edge->name);
    size_t known = archive->regions.count;
    uint32_t region =
        (uint32_t)map_place(&archive->regions, map_pair(first_variant + edge->kind, name), known);
    if (region < known)
        return region;
    return edge->kind == STRAND_OF_STACKS
               ? write_region(archive, region, name, OTF2_REGION_ROLE_FUNCTION,
                              OTF2_PARADIGM_SAMPLING)
               : write_region(archive, region, name, OTF2_REGION_ROLE_ARTIFICIAL,
                              OTF2_PARADIGM_NONE);
}

/* OTF2 has no paradigm for NCCL, RCCL and gloo. */
static OTF2_Paradigm paradigm_of_call(const struct archive *archive, const struct slice *slice)
{
    return starts_with(summary_text(archive->job->summary, slice->name), "MPI")
               ? OTF2_PARADIGM_MPI
               : OTF2_PARADIGM_UNKNOWN;
}

static OTF2_RegionRole role_of_call(const struct archive *archive, const struct slice *slice)
{
    /* Collective calls on files and windows have the kind of any collective, so the name must tell.
     */
    const char *name = summary_text(archive->job->summary, slice->name);
    if (strncmp(name, "MPI_File_", strlen("MPI_File_")) == 0)
        return OTF2_REGION_ROLE_FILE_IO;
    if (strncmp(name, "MPI_Win_", strlen("MPI_Win_")) == 0)
        return OTF2_REGION_ROLE_RMA;
    switch (slice->call.kind) {
    case OPERATION_POINT_TO_POINT:
        return OTF2_REGION_ROLE_POINT2POINT;
    case OPERATION_BARRIER:
        return OTF2_REGION_ROLE_BARRIER;
    case OPERATION_ALL_TO_ALL:
        return OTF2_REGION_ROLE_COLL_ALL2ALL;
    case OPERATION_ONE_TO_ALL:
        return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case OPERATION_ALL_TO_ONE:
        return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case OPERATION_LOOSE_ALL:
    case OPERATION_PREFIX:
    case OPERATION_NEIGHBOUR:
        return OTF2_REGION_ROLE_COLL_OTHER;
    case OPERATION_ONE_SIDED:
        return OTF2_REGION_ROLE_RMA;
    default:
        return OTF2_REGION_ROLE_FUNCTION;
    }
}

OTF2_RegionRef catalog_host_region(struct archive *archive, const struct slice *slice)
{
    switch (slice->kind) {
    case SLICE_REGION:
        return define_region(archive, slice, OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER);
    case SLICE_GPU_WAIT:
        return define_region(archive, slice, OTF2_REGION_ROLE_WRAPPER, archive->gpu_paradigm);
    case SLICE_PAUSE:
    case SLICE_WRITER_WAIT:
        return define_region(archive, slice, OTF2_REGION_ROLE_ARTIFICIAL,
                             OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    default:
        return define_region(archive, slice, role_of_call(archive, slice),
                             paradigm_of_call(archive, slice));
    }
}

OTF2_RegionRef catalog_device_region(struct archive *archive, const struct timeline_device *work)
{
    static const OTF2_RegionRole roles[] = {
        [DEVICE_KERNEL] = OTF2_REGION_ROLE_FUNCTION,
        [DEVICE_COPY] = OTF2_REGION_ROLE_DATA_TRANSFER,
        [DEVICE_FILL] = OTF2_REGION_ROLE_DATA_TRANSFER,
        [DEVICE_ALLOCATE] = OTF2_REGION_ROLE_ALLOCATE,
        [DEVICE_FREE] = OTF2_REGION_ROLE_DEALLOCATE,
        [DEVICE_OFFLOADED_TO_GPU] = OTF2_REGION_ROLE_DATA_TRANSFER,
        [DEVICE_OFFLOADED_TO_THREAD] = OTF2_REGION_ROLE_DATA_TRANSFER,
    };
    struct slice slice = slices_of_device(work);
    return define_region(archive, &slice, roles[work->kind < COUNT_OF(roles) ? work->kind : 0],
                         work->kind == DEVICE_OFFLOADED_TO_THREAD
                             ? OTF2_PARADIGM_UNKNOWN
                             : archive_device_paradigm(archive, work->device));
}

OTF2_MetricRef catalog_metric(struct archive *archive, const struct timeline_sample *sample)
{
    const struct summary *summary = archive->job->summary;
    size_t known = archive->metrics.count;
    uint64_t key = map_mix(map_mix(sample->kind, map_pair(sample->name, sample->unit)),
                           map_pair(sample->scope, (uint32_t)sample->device));
    uint32_t metric = (uint32_t)map_place(&archive->metrics, key, known);
    if (metric < known)
        return metric;
    OTF2_GlobalDefWriter_WriteMetricMember(
        archive->definitions, metric,
        archive_take_string(archive, export_counter_name(summary, sample)), 0,
        OTF2_METRIC_TYPE_OTHER,
        sample->kind == COUNTER_TOTAL ? OTF2_METRIC_ACCUMULATED_START : OTF2_METRIC_ABSOLUTE_POINT,
        OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0,
        archive_string(archive, summary_text(summary, sample->unit)));
    OTF2_GlobalDefWriter_WriteMetricClass(archive->definitions, metric, 1, &metric,
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_UNKNOWN);
    return metric;
}
