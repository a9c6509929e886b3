#include "collector/writer/budget/sums/threadsums.h"

#include <string.h>

enum {
    WAITING_LIMIT = 1 << 13 /* is reached only where a thread's states are not recorded */
};

static void forget_first(stack_list *list, size_t count)
{
    list->count -= count;
    if (count)
        memmove(list->items, list->items + count, list->count * sizeof *list->items);
}

static void remember(stack_list *list, struct timed_stack stack)
{
    if (list->count == WAITING_LIMIT)
        forget_first(list, WAITING_LIMIT / 2);
    *LIST_ADD(*list) = stack;
}

void threadsums_add_stack(struct thread_sums *thread, const struct path_sink *sink, int64_t time_ns,
                          uint32_t path, int64_t period_ns)
{
    struct timed_stack stack = {time_ns, {.path = path, .thread = thread->id}};
    struct period instant = {time_ns, time_ns + 1};
    if (!period_ns) {
        remember(&thread->blocked, stack);
    } else if (scene_clip(sink->scene, &instant)) {
        if (sink->is_main && periods_overlap_ns(&sink->scene->gpu_waits, instant))
            stack.key.flags = PATH_SUM_IS_WAITING;
        struct path_sum *sum = pathsums_find(sink->paths, stack.key);
        sum->samples++;
        sum->ns += period_ns;
        bins_add(&sum->bins, sink->grid, time_ns, time_ns, (double)period_ns);
        remember(&thread->running, stack);
    }
}

/* The kernel takes no samples of its own time, so a sample also stands for all that its thread has
 * run since the one before. */
static void add_run(struct thread_sums *thread, const struct path_sink *sink, struct period span)
{
    size_t count = 0;
    for (; count < thread->running.count && thread->running.items[count].time_ns <= span.to_ns;
         count++) {
        const struct timed_stack *sample = &thread->running.items[count];
        pathsums_find(sink->paths, sample->key)->ran_ns +=
            thread->ran_ns +
            scene_clip(sink->scene, &(struct period){span.from_ns, sample->time_ns});
        thread->ran_ns = 0;
        span.from_ns = max_i64(span.from_ns, sample->time_ns);
    }
    forget_first(&thread->running, count);
    thread->ran_ns += scene_clip(sink->scene, &span);
}

static void add_blocked(const struct thread_sums *thread, const struct path_sink *sink,
                        uint32_t path, unsigned flags, int64_t time_ns)
{
    if (time_ns > 0)
        pathsums_find(sink->paths,
                      (struct path_key){path, thread->id, 0, PATH_SUM_IS_BLOCKED | flags})
            ->ns += time_ns;
}

/* `path` is 0 for a block that fell between two looks. It takes the path of the last block of its
 * size that was looked at, or else of the next such block. */
static void place(struct thread_sums *thread, const struct path_sink *sink, struct period time,
                  uint32_t path)
{
    size_t size =
        (size_t)__builtin_clzll((uint64_t)(time.to_ns - thread->last_block.from_ns) | 1) / 2;
    int64_t time_ns = scene_clip(sink->scene, &time);
    path = path ? path : thread->path_by_size[size];
    thread->path_by_size[size] = path;
    if (!path) {
        thread->unplaced_ns[size] += time_ns;
        return;
    }
    int64_t waiting_ns = 0;
    if (sink->is_main && time_ns)
        waiting_ns = min_i64(time_ns, periods_overlap_ns(&sink->scene->gpu_waits, time) +
                                          periods_overlap_ns(&sink->scene->polls, time));
    add_blocked(thread, sink, path, PATH_SUM_IS_WAITING, waiting_ns);
    add_blocked(thread, sink, path, 0, time_ns - waiting_ns + thread->unplaced_ns[size]);
    thread->unplaced_ns[size] = 0;
}

/* A long block comes in several spans. A span may also be the sum of short blocks, and so have
 * several paths. Each path holds until the next look. */
static void add_block(struct thread_sums *thread, const struct path_sink *sink, struct period span)
{
    bool goes_on = span.from_ns <= thread->last_block.to_ns;
    uint32_t path = goes_on ? thread->last_block_path : 0;
    thread->last_block =
        (struct period){goes_on ? thread->last_block.from_ns : span.from_ns, span.to_ns};
    size_t count = 0;
    for (; count < thread->blocked.count && thread->blocked.items[count].time_ns <= span.to_ns;
         count++) {
        const struct timed_stack *look = &thread->blocked.items[count];
        if (look->time_ns < thread->last_block.from_ns)
            continue;
        if (path && look->time_ns > span.from_ns) {
            place(thread, sink, (struct period){span.from_ns, look->time_ns}, path);
            span.from_ns = look->time_ns;
        }
        path = look->key.path;
    }
    forget_first(&thread->blocked, count);
    place(thread, sink, span, path);
    thread->last_block_path = path;
}

void threadsums_add_span(struct thread_sums *thread, const struct path_sink *sink,
                         enum thread_state state, struct period span)
{
    if (state == THREAD_RUNNING)
        add_run(thread, sink, span);
    else if (state == THREAD_BLOCKED)
        add_block(thread, sink, span);
}
