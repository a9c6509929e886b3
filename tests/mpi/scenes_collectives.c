/* Every collective in every form, on three ranks. Arguments that the standard calls insignificant
 * are given values that would crash a reader. */
#include "scenes.h"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PREPARE(name, ...) tally_call("MPIX_" #name, 0, MPIX_##name(__VA_ARGS__))
#define PREPARE_COUNTED PREPARE
#else
#define PREPARE(name, ...) CALL(0, name, __VA_ARGS__)
#define PREPARE_COUNTED(name, ...) COUNTED(0, name, __VA_ARGS__)
#endif

#define ALL_FORMS(bytes, name, immediate, ...)                              \
    do {                                                                    \
        MPI_Request request;                                                \
        COUNTED(bytes, name, __VA_ARGS__);                                  \
        COUNTED(bytes, immediate, __VA_ARGS__, &request);                   \
        CALL(0, Wait, &request, MPI_STATUS_IGNORE);                         \
        PREPARE_COUNTED(name##_init, __VA_ARGS__, MPI_INFO_NULL, &request); \
        start_and_free(bytes, &request);                                    \
    } while (0)

#define NO_TYPE MPI_DATATYPE_NULL

static const count_type rising[] = {1, 2, 3};
static const offset_type places[] = {0, 64, 128};
static const MPI_Aint addresses[] = {0, 64, 128};

static void start_and_free(long bytes, MPI_Request *request)
{
    CALL(bytes, Start, request);
    CALL(0, Wait, request, MPI_STATUS_IGNORE);
    CALL(0, Request_free, request);
}

static void barriers(MPI_Comm comm)
{
    MPI_Request request;
    CALL(0, Barrier, comm);
    CALL(0, Ibarrier, comm, &request);
    CALL(0, Wait, &request, MPI_STATUS_IGNORE);
    PREPARE(Barrier_init, comm, MPI_INFO_NULL, &request);
    CALL(0, Start, &request);
    CALL(0, Wait, &request, MPI_STATUS_IGNORE);
    start_and_free(0, &request);
}

static void reductions(const void *source)
{
    ALL_FORMS(12, Reduce, Ireduce, rank == 1 ? source : outgoing, incoming, 3, MPI_INT, MPI_SUM, 1,
              WORLD);
    ALL_FORMS(32, Allreduce, Iallreduce, source, incoming, 4, MPI_DOUBLE, MPI_SUM, WORLD);
    ALL_FORMS(20, Scan, Iscan, source, incoming, 5, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(24, Exscan, Iexscan, source, incoming, 6, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(24, Reduce_scatter, Ireduce_scatter, source, incoming, rising, MPI_INT, MPI_SUM,
              WORLD);
    ALL_FORMS(84, Reduce_scatter_block, Ireduce_scatter_block, source, incoming, 7, MPI_INT,
              MPI_SUM, WORLD);
}

static void rooted(bool in_place)
{
    bool root = rank == 2;
    bool skips = root && in_place;
    MPI_Datatype own_type = skips ? NO_TYPE : MPI_INT;
    MPI_Datatype root_type = root ? MPI_INT : NO_TYPE;
    const count_type *counts = root ? rising : NULL;
    void *source = skips ? MPI_IN_PLACE : outgoing;
    void *target = skips ? MPI_IN_PLACE : incoming;
    int own = skips ? 999 : rank + 1;
    int two = skips ? 999 : 2;
    ALL_FORMS(18, Bcast, Ibcast, incoming, 9, MPI_SHORT, 2, WORLD);
    ALL_FORMS(8, Gather, Igather, source, two, own_type, incoming, 2, root_type, 2, WORLD);
    ALL_FORMS(4 * (rank + 1), Gatherv, Igatherv, source, own, own_type, incoming, counts, places,
              root_type, 2, WORLD);
    ALL_FORMS(8, Scatter, Iscatter, outgoing, 2, root_type, target, two, own_type, 2, WORLD);
    ALL_FORMS(4 * (rank + 1), Scatterv, Iscatterv, outgoing, counts, places, root_type, target, own,
              own_type, 2, WORLD);
}

static void all_to_all(bool in_place)
{
    const count_type mutual[] = {rank + 1, rank + 2, rank + 3};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    const count_type *counts = in_place ? NULL : mutual;
    MPI_Datatype type = in_place ? NO_TYPE : MPI_INT;
    void *source = in_place ? MPI_IN_PLACE : outgoing;
    int two = in_place ? 999 : 2;
    ALL_FORMS(8, Allgather, Iallgather, source, two, type, incoming, 2, MPI_INT, WORLD);
    ALL_FORMS(4 * (rank + 1), Allgatherv, Iallgatherv, source, in_place ? 999 : rank + 1, type,
              incoming, rising, places, MPI_INT, WORLD);
    ALL_FORMS(24, Alltoall, Ialltoall, source, two, type, incoming, 2, MPI_INT, WORLD);
    ALL_FORMS(12 * (rank + 2), Alltoallv, Ialltoallv, source, counts, places, type, incoming,
              mutual, places, MPI_INT, WORLD);
    ALL_FORMS(12 * (rank + 2), Alltoallw, Ialltoallw, source, counts, places,
              in_place ? NULL : types, incoming, mutual, places, types, WORLD);
}

static void neighbours(MPI_Comm comm, int degree)
{
    static const count_type twos[] = {2, 2};
    const MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    ALL_FORMS(8, Neighbor_allgather, Ineighbor_allgather, outgoing, 2, MPI_INT, incoming, 2,
              MPI_INT, comm);
    ALL_FORMS(8, Neighbor_allgatherv, Ineighbor_allgatherv, outgoing, 2, MPI_INT, incoming, twos,
              places, MPI_INT, comm);
    ALL_FORMS(12 * degree, Neighbor_alltoall, Ineighbor_alltoall, outgoing, 3, MPI_INT, incoming, 3,
              MPI_INT, comm);
    ALL_FORMS(8 * degree, Neighbor_alltoallv, Ineighbor_alltoallv, outgoing, twos, places, MPI_INT,
              incoming, twos, places, MPI_INT, comm);
    ALL_FORMS(16 * degree, Neighbor_alltoallw, Ineighbor_alltoallw, outgoing, twos, addresses,
              types, incoming, twos, addresses, types, comm);
    CALL(0, Comm_free, &comm);
}

static void topologies(void)
{
    static const int ends[] = {2, 3, 4};
    static const int edges[] = {1, 2, 0, 0};
    static const int one = 1;
    MPI_Comm comm;
    CALL(0, Cart_create, WORLD, 1, &size, &one, 0, &comm);
    neighbours(comm, 2);
    CALL(0, Graph_create, WORLD, 3, ends, edges, 0, &comm);
    neighbours(comm, rank == 0 ? 2 : 1);
    CALL(0, Dist_graph_create_adjacent, WORLD, 1, &left, &one, 1, &right, &one, MPI_INFO_NULL, 0,
         &comm);
    neighbours(comm, 1);
}

/* Ranks 0 and 1 face rank 2, and rank 1 is the root. */
static void between_groups(void)
{
    MPI_Comm side;
    MPI_Comm both;
    bool alone = rank == 2;
    int root = alone ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    CALL(0, Comm_split, WORLD, alone, 0, &side);
    CALL(0, Intercomm_create, side, 0, WORLD, alone ? 0 : 2, 5, &both);
    CALL(0, Barrier, both);
    COUNTED(alone ? 8 : 0, Bcast, incoming, 2, MPI_INT, root, both);
    COUNTED(alone ? 8 : 0, Reduce, outgoing, incoming, 2, MPI_INT, MPI_SUM, root, both);
    COUNTED(alone ? 4 : 0, Gatherv, outgoing, 1, MPI_INT, incoming, rank == 1 ? rising : NULL,
            places, MPI_INT, root, both);
    COUNTED(alone ? 8 : 0, Scatter, outgoing, 2, MPI_INT, incoming, 2, MPI_INT, root, both);
    ALL_FORMS(8, Allreduce, Iallreduce, outgoing, incoming, 2, MPI_INT, MPI_SUM, both);
    ALL_FORMS(alone ? 16 : 8, Alltoall, Ialltoall, outgoing, 2, MPI_INT, incoming, 2, MPI_INT,
              both);
    CALL(0, Comm_free, &both);
    CALL(0, Comm_free, &side);
}

void scene_collectives(void)
{
    EXPECT(size == 3);
    barriers(WORLD);
    for (int in_place = 0; in_place < 2; in_place++) {
        reductions(in_place ? MPI_IN_PLACE : outgoing);
        rooted(in_place);
        all_to_all(in_place);
    }
    topologies();
    between_groups();
}
