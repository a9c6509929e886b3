#include "collector/cuda/gpus.h"

#include <dlfcn.h>
#include <stdlib.h>

/* 0 until known. Threads that race here get the same number from the sink. They order nothing. */
static _Atomic uint16_t numbers[256];

/* From "0000:C1:00.0". Returns 0 for anything else. */
static uint64_t parse_address(const char *text)
{
    static const char ends[] = "::.";
    unsigned long parts[sizeof ends];
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        char *end = NULL;
        parts[index] = strtoul(text, &end, 16);
        if (end == text || *end != ends[index])
            return 0;
        text = end + 1;
    }
    return journal_pci_address((uint32_t)parts[0], (uint8_t)parts[1], (uint8_t)parts[2],
                               (uint8_t)parts[3]);
}

/* These two calls need no context and take no lock that a callback could hold. */
static uint16_t define(CUdevice device)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return DEVICE_HOST;
    __typeof__(cuDeviceGetPCIBusId) *get_address =
        __extension__(__typeof__(get_address)) dlsym(driver, "cuDeviceGetPCIBusId");
    __typeof__(cuDeviceGetName) *get_name =
        __extension__(__typeof__(get_name)) dlsym(driver, "cuDeviceGetName");
    char text[32] = "";
    char model[128] = "NVIDIA GPU";
    if (get_address && get_name && get_address(text, sizeof text - 1, device) == CUDA_SUCCESS)
        get_name(model, sizeof model - 1, device);
    dlclose(driver);
    uint64_t address = parse_address(text);
    return address ? sink->device(address, model, RUNTIME_CUDA) : DEVICE_HOST;
}

uint16_t gpus_number(uint32_t ordinal)
{
    if (ordinal >= COUNT_OF(numbers))
        return DEVICE_HOST;
    uint16_t number = atomic_load_explicit(&numbers[ordinal], memory_order_relaxed);
    if (!number) {
        number = define((CUdevice)ordinal);
        atomic_store_explicit(&numbers[ordinal], number, memory_order_relaxed);
    }
    return number;
}

uint16_t gpus_of_context(CUcontext context)
{
    uint32_t ordinal = 0;
    return cupti.GetDeviceId(context, &ordinal) ? DEVICE_HOST : gpus_number(ordinal);
}
