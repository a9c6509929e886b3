/* Sentences from summaries that hold nothing but findings or states. */
#include "aggregator/summary/findings.h"
#include "aggregator/summary/paths.h"
#include "aggregator/summary/states.h"
#include "aggregator/views/shared/plural.h"
#include "aggregator/views/shared/stack_tree.h"
#include "aggregator/views/shared/wording.h"
#include "tests/units/unit.h"

#include <math.h>

static struct summary *summary;

static int set_up(void **state)
{
    (void)state;
    summary = summary_create();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    summary_destroy(summary);
    return 0;
}

static name_id name(const char *text)
{
    return names_add(&summary->names, text);
}

static struct finding in_region(enum finding_kind kind, enum finding_rule rule, const char *ranks,
                                int64_t cost_ms)
{
    struct finding finding = {.kind = kind,
                              .rule = rule,
                              .ranks = name(ranks),
                              .host = name("node7"),
                              .place = {.kind = PLACE_REGION, .name = name("solve")},
                              .cost_ns = cost_ms * NS_PER_MS,
                              .saving_ns = 200 * NS_PER_MS};
    finding_add_evidence(&finding, QUANTITY_TIME, 1.5e9, 1e9);
    finding_add_evidence(&finding, QUANTITY_SHARE_OF_JOB, 0.25, NAN);
    finding_add_evidence(&finding, QUANTITY_RUN_TIME, 2e9, NAN);
    return finding;
}

static void store(struct finding *finding)
{
    findings_add(summary, finding);
    finding_clear(finding);
}

static const char *text_of(size_t index)
{
    return summary_text(summary, summary->findings.items[index].text);
}

static void a_finding_gets_its_text_cause_and_next_step(void **state)
{
    (void)state;
    struct finding finding = in_region(FINDING_SLOWER_DEVICE, RULE_LONGER_KERNELS, "5", 900);
    finding.place =
        (struct place){.kind = PLACE_GPU_WAIT, .part = PLACE_KERNEL, .part_name = name("push")};
    finding_add_evidence(&finding, QUANTITY_KERNEL_TIME, 3e9, 2e9);
    finding_add_evidence(&finding, QUANTITY_DEVICES, 3, NAN)->subject = name("0000:c1:00.0/2");
    finding_add_evidence(&finding, QUANTITY_GPU_CLOCK, 1.1e9, 1.7e9);
    finding_add_evidence(&finding, QUANTITY_GPU_THROTTLE_THERMAL, 40, 2);
    store(&finding);
    wording_fill(summary);
    assert_string_equal(
        text_of(0),
        "Rank 5 on node7 spent 1.50 s waiting for the GPU, mostly for kernel push, against 1.00 s "
        "on the other ranks. The same launches and grids take 1.50 times as long: a slower device "
        "(node7 0000:c1:00.0 partition 2 and 2 more). Clock 1100 against 1700 MHz. Throttled by "
        "heat 40% of the time, against 2%. It cost 900 ms of waiting, 25% of all ranks' time; a "
        "device like the others would save 200 ms of the run's 2.00 s.");
    assert_string_equal(summary_text(summary, summary->findings.items->cause), "push");
    assert_non_null(
        strstr(summary_text(summary, summary->findings.items->next_step), "without that device"));
}

static void every_rule_has_a_reason_of_its_own(void **state)
{
    (void)state;
    static const enum quantity measures[RULE_COUNT] = {
        [RULE_INSIDE_TRACER] = QUANTITY_TRACER_TIME,
        [RULE_COLLECTING] = QUANTITY_COLLECTOR_TIME,
        [RULE_BLOCKED] = QUANTITY_OFF_CPU_TIME,
        [RULE_PREEMPTED] = QUANTITY_PREEMPTED_TIME,
        [RULE_IDLE_TEAM] = QUANTITY_IDLE_THREAD_TIME,
        [RULE_IDLE_THREADS] = QUANTITY_IDLE_THREAD_TIME};
    for (enum finding_rule rule = RULE_NONE + 1; rule < RULE_MISMATCH; rule++) {
        struct finding finding = in_region(FINDING_MORE_WORK, rule, "0,2", 900);
        finding_add_evidence(&finding, measures[rule], 5e8, 0);
        store(&finding);
    }
    wording_fill(summary);
    for (size_t index = 0; index < summary->findings.count; index++) {
        assert_non_null(strstr(text_of(index), "Ranks 0,2 spent "));
        assert_null(strstr(text_of(index), "ranks.  It cost"));
        for (size_t earlier = 0; earlier < index; earlier++)
            assert_string_not_equal(text_of(index), text_of(earlier));
    }
}

static void every_kind_has_advice_of_its_own(void **state)
{
    (void)state;
    for (enum finding_kind kind = FINDING_TRACER; kind < FINDING_KIND_COUNT; kind++) {
        struct finding finding = in_region(kind, RULE_MORE_PASSES, "1", 900);
        store(&finding);
    }
    wording_fill(summary);
    VECTOR_EACH (row, summary->findings) {
        assert_true(*summary_text(summary, row->next_step));
        for (const struct finding_row *earlier = summary->findings.items; earlier < row; earlier++)
            assert_int_not_equal(row->next_step, earlier->next_step);
    }
}

static void sorting_keeps_each_finding_with_its_evidence(void **state)
{
    (void)state;
    for (int64_t cost_ms = 1; cost_ms <= 2; cost_ms++) {
        struct finding finding = in_region(FINDING_MORE_WORK, RULE_MORE_PASSES, "1", cost_ms);
        finding_add_evidence(&finding, QUANTITY_PASSES, 100 * (double)cost_ms, 50);
        store(&finding);
    }
    findings_add(summary, &(struct finding){.kind = FINDING_DEADLOCK});
    findings_sort(summary);
    wording_fill(summary);
    assert_true(findings_is_hang(summary, 0));
    assert_non_null(strstr(text_of(1), "200 passes against 50. It cost 2.00 ms"));
    assert_non_null(strstr(text_of(2), "100 passes against 50. It cost 1.00 ms"));
}

static void what_came_with_its_words_keeps_them(void **state)
{
    (void)state;
    *VECTOR_ADD(summary->findings) =
        (struct finding_row){.kind = name("more_work"), .text = name("As stored.")};
    summary_note(summary, "Rank 3 is missing.");
    findings_add_note(summary, NOTE_CONTENDED_CPUS);
    wording_fill(summary);
    assert_string_equal(text_of(0), "As stored.");
    assert_string_equal(summary_text(summary, summary->notes.items[0].text), "Rank 3 is missing.");
    assert_non_null(
        strstr(summary_text(summary, summary->notes.items[1].text), "compete for CPUs"));
}

static void a_count_agrees_with_its_noun(void **state)
{
    (void)state;
    static const struct {
        uint64_t count;
        const char *noun;
        const char *words;
    } rows[] = {{0, "job", "0 jobs"},
                {1, "more state", "1 more state"},
                {2, "more branch", "2 more branches"},
                {1, "copy", "1 copy"},
                {2, "copy", "2 copies"},
                {2, "delay", "2 delays"},
                {2, "pass", "2 passes"}};
    for (size_t row = 0; row < COUNT_OF(rows); row++)
        assert_string_equal(plural_count(rows[row].count, rows[row].noun).words, rows[row].words);
    struct finding finding = in_region(FINDING_MORE_WORK, RULE_MORE_GPU_OPERATIONS, "1", 900);
    finding_add_evidence(&finding, QUANTITY_LAUNCHES, 1.2, 0);
    store(&finding);
    wording_fill(summary);
    assert_non_null(strstr(text_of(0), "1 launch against 0."));
}

static void a_blocked_time_beyond_its_function_says_so(void **state)
{
    (void)state;
    for (int others_ms = 200; others_ms <= 300; others_ms += 100) {
        struct finding finding = in_region(FINDING_BLOCKED, RULE_BLOCKED, "1", 900);
        finding_add_evidence(&finding, QUANTITY_SAMPLED_TIME, 1e9, 2e8);
        finding_add_evidence(&finding, QUANTITY_OFF_CPU_TIME, 1e9, others_ms * 1e6);
        store(&finding);
    }
    wording_fill(summary);
    assert_non_null(strstr(text_of(0), "blocked for 1.00 s, against 200 ms"));
    assert_non_null(strstr(text_of(1), "blocked for 1.00 s there and in other code, against 300"));
}

static void a_stack_ends_in_no_internal_name_of_libc(void **state)
{
    (void)state;
    static const char *const callees[] = {"sleep", "__memset_avx2", "do_futex_wait.constprop.0"};
    struct path_builder builder = paths_begin(summary);
    struct frame_row frame = {.kind = CODE_NATIVE, .function = name("main")};
    uint32_t caller = paths_add(&builder, 0, frame);
    frame.function = name("_load");
    caller = paths_add(&builder, caller, frame);
    frame.owner = OWNER_SYSTEM;
    for (int32_t rank = 0; rank < (int32_t)COUNT_OF(callees); rank++) {
        frame.function = name(callees[rank]);
        struct stance stance = {.kind = STANCE_OUTSIDE, .path = paths_add(&builder, caller, frame)};
        states_add(summary, rank, &stance, 0, NS_PER_S);
    }
    paths_end(&builder);
    stack_branch_vector branches = stack_tree_build(summary);
    assert_int_equal(branches.count, 2);
    assert_string_equal(branches.items[0].frames, "main > _load");
    assert_string_equal(branches.items[1].frames, "sleep");
    stack_tree_clear(&branches);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_finding_gets_its_text_cause_and_next_step),
        TEST(every_rule_has_a_reason_of_its_own),
        TEST(every_kind_has_advice_of_its_own),
        TEST(sorting_keeps_each_finding_with_its_evidence),
        TEST(what_came_with_its_words_keeps_them),
        TEST(a_count_agrees_with_its_noun),
        TEST(a_blocked_time_beyond_its_function_says_so),
        TEST(a_stack_ends_in_no_internal_name_of_libc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
