#include "tests/units/unit.h"

#include "collector/writer/budget/sums/scene.h"

static struct period milliseconds(int64_t from, int64_t to)
{
    return (struct period){from * NS_PER_MS, to * NS_PER_MS};
}

static void see_polls(struct scene *scene, int64_t from, int64_t to)
{
    scene_see(scene, header_make(ACTION_POLLS, 0, 1, 1), milliseconds(from, to), true);
}

static int64_t polled_ms(const struct scene *scene, int64_t from, int64_t to)
{
    return periods_overlap_ns(&scene->polls, milliseconds(from, to)) / NS_PER_MS;
}

/* Each commit shows all of a thread's runs of polls again, until the thread's next row. */
static void the_time_between_two_runs_of_polls_stays_free_when_they_are_seen_again(void **state)
{
    (void)state;
    struct scene scene = {0};
    for (int64_t commit = 0; commit < 3; commit++) {
        see_polls(&scene, 100, 200);
        see_polls(&scene, 500, 600 + 100 * commit);
        assert_int_equal(polled_ms(&scene, 200, 500), 0);
        assert_int_equal(polled_ms(&scene, 0, 1000), 200 + 100 * commit);
    }
    LIST_CLEAR(scene.polls.ended);
}

static void runs_of_polls_count_once_in_whatever_order_they_come(void **state)
{
    (void)state;
    struct scene scene = {0};
    see_polls(&scene, 900, 950);
    see_polls(&scene, 300, 400);
    see_polls(&scene, 100, 200);
    see_polls(&scene, 500, 600);
    assert_int_equal(polled_ms(&scene, 0, 1000), 350);
    see_polls(&scene, 350, 550);
    assert_int_equal(polled_ms(&scene, 0, 1000), 450);
    assert_int_equal(polled_ms(&scene, 150, 920), 370);
    LIST_CLEAR(scene.polls.ended);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_between_two_runs_of_polls_stays_free_when_they_are_seen_again),
        cmocka_unit_test(runs_of_polls_count_once_in_whatever_order_they_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
