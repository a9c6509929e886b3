/* A preload that acts as a file system which cannot map journals. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fd >= 0 && readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".journal")) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}
