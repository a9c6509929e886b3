#include "aggregator/views/shared/stack_tree.h"

#include "aggregator/summary/code_words.h"
#include "aggregator/summary/paths.h"
#include "aggregator/summary/states.h"

struct node {
    uint32_t label; /* among the tree's own names */
    rank_vector ranks;
    VECTOR(size_t) children;
};

struct tree {
    VECTOR(struct node) nodes; /* the first is the root */
    struct names labels;
    struct map places; /* from a node and a label to its child */
    uint32_t *frame_labels;
};

name_id stack_tree_open_call(const struct summary *summary, const struct state_row *state)
{
    enum stance_kind kind = states_stance(summary, state).kind;
    bool is_inside = kind == STANCE_IN_CALL || kind == STANCE_POLLING;
    bool is_at_site =
        state->site < summary->sites.count && summary->sites.items[state->site].path == state->path;
    bool has_entered = false;
    for (uint32_t path = state->path; path && !is_at_site; path = paths_parent(summary, path))
        has_entered |= paths_frame(summary, path)->owner == OWNER_MPI;
    return is_inside && !has_entered ? state->call : 0;
}

static size_t descend(struct tree *tree, size_t parent, uint32_t label, int32_t rank)
{
    size_t child = map_place(&tree->places, map_pair((uint32_t)parent, label), tree->nodes.count);
    if (child == tree->nodes.count) {
        VECTOR_ADD(tree->nodes)->label = label;
        *VECTOR_ADD(tree->nodes.items[parent].children) = child;
    }
    *VECTOR_ADD(tree->nodes.items[child].ranks) = rank;
    return child;
}

/* Such as __memset_avx2_unaligned_erms or do_futex_wait.constprop.0, where `sleep` would tell. */
static bool is_internal_to_system(const struct summary *summary, uint32_t path)
{
    const struct frame_row *frame = paths_frame(summary, path);
    const char *name = summary_text(summary, frame->function);
    return frame->owner == OWNER_SYSTEM && frame->kind == CODE_NATIVE &&
           (name[0] == '_' || strchr(name, '.'));
}

static void add_stack(struct tree *tree, const struct summary *summary,
                      const struct state_row *state)
{
    uint32_t steps[PATHS_DEPTH_LIMIT];
    size_t depth = paths_unfold(summary, state->path, steps);
    size_t node = 0;
    for (size_t level = 0; level < depth; level++) {
        uint32_t *label = &tree->frame_labels[summary->paths.items[steps[level]].frame];
        if (!code_words_is_telling(summary, steps[level]) ||
            is_internal_to_system(summary, steps[level]))
            continue;
        if (!*label)
            *label = names_take(&tree->labels, code_words_frame(summary, steps[level]));
        node = descend(tree, node, *label, state->rank);
    }
    name_id call = stack_tree_open_call(summary, state);
    if (call || !node)
        descend(tree, node,
                names_add(&tree->labels, call ? summary_text(summary, call) : "(no stack)"),
                state->rank);
}

static int compare_children(const void *left, const void *right, void *tree)
{
    const struct node *first = &((struct tree *)tree)->nodes.items[*(const size_t *)left];
    const struct node *second = &((struct tree *)tree)->nodes.items[*(const size_t *)right];
    int order = COMPARE(first->ranks.count, second->ranks.count);
    return order ? order : COMPARE(first->ranks.items[0], second->ranks.items[0]);
}

/* Returns the node at which its ranks part, or some of them end. */
static struct node *add_branch(struct tree *tree, struct node *node, size_t level,
                               stack_branch_vector *branches)
{
    struct text frames = {0};
    char *list = text_rank_list(&node->ranks);
    text_add(&frames, "%s", names_text(&tree->labels, node->label));
    while (node->children.count == 1 &&
           tree->nodes.items[node->children.items[0]].ranks.count == node->ranks.count) {
        node = &tree->nodes.items[node->children.items[0]];
        text_add(&frames, " > %s", names_text(&tree->labels, node->label));
    }
    *VECTOR_ADD(*branches) = (struct stack_branch){level, text_ranks(list), text_release(&frames)};
    free(list);
    return node;
}

struct visit {
    size_t node;
    size_t level;
};

static stack_branch_vector list_branches(struct tree *tree)
{
    stack_branch_vector branches = {0};
    VECTOR(struct visit) pending = {0};
    struct node *node = tree->nodes.items;
    for (size_t level = 0;;) {
        if (node->children.count)
            qsort_r(node->children.items, node->children.count, sizeof(size_t), compare_children,
                    tree);
        for (size_t child = node->children.count; child-- > 0;)
            *VECTOR_ADD(pending) = (struct visit){node->children.items[child], level};
        if (!pending.count)
            break;
        struct visit next = pending.items[--pending.count];
        node = add_branch(tree, &tree->nodes.items[next.node], next.level, &branches);
        level = next.level + 1;
    }
    free(pending.items);
    return branches;
}

stack_branch_vector stack_tree_build(const struct summary *summary)
{
    bool has_callers = false;
    VECTOR_EACH (state, summary->states)
        has_callers |= paths_has_callers(summary, state->path);
    if (!has_callers)
        return (stack_branch_vector){0};
    struct tree tree = {.frame_labels = memory_array(summary->frames.count, sizeof(uint32_t))};
    VECTOR_ADD(tree.nodes)->label = 0;
    VECTOR_EACH (state, summary->states) {
        if (states_stance(summary, state).kind != STANCE_EXITED)
            add_stack(&tree, summary, state);
    }
    stack_branch_vector branches = list_branches(&tree);
    VECTOR_EACH (node, tree.nodes) {
        free(node->ranks.items);
        free(node->children.items);
    }
    free(tree.nodes.items);
    free(tree.frame_labels);
    names_clear(&tree.labels);
    map_clear(&tree.places);
    return branches;
}

void stack_tree_clear(stack_branch_vector *branches)
{
    VECTOR_EACH (branch, *branches)
        free(branch->frames);
    free(branches->items);
    *branches = (stack_branch_vector){0};
}
