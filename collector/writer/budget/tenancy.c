#include "collector/writer/budget/tenancy.h"

#include "collector/util/election.h"
#include "collector/util/handlemap.h"
#include "collector/util/procfile.h"
#include "collector/writer/budget/list.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A script may run one program several times. Each rank must then keep the same run, so a later
 * process has to be clearly longer than one that has ended. */
#define CLEARLY_LONGER 1.5

enum {
    TURN_PATIENCE_MS = 500,
    STAT_START_TICKS = 22,
};

struct rival {
    char name[NAME_MAX + 1];
    struct claim claim;
};

typedef LIST(struct rival) rival_list;

static struct {
    const struct journal_header *header;
    const char *name;
    struct claim claim; /* as the last contest had it */
    int64_t next_try_ns;
    struct election *turn;
    /* The world's size in the upper half, and this process's rank in the lower; 0 without a world.
     * It orders nothing. */
    _Atomic uint64_t world;
    bool has_mpi; /* only the thread that drains touches it */
} tenancy;

static uint64_t world_of(int64_t rank, int64_t size)
{
    return (uint64_t)max_i64(size, 1) << 32 | (uint32_t)rank;
}

/* As in a merge, a library's largest communicator gives the rank only where the launcher started
 * fewer tasks. */
void tenancy_see(const struct identity *identity, const struct definition_row *row)
{
    const int64_t *values = row->values;
    if (row->kind == DEFINE_WORLD) {
        tenancy.has_mpi = true;
        tenancy.world = world_of(values[WORLD_RANK], values[WORLD_SIZE]);
    }
    if (row->kind != DEFINE_COMMUNICATOR || values[COMMUNICATOR_ORIGIN] != ORIGIN_LIBRARY ||
        tenancy.has_mpi)
        return;
    /* One store, since a contest that saw the launcher's rank would remove other ranks' files. */
    uint64_t known = tenancy.world ? tenancy.world : world_of(identity->rank, identity->size);
    bool is_larger = values[COMMUNICATOR_SIZE] > (int64_t)(known >> 32);
    tenancy.world =
        is_larger ? world_of(values[COMMUNICATOR_RANK], values[COMMUNICATOR_SIZE]) : known;
}

/* Returns whether the claim has changed. */
static bool renew_claim(void)
{
    struct claim *claim = &tenancy.claim;
    uint64_t world = tenancy.world;
    uint32_t standing = tenancy.header->provisional ? STANDING_SAMPLED : STANDING_MARKERS;
    for (size_t device = 0; device < JOURNAL_DEVICES; device++)
        standing = tenancy.header->device_used[device] ? STANDING_GPU : standing;
    standing = world ? STANDING_WORLD : standing;
    bool has_changed = standing != claim->standing || (int32_t)world != claim->rank ||
                       (int32_t)(world >> 32) != claim->size;
    claim->standing = standing;
    claim->rank = (int32_t)world;
    claim->size = (int32_t)(world >> 32);
    return has_changed;
}

static bool is_rival(const struct claim *own, const struct claim *other)
{
    bool is_same_launch =
        own->launch == other->launch &&
        (!own->launch_ticks || !other->launch_ticks || own->launch_ticks == other->launch_ticks);
    return is_same_launch && !(own->size > 1 && other->size > 1 && own->rank != other->rank);
}

static rival_list list_rivals(void)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, RANKFILE_PREFIX "%d.*" RANKFILE_SUFFIX,
             (int)tenancy.header->identity.rank);
    rival_list rivals = {0};
    DIR *listing = opendir(".");
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        struct rival rival;
        snprintf(rival.name, sizeof rival.name, "%s", entry->d_name);
        if (fnmatch(pattern, rival.name, 0) == 0 && strcmp(rival.name, tenancy.name) != 0 &&
            claim_read(rival.name, &rival.claim) && is_rival(&tenancy.claim, &rival.claim))
            *LIST_ADD(rivals) = rival;
    }
    if (listing)
        closedir(listing);
    return rivals;
}

static bool prevails(const struct claim *own, const struct claim *other, int64_t now_ns)
{
    if (own->standing != other->standing)
        return own->standing > other->standing;
    if (!other->end_ns)
        return !own->end_ns && own->start_ns < other->start_ns;
    return (double)((own->end_ns ? own->end_ns : now_ns) - own->start_ns) >
           CLEARLY_LONGER * ((double)other->end_ns - (double)other->start_ns);
}

/* The bits of `left_out` that pass to the winner if this claim loses. A process that was only
 * sampled adds none, since a merge makes nothing of a further such process. */
static uint32_t loss_of(const struct claim *claim)
{
    return claim->left_out | (claim->end_ns && claim->standing ? 1U << claim->standing % 32 : 0);
}

static bool write_claim(const char *name, const struct claim *claim, struct error *error)
{
    int descriptor = open(name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool is_written =
        descriptor >= 0 && pwrite(descriptor, claim, sizeof *claim, 0) == (ssize_t)sizeof *claim;
    int failure = errno;
    if (descriptor >= 0)
        close(descriptor);
    return is_written || FAIL(error, "cannot write the rank file: %s", strerror(failure));
}

static bool give_way(struct rankwriter *writer, struct rival *winner, struct error *error)
{
    if (loss_of(&tenancy.claim) & ~winner->claim.left_out) {
        winner->claim.left_out |= loss_of(&tenancy.claim);
        write_claim(winner->name, &winner->claim, NULL);
    }
    if (!rankwriter_has_file(writer))
        return true;
    unlink(tenancy.name);
    return rankwriter_withdraw(writer, error);
}

static bool take_over(struct rankwriter *writer, const rival_list *rivals, struct error *error)
{
    LIST_EACH (rival, *rivals) {
        tenancy.claim.left_out |= loss_of(&rival->claim);
        unlink(rival->name);
    }
    return (rankwriter_has_file(writer) ||
            rankwriter_publish(writer, tenancy.name, &tenancy.header->identity, error)) &&
           write_claim(tenancy.name, &tenancy.claim, error);
}

/* Settles whether this process has a file. With `has_no_rivals`, a process that still has its file
 * does not list the directory. */
static bool contest(struct rankwriter *writer, bool has_no_rivals, struct error *error)
{
    int64_t now_ns = boottime_ns();
    tenancy.next_try_ns = 2 * now_ns - tenancy.claim.start_ns;
    struct claim stored;
    if (rankwriter_has_file(writer) && claim_read(tenancy.name, &stored))
        tenancy.claim.left_out |= stored.left_out;
    else if (rankwriter_has_file(writer) && !rankwriter_withdraw(writer, error))
        return false;
    rival_list rivals =
        has_no_rivals && rankwriter_has_file(writer) ? (rival_list){0} : list_rivals();
    struct rival *winner = NULL;
    LIST_EACH (rival, rivals)
        winner = prevails(&tenancy.claim, &rival->claim, now_ns) ? winner : rival;
    bool is_settled = winner ? give_way(writer, winner, error) : take_over(writer, &rivals, error);
    LIST_CLEAR(rivals);
    return is_settled;
}

/* A rank's writers take turns. One that is stopped in its turn holds up the others only briefly. */
static bool contest_in_turn(struct rankwriter *writer, bool has_no_rivals, struct error *error)
{
    for (int waited_ms = 0; waited_ms < TURN_PATIENCE_MS && !election_try(tenancy.turn);
         waited_ms++)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    bool is_settled = contest(writer, has_no_rivals, error);
    election_resign(tenancy.turn);
    return is_settled;
}

/* Runs after each batch. A process without a world of several ranks is every other one's rival, so
 * a file that it has is the only one. */
static bool review(struct rankwriter *writer, struct error *error)
{
    bool was_alone = tenancy.claim.size <= 1;
    bool has_changed = renew_claim();
    bool is_due = rankwriter_has_file(writer) ? access(tenancy.name, F_OK) != 0
                                              : boottime_ns() >= tenancy.next_try_ns;
    return !(has_changed || is_due) || contest_in_turn(writer, was_alone, error);
}

/* A job that is requeued, or run again under one --step, is another launch. Under the preload alone
 * there is no first process, and the session's leader stands in for it. */
static void describe_launch(struct claim *claim, const struct identity *identity)
{
    const char *task = getenv(OPTIONS_TASK_VARIABLE);
    const char *spawn = getenv(OPTIONS_SPAWN_VARIABLE);
    int64_t first = task ? strtol(task, NULL, 10) : getsid((pid_t)identity->pid);
    char stat[1024];
    claim->launch = handlemap_stir(spawn ? strtoull(spawn, NULL, 16) : 0, (uint64_t)first);
    if (procfile_read(stat, sizeof stat, "/proc/%lld/stat", (long long)first))
        procfile_stat_number(stat, STAT_START_TICKS, &claim->launch_ticks);
}

struct rankwriter *tenancy_begin(const struct journal_header *header, const char *name,
                                 struct error *error)
{
    char resource[64];
    snprintf(resource, sizeof resource, "budget of rank %d", (int)header->identity.rank);
    tenancy.turn = election_create(&header->identity, resource);
    tenancy.header = header;
    tenancy.name = name;
    tenancy.claim =
        (struct claim){.magic = CLAIM_MAGIC, .start_ns = header->identity.start_boottime_ns};
    describe_launch(&tenancy.claim, &header->identity);
    renew_claim();
    struct rankwriter *writer = rankwriter_create_withdrawn(error);
    if (writer)
        writer->review = review;
    if (writer && contest_in_turn(writer, false, error))
        return writer;
    rankwriter_destroy(writer);
    return NULL;
}

bool tenancy_end(struct rankwriter *writer, int64_t ended_ns, struct error *error)
{
    if (!tenancy.header)
        return true;
    tenancy.claim.end_ns = ended_ns;
    return contest_in_turn(writer, true, error);
}
