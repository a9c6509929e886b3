/* MPI: each library is started as a job of one rank, under the collector. */
#include "aggregator/command/doctor/checks.h"
#include "aggregator/util/child.h"

#include <string.h>

static const char *const sonames[] = {
    "libmpi.so.40", "libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi_abi.so",
};

typedef VECTOR(char *) path_vector;

/* Takes over `path`, which may be NULL. */
static void add_once(path_vector *paths, char *path)
{
    bool wanted = path != NULL;
    VECTOR_EACH (known, *paths)
        wanted = wanted && strcmp(*known, path) != 0;
    if (wanted)
        *VECTOR_ADD(*paths) = path;
    else
        free(path);
}

/* A module may put only mpirun on PATH, and leave the library to the programs' own run paths. */
static void find_beside_launcher(path_vector *paths)
{
    static const char *const directories[] = {"lib", "lib64", "lib/release"};
    char *found = child_find_program("mpirun", PATH_ALL_ENTRIES);
    char *launcher = found ? realpath(found, NULL) : NULL;
    free(found);
    int length = launcher ? (int)(text_file_name(launcher) - launcher) : 0;
    for (size_t place = 0; launcher && place < COUNT_OF(directories); place++) {
        for (size_t name = 0; name < COUNT_OF(sonames); name++) {
            char *path =
                memory_format("%.*s../%s/%s", length, launcher, directories[place], sonames[name]);
            add_once(paths, realpath(path, NULL));
            free(path);
        }
    }
    free(launcher);
}

static void find_by_loader(path_vector *paths, const char *probe)
{
    for (size_t index = 0; index < COUNT_OF(sonames); index++) {
        struct trial trial;
        if (trial_ask(&trial, (const char *const[]){probe, "load", sonames[index], NULL}))
            add_once(paths, realpath(trial_line(&trial, "path").text, NULL));
        trial_clear(&trial);
    }
}

static bool recorded_init(const struct summary *summary)
{
    VECTOR_EACH (total, summary->totals) {
        if (total->kind == TOTAL_CALL &&
            strcmp(summary_text(summary, total->name), "MPI_Init") == 0)
            return true;
    }
    return false;
}

static bool check_library(const char *probe, const char *library, enum health if_untraced)
{
    struct trial trial;
    struct error error;
    bool ran = trial_run(&trial, NULL, (const char *const[]){probe, "mpi", library, NULL}, &error);
    struct trial_line version = trial_line(&trial, "version");
    const char *name = *version.text ? version.text : "the library";
    bool works = true;
    if (!ran)
        checks_tell(HEALTH_ABSENT, "MPI",
                    "not checked: %s in %s did not run without a launcher (%s); record a small job "
                    "to try it",
                    name, library, error.text);
    else if (recorded_init(trial.merged.summary))
        checks_tell(HEALTH_OK, "MPI", "%s is traced: %s", name, library);
    else
        works = checks_tell(if_untraced, "MPI",
                            "%s in %s runs untraced; build the program with Open MPI, or with an "
                            "MPI of the MPICH ABI",
                            name, library);
    trial_clear(&trial);
    return works;
}

bool check_mpi(const char *probe, const char *library)
{
    if (library)
        return check_library(probe, library, HEALTH_FAILED);
    path_vector paths = {0};
    find_beside_launcher(&paths);
    find_by_loader(&paths, probe);
    if (!paths.count)
        checks_tell(
            HEALTH_ABSENT, "MPI",
            "no library was found; load your MPI's module, or name a program that links it: "
            "rankskew doctor ./app");
    VECTOR_EACH (path, paths) {
        check_library(probe, *path, HEALTH_ABSENT);
        free(*path);
    }
    free(paths.items);
    return true;
}
