/* rankskew-cuda-probe: the probe of NVIDIA GPUs. */
#include "collector/gpuprobe/gpuprobe.h"

#include <cuda.h>
#include <dlfcn.h>

/* The driver compiles this for whatever GPU it has. */
static const char code[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                           ".visible .entry " GPUPROBE_KERNEL "() { ret; }\n";

#define FUNCTIONS(X)                \
    X(cuInit)                       \
    X(cuGetErrorString)             \
    X(cuDeviceGetCount)             \
    X(cuDevicePrimaryCtxRetain)     \
    X(cuDevicePrimaryCtxRelease_v2) \
    X(cuCtxSetCurrent)              \
    X(cuModuleLoadData)             \
    X(cuModuleGetFunction)          \
    X(cuMemAlloc_v2)                \
    X(cuMemcpyHtoD_v2)              \
    X(cuMemcpyDtoH_v2)              \
    X(cuLaunchKernel)

#define MEMBER(name) __typeof__(name) *(name);

static struct {
    FUNCTIONS(MEMBER)
} cuda;

static bool load_driver(struct error *error)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return FAIL(error, "no NVIDIA driver: libcuda.so.1 does not load");
    const char *missing = NULL;
#define LOOK_UP(name)                                                       \
    cuda.name = __extension__(__typeof__(cuda.name)) dlsym(library, #name); \
    missing = cuda.name ? missing : #name;
    FUNCTIONS(LOOK_UP)
    return !missing || FAIL(error, "the NVIDIA driver lacks %s", missing);
}

static bool check(CUresult result, const char *action, struct error *error)
{
    const char *text = NULL;
    if (result == CUDA_SUCCESS)
        return true;
    cuda.cuGetErrorString(result, &text);
    return FAIL(error, "cannot %s: %s", action, text ? text : "unknown error");
}

static bool exercise(CUdevice device, struct error *error)
{
    static char host[GPUPROBE_COPY_BYTES];
    CUcontext context = NULL;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CUdeviceptr memory = 0;
    bool works =
        check(cuda.cuDevicePrimaryCtxRetain(&context, device), "make a context", error) &&
        check(cuda.cuCtxSetCurrent(context), "use the context", error) &&
        check(cuda.cuModuleLoadData(&module, code), "load a module", error) &&
        check(cuda.cuModuleGetFunction(&kernel, module, GPUPROBE_KERNEL), "find a kernel", error) &&
        check(cuda.cuMemAlloc_v2(&memory, sizeof host), "allocate", error) &&
        check(cuda.cuMemcpyHtoD_v2(memory, host, sizeof host), "copy to it", error);
    for (int count = 0; works && count < GPUPROBE_KERNELS; count++)
        works = check(cuda.cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, NULL, NULL, NULL),
                      "launch a kernel", error);
    return works && check(cuda.cuMemcpyDtoH_v2(host, memory, sizeof host), "copy back", error) &&
           check(cuda.cuDevicePrimaryCtxRelease_v2(device), "end the context", error);
}

bool gpuprobe_run(struct gpuprobe_work *work, struct error *error)
{
    int count = 0;
    if (!load_driver(error) || !check(cuda.cuInit(0), "start CUDA", error) ||
        !check(cuda.cuDeviceGetCount(&count), "count the GPUs", error))
        return false;
    for (CUdevice device = 0; device < count; device++) {
        if (!exercise(device, error)) {
            error_prefix(error, "GPU %d", device);
            return false;
        }
    }
    work->gpus = (unsigned)count;
    work->code_objects = (unsigned)count;
    return true;
}
