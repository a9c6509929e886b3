/* rankskew-cuda-probe: a known amount of work on each NVIDIA GPU, for `rankskew doctor --gpu` to
 * trace and compare. It prints what rankskew-gpu-probe does; see docs/gpus.md. It loads the driver
 * with dlopen, so that it starts on any machine. */
#include "common/error.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

#define KERNEL "rankskew_probe"

enum {
    KERNELS = 100,
    COPY_BYTES = 1 << 20,
};

/* The driver compiles this for whatever GPU it has. */
static const char code[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                           ".visible .entry " KERNEL "() { ret; }\n";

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
    static char host[COPY_BYTES];
    CUcontext context = NULL;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CUdeviceptr memory = 0;
    bool works = check(cuda.cuDevicePrimaryCtxRetain(&context, device), "make a context", error) &&
                 check(cuda.cuCtxSetCurrent(context), "use the context", error) &&
                 check(cuda.cuModuleLoadData(&module, code), "load a module", error) &&
                 check(cuda.cuModuleGetFunction(&kernel, module, KERNEL), "find a kernel", error) &&
                 check(cuda.cuMemAlloc_v2(&memory, sizeof host), "allocate", error) &&
                 check(cuda.cuMemcpyHtoD_v2(memory, host, sizeof host), "copy to it", error);
    for (int count = 0; works && count < KERNELS; count++)
        works = check(cuda.cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, NULL, NULL, NULL),
                      "launch a kernel", error);
    return works && check(cuda.cuMemcpyDtoH_v2(host, memory, sizeof host), "copy back", error) &&
           check(cuda.cuDevicePrimaryCtxRelease_v2(device), "end the context", error);
}

static bool run(struct error *error)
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
    printf("kernel_name %s\n", KERNEL);
    printf("gpus %d\n", count);
    printf("code_objects %d\n", count);
    printf("kernels %d\n", count * KERNELS);
    printf("copies %d\n", 2 * count);
    printf("copy_bytes %d\n", 2 * count * COPY_BYTES);
    return true;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        fprintf(stderr, "%s takes no arguments\n", argv[0]);
        return 2;
    }
    struct error error;
    if (run(&error))
        return 0;
    fprintf(stderr, "rankskew-cuda-probe: %s\n", error.text);
    return 1;
}
