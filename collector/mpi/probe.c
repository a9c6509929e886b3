#include "collector/mpi/probe.h"

#include "collector/mpi/binding.h"
#include "collector/rank/session.h"
#include "collector/rank/warning.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    EXCHANGE_LIMIT = 2000,
    FEWEST_EXCHANGES = 20,
    NO_MORE = -1
};

#define PAIR_TIME_NS (30 * NS_PER_MS)
/* Ranks reach MPI_Finalize far apart, and the late one must not pay much for our sake. */
#define FINISH_PATIENCE_NS (2 * NS_PER_S)

#define PROBE_CALLS(X)                                                  \
    X(Cancel, (word *))                                                 \
    X(Comm_idup, (word, word *, word *))                                \
    X(Iallgather, (void *, int, word, void *, int, word, word, word *)) \
    X(Irecv, (void *, int, word, int, int, word, word *))               \
    X(Isend, (void *, int, word, int, int, word, word *))               \
    X(Request_free, (word *))                                           \
    X(Test, (word *, int *, word))

static struct {
    PROBE_CALLS(BINDING_MEMBER)
    enum {
        PROBE_OFF,
        PROBE_BOUND,
        PROBE_STARTED
    } stage;
    word comm;
    int32_t parent;       /* a world rank, or -1 */
    int32_t children[32]; /* in the order of the rounds */
    size_t child_count;
    int64_t patience_ns;
    int tag;
    /* MPI may still use these after we have given up on it. */
    int64_t outgoing;
    int64_t incoming;
} probe;

struct member {
    uint64_t host;
    int64_t rank;
};

void probe_bind(const void *member)
{
#define PROBE_ROW(name, parameters) {"PMPI_" #name, &probe.name},
    const struct binding_row calls[] = {PROBE_CALLS(PROBE_ROW)};
    if (session_options()->clock_probe && binding_resolve(calls, COUNT_OF(calls), member))
        probe.stage = PROBE_BOUND;
}

bool probe_is_due(void)
{
    return probe.stage != PROBE_OFF;
}

static bool await(word *request)
{
    int64_t deadline_ns = boottime_ns() + probe.patience_ns;
    for (int done = 0; probe.Test(request, &done, mpi.abi.status_ignore) == 0; sched_yield()) {
        if (done || boottime_ns() > deadline_ns)
            return done;
    }
    return false;
}

static bool send_number(int32_t peer, int64_t number)
{
    word request = 0;
    probe.outgoing = number;
    if (probe.Isend(&probe.outgoing, sizeof probe.outgoing, mpi.abi.constants[ABI_BYTE], peer,
                    probe.tag, probe.comm, &request) != 0)
        return false;
    if (await(&request))
        return true;
    probe.Request_free(&request);
    return false;
}

/* Into probe.incoming. */
static bool receive_number(int32_t peer)
{
    word request = 0;
    if (probe.Irecv(&probe.incoming, sizeof probe.incoming, mpi.abi.constants[ABI_BYTE], peer,
                    probe.tag, probe.comm, &request) != 0)
        return false;
    if (await(&request))
        return true;
    probe.Cancel(&request);
    probe.Request_free(&request);
    return false;
}

static void answer_parent(void)
{
    while (receive_number(probe.parent) && probe.incoming != NO_MORE &&
           send_number(probe.parent, boottime_ns()))
        continue;
}

/* Keeps the exchange that was fastest on the way out, and the one that was fastest back. */
static bool ask_child(int32_t child)
{
    struct definition_record best[2] = {0};
    int64_t shortest_ns[2] = {INT64_MAX, INT64_MAX};
    int64_t end_ns = INT64_MAX;
    for (int exchange = 0;
         exchange < EXCHANGE_LIMIT && (exchange < FEWEST_EXCHANGES || boottime_ns() < end_ns);
         exchange++) {
        int64_t sent_ns = boottime_ns();
        if (!send_number(child, exchange) || !receive_number(child))
            return false;
        int64_t returned_ns = boottime_ns();
        end_ns = min_i64(end_ns, returned_ns + PAIR_TIME_NS);
        const int64_t legs_ns[2] = {probe.incoming - sent_ns, returned_ns - probe.incoming};
        for (size_t leg = 0; leg < 2; leg++) {
            if (legs_ns[leg] >= shortest_ns[leg])
                continue;
            shortest_ns[leg] = legs_ns[leg];
            best[leg] = (struct definition_record){.values = {[PROBE_PEER] = child,
                                                              [PROBE_SENT_NS] = sent_ns,
                                                              [PROBE_PEER_NS] = probe.incoming,
                                                              [PROBE_RETURNED_NS] = returned_ns}};
        }
    }
    for (size_t leg = 0; leg < 2 && session_is_open(); leg++)
        journal_define(&session.journal, DEFINE_CLOCK_PROBE, best[leg], NULL);
    return send_number(child, NO_MORE);
}

static void run_rounds(void)
{
    if (probe.parent >= 0)
        answer_parent();
    for (size_t index = 0; index < probe.child_count; index++) {
        if (!ask_child(probe.children[index])) {
            session_note("--clock-probe gave up on a peer that was late or gone");
            break;
        }
    }
}

static int compare_members(const void *left, const void *right)
{
    const struct member *first = left;
    const struct member *second = right;
    int order = COMPARE(first->host, second->host);
    return order ? order : COMPARE(first->rank, second->rank);
}

/* Each node's lowest rank leads it. In round k, leader i asks leader i + 2^k. */
static void find_place_in_tree(struct member *members, size_t count, int32_t rank)
{
    qsort(members, count, sizeof *members, compare_members);
    size_t leaders = 0;
    uint64_t previous_host = 0;
    for (size_t index = 0; index < count; index++) {
        bool leads = index == 0 || members[index].host != previous_host;
        previous_host = members[index].host;
        if (leads)
            members[leaders++] = (struct member){0, members[index].rank};
    }
    qsort(members, leaders, sizeof *members, compare_members);
    size_t place = 0;
    while (place < leaders && members[place].rank != rank)
        place++;
    for (size_t stride = 1; place < leaders && stride < leaders; stride *= 2) {
        if (place >= stride && place < 2 * stride)
            probe.parent = (int32_t)members[place - stride].rank;
        if (place < stride && place + stride < leaders)
            probe.children[probe.child_count++] = (int32_t)members[place + stride].rank;
    }
}

static bool join_tree(void)
{
    static struct member own;
    const char *host = session_identity()->host;
    word world = mpi.abi.constants[ABI_COMM_WORLD];
    word byte = mpi.abi.constants[ABI_BYTE];
    word request = 0;
    int rank = 0;
    int size = 0;
    mpi.Comm_rank(world, &rank);
    mpi.Comm_size(world, &size);
    if (probe.Comm_idup(world, &probe.comm, &request) != 0 || !await(&request))
        return false;
    own = (struct member){XXH3_64bits(host, strlen(host)), rank};
    /* After a failure it is not freed: the gather may still write to it. */
    static struct member *members;
    members = calloc((size_t)size, sizeof *members);
    if (!members ||
        probe.Iallgather(&own, sizeof own, byte, members, sizeof own, byte, probe.comm, &request) !=
            0 ||
        !await(&request))
        return false;
    find_place_in_tree(members, (size_t)size, rank);
    free(members);
    return true;
}

void probe_start(void)
{
    if (probe.stage != PROBE_BOUND)
        return;
    probe.parent = -1;
    probe.patience_ns = session_options()->stall_limit_ns;
    probe.stage = join_tree() ? PROBE_STARTED : PROBE_OFF;
    if (probe.stage == PROBE_STARTED) {
        run_rounds();
        return;
    }
    static const char sentence[] =
        "--clock-probe gave up, because not every rank took part; it needs all of them preloaded";
    session_note("%s", sentence);
    if (session_launcher().first_on_node)
        warning_print(WARN_MPI, "%s", sentence);
}

void probe_finish(void)
{
    if (probe.stage != PROBE_STARTED)
        return;
    probe.stage = PROBE_OFF;
    probe.tag++;
    probe.patience_ns = min_i64(probe.patience_ns, FINISH_PATIENCE_NS);
    run_rounds();
}
