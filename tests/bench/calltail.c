/* calltail CALLS: times each of so many sends to MPI_PROC_NULL, and prints the slow end of their
 * times as "KEY VALUE" lines. Each time includes one reading of the clock. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int compare_times(const void *left, const void *right)
{
    return (*(const float *)left > *(const float *)right) -
           (*(const float *)left < *(const float *)right);
}

int main(int argc, char **argv)
{
    long calls = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    float *times_ns = calls > 0 ? malloc((size_t)calls * sizeof *times_ns) : NULL;
    if (!times_ns) {
        fputs("usage: calltail CALLS\n", stderr);
        return 2;
    }
    /* Our own page faults would be the tail. */
    for (long call = 0; call < calls; call++)
        times_ns[call] = -1;
    MPI_Init(&argc, &argv);
    double sent = 1;
    long long before_ns = now_ns();
    for (long call = 0; call < calls; call++) {
        MPI_Send(&sent, 1, MPI_DOUBLE, MPI_PROC_NULL, 7, MPI_COMM_WORLD);
        long long after_ns = now_ns();
        times_ns[call] = (float)(after_ns - before_ns);
        before_ns = after_ns;
    }
    MPI_Finalize();
    qsort(times_ns, (size_t)calls, sizeof *times_ns, compare_times);
    printf("calls %ld\np9999_ns %.0f\nlongest_ns %.0f\n", calls,
           (double)times_ns[calls - 1 - calls / 10000], (double)times_ns[calls - 1]);
    free(times_ns);
    return 0;
}
