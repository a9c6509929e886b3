/* The output directory: a recording is made beside it, and removed. */
#include "aggregator/command/doctor/checks.h"
#include "common/path.h"

#include <errno.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#define LITTLE_ROOM (256 * MIB)

#define SPOOL_ADVICE "; if calls are slow there, keep the journal on the node with --spool"

static const struct file_system {
    uint32_t magic;
    const char *words;
} file_systems[] = {
    {0x0bd00bd0, "Lustre" SPOOL_ADVICE},
    {0x47504653, "GPFS" SPOOL_ADVICE},
    {0x19830326, "BeeGFS" SPOOL_ADVICE},
    {0x00c36400, "CephFS" SPOOL_ADVICE},
    {0x00006969, "NFS" SPOOL_ADVICE},
    {0x65735546, "FUSE" SPOOL_ADVICE},
    {0x01021994, "tmpfs, which other nodes do not see"},
    {0x0000ef53, "ext4, which other nodes may not see"},
    {0x58465342, "XFS, which other nodes may not see"},
    {0x9123683e, "Btrfs, which other nodes may not see"},
};

static const char *describe_file_system(const struct statfs *status)
{
    for (size_t index = 0; index < COUNT_OF(file_systems); index++) {
        if (file_systems[index].magic == (uint32_t)status->f_type)
            return file_systems[index].words;
    }
    return "a file system that every node must see";
}

/* The directory itself, or the nearest above it that exists. The caller frees it. */
static char *existing_part(const char *directory)
{
    char *path = memory_format("%s%s", *directory == '/' ? "/" : "./", directory);
    for (char *slash; access(path, F_OK) != 0 && errno == ENOENT && (slash = strrchr(path, '/'));)
        *slash = '\0';
    char *resolved = realpath(path, NULL);
    if (!resolved)
        return path;
    free(path);
    return resolved;
}

static bool tell_of_trial(const struct trial *trial, const char *directory, const char *place)
{
    struct statfs status = {0};
    statfs(place, &status);
    double free_bytes = (double)status.f_bavail * (double)status.f_bsize;
    struct trial_line warning = trial_line(trial, "rankskew:");
    if (*warning.text)
        return checks_tell(HEALTH_FAILED, "output", "%s: %s", directory, warning.text);
    bool is_tight = status.f_blocks && free_bytes < (double)LITTLE_ROOM;
    return checks_tell(HEALTH_OK, "output", "%s can be written: %s%s free on %s%s", directory,
                       is_tight ? "only " : "", text_size(free_bytes).words,
                       describe_file_system(&status),
                       is_tight ? "; --max-size caps each rank's file" : "");
}

bool check_output(const char *probe, const char *directory)
{
    struct error error;
    struct trial trial = {0};
    char *place = existing_part(directory);
    bool works = path_check_links(directory, &error) &&
                 trial_run(&trial, place, (const char *const[]){probe, NULL}, &error);
    works = works ? tell_of_trial(&trial, directory, place)
                  : checks_tell(HEALTH_FAILED, "output", "%s; choose another directory with -o",
                                error.text);
    trial_clear(&trial);
    free(place);
    return works;
}
