#include "simgpu.h"

#include <string.h>
#include <unistd.h>

static _Alignas(SIMGPU_PAGE_BYTES) char register_page[SIMGPU_PAGE_BYTES];

HSAKMT_STATUS hsaKmtOpenKFD(void)
{
    settings_load();
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtGetVersion(HsaVersionInfo *version)
{
    /* Below 1.14, the runtime does not rely on the ages of events. */
    *version = (HsaVersionInfo){1, 11};
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtAcquireSystemProperties(HsaSystemProperties *system)
{
    *system = (HsaSystemProperties){.NumNodes = 1 + settings.gpu_count};
    return HSAKMT_STATUS_SUCCESS;
}

static void set_name(HsaNodeProperties *properties, const char *name)
{
    for (size_t index = 0; name[index]; index++)
        properties->MarketingName[index] = (HSAuint16)name[index];
}

static void describe_cpu(HsaNodeProperties *properties)
{
    *properties = (HsaNodeProperties){
        .NumCPUCores = (HSAuint32)sysconf(_SC_NPROCESSORS_ONLN),
        .NumMemoryBanks = 1,
        .MaxEngineClockMhzCCompute = 2000,
    };
    set_name(properties, "Simulated CPU");
}

static void describe_gpu(uint32_t node, HsaNodeProperties *properties)
{
    *properties = (HsaNodeProperties){
        .EngineId.ui32 = {.Major = settings.target >> 8 & 0xf,
                          .Minor = settings.target >> 4 & 0xf,
                          .Stepping = settings.target & 0xf,
                          .uCode = 1000},
        .uCodeEngineVersions.uCodeSDMA = 1000,
        .Capability.ui32.DoorbellType = 2, /* 64 bits that hold the packet's index */
        .NumMemoryBanks = 4,
        .NumShaderBanks = 8,
        .NumArrays = 1,
        .NumCUPerArray = 13,
        .NumSIMDPerCU = 4,
        .NumFComputeCores = 8 * 13 * 4,
        .FComputeIdLo = 0x80000000 + node * 0x1000,
        .MaxWavesPerSIMD = 8,
        .WaveFrontSize = 64,
        .MaxSlotsScratchCU = 32,
        .LDSSizeInKB = 64,
        .VendorId = 0x1002,
        .DeviceId = 0x740f,
        .LocationId = (0x10 + node) << 8,
        .DrmRenderMinor = 127 + (HSAint32)node,
        .UniqueID = UINT64_C(0x51d0000000000000) + node,
        .LocalMemSize = SIMGPU_MEMORY_BYTES,
        .MaxEngineClockMhzFCompute = 1700,
        .NumSdmaEngines = 2,
        .NumSdmaQueuesPerEngine = 8,
        .NumCpQueues = 24,
#ifdef SIMGPU_ROCM7
        .NumXcc = 1,
        .KFDGpuID = 1000 + node,
        .FamilyID = 141,
#endif
    };
    set_name(properties, "Simulated GPU");
}

HSAKMT_STATUS hsaKmtGetNodeProperties(HSAuint32 node, HsaNodeProperties *properties)
{
    if (node > settings.gpu_count)
        return HSAKMT_STATUS_INVALID_NODE_UNIT;
    if (node == 0)
        describe_cpu(properties);
    else
        describe_gpu(node, properties);
    properties->NumIOLinks = settings.gpu_count;
    properties->NumCaches = 1;
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtGetNodeMemoryProperties(HSAuint32 node, HSAuint32 count,
                                            HsaMemoryProperties *banks)
{
    const HsaMemoryProperties cpu[] = {
        {.HeapType = HSA_HEAPTYPE_SYSTEM, .SizeInBytes = SIMGPU_MEMORY_BYTES},
    };
    const HsaMemoryProperties gpu[] = {
        {.HeapType = HSA_HEAPTYPE_FRAME_BUFFER_PUBLIC,
         .SizeInBytes = SIMGPU_MEMORY_BYTES,
         .Width = 4096,
         .MemoryClockMax = 1600},
        {.HeapType = HSA_HEAPTYPE_GPU_LDS,
         .SizeInBytes = 64 * KIB,
         .VirtualBaseAddress = UINT64_C(1) << 48},
        {.HeapType = HSA_HEAPTYPE_GPU_SCRATCH,
         .SizeInBytes = 4 * GIB,
         .VirtualBaseAddress = UINT64_C(2) << 48},
        {.HeapType = HSA_HEAPTYPE_MMIO_REMAP,
         .SizeInBytes = sizeof register_page,
         .VirtualBaseAddress = (uintptr_t)register_page},
    };
    if (count > (node ? COUNT_OF(gpu) : COUNT_OF(cpu)))
        return HSAKMT_STATUS_INVALID_PARAMETER;
    memcpy(banks, node ? gpu : cpu, count * sizeof *banks);
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtGetNodeCacheProperties(HSAuint32 node, HSAuint32 processor, HSAuint32 count,
                                           HsaCacheProperties *cache)
{
    if (count != 1)
        return HSAKMT_STATUS_INVALID_PARAMETER;
    *cache = (HsaCacheProperties){
        .ProcessorIdLow = processor,
        .CacheLevel = 1,
        .CacheSize = 16,
        .CacheLineSize = 64,
        .CacheType.ui32 = {.Data = 1, .CPU = node == 0, .HSACU = node != 0},
    };
    return HSAKMT_STATUS_SUCCESS;
}

/* Every node has a PCIe link to every other. */
HSAKMT_STATUS hsaKmtGetNodeIoLinkProperties(HSAuint32 node, HSAuint32 count,
                                            HsaIoLinkProperties *links)
{
    for (uint32_t index = 0; index < count; index++) {
        uint32_t other = index < node ? index : index + 1;
        links[index] = (HsaIoLinkProperties){
            .IoLinkType = HSA_IOLINKTYPE_PCIEXPRESS,
            .NodeFrom = node,
            .NodeTo = other,
            .Weight = node && other ? 40 : 20,
        };
    }
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtGetTileConfig(HSAuint32 node, HsaGpuTileConfig *tiles)
{
    (void)node;
    tiles->NumTileConfigs = 0;
    tiles->NumMacroTileConfigs = 0;
    tiles->GbAddrConfig = 0x2a114042; /* the image library wants a plausible gfx9 value */
    tiles->NumBanks = 0;
    tiles->NumRanks = 0;
    return HSAKMT_STATUS_SUCCESS;
}

HSAKMT_STATUS hsaKmtGetXNACKMode(HSAint32 *enabled)
{
    *enabled = 0;
    return HSAKMT_STATUS_SUCCESS;
}
