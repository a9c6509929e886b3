#include "collector/rocm/probe/probe.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBRARY "libhsa-runtime64.so.1"

struct probe_functions hsa;

static void *open_library(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (library)
        return library;
    const char *root = getenv("ROCM_PATH");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lib/" LIBRARY, root && *root ? root : "/opt/rocm");
    return dlopen(path, RTLD_NOW);
}

bool probe_load_runtime(struct error *error)
{
    void *library = open_library();
    if (!library)
        return FAIL(error, "no HSA runtime: " LIBRARY " does not load from the library path or "
                           "from ROCM_PATH");
    const char *missing = NULL;
#define LOOK_UP(name)                                                     \
    hsa.name = __extension__(__typeof__(hsa.name)) dlsym(library, #name); \
    missing = hsa.name ? missing : #name;
    PROBE_FUNCTIONS(LOOK_UP)
    return !missing || FAIL(error, "the HSA runtime lacks %s", missing);
}

bool probe_check(hsa_status_t status, const char *action, struct error *error)
{
    if (status == HSA_STATUS_SUCCESS || status == HSA_STATUS_INFO_BREAK)
        return true;
    const char *text = NULL;
    if (hsa.hsa_status_string(status, &text) || !text)
        return FAIL(error, "cannot %s: HSA status %#x", action, (unsigned)status);
    return FAIL(error, "cannot %s: %s", action, text);
}
