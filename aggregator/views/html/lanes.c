/* The events of the timeline's scenes. A lane is one rank in one scene. */
#include "aggregator/summary/coverage.h"
#include "aggregator/views/html/longest.h"
#include "aggregator/views/html/scenes.h"

enum {
    WHOLE_RUN_MARKS = 20000,
    SCENE_MARKS = 5000,
    ALL_SCENES_MARKS = 35000, /* for all scenes together, except that of the whole run */
    PATH_MARKS = 1500,
    NAME_LIMIT = 1000,
    GAP_LIMIT = 200,
};

struct lane {
    const struct scene *scene;
    json_t *siblings;
    struct longest events;
    struct longest states;
    struct longest messages;
    struct map call_ends; /* of the calls that were kept */
};

typedef VECTOR(struct lane) lane_vector;

struct cast {
    const struct summary *summary;
    json_t *names;
    struct map name_places;
    struct map meetings; /* numbers them from 1 */
};

static bool overlaps(const struct scene *scene, const struct mark *mark)
{
    return mark->start_ns <= scene->end_ns && mark->start_ns + mark->duration_ns >= scene->start_ns;
}

static void offer(void *lanes, const struct mark *mark)
{
    VECTOR_EACH (lane, *(lane_vector *)lanes) {
        if (overlaps(lane->scene, mark))
            longest_offer(mark->kind >= MARK_WORK ? &lane->states : &lane->events, mark);
    }
}

static bool shows_rank(const struct summary *summary, const struct scene *scene, int32_t rank)
{
    for (size_t index = 0; index < scene->row_count; index++) {
        if (summary->ranks.items[scene->rows[index]].rank == rank)
            return true;
    }
    return false;
}

/* Where calls were left out, so are the messages that they received. */
static void read_messages(const struct page_source *source, size_t row, lane_vector *lanes)
{
    VECTOR_EACH (lane, *lanes) {
        VECTOR_EACH (mark, lane->events.marks)
            map_set(&lane->call_ends, (uint64_t)(mark->start_ns + mark->duration_ns), 1);
    }
    struct timeline_cursor cursor = timelinereader_seek(source->reader, TIMELINE_TRANSFERS, row);
    for (const struct timeline_transfer *sent; (sent = timelinereader_next(&cursor));) {
        struct mark mark = {.kind = MARK_MESSAGE,
                            .start_ns = sent->send_ns,
                            .duration_ns = sent->receive_ns - sent->send_ns,
                            .count = 1,
                            .detail = (int64_t)sent->bytes,
                            .other = sent->from};
        VECTOR_EACH (lane, *lanes) {
            if (!overlaps(lane->scene, &mark) ||
                !shows_rank(source->summary, lane->scene, sent->from))
                continue;
            if (lane->events.left_out && !map_get(&lane->call_ends, (uint64_t)sent->receive_ns))
                lane->messages.left_out++;
            else
                longest_offer(&lane->messages, &mark);
        }
    }
}

/* -1 past the limit. */
static int64_t name_place(struct cast *cast, name_id name)
{
    size_t count = json_array_size(cast->names);
    size_t place = map_place(&cast->name_places, name, count);
    if (place == count && count < NAME_LIMIT)
        json_array_append_new(cast->names, values_name(cast->summary, name));
    return place < NAME_LIMIT ? (int64_t)place : -1;
}

static int64_t meeting_number(struct cast *cast, uint64_t meeting)
{
    return meeting ? 1 + (int64_t)map_place(&cast->meetings, meeting, cast->meetings.count) : 0;
}

/* The times of the scene in which the rank has no rows. */
static json_t *gaps_json(const struct summary *summary, int32_t rank, const struct scene *scene)
{
    interval_vector gaps = coverage_own_spans(summary, rank);
    interval_vector thinned = coverage_spans_of(summary, rank, SPAN_THINNED);
    intervals_add_all(&gaps, &thinned);
    json_t *rows = json_array();
    VECTOR_EACH (gap, gaps) {
        struct interval time =
            interval_within(*gap, (struct interval){scene->start_ns, scene->end_ns});
        if (time.end_ns > time.start_ns && json_array_size(rows) < GAP_LIMIT)
            json_array_append_new(rows, VALUES_ROW(time.start_ns, time.end_ns));
    }
    free(thinned.items);
    free(gaps.items);
    return rows;
}

/* Clears `longest`. Zeros at the end of a row are left off. */
static json_t *release_marks(struct cast *cast, const struct scene *scene, struct longest *longest)
{
    json_t *rows = json_array();
    longest_finish(longest);
    VECTOR_EACH (mark, longest->marks) {
        const int64_t row[] = {mark->kind,
                               mark->start_ns - scene->start_ns,
                               mark->duration_ns,
                               name_place(cast, mark->name),
                               mark->count,
                               mark->detail,
                               max_i64(0, mark->other),
                               mark->wait_ns,
                               mark->wait_ns ? name_place(cast, mark->pattern) : 0,
                               meeting_number(cast, mark->meeting),
                               mark->thread};
        size_t count = COUNT_OF(row);
        while (count > 1 && row[count - 1] == 0)
            count--;
        json_array_append_new(rows, values_integers(row, count));
    }
    json_t *list = json_pack(
        "{s:o, s:I, s:I, s:I}", "rows", rows, "hidden_ns", (json_int_t)longest->hidden_ns,
        "left_out", (json_int_t)longest->left_out, "left_out_ns", (json_int_t)longest->left_out_ns);
    longest_clear(longest);
    return list;
}

static void add_lanes(const struct page_source *source, struct cast *cast,
                      const scene_vector *scenes, json_t *objects, size_t row)
{
    const struct rank_row *rank = &source->summary->ranks.items[row];
    lane_vector lanes = {0};
    VECTOR_EACH (scene, *scenes) {
        size_t limit = scene->kind == SCENE_WHOLE
                           ? WHOLE_RUN_MARKS
                           : min_u64(SCENE_MARKS, ALL_SCENES_MARKS / scenes->count);
        json_t *object = json_array_get(objects, (size_t)(scene - scenes->items));
        if (shows_rank(source->summary, scene, rank->rank))
            *VECTOR_ADD(lanes) = (struct lane){.scene = scene,
                                               .siblings = json_object_get(object, "lanes"),
                                               .events.limit = limit / scene->row_count,
                                               .states.limit = limit / scene->row_count / 2,
                                               .messages.limit = limit / scene->row_count / 3};
    }
    if (!lanes.count)
        return;
    marks_read(source, row, offer, &lanes);
    read_messages(source, row, &lanes);
    int64_t end_ns =
        rank->trace_end_ns == UNKNOWN ? rank->end_ns : min_i64(rank->end_ns, rank->trace_end_ns);
    VECTOR_EACH (lane, lanes) {
        json_t *events = release_marks(cast, lane->scene, &lane->events);
        json_t *states = release_marks(cast, lane->scene, &lane->states);
        json_t *messages = release_marks(cast, lane->scene, &lane->messages);
        json_array_append_new(
            lane->siblings,
            json_pack("{s:i, s:o, s:I, s:I, s:b, s:I, s:o, s:o, s:o, s:o}", "rank", rank->rank,
                      "host",
                      values_name(source->summary, source->summary->nodes.items[rank->node].host),
                      "start_ns", (json_int_t)rank->start_ns, "end_ns", (json_int_t)end_ns,
                      "is_cut", rank->trace_end_ns != UNKNOWN, "dropped", (json_int_t)rank->dropped,
                      "events", events, "states", states, "messages", messages, "gaps",
                      gaps_json(source->summary, rank->rank, lane->scene)));
        map_clear(&lane->call_ends);
    }
    free(lanes.items);
}

static json_t *scene_json(struct cast *cast, const struct scene *scene,
                          const struct timeline_path *path, size_t path_count)
{
    static const char *const kinds[] = {
        [SCENE_WHOLE] = "whole", [SCENE_ENDING] = "ending", [SCENE_WAIT] = "wait"};
    struct longest steps = {.limit = PATH_MARKS};
    for (const struct timeline_path *step = path; step && step < path + path_count; step++) {
        struct mark mark = {MARK_PATH, .start_ns = step->start_ns,
                            .duration_ns = step->end_ns - step->start_ns, .count = 1,
                            .other = step->rank};
        if (overlaps(scene, &mark))
            longest_offer(&steps, &mark);
    }
    const struct timeline_call *wait = &scene->wait;
    return json_pack("{s:s, s:i, s:I, s:I, s:o, s:[], s:{s:i, s:i, s:o, s:I, s:I, s:I}}", "kind",
                     kinds[scene->kind], "finding", scene->finding, "start_ns",
                     (json_int_t)scene->start_ns, "end_ns", (json_int_t)scene->end_ns, "path",
                     release_marks(cast, scene, &steps), "lanes", "wait", "rank", wait->rank,
                     "late", wait->late_rank, "call", values_name(cast->summary, wait->name),
                     "start_ns", (json_int_t)wait->start_ns, "duration_ns",
                     (json_int_t)wait->duration_ns, "wait_ns", (json_int_t)wait->wait_ns);
}

json_t *lanes_json(const struct page_source *source)
{
    struct cast cast = {source->summary, json_array(), {0}, {0}};
    size_t path_count = 0;
    const struct timeline_path *path = timelinereader_critical_path(source->reader, &path_count);
    scene_vector scenes = scenes_choose(source, path, path_count);
    json_t *objects = json_array();
    VECTOR_EACH (scene, scenes)
        json_array_append_new(objects, scene_json(&cast, scene, path, path_count));
    for (size_t row = 0; row < source->summary->ranks.count; row++)
        add_lanes(source, &cast, &scenes, objects, row);
    free(scenes.items);
    map_clear(&cast.name_places);
    map_clear(&cast.meetings);
    return json_pack("{s:o, s:o}", "scenes", objects, "names", cast.names);
}
