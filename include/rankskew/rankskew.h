/* Regions, counters and control for rankskew, from C and C++.
 *
 * There is nothing to link (before glibc 2.34, add -ldl). Without librankskew.so in the process,
 * every function here does nothing. Any thread may call any of them. */
#ifndef RANKSKEW_RANKSKEW_H
#define RANKSKEW_RANKSKEW_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* Not for use by programs. Copies the hook's address to `function`, and returns whether there is
 * one. `cache` holds 0 until the first call, and then the address, or 1 for none. */
static inline int rankskew_find_hook_(const char *name, size_t *cache, void *function)
{
    size_t address = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (address == 0) {
        void *program = dlopen(NULL, RTLD_LAZY);
        void *hook = program ? dlsym(program, name) : NULL;
        memcpy(&address, &hook, sizeof address);
        if (!hook) {
            dlerror();
            address = 1;
        }
        __atomic_store_n(cache, address, __ATOMIC_RELAXED);
    }
    memcpy(function, &address, sizeof address);
    return address != 1;
}

/* Begins a region on the calling thread. Regions nest, up to 64 deep. The name is copied. */
static inline void rankskew_region_begin(const char *name)
{
    static size_t cache;
    void (*hook)(const char *, size_t);
    if (rankskew_find_hook_("rankskew_hook_region_begin", &cache, &hook))
        hook(name, name ? strlen(name) : 0);
}

/* Ends the calling thread's innermost region. */
static inline void rankskew_region_end(void)
{
    static size_t cache;
    void (*hook)(void);
    if (rankskew_find_hook_("rankskew_hook_region_end", &cache, &hook))
        hook();
}

/* Records the present value of a counter of the program's own. `unit` may be NULL. */
static inline void rankskew_counter(const char *name, const char *unit, double value)
{
    static size_t cache;
    void (*hook)(const char *, size_t, const char *, size_t, double);
    if (rankskew_find_hook_("rankskew_hook_counter", &cache, &hook))
        hook(name, name ? strlen(name) : 0, unit, unit ? strlen(unit) : 0, value);
}

/* Stops recording on all threads of this process. Pauses do not nest. */
static inline void rankskew_pause(void)
{
    static size_t cache;
    void (*hook)(void);
    if (rankskew_find_hook_("rankskew_hook_pause", &cache, &hook))
        hook();
}

static inline void rankskew_resume(void)
{
    static size_t cache;
    void (*hook)(void);
    if (rankskew_find_hook_("rankskew_hook_resume", &cache, &hook))
        hook();
}

/* Asks for what has been recorded to go to the rank file. With `wait`, returns once it is there.
 * Returns 0 if nothing is recording, or the flush that it waited for failed. */
static inline int rankskew_flush(int wait)
{
    static size_t cache;
    int (*hook)(int);
    return rankskew_find_hook_("rankskew_hook_flush", &cache, &hook) ? hook(wait) : 0;
}

#ifdef __cplusplus
/* A region that lasts as long as the object does. */
class rankskew_scope
{
  public:
    explicit rankskew_scope(const char *name)
    {
        rankskew_region_begin(name);
    }
    ~rankskew_scope()
    {
        rankskew_region_end();
    }
    rankskew_scope(const rankskew_scope &) = delete;
    rankskew_scope &operator=(const rankskew_scope &) = delete;
};
#endif

#endif
