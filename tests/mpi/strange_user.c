/* A program for strange_mpi.c. With an argument, it starts MPI as Fortran does. */
#include "strange_mpi.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    char text[8] = "";
    long status = 0;
    int rank = -1;
    int result = -1;
    if (argc > 1)
        mpi_init_(&result);
    else
        result = MPI_Init(&argc, &argv);
    result += MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    result += MPI_Sendrecv("hello", 6, 1, 2, 4, text, 8, 16, 32, 64, MPI_COMM_WORLD, &status);
    result += MPI_Sendrecv("", 0, 0, 0, 0, text, 0, 0, 0, 0, MPI_COMM_WORLD, NULL);
    printf("%d %s %ld %d\n", rank, text, status, result);
    return MPI_Finalize();
}
