/* Picks the causes of the difference from the ledger. From the leaves upwards, a node whose change
 * stands out becomes a cause, and any other hands its time to its parent. So a cause is the deepest
 * path that holds its part, and no time is in two causes. These are the hierarchical heavy hitters
 * of a tree. */
#include "aggregator/views/compare/ledger.h"

#include <math.h>

/* A cause gets a row only if its change is this share of the difference between the sides. */
static const double LEAST_SHARE = 0.05;
/* Where that difference is noise, the change must be this share of the longer side's time. */
static const double LEAST_SHARE_OF_TIME = 0.01;
/* A change must exceed this many standard errors of sampling. Two would let one path in twenty
 * through by chance. */
static const double SAMPLING_ERRORS = 3;
/* A shorter region is named in place of the best one if it has this share of its change. */
static const double AS_GOOD = 0.8;

struct search {
    struct comparison *comparison;
    struct ledger ledger;
    double least_ns;
    double running_ns[SIDE_COUNT];
};

/* The nodes at which one function ends a path, or all paths of one MPI call. */
struct pool {
    uint32_t first;
    bool has_gain;
    bool has_loss;
    /* Of those that are to move: */
    size_t count;
    uint32_t ancestor;
    double change_ns;
};

static double change_ns(const struct ledger_node *node)
{
    return node->time_ns[SIDE_B] - node->time_ns[SIDE_A];
}

/* The running time of a side is measured, and samples only divide it. So a path that holds all of
 * it has no sampling error. */
static double sampling_error_ns(const struct search *search, const struct ledger_node *node)
{
    double variance_ns2 = 0;
    for (size_t which = 0; which < SIDE_COUNT; which++) {
        double share = node->time_ns[which] / fmax(1, search->running_ns[which]);
        variance_ns2 +=
            node->variance_ns2[which] * (node->kind == CAUSE_RUNNING ? fmax(0, 1 - share) : 1);
    }
    return sqrt(variance_ns2);
}

/* The noise of a node: its share of the whole run's noise, combined with its own sampling error. */
static double noise_ns(const struct search *search, const struct ledger_node *node)
{
    const struct comparison *comparison = search->comparison;
    double share = fmax(node->time_ns[SIDE_A], node->time_ns[SIDE_B]) /
                   fmax(1, comparison_longer_ns(comparison));
    return hypot(share * comparison->noise_ns,
                 node->kind == CAUSE_PREEMPTED ? comparison->noise_part_ns[NOISE_PREEMPTED]
                                               : SAMPLING_ERRORS * sampling_error_ns(search, node));
}

static bool stands_out(const struct search *search, const struct ledger_node *node)
{
    return fabs(change_ns(node)) > fmax(search->least_ns, noise_ns(search, node));
}

static void move_time(struct ledger_node *from, struct ledger_node *to)
{
    for (size_t which = 0; which < SIDE_COUNT; which++) {
        to->time_ns[which] += from->time_ns[which];
        to->variance_ns2[which] += from->variance_ns2[which];
        from->time_ns[which] = from->variance_ns2[which] = 0;
    }
}

static uint32_t common_ancestor(const struct ledger *ledger, uint32_t first, uint32_t second)
{
    while (first != second) {
        uint32_t *later = first > second ? &first : &second;
        *later = ledger->nodes.items[*later].parent;
    }
    return first;
}

/* The MPI call of a node of transfer. */
static uint32_t top_of(const struct ledger *ledger, uint32_t node)
{
    while (ledger->nodes.items[node].parent >= CAUSE_KIND_COUNT)
        node = ledger->nodes.items[node].parent;
    return node;
}

/* Gives each node with time the place of its pool, from 1. */
static uint32_t *assign_pools(const struct ledger *ledger, size_t *pool_count)
{
    uint32_t *places = memory_array(ledger->nodes.count, sizeof *places);
    struct map known = {0};
    for (uint32_t index = CAUSE_KIND_COUNT; index < ledger->nodes.count; index++) {
        const struct ledger_node *node = &ledger->nodes.items[index];
        uint32_t named = node->kind == CAUSE_TRANSFER ? top_of(ledger, index) : index;
        if (node->time_ns[SIDE_A] > 0 || node->time_ns[SIDE_B] > 0)
            places[index] =
                1 + (uint32_t)map_place(
                        &known, map_pair(node->kind, ledger->nodes.items[named].key), known.count);
    }
    *pool_count = known.count;
    map_clear(&known);
    return places;
}

static bool is_to_move(const struct search *search, const struct pool *pool,
                       const struct ledger_node *node)
{
    return (pool->has_gain && pool->has_loss) ||
           (node->kind != CAUSE_TRANSFER && !stands_out(search, node));
}

static uint32_t pooled_node(struct ledger *ledger, const struct pool *pool)
{
    struct ledger_node first = ledger->nodes.items[pool->first];
    if (first.kind == CAUSE_TRANSFER)
        return top_of(ledger, pool->first);
    return ledger_keyed_child(ledger, ledger_child(ledger, pool->ancestor, SEVERAL_CALLERS),
                              first.name, first.key);
}

/* Two changes are the function's and not a path's: a little more time under each of many callers,
 * and time that left one path for another, as when a caller is renamed or a stack is cut. */
static void pool_functions(struct search *search)
{
    struct ledger *ledger = &search->ledger;
    uint32_t count = (uint32_t)ledger->nodes.count;
    size_t pool_count = 0;
    uint32_t *places = assign_pools(ledger, &pool_count);
    struct pool *pools = memory_array(pool_count + 1, sizeof *pools);
    for (uint32_t index = 0; index < count; index++) {
        const struct ledger_node *node = &ledger->nodes.items[index];
        pools[places[index]].has_gain |= stands_out(search, node) && change_ns(node) > 0;
        pools[places[index]].has_loss |= stands_out(search, node) && change_ns(node) < 0;
    }
    for (uint32_t index = 0; index < count; index++) {
        const struct ledger_node *node = &ledger->nodes.items[index];
        struct pool *pool = &pools[places[index]];
        places[index] = places[index] && is_to_move(search, pool, node) ? places[index] : 0;
        if (!places[index])
            continue;
        pool->first = pool->count ? pool->first : index;
        pool->ancestor =
            pool->count++ ? common_ancestor(ledger, pool->ancestor, node->parent) : node->parent;
        pool->change_ns += change_ns(node);
    }
    for (uint32_t index = 0; index < count; index++) {
        const struct pool *pool = &pools[places[index]];
        bool cancels = pool->has_gain && pool->has_loss;
        if (pool->count < 2 || (!cancels && fabs(pool->change_ns) <= search->least_ns))
            continue;
        uint32_t target = pooled_node(ledger, pool);
        if (target != index)
            move_time(&ledger->nodes.items[index], &ledger->nodes.items[target]);
    }
    free(pools);
    free(places);
}

/* `has_callees` says whether the node holds time of those below it. */
static struct cause *add_cause(struct search *search, uint32_t index, bool has_callees)
{
    const struct ledger_node *nodes = search->ledger.nodes.items;
    struct cause *cause = VECTOR_ADD(search->comparison->causes);
    cause->kind = nodes[index].kind;
    memcpy(cause->time_ns, nodes[index].time_ns, sizeof cause->time_ns);
    cause->change_ns = change_ns(&nodes[index]);
    cause->noise_ns = noise_ns(search, &nodes[index]);
    /* The ledger has an MPI call as the parent of its callers, but a cause lists the call first. */
    uint32_t call = cause->kind == CAUSE_TRANSFER ? top_of(&search->ledger, index) : 0;
    if (call >= CAUSE_KIND_COUNT)
        *VECTOR_ADD(cause->names) = nodes[call].name;
    if (call && index != call && has_callees)
        *VECTOR_ADD(cause->names) = names_add(&search->comparison->names, SEVERAL_CALLERS);
    for (; index >= CAUSE_KIND_COUNT && index != call; index = nodes[index].parent)
        *VECTOR_ADD(cause->names) = nodes[index].name;
    return cause;
}

static void climb(struct search *search)
{
    struct ledger_node *nodes = search->ledger.nodes.items;
    name_id several = names_add(&search->comparison->names, SEVERAL_CALLERS);
    bool *has_cause_below = memory_array(search->ledger.nodes.count, sizeof *has_cause_below);
    bool *has_callees = memory_array(search->ledger.nodes.count, sizeof *has_callees);
    for (uint32_t index = (uint32_t)search->ledger.nodes.count; index-- > 0;) {
        struct ledger_node *node = &nodes[index];
        if (node->kind == CAUSE_REGION || node->kind >= CAUSE_FIRST_LEFT)
            continue;
        bool is_cause = node->key != several && stands_out(search, node);
        if (is_cause)
            add_cause(search, index, has_callees[index])->is_rest = has_cause_below[index];
        else if (index >= CAUSE_KIND_COUNT)
            move_time(node, &nodes[node->parent]);
        has_callees[node->parent] |= !is_cause;
        has_cause_below[node->parent] |= is_cause || has_cause_below[index];
    }
    free(has_callees);
    free(has_cause_below);
}

/* The share of `whole_ns` that a region surely holds, if `claimed_ns` lies in it too. */
static double region_share(const struct search *search, const struct ledger_node *node,
                           double whole_ns, double claimed_ns)
{
    if (node->kind != CAUSE_REGION || !stands_out(search, node))
        return 0;
    return fmin(1, (change_ns(node) - claimed_ns) / whole_ns);
}

/* A region can name time without samples. But regions may nest and may hold the other causes, and
 * the summary does not say which do. So only one is named, for what it has beyond those. */
static void name_region(struct search *search)
{
    struct ledger_node *nodes = search->ledger.nodes.items;
    if (!stands_out(search, &nodes[CAUSE_UNSAMPLED]))
        return;
    double whole_ns = change_ns(&nodes[CAUSE_UNSAMPLED]);
    double claimed_ns = 0;
    VECTOR_EACH (cause, search->comparison->causes)
        claimed_ns += cause->change_ns * whole_ns > 0 ? cause->change_ns : 0;
    double best = 0;
    VECTOR_EACH (node, search->ledger.nodes)
        best = fmax(best, region_share(search, node, whole_ns, claimed_ns));
    const struct ledger_node *region = NULL;
    VECTOR_EACH (node, search->ledger.nodes) {
        if (region_share(search, node, whole_ns, claimed_ns) >= AS_GOOD * best &&
            (!region || node->time_ns[SIDE_A] + node->time_ns[SIDE_B] <
                            region->time_ns[SIDE_A] + region->time_ns[SIDE_B]))
            region = node;
    }
    if (!region || best * fabs(whole_ns) <= search->least_ns)
        return;
    struct cause *cause = add_cause(search, (uint32_t)(region - nodes), false);
    cause->change_ns = whole_ns * region_share(search, region, whole_ns, claimed_ns);
    nodes[CAUSE_UNSAMPLED].time_ns[SIDE_B] -= cause->change_ns;
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause *first = left;
    const struct cause *second = right;
    return COMPARE(fabs(second->change_ns), fabs(first->change_ns));
}

void causes_find(struct comparison *comparison)
{
    struct search search = {.comparison = comparison,
                            .ledger = ledger_create(comparison),
                            .least_ns = LEAST_SHARE * fabs(comparison->difference_ns)};
    if (comparison_is_noise(comparison))
        search.least_ns = LEAST_SHARE_OF_TIME * comparison_longer_ns(comparison);
    VECTOR_EACH (node, search.ledger.nodes) {
        for (size_t which = 0; which < SIDE_COUNT && node->kind == CAUSE_RUNNING; which++)
            search.running_ns[which] += node->time_ns[which];
    }
    comparison->stretch = search.ledger.stretch;
    pool_functions(&search);
    climb(&search);
    name_region(&search);
    VECTOR_SORT(comparison->causes, compare_causes);
    VECTOR_EACH (cause, comparison->causes)
        comparison->explained_ns += cause->change_ns;
    double scattered_ns = comparison->difference_ns - comparison->explained_ns;
    for (enum cause_kind kind = CAUSE_FIRST_LEFT; kind < CAUSE_SCATTERED; kind++) {
        comparison->left_ns[kind] = change_ns(&search.ledger.nodes.items[kind]);
        scattered_ns -= comparison->left_ns[kind];
    }
    comparison->left_ns[CAUSE_SCATTERED] = scattered_ns;
    ledger_clear(&search.ledger);
}
