#include "aggregator/util/stretches.h"

void stretches_add(stretch_vector *set, struct stretch stretch)
{
    if (stretch.end_ns > stretch.start_ns)
        *VECTOR_ADD(*set) = stretch;
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct stretch *)left)->start_ns,
                   ((const struct stretch *)right)->start_ns);
}

void stretches_unite(stretch_vector *set)
{
    VECTOR_SORT(*set, compare_starts);
    size_t kept = 0;
    VECTOR_EACH (stretch, *set) {
        if (kept && stretch->start_ns <= set->items[kept - 1].end_ns)
            set->items[kept - 1].end_ns = max_i64(set->items[kept - 1].end_ns, stretch->end_ns);
        else
            set->items[kept++] = *stretch;
    }
    set->count = kept;
}

static size_t first_ending_after(const stretch_vector *set, int64_t time_ns)
{
    size_t first = 0;
    for (size_t last = set->count; first < last;) {
        size_t middle = (first + last) / 2;
        if (set->items[middle].end_ns <= time_ns)
            first = middle + 1;
        else
            last = middle;
    }
    return first;
}

bool stretches_contain(const stretch_vector *set, int64_t time_ns)
{
    size_t place = first_ending_after(set, time_ns);
    return place < set->count && set->items[place].start_ns <= time_ns;
}

int64_t stretches_clip(const stretch_vector *set, struct stretch *stretch)
{
    const struct stretch whole = *stretch;
    int64_t overlap_ns = 0;
    if (whole.end_ns <= whole.start_ns)
        return 0;
    for (size_t place = first_ending_after(set, whole.start_ns);
         place < set->count && set->items[place].start_ns < whole.end_ns; place++) {
        struct stretch part = stretch_within(whole, set->items[place]);
        if (overlap_ns == 0)
            stretch->start_ns = part.start_ns;
        stretch->end_ns = part.end_ns;
        overlap_ns += part.end_ns - part.start_ns;
    }
    return overlap_ns;
}
