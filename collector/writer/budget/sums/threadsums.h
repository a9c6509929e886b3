/* Turns one thread's samples of stacks and its spans of time into sums of paths, by the rules that
 * a merge has for samples with rows. */
#ifndef RANKSKEW_BUDGET_THREADSUMS_H
#define RANKSKEW_BUDGET_THREADSUMS_H

#include "collector/writer/budget/sums/pathsums.h"
#include "collector/writer/budget/sums/scene.h"

enum {
    /* A block is a time for which the thread stays blocked. Blocks are sorted into sizes, each
     * four times as long as the next. */
    BLOCK_SIZES = 32
};

/* A sample of a running thread, or a look at a blocked one. */
struct timed_stack {
    int64_t time_ns;
    struct path_key key;
};

typedef LIST(struct timed_stack) stack_list;

/* It starts as zeros, but for `id`. */
struct thread_sums {
    uint32_t id; /* as in struct path_key */
    /* These wait for the span in which they lie: */
    stack_list running;
    stack_list blocked;
    int64_t ran_ns; /* since the last sample that has had its span */
    struct period last_block;
    uint32_t last_block_path;
    uint32_t path_by_size[BLOCK_SIZES]; /* of the last block that was looked at */
    int64_t unplaced_ns[BLOCK_SIZES];   /* of blocks before the first such one */
};

/* Where the sums go. */
struct path_sink {
    struct pathsums *paths;
    const struct scene *scene;
    struct grid grid;
    bool is_main;
};

/* A sample of the running thread stands for `period_ns`. A look at a blocked one has 0. */
void threadsums_add_stack(struct thread_sums *thread, const struct path_sink *sink, int64_t time_ns,
                          uint32_t path, int64_t period_ns);

/* Call it after the stacks that lie in the span have been added. */
void threadsums_add_span(struct thread_sums *thread, const struct path_sink *sink,
                         enum thread_state state, struct period span);

#endif
