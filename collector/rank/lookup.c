#include "collector/rank/lookup.h"

#include "collector/journal/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

struct library {
    const void *address; /* in its code */
    uint64_t start;      /* of its code; 0 if no library holds the address */
    uint64_t end;
    const char *path; /* lasts while the library is loaded */
};

struct listed_library {
    size_t libraries_before;
    char *path;
};

static int match_address(struct dl_phdr_info *info, size_t info_bytes, void *data)
{
    (void)info_bytes;
    struct library *library = data;
    uint64_t start = 0;
    uint64_t end = 0;
    for (size_t index = 0; index < info->dlpi_phnum; index++)
        module_span(&info->dlpi_phdr[index], info->dlpi_addr, &start, &end);
    if ((uintptr_t)library->address < start || (uintptr_t)library->address >= end)
        return 0;
    *library = (struct library){library->address, start, end, info->dlpi_name};
    return 1;
}

/* dladdr would search the library's symbols, of which PyTorch has hundreds of thousands. */
static struct library library_at(const void *address)
{
    struct library library = {.address = address};
    dl_iterate_phdr(match_address, &library);
    return library;
}

static void *open_loaded(const char *path)
{
    return path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static __attribute__((noinline)) bool is_ours(const void *function)
{
    return library_at(function).start == library_at(__builtin_return_address(0)).start;
}

/* The loader binds a versioned reference to a definition of that version or of none, as another
 * tool's wrapper has. dlvsym misses the second kind, and dlsym gives a library's newest version.
 * Neither a wrapper of ours, which has no default version, nor a wrong version comes of this. */
static void *find_in_scope(void *scope, const struct lookup *lookup)
{
    void *newest = dlsym(scope, lookup->name);
    if (!lookup->version)
        return is_ours(newest) ? NULL : newest;
    void *exact = newest ? dlvsym(scope, lookup->name, lookup->version) : NULL;
    return exact && library_at(exact).start == library_at(newest).start ? exact : newest;
}

static void *find_from(const char *path, const struct lookup *lookup)
{
    void *scope = open_loaded(path);
    if (!scope)
        return NULL;
    void *found = find_in_scope(scope, lookup);
    dlclose(scope);
    return found;
}

/* dlopen must not be called from in here: another thread may take the loader's locks in the other
 * order. */
static int copy_listed_path(struct dl_phdr_info *info, size_t info_bytes, void *data)
{
    (void)info_bytes;
    struct listed_library *listed = data;
    if (listed->libraries_before-- > 0)
        return 0;
    snprintf(listed->path, PATH_MAX, "%s", info->dlpi_name);
    return 1;
}

bool lookup_library_path(size_t index, char path[PATH_MAX])
{
    *path = '\0';
    return dl_iterate_phdr(copy_listed_path, &(struct listed_library){index, path});
}

/* After a tail call, the return address is in a library that may know nothing of the function. */
static void *find_anywhere(const struct lookup *lookup)
{
    void *found = NULL;
    char path[PATH_MAX];
    for (size_t index = 0; !found && lookup_library_path(index, path); index++)
        found = find_from(path, lookup);
    return found;
}

static void remember(struct lookup *lookup, const struct library *caller, void *target)
{
    if (atomic_load(&lookup->answer_count) >= LOOKUP_CALLERS)
        return;
    unsigned place = atomic_fetch_add(&lookup->answer_count, 1);
    if (place >= LOOKUP_CALLERS)
        return;
    struct lookup_answer *answer = &lookup->answers[place];
    /* Code that was made at run time is in no library. */
    answer->start = caller->end ? caller->start : (uintptr_t)caller->address;
    answer->end = caller->end ? caller->end : answer->start + 1;
    atomic_store_explicit(&answer->target, target, memory_order_release);
}

static void *resolve(struct lookup *lookup, const void *address)
{
    void *target = find_in_scope(RTLD_NEXT, lookup);
    if (target) {
        atomic_store_explicit(&lookup->global_target, target, memory_order_relaxed);
        return target;
    }
    struct library caller = library_at(address);
    target = find_from(caller.path, lookup);
    if (!target)
        target = find_anywhere(lookup);
    if (target)
        remember(lookup, &caller, target);
    return target;
}

void *lookup_target(struct lookup *lookup, const void *caller)
{
    for (size_t place = 0; place < LOOKUP_CALLERS; place++) {
        const struct lookup_answer *answer = &lookup->answers[place];
        void *target = atomic_load_explicit(&answer->target, memory_order_acquire);
        if (!target)
            break;
        if ((uintptr_t)caller >= answer->start && (uintptr_t)caller < answer->end)
            return target;
    }
    void *target = atomic_load_explicit(&lookup->global_target, memory_order_relaxed);
    if (target)
        return target;
    int saved_errno = errno;
    target = resolve(lookup, caller);
    /* Its library stays loaded, so that the answer stays good. The caller's library may still be
     * closed. */
    if (target)
        open_loaded(library_at(target).path);
    dlerror();
    errno = saved_errno;
    return target;
}
