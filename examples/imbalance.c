/* A small MPI program with a planted imbalance: each rank smooths its share of a ring of cells, and
 * rank 1's share is three times as large as the others'.
 *
 *   mpicc -O2 -g imbalance.c -o imbalance
 *   mpirun -n 4 rankskew run -o profile -- ./imbalance [STEPS]
 *   rankskew report profile
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CELLS = 250000,
    HEAVY_RANK = 1,
    SWEEPS = 2
};

/* Kept out of line, so that samples can name it. */
__attribute__((noinline)) static double smooth(double *cells, int count)
{
    double sum = 0;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int cell = 1; cell <= count; cell++) {
            cells[cell] = (cells[cell - 1] + cells[cell] + cells[cell + 1]) / 3;
            sum += cells[cell];
        }
    }
    return sum / SWEEPS;
}

static void exchange_edges(double *cells, int count, int rank, int size)
{
    int left = (rank + size - 1) % size;
    int right = (rank + 1) % size;
    MPI_Request requests[4];
    MPI_Irecv(&cells[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&cells[count + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&cells[count], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&cells[1], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    int count = rank == HEAVY_RANK ? 3 * CELLS : CELLS;
    double *cells = calloc((size_t)count + 2, sizeof *cells);
    if (!cells)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    for (int cell = 1; cell <= count; cell++)
        cells[cell] = rank + 1;

    double total = 0;
    for (long step = 0; step < steps; step++) {
        exchange_edges(cells, count, rank, size);
        double sum = smooth(cells, count);
        MPI_Allreduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("sum after %ld steps: %.6f\n", steps, total);
    free(cells);
    return MPI_Finalize();
}
