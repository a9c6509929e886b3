/* medley STEPS REGION [killed]
 * A little of everything that an export must show. Each step, inside REGION:
 *   tag 1  MPI_Sendrecv of 8 bytes to the next rank
 *   tag 2  16 bytes to the next rank, by MPI_Isend, a wildcard MPI_Irecv and MPI_Waitall
 *   tag 3  24 bytes to the next rank, by persistent requests
 *   tag 4  32 bytes to the next rank of a communicator in reverse order, whose rank 0 then
 *          broadcasts 40 bytes
 *   an MPI_Iallreduce, and POLLS probes in vain from each of two sites, in turn.
 * Once: a second thread sends itself tag 5; a receive is cancelled; with several ranks, tag 6 goes
 * from rank 0 to rank 1 over an intercommunicator; and recording pauses.
 * With `killed`, the last rank then dies while the others wait in a barrier. */
#include <mpi.h>
#include <pthread.h>
#include <rankskew/rankskew.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    POLLS = 5,
    UNUSED_TAG = 99
};

static int rank;
static int size;
static char outgoing[64];
static char incoming[64];

static void exchange(MPI_Comm reversed, MPI_Request persistent[2])
{
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    MPI_Request requests[2];
    MPI_Sendrecv(outgoing, 8, MPI_BYTE, next, 1, incoming, 8, MPI_BYTE, previous, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Irecv(incoming, 64, MPI_BYTE, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(outgoing, 16, MPI_BYTE, next, 2, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Startall(2, persistent);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no persistent requests. */
    MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(outgoing, 32, MPI_BYTE, (size - rank) % size, 4, incoming, 32, MPI_BYTE,
                 MPI_ANY_SOURCE, 4, reversed, MPI_STATUS_IGNORE);
    MPI_Bcast(incoming, 40, MPI_BYTE, 0, reversed);
}

static void reduce_and_poll(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int sum = 0;
    int found = 0;
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (volatile int poll = 0; poll < POLLS; poll++) {
        MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, UNUSED_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
}

static void *talk_to_self(void *unused)
{
    char sent = 0;
    char received = 0;
    rankskew_region_begin("helper");
    MPI_Sendrecv(&sent, 1, MPI_BYTE, 0, 5, &received, 1, MPI_BYTE, 0, 5, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    rankskew_region_end();
    return unused;
}

static void cross_over(void)
{
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm bridge = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &bridge);
    if (rank == 0)
        MPI_Send(outgoing, 48, MPI_BYTE, 0, 6, bridge);
    if (rank == 1)
        MPI_Recv(incoming, 48, MPI_BYTE, 0, 6, bridge, MPI_STATUS_IGNORE);
}

static void do_the_rest(bool killed)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(incoming, 1, MPI_BYTE, 0, UNUSED_TAG, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (size > 1)
        cross_over();
    rankskew_region_begin("around the pause");
    rankskew_pause();
    usleep(1000);
    rankskew_resume();
    rankskew_region_end();
    MPI_Barrier(MPI_COMM_WORLD);
    rankskew_region_begin("last");
    if (killed && rank == size - 1) {
        usleep(300000);
        raise(SIGKILL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    rankskew_region_end();
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Request persistent[2];
    pthread_t helper = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Recv_init(incoming, 24, MPI_BYTE, (rank + size - 1) % size, 3, MPI_COMM_WORLD,
                  &persistent[0]);
    MPI_Send_init(outgoing, 24, MPI_BYTE, (rank + 1) % size, 3, MPI_COMM_WORLD, &persistent[1]);
    pthread_create(&helper, NULL, talk_to_self, NULL);
    for (long step = 0; step < strtol(argv[1], NULL, 10); step++) {
        rankskew_region_begin(argv[2]);
        rankskew_counter(argv[2], "steps", (double)step);
        exchange(reversed, persistent);
        reduce_and_poll();
        rankskew_region_end();
    }
    pthread_join(helper, NULL);
    do_the_rest(argc > 3);
    MPI_Finalize();
    return 0;
}
