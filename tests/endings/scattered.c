/* A preload that acts as a binding to every other CPU of a large node. */
#include <sched.h>

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    (void)pid;
    CPU_ZERO_S(cpusetsize, cpuset);
    for (size_t cpu = 0; cpu < 384; cpu += 2)
        CPU_SET_S(cpu, cpusetsize, cpuset);
    return 0;
}
