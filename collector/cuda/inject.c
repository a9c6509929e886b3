/* Names the plugin in the variables by which the CUDA driver and NVTX find a tool. They load it
 * when the program first uses them, so other processes never do. */
#include "collector/rank/session.h"
#include "common/install.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PLUGIN "lib/librankskew-cuda.so"

static struct error warning;

/* NVIDIA's tools set the variables for their children, and ncu stops if it finds one set. */
static bool is_nvidia_tool(void)
{
    static const char *const tools[] = {"ncu", "nsys", "nvprof", "compute-sanitizer", "cuda-gdb"};
    for (size_t index = 0; index < COUNT_OF(tools); index++) {
        if (strcmp(program_invocation_short_name, tools[index]) == 0)
            return true;
    }
    return false;
}

/* Each variable holds one library. A rankskew further up the tree of processes is no other tool. */
static void inject(const char *variable, const char *plugin, const char *subject)
{
    const char *found = getenv(variable);
    if (!found || !*found || strcmp(basename(found), basename(plugin)) == 0) {
        if (is_nvidia_tool())
            unsetenv(variable);
        else
            setenv(variable, plugin, true);
    } else if (!*warning.text) {
        error_format(&warning, "%s already names another tool (%s), so %s not recorded", variable,
                     found, subject);
        session_defer_gpu_warning(warning.text);
    }
}

/* Early, so that the warning is there when another constructor begins the session. */
__attribute__((constructor(102))) static void inject_at_load(void)
{
    int saved_errno = errno;
    Dl_info library;
    char plugin[PATH_MAX];
    if (session_options()->gpu != GPU_OFF && dladdr(&warning, &library) &&
        install_find(library.dli_fname, PLUGIN, plugin, NULL)) {
        inject("CUDA_INJECTION64_PATH", plugin, "work on NVIDIA GPUs is");
        inject("NVTX_INJECTION64_PATH", plugin, "NVTX ranges are");
    }
    errno = saved_errno;
}
