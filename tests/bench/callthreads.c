/* callthreads THREADS CALLS: each thread makes so many sends to MPI_PROC_NULL, which take no lock
 * in MPI. Prints the CPU time of one as "KEY VALUE" lines. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    THREAD_LIMIT = 256
};

static long calls_each;
static pthread_barrier_t start_line;

static double thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *send_all(void *spent_ns)
{
    double sent = 1;
    pthread_barrier_wait(&start_line);
    double start_ns = thread_cpu_ns();
    for (long call = 0; call < calls_each; call++)
        MPI_Send(&sent, 1, MPI_DOUBLE, MPI_PROC_NULL, 7, MPI_COMM_WORLD);
    *(double *)spent_ns = thread_cpu_ns() - start_ns;
    return NULL;
}

int main(int argc, char **argv)
{
    static pthread_t threads[THREAD_LIMIT];
    static double spent_ns[THREAD_LIMIT];
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    calls_each = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > THREAD_LIMIT || calls_each < 1) {
        fputs("usage: callthreads THREADS CALLS\n", stderr);
        return 2;
    }
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided < MPI_THREAD_MULTIPLE)
        MPI_Abort(MPI_COMM_WORLD, 1);
    pthread_barrier_init(&start_line, NULL, (unsigned)count);
    for (long index = 0; index < count; index++) {
        if (pthread_create(&threads[index], NULL, send_all, &spent_ns[index]) != 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
    double total_ns = 0;
    for (long index = 0; index < count; index++) {
        pthread_join(threads[index], NULL);
        total_ns += spent_ns[index];
    }
    MPI_Finalize();
    printf("calls %ld\nmean_ns %.1f\n", count * calls_each,
           total_ns / (double)(count * calls_each));
    return 0;
}
