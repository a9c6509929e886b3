/* Stands in for NVIDIA's driver: it loads the injected tool, and GPU N is on bus 0xC1 + N. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

CUresult cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = tool ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
    return flags || (initialize && !initialize()) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *text, int bytes, CUdevice device)
{
    snprintf(text, (size_t)bytes, "0000:%02X:00.0", 0xc1 + device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *text, int bytes, CUdevice device)
{
    snprintf(text, (size_t)bytes, "Stand-in %d", device);
    return CUDA_SUCCESS;
}
