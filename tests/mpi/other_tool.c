/* A profiling layer like any other, as a library or as part of a program. It counts, and at the end
 * it communicates on a communicator of its own. */
#include <mpi.h>
#include <stdio.h>

static MPI_Comm own;
static int counted;

int MPI_Init(int *argc, char ***argv)
{
    int result = PMPI_Init(argc, argv);
    PMPI_Comm_dup(MPI_COMM_WORLD, &own);
    return result;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    counted++;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Barrier(MPI_Comm comm)
{
    counted += 100;
    return PMPI_Barrier(comm);
}

int MPI_Finalize(void)
{
    int rank = 0;
    int total = 0;
    PMPI_Comm_rank(own, &rank);
    PMPI_Reduce(&counted, &total, 1, MPI_INT, MPI_SUM, 0, own);
    if (rank == 0)
        printf("the other tool counted %d\n", total);
    return PMPI_Finalize();
}
