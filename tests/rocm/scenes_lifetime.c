#include "harness.h"
#include "interruption.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 8,
    LOADS = 10,
    MINUTE_OF_ITEMS = 60000000, /* at SIMGPU_ITEM_PS=1000000 */
};

static pthread_barrier_t together;

/* "first" always runs with 64 items, and "other" with 128. Returns the kernel's address. */
static uint64_t load_and_run(hsa_agent_t gpu, hsa_queue_t *queue, unsigned turn)
{
    struct code code = harness_load(gpu, turn % 2 ? "other" : "first");
    harness_dispatch(queue, code.kernel, turn % 2 ? 128 : 64, NO_SIGNAL);
    harness_finish(queue);
    harness_unload(code);
    return code.kernel;
}

static void *load_often(void *argument)
{
    unsigned number = *(unsigned *)argument;
    hsa_agent_t gpu = gpus[number % gpu_count];
    hsa_queue_t *queue = harness_queue(gpu);
    pthread_barrier_wait(&together);
    for (unsigned turn = 0; turn < LOADS; turn++)
        load_and_run(gpu, queue, number / 2 + turn);
    pthread_barrier_wait(&together);
    CHECK(hsa_queue_destroy(queue));
    return NULL;
}

/* Eight threads each load, run and unload ten code objects. */
void scene_loads(void)
{
    pthread_t threads[THREADS];
    unsigned numbers[THREADS];
    pthread_barrier_init(&together, NULL, THREADS);
    for (unsigned index = 0; index < THREADS; index++) {
        numbers[index] = index;
        REQUIRE(pthread_create(&threads[index], NULL, load_often, &numbers[index]) == 0);
    }
    for (unsigned index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
}

/* Loads and runs two kernels by turns, until one gets the address that the other had. */
void scene_reuse(void)
{
    hsa_queue_t *queue = harness_queue(gpus[0]);
    uint64_t before = 0;
    for (unsigned turn = 0;; turn++) {
        REQUIRE(turn < 100);
        uint64_t address = load_and_run(gpus[0], queue, turn);
        if (address == before)
            return;
        before = address;
    }
}

/* A kernel in each of two lives of the runtime, with a second user coming and going in each. */
void scene_restart(void)
{
    for (int life = 0; life < 2; life++) {
        if (life)
            harness_start();
        CHECK(hsa_init());
        hsa_queue_t *queue = harness_queue(gpus[0]);
        CHECK(hsa_shut_down());
        harness_dispatch(queue, harness_load(gpus[0], "first").kernel, 64, NO_SIGNAL);
        harness_finish(queue);
        CHECK(hsa_queue_destroy(queue));
        CHECK(hsa_shut_down());
    }
}

/* A child exits while the parent has a kernel in flight. */
void scene_fork(void)
{
    hsa_queue_t *queue = harness_queue(gpus[0]);
    uint64_t kernel = harness_load(gpus[0], "first").kernel;
    hsa_signal_t gate = harness_signal(1);
    harness_barrier(queue, gate, NO_SIGNAL);
    harness_dispatch(queue, kernel, 64, NO_SIGNAL);
    pid_t child = fork();
    if (child == 0)
        exit(0);
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    hsa_signal_store_screlease(gate, 0);
    harness_finish(queue);
}

/* Returns from main with a short kernel, one of a minute and another still in flight. */
void scene_abandon(void)
{
    hsa_queue_t *queue = harness_queue(gpus[0]);
    uint64_t kernel = harness_load(gpus[0], "first").kernel;
    harness_dispatch(queue, kernel, 30000, NO_SIGNAL);
    harness_dispatch(queue, kernel, MINUTE_OF_ITEMS, NO_SIGNAL);
    harness_dispatch(queue, kernel, 64, NO_SIGNAL);
}

static struct {
    hsa_queue_t *queue;
    struct code code;
    hsa_signal_t done;
} owned;

static void clean_up(void)
{
    CHECK(hsa_signal_destroy(owned.done));
    CHECK(hsa_queue_destroy(owned.queue));
    harness_unload(owned.code);
    CHECK(hsa_shut_down());
    puts("cleaned up");
}

/* Sees a kernel end. A signal handler calls exit under lock number SCENE_LOCK of the next launch,
 * and an exit handler then releases everything. */
void scene_interrupt(void)
{
    const char *lock = getenv("SCENE_LOCK");
    owned.queue = harness_queue(gpus[0]);
    owned.code = harness_load(gpus[0], "first");
    owned.done = harness_signal(1);
    atexit(clean_up);
    harness_dispatch(owned.queue, owned.code.kernel, 64, owned.done);
    harness_await(owned.done);
    interruption_arm(lock ? strtol(lock, NULL, 10) : 0);
    harness_dispatch(owned.queue, owned.code.kernel, 64, owned.done);
}

/* Sees "first" end, and is killed while "other" runs and "first" waits behind it. */
void scene_kill(void)
{
    hsa_queue_t *queue = harness_queue(gpus[0]);
    uint64_t first = harness_load(gpus[0], "first").kernel;
    uint64_t other = harness_load(gpus[0], "other").kernel;
    hsa_signal_t done = harness_signal(1);
    harness_dispatch(queue, first, 6400, done);
    harness_dispatch(queue, other, MINUTE_OF_ITEMS, NO_SIGNAL);
    harness_dispatch(queue, first, 64, NO_SIGNAL);
    harness_await(done);
    raise(SIGKILL);
}
