// The exchange of ring.c, with MPI owned by an object that outlives main.
#include <array>
#include <cstdio>
#include <mpi.h>

static struct session {
    session()
    {
        MPI_Init(nullptr, nullptr);
    }
    ~session()
    {
        MPI_Finalize();
    }
} session;

template <typename number> static void add_up(number &sum, MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
}

int main()
{
    MPI_Comm comm = MPI_COMM_WORLD;
    std::array<MPI_Request, 2> requests{};
    int rank = 0;
    int size = 0;
    int sum = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Irecv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, 1, comm, &requests[1]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    add_up(sum, comm);
    MPI_Barrier(comm);
    if (rank == 0)
        std::printf("sum %d\n", sum);
}
