#include "collector/cuda/loaded.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

/* Python wheels put a hash between "libcupti" and ".so". */
static int note_path(struct dl_phdr_info *library, size_t size, void *path)
{
    static const char name[] = "libcupti";
    (void)size;
    const char *file = basename(library->dlpi_name);
    if (strncmp(file, name, strlen(name)) != 0 ||
        (file[strlen(name)] != '.' && file[strlen(name)] != '-'))
        return 0;
    snprintf(path, PATH_MAX, "%s", library->dlpi_name);
    return 1;
}

void *loaded_cupti(void)
{
    char path[PATH_MAX];
    return dl_iterate_phdr(note_path, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}
