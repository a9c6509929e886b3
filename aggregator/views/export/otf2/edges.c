#include "aggregator/views/export/otf2/edges.h"

#include "aggregator/summary/coverage.h"

#include "aggregator/views/export/otf2/collectives.h"
#include "common/format/record.h"

static uint64_t key_of(const struct message_end *end)
{
    return map_mix(map_mix(map_mix(1, map_pair((uint32_t)end->from, (uint32_t)end->to)),
                           map_pair((uint32_t)end->tag, end->is_receive)),
                   (uint64_t)end->time_ns);
}

/* Adds 1 to the key's count, and returns the count that it had before. */
static uint64_t count_up(struct map *counts, uint64_t key)
{
    uint64_t count = map_get(counts, key);
    map_set(counts, key, count + 1);
    return count;
}

static void find_halves(struct edges *edges, const struct export_job *job, size_t row)
{
    struct timeline_cursor cursor = timelinereader_seek(job->reader, TIMELINE_TRANSFERS, row);
    for (const struct timeline_transfer *sent = NULL; (sent = timelinereader_next(&cursor));) {
        bool has_receive = selection_has_time(&job->selection, sent->receive_ns);
        struct message_end end = {sent->from, sent->to, sent->tag, has_receive,
                                  has_receive ? sent->receive_ns : sent->send_ns};
        if (has_receive != selection_has_time(&job->selection, sent->send_ns))
            count_up(&edges->halves, key_of(&end));
    }
}

static uint64_t membership(const struct edges *edges, int32_t rank, uint32_t communicator)
{
    return map_pair((uint32_t)rank, groups_identity(edges->groups, communicator));
}

static void count_collectives(struct edges *edges, const struct export_job *job, size_t row,
                              struct map *known)
{
    struct timeline_cursor cursor =
        timelinereader_seek_calls(job->reader, row, 0, job->selection.to_ns);
    for (const struct timeline_call *call = NULL; (call = timelinereader_next(&cursor));) {
        if ((call->action != ACTION_COLLECTIVE && call->action != ACTION_POST_COLLECTIVE) ||
            !call->count || !groups_find(edges->groups, call->communicator) ||
            !collective_find(job->summary, call->name, known))
            continue;
        uint64_t key = membership(edges, call->rank, call->communicator);
        if (call->start_ns + call->duration_ns < job->selection.to_ns)
            count_up(&edges->ended, key);
        if (call->start_ns >= job->selection.from_ns)
            continue;
        uint64_t count = count_up(&edges->begun, key) + 1;
        uint32_t identity = groups_identity(edges->groups, call->communicator);
        map_set(&edges->firsts, identity, max_u64(map_get(&edges->firsts, identity), count + 1));
    }
}

void edges_find(struct edges *edges, const struct groups *groups)
{
    const struct export_job *job = groups->archive->job;
    bool is_window = job->selection.from_ns > 0 || job->selection.to_ns < INT64_MAX;
    *edges = (struct edges){.groups = groups, .exist = is_window || !job->summary->facts.complete};
    VECTOR_EACH (rank, job->summary->ranks)
        edges->exist |= rank->trace_end_ns != UNKNOWN;
    edges->are_everywhere = coverage_has_windows(job->summary);
    struct map known = {0};
    for (size_t row = 0; edges->exist && row < job->summary->ranks.count; row++) {
        if (!export_takes_rank(job, row))
            continue;
        if (is_window)
            find_halves(edges, job, row);
        count_collectives(edges, job, row, &known);
    }
    map_clear(&known);
}

void edges_clear(struct edges *edges)
{
    map_clear(&edges->halves);
    map_clear(&edges->begun);
    map_clear(&edges->ended);
    map_clear(&edges->firsts);
    map_clear(&edges->limits);
}

bool edges_keep_message(struct edges *edges, const struct message_end *end)
{
    uint64_t count = edges->halves.count ? map_get(&edges->halves, key_of(end)) : 0;
    if (count)
        map_set(&edges->halves, key_of(end), count - 1);
    return count == 0 && !edges->are_everywhere;
}

static uint64_t fewest_ended(const struct edges *edges, uint32_t communicator,
                             struct timeline_members members)
{
    uint64_t fewest = INT64_MAX;
    for (uint64_t row = members.first; row < members.first + members.count; row++) {
        int32_t rank = edges->groups->members[row];
        if (map_get(&edges->groups->archive->places, (uint64_t)rank))
            fewest = min_u64(fewest, map_get(&edges->ended, membership(edges, rank, communicator)));
    }
    return fewest;
}

bool edges_keep_collective(struct edges *edges, int32_t rank, uint32_t communicator)
{
    if (!edges->exist || edges->are_everywhere)
        return !edges->are_everywhere;
    const struct timeline_communicator *sides = &edges->groups->communicators[communicator];
    uint32_t identity = groups_identity(edges->groups, communicator);
    if (!map_get(&edges->limits, identity))
        map_set(&edges->limits, identity,
                1 + min_u64(fewest_ended(edges, communicator, sides->members),
                            fewest_ended(edges, communicator, sides->peers)));
    uint64_t number = count_up(&edges->begun, membership(edges, rank, communicator)) + 1;
    return number >= map_get(&edges->firsts, identity) &&
           number < map_get(&edges->limits, identity);
}
