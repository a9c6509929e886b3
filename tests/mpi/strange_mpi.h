/* An MPI for one process, whose handles and constants are like no real one's. */
#ifndef RANKSKEW_TESTS_STRANGE_MPI_H
#define RANKSKEW_TESTS_STRANGE_MPI_H

typedef struct {
    short kind;
    short number;
} MPI_Comm;

#define MPI_COMM_WORLD ((MPI_Comm){7, 91})

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(MPI_Comm comm, int *rank);
int MPI_Sendrecv(const void *sent, int count, char type, int to, int tag, void *received, int room,
                 char receive_type, int from, int receive_tag, MPI_Comm comm, long *status);
int MPI_Finalize(void);

/* As in the stubs that serial builds of Fortran solvers bring. */
void mpi_init_(int *error);

#endif
