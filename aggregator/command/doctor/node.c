/* Recording, the clock and the counters, from one recording of the node probe. */
#include "aggregator/command/doctor/checks.h"
#include "aggregator/views/shared/plural.h"
#include "common/config/options.h"

#include <stdio.h>
#include <string.h>
#include <sys/timex.h>

/* docs/counters.md has the whole of each group. */
static const struct counter_group {
    const char *subject;
    const char *names[4];
    const char *advice;
} groups[] = {
    {"process",
     {"cpu_time", "resident_memory", "minor_page_faults", "io_read"},
     "/proc does not show this user's processes; mount it without hidepid"},
    {"CPU counters",
     {"cpu_cycles", "instructions", "cache_misses"},
     "they need kernel.perf_event_paranoid at most 2, and a CPU that shows its counters, which "
     "most "
     "virtual machines do not"},
    {"CPU frequency", {"cpu_frequency"}, "it needs a cpufreq driver in the kernel"},
    {"energy",
     {"cpu_energy", "memory_energy"},
     "it needs RAPL, and an administrator who makes /sys/class/powercap/intel-rapl:*/energy_uj "
     "readable"},
    {"network",
     {"network_received", "network_sent"},
     "/sys/class/net shows no physical card; in a container, use the host's network"},
    {"InfiniBand",
     {"infiniband_received", "infiniband_sent"},
     "/sys/class/infiniband shows no port"},
};

static void check_group(const struct counter_group *group, const struct summary *summary)
{
    struct text found = {0};
    for (size_t index = 0; index < COUNT_OF(group->names) && group->names[index]; index++) {
        bool seen = false;
        VECTOR_EACH (counter, summary->counters)
            seen |= strcmp(summary_text(summary, counter->name), group->names[index]) == 0;
        if (seen)
            text_add(&found, "%s%s", found.length ? ", " : "", group->names[index]);
    }
    checks_tell(found.length ? HEALTH_OK : HEALTH_ABSENT, group->subject, "%s",
                found.length ? found.data : group->advice);
    free(found.data);
}

static void check_function_samples(const struct summary *summary, const struct options *options)
{
    uint64_t samples = 0;
    VECTOR_EACH (total, summary->totals)
        samples += total->kind == TOTAL_FUNCTION ? total->count : 0;
    char level[16] = "";
    FILE *setting = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
    bool known = setting && fgets(level, sizeof level, setting);
    if (setting)
        fclose(setting);
    if (samples)
        checks_tell(HEALTH_OK, "functions", "%s; findings can name the slow function",
                    plural_count(samples, "sample").words);
    else if (options->profile_hz == 0)
        checks_tell(HEALTH_ABSENT, "functions", "RANKSKEW_PROFILE_HZ is 0; unset it");
    else if (known && strtol(level, NULL, 10) > 2)
        checks_tell(HEALTH_ABSENT, "functions",
                    "kernel.perf_event_paranoid is %ld; ask for 'sysctl "
                    "kernel.perf_event_paranoid=2', or name phases with markers",
                    strtol(level, NULL, 10));
    else
        checks_tell(HEALTH_ABSENT, "functions",
                    "perf_event_open gave no samples; in a container, allow that system call, or "
                    "name phases with markers");
}

static void check_clocks(const struct trial *trial)
{
    if (trial_number(trial, "cycle_counter") == 1)
        checks_tell(HEALTH_OK, "clock", "the cycle counter, tied to CLOCK_BOOTTIME");
    else
        checks_tell(HEALTH_OK, "clock",
                    "CLOCK_BOOTTIME; calls would cost less with a cycle counter that is invariant "
                    "and among the kernel's clock sources");
    struct timex state = {0};
    int status = adjtimex(&state);
    if (status >= 0 && status != TIME_ERROR)
        checks_tell(HEALTH_OK, "wall clock", "synchronised, within %s by the kernel's account",
                    text_time((double)state.maxerror * NS_PER_US).words);
    else
        checks_tell(HEALTH_ABSENT, "wall clock",
                    "not known to be synchronised, which matters only for nodes that never "
                    "communicate; run NTP, or record with --clock-probe");
}

bool check_node(const char *probe)
{
    static struct options options;
    struct trial trial;
    struct error error;
    options_from_environment(&options, NULL);
    /* Without the sampler, a program that uses no MPI would leave nothing to look at. */
    if (options.sample_hz == 0) {
        checks_tell(HEALTH_ABSENT, "counters",
                    "RANKSKEW_SAMPLE_HZ is 0; without it you would get:");
        unsetenv("RANKSKEW_SAMPLE_HZ");
    }
    if (!trial_run(&trial, NULL, (const char *const[]){probe, NULL}, &error)) {
        trial_clear(&trial);
        return checks_tell(HEALTH_FAILED, "recording", "%s", error.text);
    }
    const struct summary *summary = trial.merged.summary;
    bool works = checks_tell(summary->facts.complete ? HEALTH_OK : HEALTH_FAILED, "recording",
                             "a process was recorded and merged%s",
                             summary->facts.complete ? "" : ", but not whole");
    check_clocks(&trial);
    check_function_samples(summary, &options);
    for (size_t index = 0; index < COUNT_OF(groups); index++)
        check_group(&groups[index], summary);
    trial_clear(&trial);
    return works;
}
