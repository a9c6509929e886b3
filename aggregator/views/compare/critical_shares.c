/* The summary says how long each rank was on the critical path, but not what it did there. A rank
 * gets onto that path by what it does more of than the others. So its time there is filled first
 * with its excess over the median rank, node by node, and then evenly with the rest of its time.
 *
 * Say that two ranks compute for 1 s, and rank 0 then writes a file for 1 s. If the path has 1 s on
 * each, rank 0's second is its excess, the file, and rank 1's second is the computation. */
#include "aggregator/views/compare/ledger.h"

#include <math.h>

/* A rank's excess counts from this many of its sampling errors. Among many ranks and paths, a
 * smaller one comes by chance. */
static const double LEAST_EXCESS_ERRORS = 4;

struct member {
    double critical_ns;
    double time_ns;
    double excess_ns;
    double taken_ns; /* of its excess, what lies on the path */
};

static int compare_members(const void *left, const void *right)
{
    const struct entry *first = left;
    const struct entry *second = right;
    return COMPARE(map_pair(first->node, first->member), map_pair(second->node, second->member));
}

static int compare_times(const void *left, const void *right)
{
    const struct entry *first = left;
    const struct entry *second = right;
    int order = COMPARE(first->node, second->node);
    return order ? order : COMPARE(second->time_ns, first->time_ns);
}

static void unite(entry_vector *entries)
{
    VECTOR_SORT(*entries, compare_members);
    size_t kept = 0;
    VECTOR_EACH (entry, *entries) {
        if (kept && compare_members(&entries->items[kept - 1], entry) == 0) {
            entries->items[kept - 1].time_ns += entry->time_ns;
            entries->items[kept - 1].variance_ns2 += entry->variance_ns2;
        } else if (entry->time_ns > 0) {
            entries->items[kept++] = *entry;
        }
    }
    entries->count = kept;
    VECTOR_SORT(*entries, compare_times);
}

static size_t end_of_node(const entry_vector *entries, size_t first)
{
    size_t end = first;
    while (end < entries->count && entries->items[end].node == entries->items[first].node)
        end++;
    return end;
}

/* Where the path leaves the side's ranks, or was not found, the busiest rank stands in for it. */
static struct member *list_members(const struct side *side, const entry_vector *entries)
{
    const struct summary *summary = side->summary;
    struct member *members = memory_array(summary->ranks.count, sizeof *members);
    VECTOR_EACH (entry, *entries)
        members[entry->member].time_ns += entry->time_ns;
    double path_ns = 0;
    int64_t most_ns = -1;
    size_t busiest = 0;
    for (size_t index = 0; index < summary->ranks.count; index++) {
        const struct rank_row *row = &summary->ranks.items[index];
        path_ns += (double)max_i64(0, row->critical_ns);
        if (side_has(side, row->rank) && row->useful_ns > most_ns) {
            most_ns = row->useful_ns;
            busiest = index;
        }
    }
    if (!side_is_whole(side) || path_ns <= 0 || summary_gaps(summary).has_only_sums) {
        members[busiest].critical_ns = members[busiest].time_ns;
        return members;
    }
    /* The path also runs through pauses, which T leaves out. */
    double scale = fmin(1, side->window_ns / path_ns);
    for (size_t index = 0; index < summary->ranks.count; index++)
        members[index].critical_ns =
            fmin(members[index].time_ns,
                 scale * (double)max_i64(0, summary->ranks.items[index].critical_ns));
    return members;
}

/* Sets each entry's `share` to the part of its time that exceeds the median rank's on that node. */
static void find_excess(entry_vector *entries, struct member *members, size_t rank_count)
{
    for (size_t first = 0, end = 0; first < entries->count; first = end) {
        end = end_of_node(entries, first);
        size_t middle = first + rank_count / 2;
        double median_ns = middle < end ? entries->items[middle].time_ns : 0;
        for (struct entry *entry = &entries->items[first]; entry < entries->items + end; entry++) {
            double excess_ns = entry->time_ns - median_ns;
            if (excess_ns <= LEAST_EXCESS_ERRORS * sqrt(entry->variance_ns2))
                continue;
            entry->share = excess_ns / entry->time_ns;
            members[entry->member].excess_ns += excess_ns;
        }
    }
}

/* Lowers each share to the part of the excess that lies on the path. Ranks that have an excess on
 * the same node are taken to have it at the same time, so no more than the largest counts. */
static void take_excess(entry_vector *entries, struct member *members)
{
    for (size_t first = 0, end = 0; first < entries->count; first = end) {
        end = end_of_node(entries, first);
        double largest_ns = 0;
        double taken_ns = 0;
        for (struct entry *entry = &entries->items[first]; entry < entries->items + end; entry++) {
            const struct member *member = &members[entry->member];
            largest_ns = fmax(largest_ns, entry->share * entry->time_ns);
            if (member->excess_ns > member->critical_ns)
                entry->share *= member->critical_ns / member->excess_ns;
            taken_ns += entry->share * entry->time_ns;
        }
        for (struct entry *entry = &entries->items[first]; entry < entries->items + end; entry++) {
            entry->share *= taken_ns > largest_ns ? largest_ns / taken_ns : 1;
            members[entry->member].taken_ns += entry->share * entry->time_ns;
        }
    }
}

static double share_of_rest(const struct member *member)
{
    double rest_ns = member->time_ns - member->taken_ns;
    return rest_ns >= 1 ? fmax(0, member->critical_ns - member->taken_ns) / rest_ns : 0;
}

void critical_shares_estimate(const struct side *side, entry_vector *entries)
{
    unite(entries);
    struct member *members = list_members(side, entries);
    find_excess(entries, members, side->members.count);
    take_excess(entries, members);
    /* What all ranks do counts once. A path that holds more of it has gone from one late rank to
     * the next, and no rank's totals say in what they were late. */
    double times = 0;
    for (size_t index = 0; index < side->summary->ranks.count; index++)
        times += share_of_rest(&members[index]);
    VECTOR_EACH (entry, *entries)
        entry->share +=
            (1 - entry->share) * share_of_rest(&members[entry->member]) / fmax(1, times);
    free(members);
}
