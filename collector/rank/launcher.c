#include "collector/rank/launcher.h"

#include "collector/procfile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct launcher_row {
    const char *name;
    const char *mark; /* a variable that only this launcher's tasks have */
    const char *rank;
    const char *size;
    const char *local_rank;
    const char *launch[4]; /* variables that together tell one launch from another */
    bool (*name_step)(const struct launcher_row *row, struct identity *identity);
};

static int64_t number_from(const char *variable, int64_t fallback)
{
    const char *text = variable ? getenv(variable) : NULL;
    char *end = NULL;
    long long number = text && *text ? strtoll(text, &end, 10) : -1;
    return number >= 0 && !*end ? number : fallback;
}

static void name_by_hash(const char *name, uint64_t hash, struct identity *identity)
{
    snprintf(identity->step, sizeof identity->step, "%s%s%s-%08x", identity->job,
             *identity->job ? "." : "", name, (uint32_t)hash);
}

static bool step_from_variables(const struct launcher_row *row, struct identity *identity)
{
    uint64_t hash = 0;
    for (size_t index = 0; index < COUNT_OF(row->launch) && row->launch[index]; index++) {
        const char *value = getenv(row->launch[index]);
        if (value)
            hash = XXH3_64bits_withSeed(value, strlen(value), hash);
    }
    name_by_hash(row->name, hash, identity);
    return true;
}

/* Hydra puts no job id in the environment. Its proxies, one a node, all name the same control
 * port on their command lines, and the proxy is the other end of PMI_FD. */
static bool step_from_hydra(const struct launcher_row *row, struct identity *identity)
{
    static const char option[] = "--control-port";
    struct ucred peer = {.pid = getppid()};
    socklen_t peer_bytes = sizeof peer;
    getsockopt((int)number_from("PMI_FD", -1), SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes);
    char command[2048];
    size_t length = procfile_read(command, sizeof command, "/proc/%d/cmdline", peer.pid);
    const char *found = memmem(command, length, option, sizeof option);
    const char *port = found ? found + sizeof option : "";
    name_by_hash(row->name, XXH3_64bits(port, strlen(port)), identity);
    return true;
}

static bool step_from_slurm(const struct launcher_row *row, struct identity *identity)
{
    int64_t step = number_from(row->mark, SLURM_FIRST_SPECIAL_STEP);
    int64_t restart = number_from("SLURM_RESTART_COUNT", 0);
    if (step >= SLURM_FIRST_SPECIAL_STEP)
        return false;
    int used =
        snprintf(identity->step, sizeof identity->step, "%s.%lld", identity->job, (long long)step);
    if (restart)
        snprintf(identity->step + used, sizeof identity->step - (size_t)used, "-restart%lld",
                 (long long)restart);
    return true;
}

/* Innermost first: a launcher's tasks inherit the variables of the launcher around it. */
static const struct launcher_row rows[] = {
    {"torchrun",
     "TORCHELASTIC_RUN_ID",
     "RANK",
     "WORLD_SIZE",
     "LOCAL_RANK",
     {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT"},
     step_from_variables},
    {"mpirun",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK",
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
     step_from_variables},
    {"mpiexec", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", {0}, step_from_hydra},
    {"pals",
     "PALS_APID",
     "PALS_RANKID",
     "PMI_SIZE",
     "PALS_LOCAL_RANKID",
     {"PALS_APID"},
     step_from_variables},
    {"flux",
     "FLUX_TASK_RANK",
     "FLUX_TASK_RANK",
     "FLUX_JOB_SIZE",
     "FLUX_TASK_LOCAL_ID",
     {"FLUX_JOB_ID"},
     step_from_variables},
    {"srun",
     "SLURM_STEP_ID",
     "SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     "SLURM_LOCALID",
     {0},
     step_from_slurm},
    {"pmix", "PMIX_RANK", "PMIX_RANK", NULL, NULL, {"PMIX_NAMESPACE"}, step_from_variables},
};

static struct launcher find_launcher(struct identity *identity)
{
    for (const struct launcher_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        int64_t rank = number_from(row->rank, -1);
        if (!getenv(row->mark) || rank < 0 || rank > INT32_MAX || !row->name_step(row, identity))
            continue;
        identity->rank = rank;
        identity->size = number_from(row->size, 0);
        return (struct launcher){.known = true,
                                 .first_on_node = number_from(row->local_rank, rank) == 0};
    }
    int64_t task = number_from(OPTIONS_TASK_VARIABLE, getpid());
    uint64_t hash = XXH3_64bits_withSeed(identity->host, strlen(identity->host), (uint64_t)task);
    name_by_hash("local", hash, identity);
    return (struct launcher){.known = false, .first_on_node = true};
}

struct launcher launcher_identify(struct identity *identity, const struct options *options)
{
    int64_t job = number_from("SLURM_JOB_ID", -1);
    if (job >= 0)
        snprintf(identity->job, sizeof identity->job, "%lld", (long long)job);
    struct launcher launcher = find_launcher(identity);
    if (*options->step)
        snprintf(identity->step, sizeof identity->step, "%s", options->step);
    return launcher;
}

bool launcher_is_wrapper(const char *program)
{
    static const char *const names[] = {
        "sh",     "bash",    "dash",    "zsh",     "ksh",     "csh",      "tcsh", "env",
        "time",   "timeout", "nice",    "numactl", "taskset", "stdbuf",   "srun", "salloc",
        "sbatch", "mpirun",  "mpiexec", "orterun", "prterun", "rankskew", "true", "false",
    };
    /* Debian names its launchers mpirun.openmpi, mpiexec.mpich and so on. */
    size_t length = strcspn(program, ".");
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (strncmp(names[index], program, length) == 0 && !names[index][length])
            return true;
    }
    return false;
}

bool launcher_task_is_another_program(void)
{
    int64_t task = number_from(OPTIONS_TASK_VARIABLE, getpid());
    char program[512];
    /* Its rank can differ from ours only if it is a launcher, and those count as wrappers. */
    if (task == getpid() || !procfile_read(program, sizeof program, "/proc/%d/cmdline", (int)task))
        return false;
    const char *slash = strrchr(program, '/');
    return !launcher_is_wrapper(slash ? slash + 1 : program);
}
