/* The sampler's waits are intercepted, so the grid is checked on a clock that the test owns. */
#include "tests/units/unit.h"

#include "collector/sampler/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

enum {
    PLANNED_SAMPLES = 1000
};

/* The sampler's thread owns this until `reached` is posted, and the test after the join. */
static struct {
    bool simulated;
    int64_t now_ns;
    int64_t slow_sample_ns; /* how long the tenth sample takes */
    int64_t times_ns[PLANNED_SAMPLES + 1];
    int64_t visited_ns;
    int64_t longest_gap_ns;
    size_t samples;
    size_t planned;
    size_t endings;
    size_t shut_downs;
    sem_t reached;
} seen;

static int64_t wall_clock_lead_ns;

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __real_pthread_cond_timedwait(pthread_cond_t *signal, pthread_mutex_t *lock,
                                  const struct timespec *due);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!seen.simulated)
        return __real_clock_gettime(clock, now);
    *now = timespec_from_ns(seen.now_ns + (clock == CLOCK_REALTIME ? wall_clock_lead_ns : 0));
    return 0;
}

/* Every wait ends a little late, as real ones do. */
int __wrap_pthread_cond_timedwait(pthread_cond_t *signal, pthread_mutex_t *lock,
                                  const struct timespec *due)
{
    if (!seen.simulated)
        return __real_pthread_cond_timedwait(signal, lock, due);
    if (seen.samples >= seen.planned)
        return pthread_cond_wait(signal, lock);
    seen.now_ns = max_i64(seen.now_ns, due->tv_sec * NS_PER_S + due->tv_nsec) + 50 * NS_PER_US;
    return ETIMEDOUT;
}

static void *set_up(const struct sampler_context *context)
{
    (void)context;
    return &seen;
}

static void *set_up_nothing(const struct sampler_context *context)
{
    (void)context;
    return NULL;
}

static void tend(void *state, const struct sampler_context *context)
{
    (void)state;
    (void)context;
    seen.longest_gap_ns = max_i64(seen.longest_gap_ns, seen.now_ns - seen.visited_ns);
    seen.visited_ns = seen.now_ns;
}

static void sample(void *state, const struct sampler_context *context, int64_t time_ns)
{
    tend(state, context);
    seen.times_ns[seen.samples++] = time_ns;
    seen.endings += context->ending;
    seen.now_ns += seen.samples == 10 ? seen.slow_sample_ns : NS_PER_MS;
    if (seen.samples == seen.planned)
        sem_post(&seen.reached);
}

static void shut_down(void *state)
{
    (void)state;
    seen.shut_downs++;
}

static struct sampler *create(double hz)
{
    static const struct sampler_source absent = {set_up_nothing, NULL, NULL, NULL};
    static const struct sampler_source present = {set_up, sample, shut_down, tend};
    static const struct sampler_source *const sources[] = {&absent, &present, NULL};
    static struct journal_header header;
    static const struct journal journal = {.header = &header};
    static struct options options = {.sysfs_root = "/sys"};
    options.sample_hz = hz;
    return sampler_create(&journal, &options, sources);
}

static void run(double hz, size_t planned, bool simulated, int64_t slow_sample_ns)
{
    memset(&seen, 0, sizeof seen);
    seen.planned = planned;
    seen.simulated = simulated;
    seen.slow_sample_ns = slow_sample_ns;
    sem_init(&seen.reached, 0, 0);
    alarm(100);
    struct sampler *sampler = create(hz);
    assert_non_null(sampler);
    sem_wait(&seen.reached);
    sampler_destroy(sampler);
    seen.simulated = false;
    assert_int_equal(seen.samples, planned + 1);
    assert_int_equal(seen.endings, 1);
    assert_int_equal(seen.shut_downs, 1);
}

static void the_grid_does_not_drift_and_skips_what_it_missed(void **state)
{
    (void)state;
    run(10, PLANNED_SAMPLES, true, 350 * NS_PER_MS);
    for (int64_t index = 1; index < PLANNED_SAMPLES; index++)
        assert_int_equal(seen.times_ns[index],
                         (index < 10 ? index : index + 3) * 100 * NS_PER_MS + 50 * NS_PER_US);
}

static void the_grid_is_that_of_the_wall_clock_whenever_a_rank_starts(void **state)
{
    (void)state;
    const int64_t period_ns = 100 * NS_PER_MS;
    for (int64_t late_ns = 0; late_ns < period_ns; late_ns += 7 * NS_PER_MS) {
        wall_clock_lead_ns = 1800000000 * NS_PER_S + late_ns;
        run(10, 5, true, 0);
        assert_in_range(seen.times_ns[1] - seen.times_ns[0], period_ns / 2, 3 * period_ns / 2);
        for (size_t index = 1; index < 5; index++)
            assert_int_equal((seen.times_ns[index] + wall_clock_lead_ns) % period_ns,
                             50 * NS_PER_US);
    }
    wall_clock_lead_ns = 0;
}

static void sources_are_tended_between_rare_samples(void **state)
{
    (void)state;
    run(0.01, 5, true, 0);
    assert_in_range(seen.times_ns[4], 400 * NS_PER_S, 400 * NS_PER_S + NS_PER_MS);
    assert_in_range(seen.longest_gap_ns, SAMPLER_TEND_NS, SAMPLER_TEND_NS + 2 * NS_PER_MS);
}

/* The next point of the grid is far beyond the alarm. */
static void stops_at_once_with_a_last_sample(void **state)
{
    (void)state;
    run(0.001, 1, false, 0);
    assert_true(seen.times_ns[1] > seen.times_ns[0]);
}

static void a_rate_of_zero_starts_nothing(void **state)
{
    (void)state;
    assert_null(create(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_grid_does_not_drift_and_skips_what_it_missed),
        cmocka_unit_test(the_grid_is_that_of_the_wall_clock_whenever_a_rank_starts),
        cmocka_unit_test(sources_are_tended_between_rare_samples),
        cmocka_unit_test(stops_at_once_with_a_last_sample),
        cmocka_unit_test(a_rate_of_zero_starts_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
