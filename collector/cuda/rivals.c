#include "collector/cuda/rivals.h"

#include "collector/cuda/loaded.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

enum {
    CUPTI_ERROR_NOT_INITIALIZED = 15
};

/* None of the functions has more arguments, and all pass them in integer registers. */
typedef int cupti_function(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth);

static void taken_by_rival(void)
{
}

/* NULL, the plugin's way of giving way, or taken_by_rival. Orders nothing. */
static void (*_Atomic holder)(void);

bool rankskew_private_hold_cupti(void (*give_way)(void))
{
    void (*found)(void) = NULL;
    return atomic_compare_exchange_strong(&holder, &found, give_way);
}

/* A process may hold two versions of CUPTI, and may have opened them with RTLD_LOCAL, so the one
 * that the caller was linked with comes first. */
static cupti_function *find_real(const char *name, cupti_function *own, const void *caller)
{
    Dl_info library;
    void *handles[] = {
        dladdr(caller, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL,
        loaded_cupti(),
    };
    cupti_function *real = NULL;
    for (size_t index = 0; index < COUNT_OF(handles); index++) {
        if (!handles[index])
            continue;
        if (!real || real == own)
            real = __extension__(cupti_function *) dlsym(handles[index], name);
        dlclose(handles[index]);
    }
    if (!real || real == own)
        real = __extension__(cupti_function *) dlsym(RTLD_NEXT, name);
    dlerror(); /* our failures are not for the program to find */
    return real;
}

static cupti_function *admit_rival(const char *name, cupti_function *own, const void *caller)
{
    int saved_errno = errno;
    cupti_function *real = find_real(name, own, caller);
    void (*give_way)(void) = real ? atomic_exchange(&holder, taken_by_rival) : NULL;
    if (give_way)
        give_way();
    errno = saved_errno;
    return real;
}

/* The plugin itself calls CUPTI through dlsym, and so does not come here. */
#define WATCH(name)                                                                     \
    EXPORTED cupti_function name;                                                       \
    int name(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth)      \
    {                                                                                   \
        cupti_function *real = admit_rival(#name, name, __builtin_return_address(0));   \
        return real ? real(first, second, third, fourth) : CUPTI_ERROR_NOT_INITIALIZED; \
    }

WATCH(cuptiSubscribe)
WATCH(cuptiSubscribe_v2)
WATCH(cuptiActivityEnable)
WATCH(cuptiActivityRegisterCallbacks)
WATCH(cuptiActivityRegisterTimestampCallback)
WATCH(cuptiFinalize)
