#include "aggregator/analyse/tally.h"

struct total_row *tally_row(struct tally *tally, int32_t rank, enum total_kind kind, name_id name)
{
    struct summary *summary = tally->summary;
    if (rank != tally->rank)
        map_clear(&tally->places);
    tally->rank = rank;
    size_t place = map_place(&tally->places, map_pair(kind, name), summary->totals.count);
    if (place == summary->totals.count)
        *VECTOR_ADD(summary->totals) = (struct total_row){.rank = rank, .kind = kind, .name = name};
    return &summary->totals.items[place];
}

static int compare_totals(const void *left, const void *right)
{
    const struct total_row *first = left;
    const struct total_row *second = right;
    int order = COMPARE(first->rank, second->rank);
    return order
               ? order
               : COMPARE(map_pair(first->kind, first->name), map_pair(second->kind, second->name));
}

void tally_finish(struct tally *tally)
{
    map_clear(&tally->places);
    VECTOR_SORT(tally->summary->totals, compare_totals);
}

const struct total_row *tally_find(const struct summary *summary, int32_t rank,
                                   enum total_kind kind, name_id name)
{
    struct total_row key = {.rank = rank, .kind = kind, .name = name};
    return summary->totals.count ? bsearch(&key, summary->totals.items, summary->totals.count,
                                           sizeof key, compare_totals)
                                 : NULL;
}
