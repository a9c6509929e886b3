#include "collector/rocm/sdk/selection.h"

#include "collector/rocm/sdk/client.h"

#include <stdlib.h>
#include <string.h>

static bool contains(const struct selection *selection, const struct catalog_entry *entry)
{
    for (size_t index = 0; index < selection->count; index++) {
        if (selection->entries[index].id.handle == entry->id.handle)
            return true;
    }
    return false;
}

/* Only the making of a configuration tells whether the hardware has room for a set. */
static rocprofiler_status_t extend(struct selection *selection, const struct gpu *gpu,
                                   const struct catalog_entry *entry)
{
    if (selection->count == SELECTION_LIMIT)
        return ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT;
    rocprofiler_counter_id_t ids[SELECTION_LIMIT];
    for (size_t index = 0; index < selection->count; index++)
        ids[index] = selection->entries[index].id;
    ids[selection->count] = entry->id;

    sdk_config config = {0};
    rocprofiler_status_t status = sdk_create_config(gpu->agent, ids, selection->count + 1, &config);
    if (status)
        return status;
    if (selection->count > 0)
        sdk_destroy_config(selection->config);
    selection->config = config;
    selection->entries[selection->count++] = *entry;
    return ROCPROFILER_STATUS_SUCCESS;
}

static void add(struct selection *selection, const struct gpu *gpu, const struct catalog *catalog,
                const char *name)
{
    const struct catalog_entry *entry = catalog_find(catalog, name);
    if (!entry) {
        char nearest[400];
        catalog_nearest(catalog, name, nearest, sizeof nearest);
        client_warn(true,
                    "%s has no counter named %.200s; the nearest are %s (`rankskew counters` lists "
                    "them all)",
                    gpu->model, name, nearest);
        return;
    }
    if (contains(selection, entry))
        return;
    rocprofiler_status_t status = extend(selection, gpu, entry);
    if (status == ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT && selection->count > 0)
        client_warn(true,
                    "%s cannot collect %s together with the counters before it, so it is left out; "
                    "ask for it in another run",
                    gpu->model, name);
    else if (status)
        client_warn(true, "%s cannot collect %s (%s)", gpu->model, name, sdk_explain(status));
}

struct selection *selection_create(const struct gpu *gpu, const char *names)
{
    struct catalog catalog;
    const char *trouble = catalog_load(&catalog, &client_gpus, gpu);
    struct selection *selection = calloc(1, sizeof *selection);
    char *copy = strdup(names);
    if (!trouble && !(selection && copy))
        trouble = "out of memory";
    if (trouble)
        client_warn(true, "no hardware counters are to be had for %s (%s)", gpu->model, trouble);

    for (char *rest = trouble ? NULL : copy; rest;) {
        const char *name = strsep(&rest, ", ");
        if (*name)
            add(selection, gpu, &catalog, name);
    }
    free(copy);
    catalog_release(&catalog);
    if (selection && selection->count > 0)
        return selection;
    free(selection);
    return NULL;
}

void selection_destroy(struct selection *selection)
{
    free(selection);
}
