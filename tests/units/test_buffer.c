#include "tests/units/unit.h"

#include "tests/units/rig.h"

#include <errno.h>
#include <stdlib.h>

enum {
    RECORDS_EACH = 4000
};

struct producer {
    struct rig *rig;
    pthread_t thread;
    uint32_t number;
    uint64_t written;
    uint64_t definitions;
};

/* Events of one to eight slots, some of which need a definition that was written just before. */
static void *produce(void *argument)
{
    struct producer *producer = argument;
    unsigned seed = producer->number;
    for (uint64_t sequence = 1; sequence <= RECORDS_EACH; sequence++) {
        struct rig_record record = {.producer = producer->number};
        record.fill_bytes = rand_r(&seed) % 2 ? (uint32_t)rand_r(&seed) % RIG_LONGEST_FILL : 0;
        if (rand_r(&seed) % 8 == 0) {
            record.sequence = ++producer->definitions;
            rig_write(producer->rig, RIG_DEFINITIONS, record);
        }
        record.sequence = sequence;
        record.needs_definitions = producer->definitions;
        producer->written += rig_write(producer->rig, RIG_EVENTS, record);
    }
    return NULL;
}

/* Returns the number of drops. */
static uint64_t run_producers(struct rig_settings settings)
{
    struct rig *rig = rig_create(settings);
    struct producer producers[RIG_PRODUCERS];
    rig_start(rig);
    for (uint32_t number = 0; number < RIG_PRODUCERS; number++) {
        producers[number] = (struct producer){.rig = rig, .number = number};
        assert_int_equal(
            pthread_create(&producers[number].thread, NULL, produce, &producers[number]), 0);
    }
    uint64_t written = 0;
    uint64_t definitions = 0;
    for (size_t number = 0; number < RIG_PRODUCERS; number++) {
        pthread_join(producers[number].thread, NULL);
        written += producers[number].written;
        definitions += producers[number].definitions;
    }
    rig_finish(rig);
    uint64_t dropped = rig->rings[RIG_EVENTS].dropped;
    assert_int_equal(rig->stored[RIG_DEFINITIONS], definitions);
    assert_int_equal(rig->stored[RIG_EVENTS], written);
    assert_int_equal(written + dropped, RIG_PRODUCERS * RECORDS_EACH);
    rig_destroy(rig);
    return dropped;
}

static void many_threads_lose_nothing(void **state)
{
    (void)state;
    static const struct rig_settings cases[] = {
        {.slots = 256, .watermark = 0.5},
        {.slots = 256, .watermark = 1, .batch = 7},
        {.slots = 4096, .watermark = 0.01, .period_ns = NS_PER_MS},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        assert_int_equal(run_producers(cases[index]), 0);
}

static void many_threads_count_what_they_discard(void **state)
{
    (void)state;
    run_producers((struct rig_settings){.watermark = 0.5, .policy = POLICY_DISCARD});
}

static void discards_only_when_full(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.policy = POLICY_DISCARD});
    const struct buffer *events = &rig->buffers[RIG_EVENTS];
    assert_int_equal(rig_write_many(rig, RIG_EVENTS, 1, 63), 63);
    assert_int_equal(buffer_free_slots(events), 1);
    assert_int_equal(events->ring->first_drop_ns, 0);
    int64_t before_ns = boottime_ns();
    errno = EDOM;
    assert_int_equal(buffer_claim(events, 2, 500), BUFFER_DROPPED);
    int64_t after_ns = boottime_ns();
    assert_int_equal(rig_write_many(rig, RIG_EVENTS, 64, 10), 1);
    assert_int_equal(errno, EDOM);
    assert_int_equal(events->ring->dropped, 509);
    assert_in_range(events->ring->first_drop_ns, before_ns, after_ns);
    rig_finish(rig);
    assert_int_equal(rig->stored[RIG_EVENTS], 64);
    rig_destroy(rig);
}

static void an_essential_record_waits_under_discard(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.policy = POLICY_DISCARD});
    rig_write_many(rig, RIG_EVENTS, 1, 64);
    rig_start(rig);
    assert_int_equal(buffer_claim(&rig->buffers[RIG_EVENTS], 1, BUFFER_ESSENTIAL), 64);
    rig_finish(rig);
    rig_destroy(rig);
}

static void a_record_larger_than_the_buffer_is_dropped(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.slots = 4});
    assert_false(rig_write(rig, RIG_EVENTS, (struct rig_record){.fill_bytes = RIG_LONGEST_FILL}));
    assert_int_equal(rig->rings[RIG_EVENTS].dropped, 1);
    rig_destroy(rig);
}

/* Also where the 16 bits that count laps start again. */
static void a_slot_is_seen_only_once_published_in_its_own_lap(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.slots = 2});
    const struct buffer *events = &rig->buffers[RIG_EVENTS];
    for (uint64_t position = 0; position < 2 * (UINT16_MAX + 3); position++) {
        uint64_t header = 0;
        uint64_t written = header_make(1, 2, 3, (uint16_t)position);
        assert_int_equal(buffer_claim(events, 1, 1), position);
        assert_false(buffer_peek(events, position, &header));
        buffer_publish(events, position, written);
        assert_true(buffer_peek(events, position, &header));
        assert_int_equal(header, written);
        buffer_release(events, position + 1);
    }
    rig_destroy(rig);
}

static void wakes_once_at_the_watermark(void **state)
{
    (void)state;
    struct rig *rig = rig_create((struct rig_settings){.watermark = 0.25});
    for (uint64_t count = 1; count <= 64; count++) {
        rig_write_many(rig, RIG_EVENTS, count, 1);
        assert_int_equal(rig->link.wakes, count / 16);
    }
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_threads_lose_nothing),
        cmocka_unit_test(many_threads_count_what_they_discard),
        cmocka_unit_test(discards_only_when_full),
        cmocka_unit_test(an_essential_record_waits_under_discard),
        cmocka_unit_test(a_record_larger_than_the_buffer_is_dropped),
        cmocka_unit_test(a_slot_is_seen_only_once_published_in_its_own_lap),
        cmocka_unit_test(wakes_once_at_the_watermark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
