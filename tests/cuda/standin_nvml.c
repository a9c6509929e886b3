/* Stands in for NVML, and logs what it is asked to start. GPU c1 answers everything. GPU c2 is like
 * a partitioned one, which has no utilisation, and is too hot. GPU c5 never answers.
 * There is no other. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
};

/* The writer inherits only rankskew's variables, so the log goes to its fake /sys. */
static void log_line(const char *verb, const char *subject)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/nvml.log", getenv("RANKSKEW_SYSFS_ROOT"));
    FILE *file = fopen(path, "a");
    fprintf(file, "%s %s\n", verb, subject);
    fclose(file);
}

int nvmlInit_v2(void)
{
    log_line("start", "NVML");
    return 0;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, uintptr_t *device)
{
    log_line("find", address);
    while (strcmp(address, "0000:c5:00.0") == 0)
        pause();
    *device = strcmp(address, "0000:c1:00.0") == 0 ? 1 : 2 * !strcmp(address, "0000:c2:00.0");
    return *device ? 0 : NOT_FOUND;
}

int nvmlDeviceGetUtilizationRates(uintptr_t device, unsigned percents[2])
{
    percents[0] = 97;
    percents[1] = 41;
    return device == 1 ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetMemoryInfo_v2(uintptr_t device, uint64_t memory[5])
{
    memory[4] = device << 33;
    return (uint32_t)memory[0] == 0x02000028 ? 0 : INVALID_ARGUMENT;
}

int nvmlDeviceGetPowerUsage(uintptr_t device, unsigned *milliwatts)
{
    *milliwatts = 350500 * device;
    return 0;
}

int nvmlDeviceGetTemperature(uintptr_t device, int sensor, unsigned *celsius)
{
    *celsius = 45 * device;
    return sensor == 0 ? 0 : INVALID_ARGUMENT;
}

int nvmlDeviceGetClockInfo(uintptr_t device, int clock, unsigned *megahertz)
{
    *megahertz = clock == 1 ? 1980 / device : 2619;
    return clock == 1 || clock == 2 ? 0 : INVALID_ARGUMENT;
}

/* The name that older drivers have. Idle and the power cap; or a thermal slowdown by hardware. */
int nvmlDeviceGetCurrentClocksThrottleReasons(uintptr_t device, uint64_t *reasons)
{
    *reasons = device == 1 ? 0x1 | 0x4 : 0x8 | 0x40;
    return 0;
}
