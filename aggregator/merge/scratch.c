#include "aggregator/merge/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char path[PATH_MAX];

/* With system calls alone, because a signal handler runs it. */
static void empty_directory(int directory)
{
    _Alignas(struct dirent64) char entries[4096];
    long bytes = syscall(SYS_getdents64, directory, entries, sizeof entries);
    for (long at = 0; at < bytes; at += ((struct dirent64 *)(entries + at))->d_reclen)
        unlinkat(directory, ((struct dirent64 *)(entries + at))->d_name, 0);
}

void scratch_remove(void)
{
    int directory = *path ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (directory >= 0) {
        empty_directory(directory);
        close(directory);
        rmdir(path);
    }
    *path = '\0';
}

static void remove_and_end(int signal_number)
{
    scratch_remove();
    raise(signal_number);
}

static void remove_at_any_end(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU};
    static bool arranged;
    if (arranged)
        return;
    arranged = true;
    atexit(scratch_remove);
    /* A file size limit then gives an error that we can name. */
    signal(SIGXFSZ, SIG_IGN);
    for (size_t index = 0; index < COUNT_OF(endings); index++) {
        struct sigaction action = {.sa_handler = remove_and_end, .sa_flags = (int)SA_RESETHAND};
        struct sigaction before;
        if (sigaction(endings[index], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(endings[index], &action, NULL);
    }
}

const char *scratch_temporary_directory(void)
{
    const char *temporary = getenv("TMPDIR");
    return temporary && *temporary ? temporary : "/tmp";
}

const char *scratch_create(const char *parent, struct error *error)
{
    if (!parent)
        parent = scratch_temporary_directory();
    scratch_remove();
    remove_at_any_end();
    snprintf(path, sizeof path, "%s/.rankskew-XXXXXX", parent);
    if (mkdtemp(path))
        return path;
    error_format(error, "cannot write to %s: %s", parent, strerror(errno));
    *path = '\0';
    return NULL;
}
