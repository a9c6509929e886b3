#include "tests/fuzz/choices.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct choices choices_begin(const uint8_t *data, size_t size)
{
    /* A change to the first bytes gives a wholly new case, and one further on a similar case. */
    struct choices choices = {data, size, 0, XXH3_64bits(data, min_u64(size, 64)), 0};
    choices.twist_odds = (1U << choose(&choices, 6)) / 2;
    return choices;
}

static uint8_t next_byte(struct choices *choices)
{
    size_t place = choices->used++;
    uint8_t stream = (uint8_t)XXH3_64bits_withSeed(&place, sizeof place, choices->seed);
    return stream ^ (place < choices->size ? choices->data[place] : 0);
}

uint32_t choose(struct choices *choices, uint32_t count)
{
    uint32_t number = 0;
    for (uint32_t rest = count - 1; rest; rest >>= 8)
        number = number << 8 | next_byte(choices);
    return number % count;
}

int64_t twist(struct choices *choices, int64_t value)
{
    static const int64_t extremes[] = {0,         -1,           -2,         -3,
                                       INT32_MAX, INT32_MIN,    INT64_MAX,  INT64_MIN,
                                       1LL << 55, -(1LL << 55), UINT32_MAX, UINT16_MAX};
    if (next_byte(choices) >= choices->twist_odds)
        return value;
    switch (choose(choices, 4)) {
    case 0:
        return extremes[choose(choices, COUNT_OF(extremes))];
    case 1:
        return choose(choices, 40);
    default:
        return (int64_t)((uint64_t)value + choose(choices, 5) - 2);
    }
}
