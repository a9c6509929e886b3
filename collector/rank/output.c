#include "collector/rank/output.h"

#include "collector/procfile.h"
#include "collector/rank/spawn.h"
#include "collector/rank/variables.h"
#include "common/install.h"
#include "common/path.h"
#include "common/ranklist.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct place {
    int directory;
    char name[64];
    char journal_name[80];
    char spooled[PATH_MAX + 96]; /* the journal's path, if it is not in `directory` */
};

/* Closes `parent`. Below the output directory, no symbolic link is followed. */
static int descend(int parent, const char *name, struct error *error)
{
    if (parent < 0)
        return -1;
    /* Looking comes first: a mkdir locks the parent, which all ranks share, even when it fails. */
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int child = openat(parent, name, flags);
    if (child < 0 && errno == ENOENT && (mkdirat(parent, name, 0777) == 0 || errno == EEXIST))
        child = openat(parent, name, flags);
    if (child < 0 && (errno == ENOTDIR || errno == ELOOP))
        error_format(error, "'%s' in it is a file or a symbolic link", name);
    else if (child < 0)
        error_format(error, "%s", strerror(errno));
    close(parent);
    return child;
}

/* Returns a descriptor of DIR/STEP/HOST, or -1. */
static int open_directory(const char *output, const struct identity *identity, struct error *error)
{
    int step = descend(path_make_directory(output, error), identity->step, error);
    int directory = descend(step, identity->host, error);
    if (directory >= 0 && faccessat(directory, ".", W_OK, AT_EACCESS) == 0)
        return directory;
    if (directory >= 0) {
        error_format(error, "%s", strerror(errno));
        close(directory);
    }
    error_prefix(error, "cannot write to %s", output);
    return -1;
}

static void remove_journal(const struct place *place)
{
    unlinkat(place->directory, place->journal_name, 0);
    if (*place->spooled)
        unlink(place->spooled);
}

/* A spooled journal gets a link beside the rank file, by which `merge` finds it. */
static int create_journal_file(struct place *place, const char *spool, struct error *error)
{
    int directory = *spool ? path_make_directory(spool, error) : place->directory;
    int descriptor = -1;
    if (*spool && directory >= 0)
        snprintf(place->spooled, sizeof place->spooled, "%s/%s", spool, place->journal_name);
    if (directory >= 0) {
        if (!*spool || symlinkat(place->spooled, place->directory, place->journal_name) == 0)
            descriptor =
                openat(directory, place->journal_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0)
            error_format(error, "%s", strerror(errno));
        if (*spool)
            close(directory);
    }
    if (descriptor < 0)
        error_prefix(error, "cannot create the journal");
    return descriptor;
}

/* Returns the descriptor of the journal, or -1. */
static int map_journal(struct journal *journal, int descriptor, const struct options *options,
                       struct error *error)
{
    if (descriptor < 0)
        return -1;
    if (journal_create(journal, descriptor, options, error))
        return descriptor;
    close(descriptor);
    return -1;
}

static void describe_affinity(struct identity *identity)
{
    static int32_t cpus[CPU_SETSIZE];
    cpu_set_t allowed;
    size_t count = 0;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            cpus[count++] = (int32_t)cpu;
    }
    /* A part of the list would pass for a narrower binding. */
    if (ranklist_format(cpus, count, identity->affinity, sizeof identity->affinity) < count)
        *identity->affinity = '\0';
}

static void describe_process(struct identity *identity)
{
    identity->pid = getpid();
    identity->start_boottime_ns = boottime_ns();
    identity->start_realtime_ns = clock_ns(CLOCK_REALTIME);
    describe_affinity(identity);
    variables_describe(identity->environment, sizeof identity->environment);

    size_t length =
        procfile_read(identity->command, sizeof identity->command, "/proc/self/cmdline");
    for (size_t index = 0; index + 1 < length; index++) {
        if (!identity->command[index])
            identity->command[index] = ' ';
    }

    char boot[40];
    char offsets[128];
    procfile_read(boot, sizeof boot, "/proc/sys/kernel/random/boot_id");
    procfile_read(offsets, sizeof offsets, "/proc/self/timens_offsets");
    const char *offset = strstr(offsets, "boottime");
    offset = offset ? offset + strlen("boottime") : "0";
    offset += strspn(offset, " ");
    snprintf(identity->clock, sizeof identity->clock, "%s+%.*s", boot, (int)strcspn(offset, " "),
             offset);
}

static bool find_writer(char path[PATH_MAX], struct error *error)
{
    static const char landmark = 0;
    Dl_info library;
    if (!dladdr(&landmark, &library))
        return FAIL(error, "cannot find librankskew.so");
    return install_find(library.dli_fname, INSTALL_WRITER, path, error);
}

static bool start_writer(struct journal *journal, int descriptor, const struct place *place,
                         struct error *error)
{
    struct journal_header *header = journal->header;
    char writer[PATH_MAX];
    memcpy(header->name, place->name, sizeof header->name);
    atomic_signal_fence(memory_order_release); /* a kill leaves no magic on a partial header */
    memcpy(header->magic, JOURNAL_MAGIC, sizeof header->magic);
    if (!find_writer(writer, error))
        return false;
    header->link.flusher_pid = spawn_writer(writer, descriptor, place->directory, error);
    /* With a second anchor, the journal can be read even if the writer never runs. */
    header->rank_anchors[1] = ticks_anchor(header->use_counter);
    return header->link.flusher_pid > 0;
}

enum output_result output_open(struct journal *journal, const struct identity *identity,
                               const struct options *options, bool provisional, struct error *error)
{
    static struct place place; /* too large for a small thread stack; callers take turns */
    memset(&place, 0, sizeof place);
    place.directory = open_directory(options->output, identity, error);
    if (place.directory < 0)
        return OUTPUT_FAILED;
    snprintf(place.name, sizeof place.name, RANKFILE_PREFIX "%d.%d.%llx", (int)identity->rank,
             getpid(), (long long)(clock_ns(CLOCK_REALTIME) / NS_PER_US));
    snprintf(place.journal_name, sizeof place.journal_name, "%s" JOURNAL_SUFFIX, place.name);

    enum output_result result = OUTPUT_READY;
    int descriptor =
        map_journal(journal, create_journal_file(&place, options->spool, error), options, error);
    if (descriptor < 0) {
        remove_journal(&place);
        result = OUTPUT_IN_MEMORY;
        descriptor =
            map_journal(journal, memfd_create("rankskew-journal", MFD_CLOEXEC), options, NULL);
    }
    if (descriptor >= 0) {
        journal->header->identity = *identity;
        journal->header->provisional = provisional;
        describe_process(&journal->header->identity);
    }
    if (descriptor < 0 || !start_writer(journal, descriptor, &place, error)) {
        remove_journal(&place);
        result = OUTPUT_FAILED;
    }
    if (descriptor >= 0)
        close(descriptor);
    close(place.directory);
    return result;
}
