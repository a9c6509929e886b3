#include "simgpu.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct settings settings;

static int log_descriptor = -1;

static int64_t number_from(const char *variable, int64_t fallback, int base)
{
    const char *text = getenv(variable);
    return text && *text ? strtoll(text, NULL, base) : fallback;
}

void settings_load(void)
{
    const char *factor = getenv("SIMGPU_SLOW_FACTOR");
    settings = (struct settings){
        .gpu_count = (uint32_t)min_i64(number_from("SIMGPU_COUNT", 2, 10), SIMGPU_MAX_GPUS),
        .target = (uint32_t)number_from("SIMGPU_GFX", 0x90a, 16),
        .kernel_ns = number_from("SIMGPU_KERNEL_NS", 100000, 10),
        .item_ps = number_from("SIMGPU_ITEM_PS", 1000, 10),
        .slow_node = (uint32_t)(number_from("SIMGPU_SLOW_GPU", -1, 10) + 1),
        .slow_factor = factor && *factor ? strtod(factor, NULL) : 2,
    };
    const char *log = getenv("SIMGPU_LOG");
    if (log && log_descriptor < 0)
        log_descriptor = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
}

void settings_log(const char *what, uint32_t node, uint64_t amount, int64_t start_ns,
                  int64_t end_ns)
{
    if (log_descriptor < 0)
        return;
    char line[128];
    int length = snprintf(line, sizeof line, "%s %d %u %" PRIu64 " %" PRId64 " %" PRId64 "\n", what,
                          getpid(), node - 1, amount, start_ns, end_ns);
    /* One write, so that the lines of several processes do not mix. */
    if (write(log_descriptor, line, (size_t)length) != length)
        abort();
}
