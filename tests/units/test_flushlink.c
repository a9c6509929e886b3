/* No wait for the flusher is endless. */
#include "tests/units/unit.h"

#include "tests/units/rig.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHORT_STALL_NS (60 * NS_PER_MS)

static int troubles;
static struct error trouble;

static void note_trouble(const char *sentence)
{
    troubles++;
    error_format(&trouble, "%s", sentence);
}

static struct rig *create(int64_t stall_limit_ns)
{
    troubles = 0;
    flushlink_on_trouble = note_trouble;
    return rig_create((struct rig_settings){.stall_limit_ns = stall_limit_ns});
}

static void a_stalled_flusher_is_waited_for_once_and_may_recover(void **state)
{
    (void)state;
    struct rig *rig = create(SHORT_STALL_NS);
    rig->blocked = true;
    rig_start(rig);
    assert_int_equal(rig_write_many(rig, RIG_EVENTS, 1, 100), 64);
    assert_false(flushlink_request(&rig->link, true));
    assert_int_equal(rig->rings[RIG_EVENTS].dropped, 36);
    assert_int_equal(troubles, 1);
    assert_non_null(strstr(trouble.text, "no progress"));

    rig->link.stall_limit_ns = 60 * NS_PER_S;
    rig->blocked = false;
    while (rig->link.served != 1 || flushlink_progress(&rig->link) == 0)
        rig_nap();
    assert_int_equal(rig_write_many(rig, RIG_EVENTS, 101, 500), 500);
    assert_true(flushlink_request(&rig->link, true));
    rig_finish(rig);
    rig_destroy(rig);
}

static void a_failed_flusher_gives_its_reason_and_frees_nothing(void **state)
{
    (void)state;
    struct rig *rig = create(0);
    rig->failing = true;
    rig_start(rig);
    assert_int_equal(rig_write_many(rig, RIG_EVENTS, 1, 100), 64);
    assert_string_equal(trouble.text, "the disk is full");
    assert_false(flushlink_await_finish(&rig->link));
    rig_finish(rig);
    assert_int_equal(rig->rings[RIG_EVENTS].tail, 0);
    rig_destroy(rig);
}

static void a_dead_flusher_is_noticed_before_it_is_reaped(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    struct rig *rig = create(0);
    rig->link.flusher_pid = child;
    assert_int_equal(rig_write_many(rig, RIG_EVENTS, 1, 100), 64);
    assert_non_null(strstr(trouble.text, "died"));
    waitpid(child, NULL, 0);
    rig_destroy(rig);
}

struct trickle {
    struct rig *rig;
    _Atomic bool stop;
};

static void *write_now_and_then(void *argument)
{
    struct trickle *trickle = argument;
    for (uint64_t sequence = 1; !trickle->stop; sequence++) {
        if (buffer_free_slots(&trickle->rig->buffers[RIG_DEFINITIONS]))
            rig_write_many(trickle->rig, RIG_DEFINITIONS, sequence, 1);
        rig_nap();
    }
    return NULL;
}

/* A signal handler that jumps away leaves such a hole, and the sampler never stops writing. */
static void progress_elsewhere_does_not_prolong_a_wait_behind_a_hole(void **state)
{
    (void)state;
    struct trickle trickle = {.rig = create(5 * SHORT_STALL_NS)};
    struct rig *rig = trickle.rig;
    pthread_t thread;
    buffer_claim(&rig->buffers[RIG_EVENTS], 1, 1);
    rig_start(rig);
    assert_int_equal(pthread_create(&thread, NULL, write_now_and_then, &trickle), 0);
    for (uint64_t round = 0; round < 20; round++) {
        rig_write_many(rig, RIG_EVENTS, 100 * round + 1, 100);
        assert_false(flushlink_request(&rig->link, true));
        rig_nap();
    }
    trickle.stop = true;
    pthread_join(thread, NULL);
    assert_in_range(troubles, 1, 2);
    rig_finish(rig);
    assert_int_equal(rig->stored[RIG_EVENTS], 63);
    assert_int_equal(rig->rings[RIG_EVENTS].dropped, 2000 - 63);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_flusher_is_waited_for_once_and_may_recover),
        cmocka_unit_test(a_failed_flusher_gives_its_reason_and_frees_nothing),
        cmocka_unit_test(a_dead_flusher_is_noticed_before_it_is_reaped),
        cmocka_unit_test(progress_elsewhere_does_not_prolong_a_wait_behind_a_hole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
