#include "simgpu.h"

/* Each GPU counts from an origin of its own, which makes the runtime really translate. */
uint64_t clock_ticks(uint32_t node, int64_t time_ns)
{
    return (uint64_t)time_ns / SIMGPU_NS_PER_TICK + node * UINT64_C(7777777777);
}

void clock_sleep_until(int64_t time_ns)
{
    struct timespec until = timespec_from_ns(time_ns);
    while (boottime_ns() < time_ns)
        clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &until, NULL);
}

HSAKMT_STATUS hsaKmtGetClockCounters(HSAuint32 node, HsaClockCounters *counters)
{
    int64_t now_ns = boottime_ns();
    *counters = (HsaClockCounters){
        .GPUClockCounter = clock_ticks(node, now_ns),
        .CPUClockCounter = (uint64_t)clock_ns(CLOCK_MONOTONIC_RAW),
        .SystemClockCounter = (uint64_t)now_ns,
        .SystemClockFrequencyHz = NS_PER_S,
    };
    return HSAKMT_STATUS_SUCCESS;
}
