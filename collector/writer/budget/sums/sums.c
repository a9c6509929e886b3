#include "collector/writer/budget/sums/sums.h"

#include "collector/writer/budget/sums/threadsums.h"
#include "common/format/reduction.h"

/* Each commit writes the sums into its PIECE_STATE, which has one sum of each kind for so many
 * bytes of the budget. Together they take about a twentieth of the budget at most. */
enum {
    BYTES_FOR_EACH_PATH = 1024,
    BYTES_FOR_EACH_COUNTER = 2048,
    BYTES_FOR_EACH_THREAD = 4096,
    BYTES_FOR_EACH_BINNED_COUNTER = 8192,
    BYTES_FOR_EACH_BINNED_PATH = 16384,
    /* Each commit rewrites all sums, so a larger budget has no more of them than this one. */
    LARGEST_BYTES = 8 << 20,
};

struct counter {
    uint32_t id;
    enum counter_kind kind;
    enum thread_state state;
    int64_t period_ns;
    uint32_t thread;      /* 1 + a place in `threads`, or 0 if it is no thread's */
    bool grows_in_window; /* as in a merge, its growth before the window does not count */
    struct reduction reduction;
    struct bins *bins; /* the amounts and then their weights, or NULL */
};

struct waiting_sample {
    struct counter_reading reading;
    uint32_t counter; /* its place */
};

struct sums {
    const struct press *press;
    struct time_profile *profile;
    uint64_t budget_bytes;
    int64_t now_ns; /* at the last commit */
    int64_t restarted_ns;
    struct grid grid;
    struct scene scene;
    struct pathsums paths;
    LIST(struct waiting_sample) waiting;
    LIST(struct counter) counters;
    size_t unthreaded_count;
    LIST(struct thread_sums) threads; /* the first stands for those that found no room */
    struct handlemap counter_places;
    struct handlemap thread_places; /* by tid */
    struct handlemap tids;          /* by the number that a thread's calls bear */
    bool is_short;
};

struct sums *sums_create(const struct press *press, struct time_profile *profile,
                         uint64_t budget_bytes)
{
    struct sums *sums = list_allocate(sizeof *sums);
    *sums = (struct sums){.press = press,
                          .profile = profile,
                          .budget_bytes = min_u64(budget_bytes, LARGEST_BYTES),
                          .grid = {profile->start_ns, profile->shift},
                          .scene.window = {profile->start_ns, INT64_MAX},
                          .counter_places.value_bytes = sizeof(uint32_t),
                          .thread_places.value_bytes = sizeof(uint32_t),
                          .tids.value_bytes = sizeof(int64_t)};
    *LIST_ADD(sums->threads) = (struct thread_sums){0};
    return sums;
}

static int64_t main_tid(const struct sums *sums)
{
    const int64_t *tid = handlemap_find(&sums->tids, press_main_thread(sums->press));
    return tid ? *tid : sums->press->drain->journal->header->identity.pid;
}

/* The threads that were too brief to follow have the tid 0, which no map has as a key. */
static uint64_t key_of_tid(int64_t tid)
{
    return (uint64_t)(uint32_t)tid + 1;
}

/* Returns 1 + the thread's place in `threads`. A new thread is known by the id of `counter`. */
static uint32_t find_thread(struct sums *sums, int64_t tid, uint32_t counter)
{
    const uint32_t *known = handlemap_find(&sums->thread_places, key_of_tid(tid));
    if (known)
        return *known;
    if (sums->threads.count > sums->budget_bytes / BYTES_FOR_EACH_THREAD && tid != main_tid(sums)) {
        sums->is_short = true;
        return 1;
    }
    *LIST_ADD(sums->threads) = (struct thread_sums){.id = counter};
    return *(uint32_t *)list_sure(handlemap_insert(&sums->thread_places, key_of_tid(tid))) =
               (uint32_t)sums->threads.count;
}

static void define_counter(struct sums *sums, const struct definition_row *row, const char *text)
{
    static const char lost[] = "\t" COUNTER_NAME_LOST_STACKS;
    struct counter counter = {.id = row->id,
                              .kind = (enum counter_kind)row->values[COUNTER_KIND],
                              .state = (enum thread_state)row->values[COUNTER_STATE],
                              .period_ns = row->values[COUNTER_PERIOD_NS],
                              .grows_in_window = row->text_bytes == strlen(lost) &&
                                                 memcmp(text, lost, strlen(lost)) == 0};
    if (row->values[COUNTER_SCOPE] == SCOPE_THREAD) {
        counter.thread = find_thread(sums, row->values[COUNTER_THREAD], row->id);
    } else if (sums->unthreaded_count++ >= sums->budget_bytes / BYTES_FOR_EACH_COUNTER) {
        sums->is_short = true;
        return;
    } else if (sums->unthreaded_count <= sums->budget_bytes / BYTES_FOR_EACH_BINNED_COUNTER) {
        counter.bins = list_allocate(2 * sizeof *counter.bins);
    }
    *(uint32_t *)list_sure(handlemap_insert(&sums->counter_places, row->id)) =
        (uint32_t)sums->counters.count;
    *LIST_ADD(sums->counters) = counter;
}

void sums_define(struct sums *sums, const struct definition_row *row, const char *text)
{
    struct period *window = &sums->scene.window;
    if (row->kind == DEFINE_COUNTER && row->id)
        define_counter(sums, row, text);
    if (row->kind == DEFINE_THREAD && row->id)
        *(int64_t *)list_sure(handlemap_insert(&sums->tids, row->id)) = row->values[THREAD_TID];
    if (row->kind == DEFINE_RESTART)
        sums->restarted_ns = row->time_ns;
    /* After a restart, the time since the end of MPI counts after all. The part up to the last
     * commit was not summed, so the window's start moves on by as much, to keep its length true. */
    if (row->kind == DEFINE_RESTART && window->to_ns < INT64_MAX)
        *window =
            (struct period){window->from_ns + max_i64(0, sums->now_ns - window->to_ns), INT64_MAX};
}

/* The time before MPI_Init has returned does not count after all. */
static void start_afresh(struct sums *sums)
{
    pathsums_clear(&sums->paths);
    LIST_EACH (thread, sums->threads) {
        thread->running.count = 0;
        thread->ran_ns = 0;
        memset(thread->unplaced_ns, 0, sizeof thread->unplaced_ns);
    }
    LIST_EACH (counter, sums->counters) {
        if (counter->thread)
            counter->reduction = (struct reduction){.previous = counter->reduction.previous};
        if (counter->grows_in_window)
            counter->reduction.growth = 0;
    }
}

void sums_see_call(struct sums *sums, uint64_t header, struct period time)
{
    /* Definitions are drained first, so an end of MPI may come after the restart that follows it.
     */
    if (header_action(header) == ACTION_FINALIZE && time.from_ns < sums->restarted_ns)
        return;
    int64_t since_ns = sums->scene.window.from_ns;
    scene_see(&sums->scene, header, time, header_thread(header) == press_main_thread(sums->press));
    if (sums->scene.window.from_ns != since_ns)
        start_afresh(sums);
}

static void add_reading(const struct sums *sums, struct counter *counter,
                        struct counter_reading reading)
{
    struct reduction *reduction = &counter->reduction;
    if (!reduction->samples)
        *reduction = reduction_begin(reading);
    struct counter_reading before = reduction->previous;
    bool is_gauge = counter->kind == COUNTER_GAUGE;
    reduction_add(reduction, is_gauge, reading, 1, true);
    if (counter->grows_in_window && reading.time_ns < sums->scene.window.from_ns)
        reduction->growth = 0;
    if (!counter->bins)
        return;
    int64_t from_ns = is_gauge ? reading.time_ns : before.time_ns;
    bins_add(&counter->bins[0], sums->grid, from_ns, reading.time_ns,
             is_gauge ? reading.value : reading.value - before.value);
    bins_add(&counter->bins[1], sums->grid, from_ns, reading.time_ns,
             is_gauge ? 1 : seconds_from_ns(reading.time_ns - from_ns));
}

/* For a total of a thread. Its growth between two samples is spread evenly over that time. */
static void add_growth(const struct sums *sums, struct reduction *reduction,
                       struct counter_reading reading)
{
    struct counter_reading before = reduction->previous;
    struct period step = {before.time_ns, reading.time_ns};
    int64_t counted_ns = before.time_ns ? scene_clip(&sums->scene, &step) : 0;
    reduction->previous = reading;
    if (!counted_ns || reading.value <= before.value)
        return;
    reduction->samples++;
    double share = (double)counted_ns / (double)(reading.time_ns - before.time_ns);
    reduction->growth += (double)(int64_t)((reading.value - before.value) * share + 0.5);
}

static void add_span(const struct sums *sums, struct reduction *reduction, struct period span)
{
    int64_t counted_ns = scene_clip(&sums->scene, &span);
    if (!counted_ns)
        return;
    if (!reduction->samples++)
        reduction->first_ns = span.from_ns;
    reduction->previous.time_ns = span.to_ns;
    reduction->covered_ns += (double)counted_ns;
}

static void add_to_thread(struct sums *sums, struct counter *counter,
                          struct counter_reading reading, bool is_main)
{
    struct thread_sums *thread = &sums->threads.items[counter->thread - 1];
    const struct path_sink sink = {&sums->paths, &sums->scene, sums->grid, is_main};
    if (counter->kind == COUNTER_PATH && counter->period_ns > 0)
        threadsums_add_stack(thread, &sink, reading.time_ns, (uint32_t)reading.value,
                             counter->period_ns);
    if (!thread->id)
        return;
    if (counter->kind == COUNTER_BLOCKED_PATH)
        threadsums_add_stack(thread, &sink, reading.time_ns, (uint32_t)reading.value, 0);
    if (counter->kind == COUNTER_TOTAL)
        add_growth(sums, &counter->reduction, reading);
    if (counter->kind != COUNTER_SPENT || counter->state > THREAD_BLOCKED)
        return;
    struct period span = {reading.time_ns - (int64_t)reading.value, reading.time_ns};
    add_span(sums, &counter->reduction, span);
    threadsums_add_span(thread, &sink, counter->state, span);
    if (is_main)
        time_profile_add(sums->profile, PROFILE_STATES_NS + counter->state, span.from_ns,
                         span.to_ns, span.to_ns - span.from_ns);
}

static void reach(struct sums *sums, int64_t time_ns)
{
    while (grid_grow_towards(&sums->grid, time_ns)) {
        pathsums_fold_bins(&sums->paths);
        LIST_EACH (counter, sums->counters) {
            for (size_t which = 0; counter->bins && which < 2; which++)
                bins_fold(&counter->bins[which]);
        }
    }
}

void sums_take(struct sums *sums, const struct sample_record *sample, int64_t now_ns)
{
    const uint32_t *place = handlemap_find(&sums->counter_places, sample->counter);
    if (!place || !isfinite(sample->value))
        return;
    struct counter *counter = &sums->counters.items[*place];
    struct counter_reading reading = {sample->time_ns, sample->value};
    if (counter->thread) {
        *LIST_ADD(sums->waiting) = (struct waiting_sample){reading, *place};
    } else if (counter->kind == COUNTER_GAUGE || counter->kind == COUNTER_TOTAL) {
        reach(sums, now_ns);
        add_reading(sums, counter, reading);
    }
}

static void add_waiting(struct sums *sums, uint32_t main_thread, bool takes_spans)
{
    LIST_EACH (sample, sums->waiting) {
        struct counter *counter = &sums->counters.items[sample->counter];
        if ((counter->kind == COUNTER_SPENT) == takes_spans)
            add_to_thread(sums, counter, sample->reading, counter->thread == main_thread);
    }
}

void sums_settle(struct sums *sums, struct frames *frames, int64_t now_ns, mention_list *mentions)
{
    const uint32_t *main_thread = handlemap_find(&sums->thread_places, key_of_tid(main_tid(sums)));
    sums->now_ns = now_ns;
    reach(sums, now_ns);
    add_waiting(sums, main_thread ? *main_thread : 0, false);
    add_waiting(sums, main_thread ? *main_thread : 0, true);
    sums->waiting.count = 0;
    scene_move_on(&sums->scene, now_ns);
    pathsums_choose(&sums->paths, frames, now_ns,
                    main_thread ? sums->threads.items[*main_thread - 1].id : 0,
                    sums->budget_bytes / BYTES_FOR_EACH_PATH, mentions);
}

static void write_counter(const struct counter *counter, struct store *state)
{
    const struct reduction *sum = &counter->reduction;
    store_define(
        state,
        &(struct definition_row){.kind = NOTED_COUNTER_SUM,
                                 .id = counter->id,
                                 .time_ns = sum->previous.time_ns,
                                 .values = {[COUNTER_SUM_SAMPLES] = (int64_t)sum->samples,
                                            [COUNTER_SUM_SINCE_NS] = sum->first_ns,
                                            [COUNTER_SUM_COVERED_NS] = (int64_t)sum->covered_ns,
                                            [COUNTER_SUM_GROWTH] = noted_from_real(sum->growth),
                                            [COUNTER_SUM_OF_VALUES] = noted_from_real(sum->sum),
                                            [COUNTER_SUM_MIN] = noted_from_real(sum->min),
                                            [COUNTER_SUM_MAX] = noted_from_real(sum->max)}},
        "");
    if (counter->bins)
        bins_write(&counter->bins[0], &counter->bins[1], state);
}

void sums_write(const struct sums *sums, const struct frames *frames, struct store *state)
{
    store_define(
        state,
        &(struct definition_row){.kind = NOTED_SUMMED,
                                 .time_ns = min_i64(sums->now_ns, sums->scene.window.to_ns),
                                 .values = {[SUMMED_SINCE_NS] = sums->scene.window.from_ns,
                                            [SUMMED_BINS_SINCE_NS] = sums->grid.start_ns,
                                            [SUMMED_BIN_NS] = INT64_C(1) << sums->grid.shift}},
        "");
    LIST_EACH (counter, sums->counters) {
        if (counter->reduction.samples)
            write_counter(counter, state);
    }
    pathsums_write(&sums->paths, frames, sums->budget_bytes / BYTES_FOR_EACH_BINNED_PATH, state);
}

bool sums_are_short(const struct sums *sums)
{
    return sums->is_short;
}
