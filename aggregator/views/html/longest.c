#include "aggregator/views/html/longest.h"

#include <math.h>

static void leave_out(struct longest *longest, const struct mark *mark)
{
    longest->left_out++;
    longest->hidden_ns += mark->kind <= MARK_PAUSE ? mark->duration_ns : 0;
    longest->left_out_ns = max_i64(longest->left_out_ns, mark->duration_ns);
}

void longest_offer(struct longest *longest, const struct mark *mark)
{
    /* A mark that never ended has a count of 0, and is kept before any other. */
    double key = mark->count ? -(double)mark->duration_ns : -INFINITY;
    size_t place = longest->marks.count;
    if (place < longest->limit) {
        VECTOR_ADD(longest->marks);
    } else if (key < longest->shortest.entries.items[0].key) {
        place = heap_pop(&longest->shortest).item;
        leave_out(longest, &longest->marks.items[place]);
    } else {
        leave_out(longest, mark);
        return;
    }
    longest->marks.items[place] = *mark;
    heap_push(&longest->shortest, key, place);
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct mark *)left)->start_ns, ((const struct mark *)right)->start_ns);
}

void longest_finish(struct longest *longest)
{
    VECTOR_SORT(longest->marks, compare_starts);
}

void longest_clear(struct longest *longest)
{
    free(longest->marks.items);
    free(longest->shortest.entries.items);
    *longest = (struct longest){0};
}
