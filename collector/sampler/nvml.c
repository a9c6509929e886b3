#include "collector/sampler/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

enum {
    SENSOR_DIE = 0,
    CLOCK_MULTIPROCESSOR = 1,
    CLOCK_MEMORY = 2,
};

/* Why the clock is below its maximum. Idling is no throttle. */
enum {
    REASON_APPLICATION_SETTING = 0x2,
    REASON_POWER_CAP = 0x4,
    REASON_HARDWARE = 0x8, /* also set with REASON_HARDWARE_THERMAL and REASON_POWER_BRAKE */
    REASON_SYNC_BOOST = 0x10,
    REASON_SOFTWARE_THERMAL = 0x20,
    REASON_HARDWARE_THERMAL = 0x40,
    REASON_POWER_BRAKE = 0x80,
    REASON_DISPLAY = 0x100,
};

struct utilisation {
    unsigned gpu_percent;
    unsigned memory_percent;
};

struct memory {
    unsigned version; /* the size of this, and 2 in the top byte */
    unsigned long long total_bytes;
    unsigned long long reserved_bytes;
    unsigned long long free_bytes;
    unsigned long long used_bytes;
};

/* Each function returns 0 for success. Those that read may be NULL. */
struct nvml {
    int (*init)(void);
    int (*shut_down)(void);
    int (*find)(const char *address, struct nvml_device **device);
    int (*utilisation)(struct nvml_device *device, struct utilisation *utilisation);
    int (*memory)(struct nvml_device *device, struct memory *memory);
    int (*power)(struct nvml_device *device, unsigned *milliwatts);
    int (*temperature)(struct nvml_device *device, int sensor, unsigned *celsius);
    int (*clock)(struct nvml_device *device, int clock, unsigned *megahertz);
    int (*reasons)(struct nvml_device *device, unsigned long long *reasons);
};

#define LOOK_UP(member, name) \
    (nvml->member = __extension__(__typeof__(nvml->member)) dlsym(library, name))

struct nvml *nvml_create(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    struct nvml *nvml = library ? calloc(1, sizeof *nvml) : NULL;
    if (!nvml)
        return NULL;
    LOOK_UP(utilisation, "nvmlDeviceGetUtilizationRates");
    LOOK_UP(memory, "nvmlDeviceGetMemoryInfo_v2");
    LOOK_UP(power, "nvmlDeviceGetPowerUsage");
    LOOK_UP(temperature, "nvmlDeviceGetTemperature");
    LOOK_UP(clock, "nvmlDeviceGetClockInfo");
    if (!LOOK_UP(reasons, "nvmlDeviceGetCurrentClocksEventReasons"))
        LOOK_UP(reasons, "nvmlDeviceGetCurrentClocksThrottleReasons");
    if (LOOK_UP(init, "nvmlInit_v2") && LOOK_UP(shut_down, "nvmlShutdown") &&
        LOOK_UP(find, "nvmlDeviceGetHandleByPciBusId_v2") && nvml->init() == 0)
        return nvml;
    free(nvml);
    return NULL;
}

void nvml_destroy(struct nvml *nvml)
{
    if (nvml)
        nvml->shut_down();
    free(nvml);
}

struct nvml_device *nvml_find(const struct nvml *nvml, const char *address)
{
    struct nvml_device *device = NULL;
    return nvml->find(address, &device) == 0 ? device : NULL;
}

static void read_throttles(unsigned long long reasons, double values[NVML_GAUGE_COUNT])
{
    if (reasons & (REASON_HARDWARE_THERMAL | REASON_POWER_BRAKE))
        reasons &= ~(unsigned long long)REASON_HARDWARE;
    values[NVML_THROTTLE_POWER] = reasons & (REASON_POWER_CAP | REASON_POWER_BRAKE) ? 100 : 0;
    values[NVML_THROTTLE_THERMAL] =
        reasons & (REASON_SOFTWARE_THERMAL | REASON_HARDWARE_THERMAL) ? 100 : 0;
    values[NVML_THROTTLE_OTHER] = reasons & (REASON_APPLICATION_SETTING | REASON_HARDWARE |
                                             REASON_SYNC_BOOST | REASON_DISPLAY)
                                      ? 100
                                      : 0;
}

void nvml_read(const struct nvml *nvml, struct nvml_device *device, double values[NVML_GAUGE_COUNT])
{
    struct utilisation utilisation = {0};
    struct memory memory = {.version = sizeof memory | 2U << 24};
    unsigned long long reasons = 0;
    unsigned number = 0;
    for (size_t index = 0; index < NVML_GAUGE_COUNT; index++)
        values[index] = NAN;
    if (nvml->utilisation && nvml->utilisation(device, &utilisation) == 0) {
        values[NVML_BUSY_PERCENT] = utilisation.gpu_percent;
        values[NVML_MEMORY_BUSY_PERCENT] = utilisation.memory_percent;
    }
    if (nvml->memory && nvml->memory(device, &memory) == 0)
        values[NVML_MEMORY_USED_BYTES] = (double)memory.used_bytes;
    if (nvml->power && nvml->power(device, &number) == 0)
        values[NVML_POWER_W] = number / 1e3;
    if (nvml->temperature && nvml->temperature(device, SENSOR_DIE, &number) == 0)
        values[NVML_TEMPERATURE_C] = number;
    if (nvml->clock && nvml->clock(device, CLOCK_MULTIPROCESSOR, &number) == 0)
        values[NVML_CLOCK_HZ] = number * 1e6;
    if (nvml->clock && nvml->clock(device, CLOCK_MEMORY, &number) == 0)
        values[NVML_MEMORY_CLOCK_HZ] = number * 1e6;
    if (nvml->reasons && nvml->reasons(device, &reasons) == 0)
        read_throttles(reasons, values);
}
