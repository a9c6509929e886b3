/* The system call that libc has no function for. */
#ifndef RANKSKEW_PERF_H
#define RANKSKEW_PERF_H

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Opens an event that follows one thread from CPU to CPU. Returns a descriptor, or -1. */
static inline int perf_open(struct perf_event_attr *attributes, int64_t thread)
{
    attributes->size = sizeof *attributes;
    return (int)syscall(SYS_perf_event_open, attributes, (pid_t)thread, -1, -1,
                        PERF_FLAG_FD_CLOEXEC);
}

#endif
