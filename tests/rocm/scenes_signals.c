#include "collector/rocm/table.h"
#include "harness.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

static void copy(void *target, hsa_agent_t target_agent, const void *source,
                 hsa_agent_t source_agent, size_t bytes, hsa_signal_t done)
{
    CHECK(hsa_amd_memory_async_copy(target, target_agent, source, source_agent, bytes, 0, NULL,
                                    done));
    harness_await(done);
}

/* Each copy has a size of its own. Prints "on_engine" if the runtime has that form. */
void scene_copies(void)
{
    char *sent = harness_allocate(cpu, MIB);
    char *received = harness_allocate(cpu, MIB);
    char *near = harness_allocate(gpus[0], 2 * MIB);
    char *far = harness_allocate(gpus[1], 3 * MIB);
    hsa_signal_t done = harness_signal(1);
    for (size_t index = 0; index < MIB; index++)
        sent[index] = (char)(1 + index % 101);
    copy(near, gpus[0], sent, cpu, 300000, done);
    copy(far, gpus[1], near, gpus[0], 200000, done);
    copy(received, cpu, far, gpus[1], 100000, done);
    REQUIRE(memcmp(sent, received, 100000) == 0);

    const hsa_dim3_t corner = {0};
    CHECK(hsa_amd_memory_async_copy_rect(&(hsa_pitched_ptr_t){received, 256, 256 * 30}, &corner,
                                         &(hsa_pitched_ptr_t){near, 1024, 1024 * 40}, &corner,
                                         &(hsa_dim3_t){256, 30, 2}, gpus[0], hsaDeviceToHost, 0,
                                         NULL, done));
    harness_await(done);
    REQUIRE(memcmp(received + 256 * 31, sent + 1024 * 41, 256) == 0);

    copy_on_engine_function *on_engine = dlsym(RTLD_DEFAULT, "hsa_amd_memory_async_copy_on_engine");
    if (on_engine) {
        CHECK(on_engine(near, gpus[0], sent, cpu, 50000, 0, NULL, done, 1, false));
        harness_await(done);
        puts("on_engine");
    }
    /* The agents say device to device; the memory says otherwise. */
    copy(near, gpus[0], sent, gpus[0], 4000, done);
    CHECK(hsa_memory_copy(received, near, 3000));
    CHECK(hsa_amd_memory_fill(far, 7, 500));

    /* A copy that is refused, and an empty one, leave the signal alone. */
    REQUIRE(hsa_amd_memory_async_copy(near, gpus[0], sent, cpu, 9, 1, NULL, done) ==
            HSA_STATUS_ERROR_INVALID_ARGUMENT);
    CHECK(hsa_amd_memory_async_copy(near, gpus[0], sent, cpu, 0, 0, NULL, done));
    harness_sleep_ms(30);
    REQUIRE(hsa_signal_load_scacquire(done) == 1);
    CHECK(hsa_amd_memory_pool_free(near));
    CHECK(hsa_amd_memory_pool_free(sent));
}

static bool block_until_zero(hsa_signal_value_t value, void *signal)
{
    (void)value;
    hsa_signal_wait_scacquire(*(hsa_signal_t *)signal, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX,
                              HSA_WAIT_STATE_BLOCKED);
    return false;
}

/* 200 copies lower one signal, which a kernel waits for. Meanwhile a callback blocks the runtime's
 * event thread, and this thread only polls. */
void scene_shared_signal(void)
{
    static hsa_signal_t copied;
    char *host = harness_allocate(cpu, MIB);
    char *device = harness_allocate(gpus[0], MIB);
    hsa_queue_t *queue = harness_queue(gpus[0]);
    uint64_t kernel = harness_load(gpus[0], "first").kernel;
    hsa_signal_t gate = harness_signal(1);
    hsa_signal_t done = harness_signal(1);
    copied = harness_signal(200);
    for (size_t index = 1; index <= 200; index++)
        CHECK(hsa_amd_memory_async_copy(device, gpus[0], host, cpu, 64 * index, 1, &gate, copied));
    harness_barrier(queue, copied, NO_SIGNAL);
    harness_dispatch(queue, kernel, 64, done);
    CHECK(hsa_amd_signal_async_handler(harness_signal(0), HSA_SIGNAL_CONDITION_EQ, 0,
                                       block_until_zero, &copied));
    harness_sleep_ms(30);
    hsa_signal_store_screlease(gate, 0);
    while (hsa_signal_load_scacquire(done))
        harness_sleep_ms(1);
    REQUIRE(hsa_signal_load_scacquire(copied) == 0);
}

static void *lower_later(void *signal)
{
    harness_sleep_ms(60);
    hsa_signal_store_screlease(*(hsa_signal_t *)signal, 0);
    return NULL;
}

static void wait_in_manner(int manner, hsa_signal_t done)
{
    hsa_signal_condition_t condition = HSA_SIGNAL_CONDITION_LT;
    hsa_signal_value_t bound = 1;
    hsa_signal_value_t value = 1;
    hsa_signal_group_t group;
    if (manner == 0) {
        hsa_signal_wait_scacquire(done, condition, bound, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
    } else if (manner == 1) {
        hsa_signal_wait_relaxed(done, condition, bound, UINT64_MAX, HSA_WAIT_STATE_ACTIVE);
    } else if (manner == 2) {
        hsa_amd_signal_wait_any(1, &done, &condition, &bound, UINT64_MAX, HSA_WAIT_STATE_BLOCKED,
                                &value);
    } else {
        CHECK(hsa_signal_group_create(1, &done, 1, &cpu, &group));
        CHECK(hsa_signal_group_wait_any_scacquire(group, &condition, &bound, HSA_WAIT_STATE_BLOCKED,
                                                  &done, &value));
    }
}

/* Waits for a kernel of 150 ms in four manners, and prints the times around each wait. Around
 * those are calls that are not waits on a GPU: a poll, a wait for what has ended, and one for
 * another thread. */
void scene_waits(void)
{
    hsa_queue_t *queue = harness_queue(gpus[0]);
    uint64_t kernel = harness_load(gpus[0], "first").kernel;
    hsa_signal_t done = harness_signal(1);
    for (int manner = 0; manner < 4; manner++) {
        harness_dispatch(queue, kernel, 150000000, done);
        hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_LT, 1, 0, HSA_WAIT_STATE_ACTIVE);
        int64_t before_ns = boottime_ns();
        wait_in_manner(manner, done);
        printf("%" PRId64 " %" PRId64 "\n", before_ns, boottime_ns());
        harness_await(done);
    }
    hsa_signal_t between_threads = harness_signal(1);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, lower_later, &between_threads) == 0);
    harness_await(between_threads);
    pthread_join(thread, NULL);
}

static void print_dispatch_time(const char *what, hsa_signal_t done)
{
    hsa_amd_profiling_dispatch_time_t time;
    while (hsa_signal_load_scacquire(done)) {
    }
    hsa_signal_store_relaxed(done, 1);
    CHECK(hsa_amd_profiling_get_dispatch_time(gpus[0], done, &time));
    printf("%s %" PRIu64 " %" PRIu64 "\n", what, time.start, time.end);
}

/* Prints the times that the runtime gives for two kernels, a barrier and a copy, all on one signal.
 * A last kernel and copy run after the program has turned timing off. */
void scene_timings(void)
{
    hsa_queue_t *queue = harness_queue(gpus[0]);
    uint64_t kernel = harness_load(gpus[0], "first").kernel;
    char *host = harness_allocate(cpu, MIB);
    char *device = harness_allocate(gpus[0], MIB);
    hsa_signal_t done = harness_signal(1);
    hsa_amd_profiling_async_copy_time_t time;
    copy(device, gpus[0], host, cpu, KIB, done);
    REQUIRE(hsa_amd_profiling_get_async_copy_time(done, &time) == HSA_STATUS_ERROR);

    CHECK(hsa_amd_profiling_set_profiler_enabled(queue, true));
    CHECK(hsa_amd_profiling_async_copy_enable(true));
    for (uint32_t items = 1000000; items <= 2000000; items *= 2) {
        harness_dispatch(queue, kernel, items, done);
        print_dispatch_time("kernel", done);
    }
    harness_barrier(queue, NO_SIGNAL, done);
    print_dispatch_time("barrier", done);
    copy(device, gpus[0], host, cpu, MIB, done);
    CHECK(hsa_amd_profiling_get_async_copy_time(done, &time));
    printf("copy %" PRIu64 " %" PRIu64 "\n", time.start, time.end);

    CHECK(hsa_amd_profiling_set_profiler_enabled(queue, false));
    CHECK(hsa_amd_profiling_async_copy_enable(false));
    harness_dispatch(queue, kernel, 64, done);
    harness_await(done);
    copy(device, gpus[0], host, cpu, 2 * KIB, done);
}
