// The least that a client of CUPTI can do: it counts the records of kernels, in large buffers that
// it flushes only at exit. For CUDA_INJECTION64_PATH.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cupti.h>

static std::atomic<long> kernels;

static void CUPTIAPI lend(uint8_t **buffer, size_t *bytes, size_t *record_limit)
{
    *bytes = 8 << 20;
    *buffer = static_cast<uint8_t *>(malloc(*bytes));
    *record_limit = 0;
}

static void CUPTIAPI take(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used_bytes)
{
    CUpti_Activity *record = nullptr;
    while (cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS)
        kernels++;
    free(buffer);
}

static void end()
{
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("kernels %ld\n", kernels.load());
}

extern "C" int InitializeInjection()
{
    cuptiActivityRegisterCallbacks(lend, take);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    atexit(end);
    return 1;
}
