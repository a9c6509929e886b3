#include "collector/writer/budget/sums/pathsums.h"

#include <stdlib.h>

enum {
    HELD_LIMIT = 1 << 14, /* of sums, which take 300 bytes each */
    /* When frames compete for room, all sampled time weighs half as much as one CALL_WEIGHT. */
    ALL_TIME_WEIGHT = 500,
};

#define SMALLEST_SHARE 1e-6

static uint64_t word_of(struct path_key key)
{
    return handlemap_stir(handlemap_stir(1, (uint64_t)key.path << 32 | key.thread),
                          (uint64_t)key.leaf << 32 | key.flags) |
           1;
}

static struct path_sum *find_in(struct path_table *table, struct path_key key)
{
    table->places.value_bytes = sizeof(uint32_t);
    uint32_t *place = list_sure(handlemap_insert(&table->places, word_of(key)));
    if (!*place) {
        *LIST_ADD(table->all) = (struct path_sum){.key = key};
        *place = (uint32_t)table->all.count;
    }
    return &table->all.items[*place - 1];
}

static void add_to(struct path_table *table, struct path_key key, const struct path_sum *more)
{
    struct path_sum *sum = find_in(table, key);
    sum->samples += more->samples;
    sum->ns += more->ns;
    sum->ran_ns += more->ran_ns;
    bins_join(&sum->bins, &more->bins);
}

static void empty(struct path_table *table)
{
    table->all.count = 0;
    handlemap_clear(&table->places);
}

struct path_sum *pathsums_find(struct pathsums *sums, struct path_key key)
{
    return find_in(&sums->held, key);
}

void pathsums_fold_bins(struct pathsums *sums)
{
    LIST_EACH (sum, sums->held.all)
        bins_fold(&sum->bins);
}

void pathsums_clear(struct pathsums *sums)
{
    empty(&sums->held);
}

static void hold_chosen(struct pathsums *sums)
{
    struct path_table spare = sums->held;
    sums->held = sums->chosen;
    sums->chosen = spare;
}

/* Moves each sum to the path that stands for its functions. */
static void join_alike(struct pathsums *sums, struct frames *frames, int64_t now_ns)
{
    empty(&sums->chosen);
    LIST_EACH (sum, sums->held.all) {
        struct path_key key = sum->key;
        key.path = frames_alike(frames, key.path, now_ns);
        add_to(&sums->chosen, key, sum);
    }
    hold_chosen(sums);
}

struct node {
    uint32_t path;
    uint32_t parent; /* an earlier node */
    int64_t ns;      /* at this path and below it */
};

struct end {
    uint32_t node;
    uint32_t leaf;
};

/* The paths of all sums, and their callers. */
struct tree {
    LIST(struct node) nodes; /* the first is the empty path */
    struct handlemap places;
    LIST(struct end) ends; /* one for each sum */
    struct handlemap leaf_times;
};

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a path */
static uint32_t find_node(struct tree *tree, struct frames *frames, uint32_t path, int64_t now_ns)
{
    const uint32_t *known = handlemap_find(&tree->places, path);
    if (known || !path)
        return known ? *known : 0;
    uint32_t caller = frames_alike(frames, frames_caller(frames, path), now_ns);
    uint32_t parent = find_node(tree, frames, caller, now_ns);
    *LIST_ADD(tree->nodes) = (struct node){path, parent, 0};
    return *(uint32_t *)list_sure(handlemap_insert(&tree->places, path)) =
               (uint32_t)tree->nodes.count - 1;
}

static struct tree grow_tree(const struct pathsums *sums, struct frames *frames, int64_t now_ns)
{
    struct tree tree = {.places.value_bytes = sizeof(uint32_t),
                        .leaf_times.value_bytes = sizeof(int64_t)};
    *LIST_ADD(tree.nodes) = (struct node){0};
    LIST_EACH (sum, sums->held.all) {
        uint32_t node = find_node(&tree, frames, sum->key.path, now_ns);
        uint32_t leaf = sum->key.flags & PATH_SUM_IS_BELOW
                            ? sum->key.leaf
                            : frames_alike_end(frames, sum->key.path);
        *LIST_ADD(tree.ends) = (struct end){node, leaf};
        if (leaf)
            *(int64_t *)list_sure(handlemap_insert(&tree.leaf_times, leaf)) += sum->ns;
        tree.nodes.items[node].ns += sum->ns;
    }
    for (size_t node = tree.nodes.count; node-- > 1;)
        tree.nodes.items[tree.nodes.items[node].parent].ns += tree.nodes.items[node].ns;
    return tree;
}

/* Fills `chosen`. A path, or a further thread on a path, gets no sum of its own with less than
 * `least_ns`. False as soon as the sums are more than `limit`. */
static bool prune(struct pathsums *sums, const struct tree *tree, double least_ns,
                  uint32_t main_thread, size_t limit)
{
    empty(&sums->chosen);
    for (size_t index = 0; index < tree->ends.count && sums->chosen.all.count <= limit; index++) {
        const struct path_sum *sum = &sums->held.all.items[index];
        struct path_key key = sum->key;
        const struct end *end = &tree->ends.items[index];
        const struct node *node = &tree->nodes.items[end->node];
        for (; node->path && (double)node->ns < least_ns; node = &tree->nodes.items[node->parent])
            key.flags |= PATH_SUM_IS_BELOW;
        key.path = node->path;
        const int64_t *leaf_ns =
            key.flags & PATH_SUM_IS_BELOW ? handlemap_find(&tree->leaf_times, end->leaf) : NULL;
        key.leaf = leaf_ns && (double)*leaf_ns >= least_ns ? end->leaf : 0;
        if (key.thread != main_thread && (double)sum->ns < least_ns)
            key.thread = 0;
        add_to(&sums->chosen, key, sum);
    }
    return sums->chosen.all.count <= limit;
}

/* Finds the least `share` of all time that a path must have for the sums to fit into `limit`. The
 * search starts near the share that the last one found. */
static void choose_within(struct pathsums *sums, struct frames *frames, int64_t now_ns,
                          uint32_t main_thread, size_t limit, double *share)
{
    const double step = 1.5;
    struct tree tree = grow_tree(sums, frames, now_ns);
    *share = sums->held.all.count <= limit ? 0 : *share / step;
    while (!prune(sums, &tree, *share * (double)tree.nodes.items->ns, main_thread, limit) &&
           *share <= 1)
        *share = *share < SMALLEST_SHARE ? SMALLEST_SHARE : *share * step;
    LIST_CLEAR(tree.nodes);
    LIST_CLEAR(tree.ends);
    handlemap_clear(&tree.leaf_times);
    handlemap_clear(&tree.places);
}

/* Running comes before being blocked, which most further threads are all the time. */
static int compare_sums(const void *left, const void *right)
{
    const struct path_sum *one = left;
    const struct path_sum *other = right;
    int order = COMPARE(other->samples > 0, one->samples > 0);
    order = order ? order : COMPARE(other->ns, one->ns);
    return order ? order : COMPARE(word_of(one->key), word_of(other->key));
}

void pathsums_choose(struct pathsums *sums, struct frames *frames, int64_t now_ns,
                     uint32_t main_thread, size_t limit, mention_list *mentions)
{
    join_alike(sums, frames, now_ns);
    if (sums->held.all.count > HELD_LIMIT) {
        choose_within(sums, frames, now_ns, main_thread, HELD_LIMIT * 3 / 4, &(double){0});
        hold_chosen(sums);
    }
    choose_within(sums, frames, now_ns, main_thread, limit, &sums->least_share);
    if (sums->chosen.all.count)
        qsort(sums->chosen.all.items, sums->chosen.all.count, sizeof(struct path_sum),
              compare_sums);
    int64_t all_ns = 1;
    LIST_EACH (sum, sums->chosen.all)
        all_ns += sum->ns;
    LIST_EACH (sum, sums->chosen.all) {
        uint64_t weight = 2 + (uint64_t)(ALL_TIME_WEIGHT * (double)sum->ns / (double)all_ns);
        *LIST_ADD(*mentions) = (struct mention){SITE_IS_PATH | sum->key.path, weight};
        *LIST_ADD(*mentions) = (struct mention){SITE_IS_PATH | sum->key.leaf, weight};
    }
}

void pathsums_write(const struct pathsums *sums, const struct frames *frames, size_t binned_count,
                    struct store *state)
{
    LIST_EACH (sum, sums->chosen.all) {
        struct path_key key = sum->key;
        key.path = frames_stored_part(frames, key.path);
        if (key.path != sum->key.path && !(key.flags & PATH_SUM_IS_BELOW)) {
            key.leaf = frames_alike_end(frames, sum->key.path);
            key.flags |= PATH_SUM_IS_BELOW;
        }
        store_define(state,
                     &(struct definition_row){.kind = NOTED_PATH_SUM,
                                              .id = key.thread,
                                              .values = {[PATH_SUM_PATH] = key.path,
                                                         [PATH_SUM_LEAF] = key.leaf,
                                                         [PATH_SUM_FLAGS] = key.flags,
                                                         [PATH_SUM_SAMPLES] = sum->samples,
                                                         [PATH_SUM_NS] = sum->ns,
                                                         [PATH_SUM_RAN_NS] = sum->ran_ns}},
                     "");
        if ((size_t)(sum - sums->chosen.all.items) < binned_count && sum->samples)
            bins_write(&sum->bins, NULL, state);
    }
}
