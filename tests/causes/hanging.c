/* hanging SCENE DIRECTORY: a job of three ranks that never ends. Each rank makes a file in the
 * directory, named for its pid, just before the scene. */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#if OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Barrier_init MPIX_Barrier_init
#define MPI_Bcast_init MPIX_Bcast_init
#endif

enum {
    LARGE_BYTES = 1 << 20,
    RANKS = 3,
    ODD_ONE = 1,
};

static int rank;
static int next;
static char buffer[LARGE_BYTES];

static void receive_cycle(void)
{
    MPI_Recv(buffer, 1, MPI_CHAR, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void *send_late(void *barrier)
{
    MPI_Send(buffer + 1, 1, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
    pthread_barrier_wait(barrier);
    sleep(600);
    MPI_Send(buffer + 1, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    return NULL;
}

/* The main threads wait in a cycle, for a message that another thread has yet to send. */
static void threaded(void)
{
    static pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    if (rank == ODD_ONE && pthread_create(&thread, NULL, send_late, &barrier) == 0)
        pthread_barrier_wait(&barrier);
    receive_cycle();
}

/* Ranks 0 and 1 send to each other, and rank 2 is only a victim. */
static void send_cycle(void)
{
    if (rank < 2)
        MPI_Send(buffer, LARGE_BYTES, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The first receive is satisfied, so it is no part of the cycle. */
static void waitall(void)
{
    MPI_Request requests[2];
    MPI_Irecv(buffer, 1, MPI_CHAR, (next + 1) % RANKS, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(buffer + 1, 1, MPI_CHAR, next, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(buffer + 2, 1, MPI_CHAR, next, 0, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void polling(void)
{
    MPI_Request request;
    MPI_Irecv(buffer, 1, MPI_CHAR, next, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static bool loses_cpu;

/* Open MPI yields inside a test that fails. This stands for a rank that gets no CPU back. */
int sched_yield(void)
{
    while (loses_cpu)
        sleep(1);
    return (int)syscall(SYS_sched_yield);
}

static void starved(void)
{
    loses_cpu = true;
    polling();
}

static void probing(void)
{
    for (int found = 0; !found; usleep(1000))
        MPI_Iprobe(next, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void wildcard(void)
{
    MPI_Recv(buffer, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void mismatch(void)
{
    if (rank == ODD_ONE)
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Allreduce(&rank, buffer, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* The broadcast's root is among those that wait in the barrier. */
static void prepared_mismatch(void)
{
    MPI_Request request;
    if (rank == ODD_ONE)
        MPI_Bcast_init(buffer, 1, MPI_CHAR, next, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no persistent requests. */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void asleep(void)
{
    if (rank == ODD_ONE)
        sleep(600);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void exited(void)
{
    if (rank == ODD_ONE)
        exit(0);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0 waits for two ranks, each of which gets a finding of its own. */
static void asleep_and_exited(void)
{
    if (rank == ODD_ONE + 1)
        exit(0);
    asleep();
}

static void finalising(void)
{
    if (rank != ODD_ONE)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void healthy(void)
{
    for (;;) {
        usleep(2000);
        MPI_Sendrecv(buffer, 1, MPI_CHAR, next, 0, buffer + 1, 1, MPI_CHAR, (next + 1) % RANKS, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"receive_cycle", receive_cycle},
                  {"threaded", threaded},
                  {"send_cycle", send_cycle},
                  {"waitall", waitall},
                  {"polling", polling},
                  {"starved", starved},
                  {"probing", probing},
                  {"wildcard", wildcard},
                  {"mismatch", mismatch},
                  {"prepared_mismatch", prepared_mismatch},
                  {"asleep", asleep},
                  {"exited", exited},
                  {"asleep_and_exited", asleep_and_exited},
                  {"finalising", finalising},
                  {"healthy", healthy}};
    if (argc != 3)
        return 2;
    int level = strcmp(argv[1], "threaded") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % RANKS;
    MPI_Barrier(MPI_COMM_WORLD); /* the last meeting */
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", argv[2], getpid());
    FILE *file = fopen(path, "w");
    if (!file || fclose(file))
        return 1;
    for (size_t scene = 0; scene < sizeof scenes / sizeof *scenes; scene++) {
        if (strcmp(scenes[scene].name, argv[1]) == 0)
            scenes[scene].play();
    }
    MPI_Finalize();
    return 0;
}
