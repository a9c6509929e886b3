#include "tests/units/unit.h"

#include "tests/units/rig.h"

static const struct rig_record late_record = {.producer = 1, .sequence = 1};

static void flushes_at_the_watermark(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.watermark = 0.5});
    rig_write_many(rig, RIG_EVENTS, 1, 32);
    rig_start(rig);
    rig_await(&rig->commits[FLUSH_WATERMARK], 1);
    assert_int_equal(rig->stored[RIG_EVENTS], 32);
    rig_finish(rig);
    rig_destroy(rig);
}

static void flushes_periodically_even_when_idle(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.period_ns = 2 * NS_PER_MS});
    rig_start(rig);
    rig_await(&rig->commits[FLUSH_PERIODIC], 3);
    rig_write_many(rig, RIG_EVENTS, 1, 1);
    rig_await(&rig->stored[RIG_EVENTS], 1);
    rig_finish(rig);
    rig_destroy(rig);
}

static void a_waiting_request_returns_with_everything_stored(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.batch = 2});
    rig_start(rig);
    for (uint64_t round = 0; round < 50; round++) {
        rig_write_many(rig, RIG_EVENTS, 5 * round + 1, 5);
        assert_true(flushlink_request(&rig->link, true));
        assert_int_equal(rig->stored[RIG_EVENTS], 5 * round + 5);
    }
    assert_int_equal(rig->commits[FLUSH_REQUESTED], 50);
    rig_finish(rig);
    rig_destroy(rig);
}

static void records_keep_their_slots_until_the_commit_is_done(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){0});
    rig->blocked = true;
    rig_start(rig);
    rig_write_many(rig, RIG_EVENTS, 1, 5);
    assert_true(flushlink_request(&rig->link, false));
    rig_await(&rig->commits_begun, 1);
    assert_int_equal(rig->rings[RIG_EVENTS].tail, 0);
    rig->blocked = false;
    rig_await(&rig->rings[RIG_EVENTS].tail, 5);
    rig_finish(rig);
    rig_destroy(rig);
}

static void an_unfinished_definition_holds_events_back(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){0});
    uint64_t hole = buffer_claim(&rig->buffers[RIG_DEFINITIONS], 1, 1);
    rig_write_many(rig, RIG_DEFINITIONS, 1, 1);
    rig_write(rig, RIG_EVENTS, (struct rig_record){.sequence = 1, .needs_definitions = 1});
    flushlink_request(&rig->link, false);
    rig_start(rig);
    rig_await(&rig->batches, 3);
    assert_int_equal(rig->commits_begun, 0);
    assert_int_equal(rig->link.served, 0);
    rig_fill_hole(rig, RIG_DEFINITIONS, hole, late_record);
    rig_await(&rig->stored[RIG_EVENTS], 1);
    rig_finish(rig);
    rig_destroy(rig);
}

static void the_last_flush_steps_over_holes(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.batch = 2});
    for (size_t index = 0; index < RIG_BUFFERS; index++) {
        const struct buffer *buffer = &rig->buffers[index];
        rig_write_many(rig, index, 1, 2);
        /* As a kill leaves a record of three slots, just before its last store. */
        uint64_t hole = buffer_claim(buffer, 3, 1);
        buffer_publish(buffer, hole + 1, header_make(0, SLOT_CONTINUED, 0, 0));
        buffer_publish(buffer, hole + 2, header_make(0, SLOT_CONTINUED, 0, 0));
        rig_write_many(rig, index, 3, 4);
        buffer_claim(buffer, 1, 1);
    }
    rig_finish(rig);
    assert_int_equal(rig->stored[RIG_DEFINITIONS], 6);
    assert_int_equal(rig->stored[RIG_EVENTS], 6);
    assert_int_equal(rig->commits[FLUSH_LAST], 1);
    assert_true(flushlink_await_finish(&rig->link));
    rig_destroy(rig);
}

/* A producer wakes the flusher between claiming a slot and filling it. */
static void the_record_that_woke_the_flusher_gets_no_commit_of_its_own(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.watermark = 0.5});
    rig_write_many(rig, RIG_EVENTS, 1, 31);
    uint64_t hole = buffer_claim(&rig->buffers[RIG_EVENTS], 1, 1);
    rig_start(rig);
    rig_await(&rig->stored[RIG_EVENTS], 31);
    rig_await(&rig->batches, 2);
    for (int naps = 0; naps < 50; naps++)
        rig_nap();
    assert_int_equal(rig->batches, 2);
    rig_fill_hole(rig, RIG_EVENTS, hole, late_record);
    rig_finish(rig);
    assert_int_equal(rig->stored[RIG_EVENTS], 32);
    rig_destroy(rig);
}

static void a_backlog_behind_a_hole_is_tried_again(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.watermark = 0.5});
    uint64_t hole = buffer_claim(&rig->buffers[RIG_EVENTS], 1, 1);
    rig_write_many(rig, RIG_EVENTS, 1, 31);
    rig_start(rig);
    rig_await(&rig->batches, 2);
    rig_fill_hole(rig, RIG_EVENTS, hole, late_record);
    rig_await(&rig->stored[RIG_EVENTS], 32);
    rig_finish(rig);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flushes_at_the_watermark),
        cmocka_unit_test(flushes_periodically_even_when_idle),
        cmocka_unit_test(a_waiting_request_returns_with_everything_stored),
        cmocka_unit_test(records_keep_their_slots_until_the_commit_is_done),
        cmocka_unit_test(an_unfinished_definition_holds_events_back),
        cmocka_unit_test(the_last_flush_steps_over_holes),
        cmocka_unit_test(the_record_that_woke_the_flusher_gets_no_commit_of_its_own),
        cmocka_unit_test(a_backlog_behind_a_hole_is_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
