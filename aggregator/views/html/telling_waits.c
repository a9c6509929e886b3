#include "aggregator/views/html/telling_waits.h"

#include "aggregator/views/html/marks.h"

enum {
    SLICES = 64,
    RANKS_READ = 4, /* for one finding */
};

/* The waits among which a scene's is chosen. Many ranks wait for one cause at the same moment, so
 * only the longest wait of each slice of time is kept. */
struct contest {
    struct timeline_call waits[SLICES];
    int64_t in_cause_ns[SLICES]; /* how much of each wait its late rank spent in the cause */
    const struct finding_row *finding;
    int32_t rank; /* whose marks are being read */
};

static void keep_longer(struct timeline_call *kept, const struct timeline_call *call)
{
    if (call->wait_ns > kept->wait_ns)
        *kept = *call;
}

static int compare_waits(const void *left, const void *right)
{
    return COMPARE(((const struct timeline_call *)right)->wait_ns,
                   ((const struct timeline_call *)left)->wait_ns);
}

/* Returns a contest of all waits, and then one for each finding. The caller frees them. */
static struct contest *hold_contests(const struct page_source *source)
{
    size_t count = 1 + source->culprits.finding_count;
    struct contest *contests = memory_array(count, sizeof *contests);
    int64_t slice_ns = (source->end_ns - source->start_ns) / SLICES + 1;
    for (size_t row = 0; row < source->summary->ranks.count; row++) {
        struct timeline_cursor cursor = timelinereader_seek(source->reader, TIMELINE_CALLS, row);
        for (const struct timeline_call *call; (call = timelinereader_next(&cursor));) {
            if (call->wait_ns <= timeline_hidden_ns(call) || call->start_ns < source->start_ns ||
                call->start_ns >= source->end_ns)
                continue;
            uint64_t slice =
                min_u64((uint64_t)((call->start_ns - source->start_ns) / slice_ns), SLICES - 1);
            uint64_t entered = culprits_findings_of(&source->culprits, call->late_rank) << 1 | 1;
            for (size_t index = 0; entered >> index; index++) {
                if (entered >> index & 1)
                    keep_longer(&contests[index].waits[slice], call);
            }
        }
    }
    for (size_t index = 0; index < count; index++)
        qsort(contests[index].waits, SLICES, sizeof(struct timeline_call), compare_waits);
    return contests;
}

static void credit_mark(void *context, const struct mark *mark)
{
    struct contest *contest = context;
    if (!mark->name ||
        (mark->name != contest->finding->cause && mark->name != contest->finding->part))
        return;
    for (size_t slice = 0; slice < SLICES; slice++) {
        const struct timeline_call *wait = &contest->waits[slice];
        int64_t from_ns = max_i64(mark->start_ns, wait->start_ns);
        int64_t to_ns = min_i64(mark->start_ns + mark->duration_ns, wait->start_ns + wait->wait_ns);
        if (wait->late_rank == contest->rank)
            contest->in_cause_ns[slice] += max_i64(0, to_ns - from_ns);
    }
}

static void look_for_cause(const struct page_source *source, struct contest *contest)
{
    const struct summary *summary = source->summary;
    struct map read = {0};
    for (size_t slice = 0; slice < SLICES && read.count < RANKS_READ; slice++) {
        contest->rank = contest->waits[slice].late_rank;
        const struct rank_row *row = summary_rank(summary, contest->rank);
        if (!row || !contest->waits[slice].wait_ns || map_get(&read, (uint32_t)contest->rank))
            continue;
        map_set(&read, (uint32_t)contest->rank, 1);
        marks_read(source, (size_t)(row - summary->ranks.items), credit_mark, contest);
    }
    map_clear(&read);
}

/* Waits of different ranks that overlap in time would make the same picture. */
static bool is_taken(const struct telling_waits *found, const struct timeline_call *wait)
{
    for (size_t index = 0; index < CULPRITS_FINDING_LIMIT; index++) {
        const struct timeline_call *taken = &found->of_finding[index];
        if (taken->wait_ns && taken->late_rank == wait->late_rank &&
            taken->start_ns < wait->start_ns + wait->wait_ns &&
            wait->start_ns < taken->start_ns + taken->wait_ns)
            return true;
    }
    return false;
}

static struct timeline_call choose(const struct telling_waits *found, const struct contest *contest)
{
    struct timeline_call best = {0};
    int64_t best_ns = -1;
    for (size_t slice = 0; slice < SLICES && contest->waits[slice].wait_ns; slice++) {
        if (contest->in_cause_ns[slice] > best_ns && !is_taken(found, &contest->waits[slice])) {
            best = contest->waits[slice];
            best_ns = contest->in_cause_ns[slice];
        }
    }
    return best;
}

struct telling_waits telling_waits_find(const struct page_source *source)
{
    struct telling_waits found = {0};
    struct contest *contests = hold_contests(source);
    for (size_t index = 0; index < source->culprits.finding_count; index++) {
        struct contest *contest = &contests[1 + index];
        if (findings_is_hang(source->summary, index))
            continue;
        contest->finding = &source->summary->findings.items[index];
        look_for_cause(source, contest);
        found.of_finding[index] = choose(&found, contest);
    }
    for (size_t index = 0; index < TELLING_WORST_WAITS; index++) {
        if (!is_taken(&found, &contests->waits[index]))
            found.worst[index] = contests->waits[index];
    }
    free(contests);
    return found;
}
