/* offer_table ROOT_MAJOR INNER_MAJOR AMD_SLOTS: offers the preloaded library an HSA table of that
 * version, and prints the numbers of the AMD slots that it hooked. */
#include "collector/rocm/table.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

struct table {
    struct function_table head;
    any_function *slots[200];
};

static void original(void)
{
    abort();
}

static void fill(struct table *table, uint32_t major, size_t slots)
{
    table->head.version.major = major;
    table->head.version.bytes = (uint32_t)(sizeof table->head + slots * sizeof *table->slots);
    for (size_t slot = 0; slot < sizeof table->slots / sizeof *table->slots; slot++)
        table->slots[slot] = original;
}

int main(int argc, char **argv)
{
    static struct table core;
    static struct table amd;
    bool (*on_load)(void *, uint64_t, uint64_t, void *) = dlsym(RTLD_DEFAULT, "OnLoad");
    if (argc != 4 || !on_load)
        return 2;
    struct root_table root = {{.major = (uint32_t)atoi(argv[1])}, &core.head, &amd.head};
    fill(&core, (uint32_t)atoi(argv[2]), CORE_SLOTS);
    fill(&amd, (uint32_t)atoi(argv[2]), (size_t)atoi(argv[3]));
    on_load(&root, root.version.major, 0, NULL);
    for (size_t slot = 0; slot < sizeof amd.slots / sizeof *amd.slots; slot++) {
        if (amd.slots[slot] != original)
            printf("%zu\n", slot);
    }
    return 0;
}
