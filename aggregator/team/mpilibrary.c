#include "aggregator/team/mpilibrary.h"

#include "aggregator/util/child.h"
#include "aggregator/util/memory.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Scripts may stand between the launcher and this process. */
enum {
    FURTHEST_ANCESTOR = 4
};

static void *load(const char *path)
{
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

/* From the installation that `program` is part of. */
static void *load_beside(const char *program, const char *name)
{
    static const char *const directories[] = {"lib", "lib64", "lib/release"};
    char resolved[PATH_MAX];
    void *library = NULL;
    if (!realpath(program, resolved))
        return NULL;
    *strrchr(resolved, '/') = '\0';
    for (size_t index = 0; !library && index < COUNT_OF(directories); index++) {
        char *path = memory_format("%s/../%s/%s", resolved, directories[index], name);
        library = load(path);
        free(path);
    }
    return library;
}

/* 0 if it cannot be told. */
static long parent_of(long pid)
{
    char *path = memory_format("/proc/%ld/status", pid);
    FILE *status = fopen(path, "re");
    char line[256];
    long parent = 0;
    while (status && !parent && fgets(line, sizeof line, status))
        parent = strncmp(line, "PPid:", 5) == 0 ? strtol(line + 5, NULL, 10) : 0;
    if (status)
        fclose(status);
    free(path);
    return parent;
}

static void *load_beside_ancestors(const char *name)
{
    void *library = NULL;
    long pid = getppid();
    for (int step = 0; !library && pid > 1 && step < FURTHEST_ANCESTOR; step++) {
        char *program = memory_format("/proc/%ld/exe", pid);
        library = load_beside(program, name);
        free(program);
        pid = parent_of(pid);
    }
    return library;
}

/* srun belongs to no MPI. The user's is the one whose mpirun is first on the path. */
static void *load_beside_mpirun(const char *name)
{
    char *program = child_find_program("mpirun", PATH_ABSOLUTE_ENTRIES);
    void *library = program ? load_beside(program, name) : NULL;
    free(program);
    return library;
}

/* An MPI that cannot talk to the launcher would abort, or start a world for each task. */
void *mpilibrary_open(const char *wanted, struct error *error)
{
    static const struct {
        const char *variable;
        const char *name;
    } candidates[] = {
        {"PMIX_RANK", "libmpi.so.40"}, {"PMI_FD", "libmpich.so.12"},
        {"PMI_FD", "libmpi.so.12"},    {"PMI_PORT", "libmpich.so.12"},
        {"PMI_PORT", "libmpi.so.12"},  {"PMI_CONTROL_PORT", "libmpi_cray.so.12"},
    };
    void *library = wanted ? load(wanted) : NULL;
    if (wanted) {
        error_format(error, "cannot load MPI: %s", library ? "" : dlerror());
        return library;
    }
    error_format(error, "the launcher offers no PMI or PMIx; see srun --mpi");
    bool by_srun = getenv("SLURM_STEP_NUM_TASKS") && !getenv("OMPI_COMM_WORLD_SIZE") &&
                   !getenv("MPI_LOCALNRANKS");
    for (int beside = 1; beside >= 0; beside--) {
        for (size_t row = 0; !library && row < COUNT_OF(candidates); row++) {
            const char *name = candidates[row].name;
            if (!getenv(candidates[row].variable))
                continue;
            library = (!beside ? load : by_srun ? load_beside_mpirun : load_beside_ancestors)(name);
            error_format(error, "%s was not found; --mpi-library names another", name);
        }
    }
    return library;
}
