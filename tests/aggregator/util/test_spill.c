#include "tests/units/unit.h"

#include "aggregator/util/scratch.h"
#include "aggregator/util/spill.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Its size divides no page. */
struct item {
    uint64_t number;
    uint64_t square;
    uint64_t owner;
};

enum {
    ITEMS = 250000 /* 6 MB, of which a spill may always keep the first 2 MiB in memory */
};

static void append(struct spill *spill, uint64_t owner)
{
    uint64_t number = spill->count;
    *(struct item *)spill_append(spill) = (struct item){number, number * number, owner};
}

static void check(const struct spill *spill, uint64_t owner)
{
    uint64_t number = 0;
    uint64_t wrong = 0;
    SPILL_EACH (item, (const struct item *)spill->data, spill->count) {
        wrong += item->number != number || item->square != number * number || item->owner != owner;
        number++;
    }
    assert_int_equal(number, ITEMS);
    assert_int_equal(wrong, 0);
}

static struct spill filled(uint64_t owner)
{
    struct spill spill = spill_create(sizeof(struct item));
    while (spill.count < ITEMS)
        append(&spill, owner);
    return spill;
}

static void only_what_exceeds_the_allowance_goes_to_a_file(void **state)
{
    spill_configure(*state, *state, 14 * MIB);
    struct spill first = filled(1);
    struct spill second = filled(2);
    assert_true(first.descriptor < 0 && second.descriptor >= 0);
    check(&first, 1);
    check(&second, 2);
    spill_destroy(&first);
    first = filled(3);
    assert_true(first.descriptor < 0);
    spill_destroy(&first);
    spill_destroy(&second);
}

static void files_keep_their_items_through_growth_and_changes(void **state)
{
    spill_configure(*state, *state, 0);
    struct spill spills[2] = {spill_create(sizeof(struct item)), spill_create(sizeof(struct item))};
    for (uint64_t turn = 0; turn < 2 * ITEMS; turn++)
        append(&spills[turn % 2], turn % 2);
    assert_true(spills[0].descriptor >= 0 && spills[1].descriptor >= 0);
    check(&spills[0], 0);
    spill_destroy(&spills[0]);
    SPILL_EACH (item, (struct item *)spills[1].data, spills[1].count)
        item->owner += 6;
    check(&spills[1], 7);
    spill_destroy(&spills[1]);
}

static uint64_t resident_bytes(const struct spill *spill)
{
    uint64_t kib = 0;
    bool is_inside = false;
    char line[4096];
    FILE *mappings = fopen("/proc/self/smaps", "re");
    assert_non_null(mappings);
    while (fgets(line, sizeof line, mappings)) {
        char *end = NULL;
        uintptr_t start = strtoull(line, &end, 16);
        if (*end == '-')
            is_inside = start - (uintptr_t)spill->data < spill->mapped_bytes;
        else if (is_inside && strncmp(line, "Rss:", 4) == 0)
            kib += strtoull(line + 4, NULL, 10);
    }
    fclose(mappings);
    return kib * KIB;
}

static void little_of_a_file_is_resident_in_any_order_of_use(void **state)
{
    enum {
        COUNT = 48 * 256
    };
    spill_configure(*state, *state, 0);
    struct spill spill = spill_create(4 * KIB);
    spill_extend(&spill, COUNT);
    /* Forwards, backwards, and in leaps; each stride reaches every item. */
    const uint64_t strides[] = {1, COUNT - 1, 35};
    for (size_t round = 0; round < COUNT_OF(strides); round++) {
        for (uint64_t turn = 0; turn < COUNT; turn++) {
            uint64_t item = turn * strides[round] % COUNT;
            uint64_t *number = (uint64_t *)(spill.data + item * spill.item_bytes);
            assert_true(!round || *number == item + round - 1);
            *number = item + round;
        }
        assert_true(resident_bytes(&spill) <= 16 * MIB);
    }
    spill_destroy(&spill);
}

static void a_file_gives_way_to_what_grows_in_memory(void **state)
{
    spill_configure(*state, *state, 64 * MIB);
    struct spill large = spill_create(MIB);
    struct spill small = spill_create(MIB);
    memset(spill_extend(&large, 56), 1, 56 * MIB);
    assert_true(large.descriptor >= 0 && resident_bytes(&large) > 32 * MIB);
    spill_extend(&small, 40);
    assert_true(small.descriptor < 0 && resident_bytes(&large) <= 24 * MIB);
    assert_int_equal(large.data[55 * MIB], 1);
    spill_destroy(&small);
    spill_destroy(&large);
}

static int compare_items(const void *left, const void *right)
{
    return COMPARE(((const struct item *)left)->number, ((const struct item *)right)->number);
}

static void a_file_is_sorted(void **state)
{
    spill_configure(*state, *state, 0);
    struct spill spill = spill_create(sizeof(struct item));
    for (uint64_t turn = 0; turn < ITEMS; turn++) {
        uint64_t number = turn * 104729 % ITEMS;
        *(struct item *)spill_append(&spill) = (struct item){number, number * number, 4};
    }
    spill_sort(&spill, compare_items);
    check(&spill, 4);
    spill_destroy(&spill);
}

static void the_fallback_serves_where_the_directory_does_not(void **state)
{
    static char missing[4096];
    snprintf(missing, sizeof missing, "%s/missing", (const char *)*state);
    spill_configure(missing, *state, 0);
    struct spill spill = filled(1);
    assert_true(spill.descriptor >= 0);
    check(&spill, 1);
    spill_destroy(&spill);
}

static int make_directory(void **state)
{
    *state = (void *)scratch_create(NULL, NULL);
    return !*state;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_exceeds_the_allowance_goes_to_a_file),
        cmocka_unit_test(files_keep_their_items_through_growth_and_changes),
        cmocka_unit_test(little_of_a_file_is_resident_in_any_order_of_use),
        cmocka_unit_test(a_file_gives_way_to_what_grows_in_memory),
        cmocka_unit_test(a_file_is_sorted),
        cmocka_unit_test(the_fallback_serves_where_the_directory_does_not),
    };
    return cmocka_run_group_tests(tests, make_directory, NULL);
}
