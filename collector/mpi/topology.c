#include "collector/mpi/topology.h"

#include "collector/rank/thread.h"
#include "common/base/ranklist.h"

#include <stdlib.h>

/* The ranks to which this process sends. They lie in the thread's scratch memory. */
struct neighbours {
    int32_t *ranks; /* NULL if they are unknown */
    int count;
    char *text; /* room for DEFINITION_TEXT_LIMIT bytes */
};

/* With room for `spare` more numbers behind the ranks. */
static struct neighbours make_room(int count, size_t spare)
{
    size_t bytes = ((size_t)count + spare) * sizeof(int32_t);
    char *scratch = thread_scratch(&current_thread, bytes + DEFINITION_TEXT_LIMIT);
    if (!scratch)
        return (struct neighbours){0};
    return (struct neighbours){(int32_t *)scratch, count, scratch + bytes};
}

static struct neighbours ask_grid(word handle)
{
    int dimensions = 0;
    mpi.Cartdim_get(handle, &dimensions);
    struct neighbours found = make_room(2 * dimensions, 0);
    for (int index = 0; index < found.count; index += 2)
        mpi.Cart_shift(handle, index / 2, 1, &found.ranks[index], &found.ranks[index + 1]);
    return found;
}

static struct neighbours ask_graph(word handle, int32_t rank)
{
    int count = 0;
    mpi.Graph_neighbors_count(handle, rank, &count);
    struct neighbours found = make_room(count, 0);
    if (found.count)
        mpi.Graph_neighbors(handle, rank, count, found.ranks);
    return found;
}

static struct neighbours ask_distributed_graph(word handle)
{
    int source_count = 0;
    int count = 0;
    int weighted = 0;
    mpi.Dist_graph_neighbors_count(handle, &source_count, &count, &weighted);
    struct neighbours found = make_room(count, (size_t)count + 2 * (size_t)source_count);
    if (!found.count)
        return found;
    int32_t *weights = found.ranks + count;
    int32_t *sources = weights + count;
    mpi.Dist_graph_neighbors(handle, source_count, sources, sources + source_count, count,
                             found.ranks, weights);
    return found;
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

/* Sorts the ranks, and drops repeated ones and MPI_PROC_NULL. Returns how many remain. */
static size_t tidy(int32_t *ranks, size_t count)
{
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        if (ranks[index] >= 0 && (kept == 0 || ranks[kept - 1] != ranks[index]))
            ranks[kept++] = ranks[index];
    }
    return kept;
}

void topology_define(const struct communicator *communicator, word handle)
{
    int topology = 0;
    struct neighbours found = {0};
    if (communicator->remote_size || mpi.Topo_test(handle, &topology) != 0)
        return;
    if (topology == mpi.abi.topology_cartesian)
        found = ask_grid(handle);
    else if (topology == mpi.abi.topology_graph)
        found = ask_graph(handle, communicator->rank);
    else if (topology == mpi.abi.topology_distributed)
        found = ask_distributed_graph(handle);
    size_t count = found.ranks ? tidy(found.ranks, (size_t)found.count) : 0;
    /* A list that is too long for one definition goes on in the next. */
    for (size_t done = 0; done < count;) {
        done +=
            ranklist_format(found.ranks + done, count - done, found.text, DEFINITION_TEXT_LIMIT);
        journal_define(&session.journal, DEFINE_NEIGHBOURS,
                       (struct definition_record){.id = communicator->id}, found.text);
    }
}
