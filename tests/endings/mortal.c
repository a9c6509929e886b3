/* A preload that kills its process in place of write number FATAL_WRITE. Under a tracer that does
 * the same, each of the many runs takes several times as long. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    static long count;
    const char *fatal = getenv("FATAL_WRITE");
    if (fatal && ++count == strtol(fatal, NULL, 10))
        raise(SIGKILL);
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

__typeof__(pwrite64) pwrite64 __attribute__((alias("pwrite")));
