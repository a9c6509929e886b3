#include "collector/mpi/symbols.h"

#include "collector/rank/lookup.h"

#include <dlfcn.h>
#include <errno.h>

static const void *library_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

bool symbols_is_ours(const void *address)
{
    static const char landmark = 0;
    return library_of(address) == library_of(&landmark);
}

/* A library in which the name is found stays open, so that the address stays good. */
static void *find_from(const char *path, const char *name)
{
    void *library = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? dlsym(library, name) : NULL;
    if (found && !symbols_is_ours(found))
        return found;
    if (library)
        dlclose(library);
    return NULL;
}

static void *find_from_address(const void *address, const char *name)
{
    Dl_info info;
    return address && dladdr(address, &info) ? find_from(info.dli_fname, name) : NULL;
}

void *symbols_find_next(const char *name, const void *caller)
{
    int saved_errno = errno;
    void *found = dlsym(RTLD_NEXT, name);
    if (found)
        return found;
    found = find_from_address(caller, name);
    char path[PATH_MAX];
    for (size_t index = 0; !found && lookup_library_path(index, path); index++)
        found = find_from(path, name);
    dlerror();
    errno = saved_errno;
    return found;
}

void *symbols_find_beside(const char *name, const void *member)
{
    void *found = find_from_address(member, name);
    dlerror();
    return found && library_of(found) == library_of(member) ? found : NULL;
}
