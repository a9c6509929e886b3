/* The same exchange as in ring.cpp, ring.F90 and ring.py. Each MPI call is on a line of its own. */
#include <mpi.h>
#include <stdio.h>

/* How a program learns whether its MPI has this function of MPI 4. */
#if MPI_VERSION < 4
int MPI_Send_c(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
#endif
#pragma weak MPI_Send_c

static __typeof__(MPI_Send_c) *volatile table[] = {MPI_Send_c};

int main(void)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Request requests[2];
    int rank = 0;
    int size = 0;
    int sum = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Irecv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, 1, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Barrier(comm);
    if (rank == 0)
        printf("sum %d, large counts %d %d\n", sum, MPI_Send_c != NULL, table[0] != NULL);
    MPI_Finalize();
    return 0;
}
