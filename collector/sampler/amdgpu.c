/* The gauges that the amdgpu driver keeps for each device that has run work of the rank. */
#include "collector/procfile.h"
#include "collector/sampler/duty.h"
#include "collector/sampler/series.h"
#include "collector/sampler/sysfs.h"

#include <stdio.h>
#include <stdlib.h>

enum gauge_flag {
    IN_HWMON = 1,
    NEVER_ZERO = 2, /* 0 is what a missing sensor gives */
};

static const struct gauge {
    const char *name;
    const char *unit;
    const char *files[2]; /* models differ in which they have */
    double divisor;
    unsigned flags;
} gauges[] = {
    {"gpu_busy", "%", {"gpu_busy_percent"}, 1, 0},
    {"gpu_memory_busy", "%", {"mem_busy_percent"}, 1, 0},
    {"gpu_memory_used", "B", {"mem_info_vram_used"}, 1, 0},
    {"gpu_power", "W", {"power1_average", "power1_input"}, 1e6, IN_HWMON | NEVER_ZERO},
    {"gpu_temperature", "C", {"temp1_input", "temp2_input"}, 1e3, IN_HWMON | NEVER_ZERO},
    {"gpu_clock", "Hz", {"freq1_input"}, 1, IN_HWMON},
    {"gpu_memory_clock", "Hz", {"freq2_input"}, 1, IN_HWMON},
};

struct device {
    char directory[PATH_MAX];
    glob_t hwmon;
    struct duty duty;
    struct series series[COUNT_OF(gauges)];
    const char *files[COUNT_OF(gauges)]; /* the first that gave a value: a series has one sensor */
};

struct amdgpu {
    struct device *devices[JOURNAL_DEVICES];
};

static void *set_up(const struct sampler_context *context)
{
    (void)context;
    return calloc(1, sizeof(struct amdgpu));
}

static struct device *open_device(const struct sampler_context *context, size_t place,
                                  const char *address)
{
    struct device *device = calloc(1, sizeof *device);
    if (!device)
        return NULL;
    char resource[48];
    snprintf(resource, sizeof resource, "gauges of %s", address);
    duty_open(&device->duty, context, resource);
    snprintf(device->directory, sizeof device->directory, "%s/bus/pci/devices/%s",
             context->sysfs_root, address);
    device->hwmon = sysfs_find(device->directory, "hwmon/hwmon*");
    for (size_t index = 0; index < COUNT_OF(gauges); index++)
        device->series[index].device = (uint16_t)(place + 1);
    return device;
}

static bool read_file(const struct device *device, const struct gauge *gauge, const char *file,
                      int64_t *number)
{
    const char *hwmon = device->hwmon.gl_pathc ? device->hwmon.gl_pathv[0] : NULL;
    const char *directory = gauge->flags & IN_HWMON ? hwmon : device->directory;
    return directory && file && procfile_read_number(number, directory, file) &&
           (*number || !(gauge->flags & NEVER_ZERO));
}

static bool read_gauge(struct device *device, size_t index, int64_t *number)
{
    const struct gauge *gauge = &gauges[index];
    if (device->files[index])
        return read_file(device, gauge, device->files[index], number);
    for (size_t choice = 0; choice < COUNT_OF(gauge->files); choice++) {
        if (read_file(device, gauge, gauge->files[choice], number)) {
            device->files[index] = gauge->files[choice];
            return true;
        }
    }
    return false;
}

static void sample_device(struct device *device, const struct sampler_context *context,
                          int64_t time_ns)
{
    for (size_t index = 0; index < COUNT_OF(gauges); index++) {
        const struct gauge *gauge = &gauges[index];
        struct series_spec spec = {gauge->name, gauge->unit, SCOPE_DEVICE, COUNTER_GAUGE};
        int64_t number = 0;
        if (read_gauge(device, index, &number))
            series_add(&device->series[index], &spec, context, time_ns,
                       (double)number / gauge->divisor);
    }
}

static void sample(void *state, const struct sampler_context *context, int64_t time_ns)
{
    struct amdgpu *amdgpu = state;
    for (size_t place = 0; place < JOURNAL_DEVICES; place++) {
        struct device **device = &amdgpu->devices[place];
        char address[24];
        if (!*device && journal_find_used_device(context->journal, place, address))
            *device = open_device(context, place, address);
        if (*device && duty_check(&(*device)->duty, context))
            sample_device(*device, context, time_ns);
    }
}

static void shut_down(void *state)
{
    struct amdgpu *amdgpu = state;
    for (size_t place = 0; place < JOURNAL_DEVICES; place++) {
        struct device *device = amdgpu->devices[place];
        if (!device)
            continue;
        duty_close(&device->duty);
        globfree(&device->hwmon);
        free(device);
    }
    free(amdgpu);
}

const struct sampler_source amdgpu_source = {set_up, sample, shut_down, NULL};
