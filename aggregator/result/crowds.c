#include "aggregator/result/crowds.h"

static int compare_crowds(const void *left, const void *right)
{
    const struct crowd *first = left;
    const struct crowd *second = right;
    int order = COMPARE(first->state.waits_for != 0, second->state.waits_for != 0);
    order = order ? order : COMPARE(first->rank_count, second->rank_count);
    return order ? order : COMPARE(first->state.rank, second->state.rank);
}

crowd_vector crowds_gather(const struct summary *summary)
{
    crowd_vector crowds = {0};
    rank_vector *members = memory_array(summary->states.count, sizeof *members);
    struct map places = {0};
    VECTOR_EACH (state, summary->states) {
        size_t place = map_place(&places, map_pair(state->doing, state->waits_for), crowds.count);
        struct crowd *crowd = place == crowds.count ? VECTOR_ADD(crowds) : &crowds.items[place];
        if (crowd->rank_count++ == 0)
            crowd->state = *state;
        crowd->state.for_ns = max_i64(crowd->state.for_ns, state->for_ns);
        *VECTOR_ADD(members[place]) = state->rank;
    }
    for (size_t place = 0; place < crowds.count; place++) {
        char *list = text_rank_list(&members[place]);
        crowds.items[place].who = text_ranks(list);
        free(list);
        free(members[place].items);
    }
    VECTOR_SORT(crowds, compare_crowds);
    free(members);
    map_clear(&places);
    return crowds;
}
