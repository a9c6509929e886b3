#include "collector/writer/budget/sums/scene.h"

#include <string.h>

/* A sample reaches the journal within about a second. */
#define REMEMBERED_NS (3 * NS_PER_S)

/* A shorter run of polls has no sleep in it. */
#define SLEEPING_POLLS_NS (50 * NS_PER_US)

enum {
    PERIOD_LIMIT = 1 << 17
};

static size_t first_ending_after(const struct periods *periods, int64_t time_ns)
{
    size_t first = 0;
    for (size_t end = periods->ended.count; first < end;) {
        size_t middle = (first + end) / 2;
        if (periods->ended.items[middle].to_ns <= time_ns)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static void forget_first(struct periods *periods, size_t count)
{
    periods->ended.count -= count;
    if (count)
        memmove(periods->ended.items, periods->ended.items + count,
                periods->ended.count * sizeof(struct period));
}

/* Joins the time with the periods that it touches. Runs of polls at several sites overlap, and each
 * commit shows the unfinished ones again, so the time may lie before the latest period. */
static void add_period(struct periods *periods, struct period time)
{
    if (periods->ended.count == PERIOD_LIMIT)
        forget_first(periods, PERIOD_LIMIT / 4);
    size_t count = periods->ended.count;
    size_t first = first_ending_after(periods, time.from_ns - 1);
    size_t end = first;
    for (; end < count && periods->ended.items[end].from_ns <= time.to_ns; end++) {
        time.from_ns = min_i64(time.from_ns, periods->ended.items[end].from_ns);
        time.to_ns = max_i64(time.to_ns, periods->ended.items[end].to_ns);
    }
    LIST_ADD(periods->ended);
    struct period *place = &periods->ended.items[first];
    memmove(place + 1, &periods->ended.items[end], (count - end) * sizeof *place);
    *place = time;
    periods->ended.count -= end - first;
}

void scene_see(struct scene *scene, uint64_t header, struct period time, bool is_main)
{
    unsigned action = header_action(header);
    bool is_open = header_flags(header) & ROW_UNFINISHED;
    if (header_flags(header) & (ROW_EXTRA | ROW_PAUSED))
        return;
    if (action == ACTION_INIT && !is_open) {
        scene->window.from_ns = time.to_ns;
    } else if (action == ACTION_FINALIZE) {
        scene->window.to_ns = time.from_ns;
    } else if (action == ACTION_PAUSE) {
        scene->pauses.open_since_ns = time.from_ns;
    } else if (action == ACTION_RESUME && scene->pauses.open_since_ns) {
        add_period(&scene->pauses, (struct period){scene->pauses.open_since_ns, time.from_ns});
        scene->pauses.open_since_ns = 0;
    } else if (action == ACTION_GPU_WAIT && is_main && is_open) {
        scene->gpu_waits.open_since_ns = time.from_ns;
    } else if (action == ACTION_GPU_WAIT && is_main) {
        add_period(&scene->gpu_waits, time);
    } else if (action == ACTION_POLLS && is_main && time.to_ns - time.from_ns > SLEEPING_POLLS_NS) {
        add_period(&scene->polls, time);
    }
}

void scene_move_on(struct scene *scene, int64_t now_ns)
{
    struct periods *const all[] = {&scene->pauses, &scene->gpu_waits, &scene->polls};
    for (size_t index = 0; index < COUNT_OF(all); index++)
        forget_first(all[index], first_ending_after(all[index], now_ns - REMEMBERED_NS));
    scene->gpu_waits.open_since_ns = 0;
}

int64_t periods_overlap_ns(const struct periods *periods, struct period time)
{
    int64_t open_ns =
        periods->open_since_ns ? max_i64(periods->open_since_ns, time.from_ns) : time.to_ns;
    int64_t sum_ns = max_i64(0, time.to_ns - open_ns);
    for (size_t index = first_ending_after(periods, time.from_ns);
         index < periods->ended.count && periods->ended.items[index].from_ns < time.to_ns;
         index++) {
        const struct period *period = &periods->ended.items[index];
        sum_ns += min_i64(period->to_ns, time.to_ns) - max_i64(period->from_ns, time.from_ns);
    }
    return sum_ns;
}

int64_t scene_clip(const struct scene *scene, struct period *time)
{
    time->from_ns = max_i64(time->from_ns, scene->window.from_ns);
    time->to_ns = min_i64(time->to_ns, scene->window.to_ns);
    return time->to_ns > time->from_ns
               ? time->to_ns - time->from_ns - periods_overlap_ns(&scene->pauses, *time)
               : 0;
}
