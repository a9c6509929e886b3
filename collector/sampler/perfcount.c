/* What perf_event counts for the rank's main thread. */
#include "collector/sampler/perf.h"
#include "collector/sampler/series.h"

#include <stdlib.h>

/* Few, because the program's own tools need the same registers. */
static const struct event {
    const char *name;
    uint64_t config;
    uint32_t type;
    bool in_kernel; /* happens only there, so that a count for user space would be a false 0 */
} events[] = {
    {"cpu_cycles", PERF_COUNT_HW_CPU_CYCLES, PERF_TYPE_HARDWARE, false},
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS, PERF_TYPE_HARDWARE, false},
    {"cache_misses", PERF_COUNT_HW_CACHE_MISSES, PERF_TYPE_HARDWARE, false},
    {"cpu_migrations", PERF_COUNT_SW_CPU_MIGRATIONS, PERF_TYPE_SOFTWARE, true},
};

struct count {
    int descriptor;
    struct series series;
};

struct reading {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

static void *set_up(const struct sampler_context *context)
{
    struct count *counts = calloc(COUNT_OF(events), sizeof *counts);
    for (size_t index = 0; counts && index < COUNT_OF(events); index++) {
        struct perf_event_attr attributes = {
            .type = events[index].type,
            .config = events[index].config,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .exclude_kernel = !events[index].in_kernel,
            .exclude_hv = true,
        };
        counts[index].descriptor = perf_open(&attributes, context->pid);
    }
    return counts;
}

/* An event that shares its register runs for part of the time. Scaling it up would be a guess, so
 * it ends, which also leaves the register to whoever else wants it. */
static bool read_count(struct count *count, struct reading *reading)
{
    if (count->descriptor < 0 ||
        read(count->descriptor, reading, sizeof *reading) != sizeof *reading)
        return false;
    if (reading->running_ns >= reading->enabled_ns - reading->enabled_ns / 100)
        return true;
    close(count->descriptor);
    count->descriptor = -1;
    return false;
}

static void sample(void *state, const struct sampler_context *context, int64_t time_ns)
{
    struct count *counts = state;
    for (size_t index = 0; index < COUNT_OF(events); index++) {
        struct series_spec spec = {events[index].name, "", SCOPE_RANK, COUNTER_TOTAL};
        struct reading reading;
        /* A virtual machine may accept a hardware event and never count it. */
        if (read_count(&counts[index], &reading) &&
            (reading.value || events[index].type != PERF_TYPE_HARDWARE))
            series_add(&counts[index].series, &spec, context, time_ns, (double)reading.value);
    }
}

static void shut_down(void *state)
{
    struct count *counts = state;
    for (size_t index = 0; index < COUNT_OF(events); index++) {
        if (counts[index].descriptor >= 0)
            close(counts[index].descriptor);
    }
    free(counts);
}

const struct sampler_source perfcount_source = {set_up, sample, shut_down, NULL};
