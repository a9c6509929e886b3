/* With PROFILING it has the PMPI names too, as a full library does and a serial stub does not. */
#include "strange_mpi.h"

#include <string.h>

int MPI_Init(int *argc, char ***argv)
{
    return !argc || !argv;
}

int MPI_Comm_rank(MPI_Comm comm, int *rank)
{
    *rank = 0;
    return comm.number != 91;
}

int MPI_Sendrecv(const void *sent, int count, char type, int to, int tag, void *received, int room,
                 char receive_type, int from, int receive_tag, MPI_Comm comm, long *status)
{
    memcpy(received, sent, (size_t)count);
    if (status)
        *status = type + to + tag + room + receive_type + from + receive_tag + comm.number;
    return status ? 0 : 42;
}

int MPI_Finalize(void)
{
    return 0;
}

void mpi_init_(int *error)
{
    *error = 0;
}

#ifdef PROFILING
__typeof__(MPI_Init) PMPI_Init __attribute__((alias("MPI_Init")));
__typeof__(MPI_Comm_rank) PMPI_Comm_rank __attribute__((alias("MPI_Comm_rank")));
__typeof__(MPI_Sendrecv) PMPI_Sendrecv __attribute__((alias("MPI_Sendrecv")));
__typeof__(MPI_Finalize) PMPI_Finalize __attribute__((alias("MPI_Finalize")));
#endif
