/* Uses NVTX through NVIDIA's own headers, which hold all of its loader. */
#include "tests/cuda/standin.h"

#include <nvtx3/nvToolsExt.h>
#include <rankskew/rankskew.h>
#include <stdio.h>

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#else
#define nvtxRangePopPayload(domain, payloads, count) nvtxDomainRangePop(domain)
#endif

void play_ranges(void)
{
    char reused[] = "registered";
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringA(domain, reused)};
    reused[0] = '?';
    rankskew_region_begin("own");
    nvtxRangePop();
    printf("push returns %d\n", nvtxRangePushA("plain"));
    nvtxDomainRangePop(domain);
    nvtxRangePushW(L"wide \u00e9\u20ac\U0001F600");
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePopPayload(domain, NULL, 0); /* as NCCL does */
    nvtxDomainRangePushEx(domain, &event);
    nvtxDomainRangePop(domain);
    nvtxRangePop();
    nvtxMarkA("mark");
    nvtxRangePop();
    rankskew_region_end();
}
