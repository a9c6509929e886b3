/* MPI_THREAD_MULTIPLE. */
#include "scenes.h"

#include <pthread.h>

enum {
    THREADS = 4,
    ROUNDS = 50
};

static MPI_Comm comms[THREADS];

static void in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int number = 0; number < THREADS; number++) {
        numbers[number] = number;
        EXPECT(pthread_create(&threads[number], NULL, work, &numbers[number]) == 0);
    }
    for (int number = 0; number < THREADS; number++)
        pthread_join(threads[number], NULL);
}

static void *exchange(void *argument)
{
    int number = *(int *)argument;
    char received[256];
    MPI_Comm own;
    CALL(0, Comm_dup, comms[number], &own);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Comm comm = round % 2 ? own : WORLD;
        int tag = round % 2 ? 0 : number;
        int bytes = round * THREADS + number;
        CALL(bytes, Irecv, received, sizeof received, MPI_BYTE, MPI_ANY_SOURCE, tag, comm,
             &requests[0]);
        CALL(tally_message(right, tag, bytes), Isend, outgoing, bytes, MPI_BYTE, right, tag, comm,
             &requests[1]);
        CALL(0, Wait, &requests[0], MPI_STATUS_IGNORE);
        CALL(0, Wait, &requests[1], MPI_STATUS_IGNORE);
        if (round % 10 == 0)
            CALL(4, Allreduce, MPI_IN_PLACE, received, 1, MPI_INT, MPI_BOR, own);
    }
    CALL(0, Comm_free, &own);
    return NULL;
}

/* Only their tags tell these apart: each rank sees them finish in an order of its own. */
static void *create(void *argument)
{
    int number = *(int *)argument;
    MPI_Group world;
    MPI_Comm_group(WORLD, &world);
    CALL(0, Comm_create_group, WORLD, world, 100 + number, &comms[number]);
    MPI_Group_free(&world);
    return NULL;
}

void scene_threads(void)
{
#ifdef OPEN_MPI
    /* Its agreement on a context can deadlock when several run on one parent. */
    for (int number = 0; number < THREADS; number++)
        create(&number);
#else
    in_threads(create);
#endif
    in_threads(exchange);
}

static void *send_slowly(void *argument)
{
    (void)argument;
    CALL(tally_message(1, 0, 8), Ssend, outgoing, 8, MPI_BYTE, 1, 0, WORLD);
    return NULL;
}

/* The send that began first returns last. */
void scene_shared_channel(void)
{
    MPI_Message message;
    pthread_t thread;
    if (rank == 0) {
        EXPECT(pthread_create(&thread, NULL, send_slowly, NULL) == 0);
        CALL(0, Barrier, WORLD);
        CALL(tally_message(1, 0, 16), Send, outgoing, 16, MPI_BYTE, 1, 0, WORLD);
        CALL(0, Barrier, WORLD);
        pthread_join(thread, NULL);
        return;
    }
    CALL(8, Mprobe, 0, 0, WORLD, &message, MPI_STATUS_IGNORE);
    CALL(0, Barrier, WORLD);
    CALL(16, Recv, incoming, 64, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    CALL(0, Barrier, WORLD);
    CALL(0, Mrecv, incoming, 64, MPI_BYTE, &message, MPI_STATUS_IGNORE);
}

static pthread_barrier_t turn;

static void *send_in_between(void *argument)
{
    (void)argument;
    MPI_Request request;
    CALL(tally_message(1, 1, 16), Isend, outgoing, 16, MPI_BYTE, 1, 1, WORLD, &request);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    CALL(0, Wait, &request, MPI_STATUS_IGNORE);
    return NULL;
}

/* Two threads hold sends that completed at once, and the one that sent first waits first. */
void scene_shared_handle(void)
{
    MPI_Request request;
    pthread_t thread;
    CALL(0, Barrier, WORLD);
    if (rank == 1) {
        CALL(8, Recv, incoming, 64, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CALL(16, Recv, incoming, 64, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
        return;
    }
    pthread_barrier_init(&turn, NULL, 2);
    CALL(tally_message(1, 0, 8), Isend, outgoing, 8, MPI_BYTE, 1, 0, WORLD, &request);
    EXPECT(pthread_create(&thread, NULL, send_in_between, NULL) == 0);
    pthread_barrier_wait(&turn);
    CALL(0, Wait, &request, MPI_STATUS_IGNORE);
    pthread_barrier_wait(&turn);
    pthread_join(thread, NULL);
}
