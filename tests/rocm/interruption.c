#include "tests/rocm/interruption.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local long locks_left;

static void leave(int number)
{
    exit(128 + number); /* NOLINT(bugprone-signal-handler,cert-sig30-c): programs do it */
}

void interruption_arm(long locks)
{
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = leave}, NULL);
    locks_left = locks;
}

/* `next` caches the C library's function, and orders nothing. */
static int take(void *_Atomic *next, const char *name, pthread_mutex_t *lock, const void *caller)
{
    if (!atomic_load(next))
        atomic_store(next, dlsym(RTLD_NEXT, name));
    int (*function)(pthread_mutex_t *) = NULL;
    *(void **)&function = atomic_load(next);
    int failure = function(lock);
    Dl_info library;
    if (locks_left > 0 && !failure && dladdr(caller, &library) &&
        strstr(library.dli_fname, "/librankskew") && --locks_left == 0)
        raise(SIGTERM);
    return failure;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    static void *_Atomic next;
    return take(&next, __func__, mutex, __builtin_return_address(0));
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    static void *_Atomic next;
    return take(&next, __func__, mutex, __builtin_return_address(0));
}
