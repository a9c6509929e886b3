#include "collector/procfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

size_t procfile_read(char *text, size_t capacity, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    ssize_t got = -1;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        got = read(descriptor, text, capacity - 1);
        close(descriptor);
    }
    pthread_setcancelstate(cancel_state, NULL);

    size_t length = got > 0 ? (size_t)got : 0;
    if (length && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return length;
}

bool procfile_alive(int64_t pid)
{
    char stat[128];
    if (kill((pid_t)pid, 0) != 0 && errno == ESRCH)
        return false;
    procfile_read(stat, sizeof stat, "/proc/%lld/stat", (long long)pid);
    const char *name_end = strrchr(stat, ')');
    return !name_end || strncmp(name_end, ") Z", 3) != 0;
}
