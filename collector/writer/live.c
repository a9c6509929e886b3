#include "collector/writer/live.h"

#include "collector/procfile.h"
#include "collector/sampler/sampler.h"
#include "collector/writer/drain.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process that only the sampler saw is kept if it reached its exit, or ran for this long. */
#define SHORTEST_PROVISIONAL_NS NS_PER_S

static sem_t sync_wanted;

/* The rank's descriptors include srun's pipes and its network's sockets. */
static void close_inherited(void)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > WRITER_DIRECTORY_FD && descriptor != dirfd(listing))
            close(descriptor);
    }
    closedir(listing);
}

static void *watch_rank(void *argument)
{
    struct journal_header *header = argument;
    /* A lock that is free from the start may only mean that this kernel does not keep it. */
    bool held = flock(WRITER_LIFELINE_FD, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!held || flock(WRITER_LIFELINE_FD, LOCK_EX) != 0) {
        while (procfile_alive(header->identity.pid))
            nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_MS}, NULL);
    }
    flushlink_close(&header->link, ENDING_ABRUPT);
    return NULL;
}

/* Pushes the rank file out of this node's memory, while flushes go on. */
static void *sync_file(void *argument)
{
    const struct store *store = argument;
    int descriptor = store->descriptor;
    while (sem_wait(&sync_wanted) == 0 || errno == EINTR)
        fdatasync(descriptor);
    return NULL;
}

static void ask_for_sync(struct drain *drain)
{
    (void)drain;
    int waiting = 0;
    if (sem_getvalue(&sync_wanted, &waiting) == 0 && waiting == 0)
        sem_post(&sync_wanted);
}

static bool start_thread(void *(*run)(void *), void *argument, struct error *error)
{
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, argument);
    if (failure)
        return FAIL(error, "the writer cannot start a thread: %s", strerror(failure));
    pthread_detach(thread);
    return true;
}

/* Names end in their start time, in hexadecimal. */
static bool later_process_of_rank_exists(const char *name)
{
    size_t rank_length = strcspn(name, ".") + 1;
    unsigned long long started = strtoull(strrchr(name, '.') + 1, NULL, 16);
    bool found = false;
    DIR *listing = opendir(".");
    for (struct dirent *entry; listing && !found && (entry = readdir(listing));) {
        const char *time = strncmp(entry->d_name, name, rank_length) == 0
                               ? strchr(entry->d_name + rank_length, '.')
                               : NULL;
        found = time && strtoull(time + 1, NULL, 16) > started;
    }
    if (listing)
        closedir(listing);
    return found;
}

/* Whether the process was only a wrapper: it started the program, or soon became it by exec. */
static bool is_not_worth_keeping(const struct journal_header *header)
{
    bool brief = boottime_ns() - header->identity.start_boottime_ns < SHORTEST_PROVISIONAL_NS;
    return header->provisional && ((brief && header->link.closing != ENDING_EXIT) ||
                                   later_process_of_rank_exists(header->name));
}

static void remove_journal(const struct journal_header *header)
{
    char name[sizeof header->name + sizeof JOURNAL_SUFFIX];
    struct stat ours;
    struct stat named;
    snprintf(name, sizeof name, "%s" JOURNAL_SUFFIX, header->name);
    char *spooled = realpath(name, NULL);
    if (spooled && fstat(WRITER_JOURNAL_FD, &ours) == 0 && stat(spooled, &named) == 0 &&
        ours.st_dev == named.st_dev && ours.st_ino == named.st_ino)
        unlink(spooled);
    unlink(name);
    free(spooled);
}

static bool flush_until_closed(struct drain *drain, struct error *error)
{
    static struct options options;
    options_from_environment(&options, NULL);
    drain->after_periodic_flush = ask_for_sync;
    sem_init(&sync_wanted, 0, 0);
    if (!start_thread(watch_rank, drain->journal->header, error) ||
        !start_thread(sync_file, drain->store, error))
        return false;
    struct sampler *sampler = sampler_create(drain->journal, &options, sampler_sources);
    bool flushed = flusher_run(&drain->flusher, error);
    if (!flushed)
        flushlink_finish(drain->flusher.link, error);
    sampler_destroy(sampler);
    drain->ending = (enum ending)atomic_load(&drain->flusher.link->closing);
    return flushed && flusher_finish(&drain->flusher, error);
}

/* What this allocates is left to the exit: detached threads use it until then. */
static bool write_rank_file(const struct journal *journal, struct error *error)
{
    static const uint64_t from_start[STREAM_COUNT];
    static struct store *store;
    static struct drain *drain;
    struct journal_header *header = journal->header;
    char name[sizeof header->name + sizeof RANKFILE_SUFFIX];
    snprintf(name, sizeof name, "%s" RANKFILE_SUFFIX, header->name);
    if (fchdir(WRITER_DIRECTORY_FD) != 0)
        return FAIL(error, "cannot enter the output directory: %s", strerror(errno));
    store = store_create(name, &header->identity, error);
    if (!store)
        return false;
    drain = drain_create(journal, store, from_start, true);
    if (!drain)
        return FAIL(error, "the writer is out of memory");
    if (!flush_until_closed(drain, error) || !store_close(store, error))
        return false;
    if (is_not_worth_keeping(header))
        unlink(name);
    remove_journal(header);
    return true;
}

bool live_serve(struct error *error)
{
    static struct journal journal;
    struct stat status;
    close_inherited();
    void *memory = fstat(WRITER_JOURNAL_FD, &status) == 0
                       ? mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                              WRITER_JOURNAL_FD, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
        return FAIL(error, "this program is started by librankskew.so; use 'rankskew run'");
    if (!journal_adopt(&journal, memory, (uint64_t)status.st_size, error))
        return false;
    struct error failure;
    flushlink_finish(&journal.header->link, write_rank_file(&journal, &failure) ? NULL : &failure);
    return true;
}
