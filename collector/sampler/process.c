/* The rank's CPU time and resident memory, and its main thread's context switches. */
#include "collector/procfile.h"
#include "collector/sampler/sampler.h"

#include <stdlib.h>
#include <string.h>

static const struct field {
    const char *label; /* in /proc/PID/status */
    const char *name;
    const char *unit;
    enum counter_kind kind;
    double factor;
} fields[] = {
    {"\nVmRSS:", "resident_memory", "B", COUNTER_GAUGE, 1024},
    {"\nvoluntary_ctxt_switches:", "voluntary_context_switches", "", COUNTER_TOTAL, 1},
    {"\nnonvoluntary_ctxt_switches:", "involuntary_context_switches", "", COUNTER_TOTAL, 1},
};

struct process {
    clockid_t cpu_clock;
    uint32_t cpu_counter; /* 0 without that clock */
    uint32_t counters[COUNT_OF(fields)];
};

static void *set_up(const struct sampler_context *context)
{
    struct process *process = calloc(1, sizeof *process);
    if (!process)
        return NULL;
    if (clock_getcpuclockid((pid_t)context->pid, &process->cpu_clock) == 0)
        process->cpu_counter = journal_define_counter(context->journal, "cpu_time", "s", SCOPE_RANK,
                                                      COUNTER_TOTAL, DEVICE_HOST);
    for (size_t index = 0; index < COUNT_OF(fields); index++)
        process->counters[index] =
            journal_define_counter(context->journal, fields[index].name, fields[index].unit,
                                   SCOPE_RANK, fields[index].kind, DEVICE_HOST);
    return process;
}

static void sample(void *state, const struct sampler_context *context, int64_t time_ns)
{
    const struct process *process = state;
    struct timespec used;
    if (process->cpu_counter && clock_gettime(process->cpu_clock, &used) == 0)
        journal_sample(context->journal, process->cpu_counter, time_ns,
                       seconds_from_ns(used.tv_sec * NS_PER_S + used.tv_nsec));
    char status[8192];
    procfile_read(status, sizeof status, "/proc/%lld/status", (long long)context->pid);
    for (size_t index = 0; index < COUNT_OF(fields); index++) {
        const char *line = strstr(status, fields[index].label);
        if (line)
            journal_sample(context->journal, process->counters[index], time_ns,
                           strtod(line + strlen(fields[index].label), NULL) * fields[index].factor);
    }
}

const struct sampler_source process_source = {set_up, sample, free};
