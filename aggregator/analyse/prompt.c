#include "aggregator/analyse/prompt.h"

#include "aggregator/analyse/trend.h"

#include <math.h>

enum {
    BLOCK = 8,         /* the readings that share one judgement */
    WINDOW = 48,       /* those on which it rests */
    SHORT_WINDOW = 24, /* for the latency, which may show only while a job starts up */
    CLOSEST = 5,       /* of a window, so many are taken to be prompt */
};

/* The line that touches one side of the corridor around some x. */
struct wall {
    bool found;
    double sign; /* 1 for floors, -1 for ceilings */
    struct point touch;
    double slope;
    double roughness; /* how far from it the closest readings lie */
    double blocked;   /* how long their receivers typically were in the call */
};

static double wall_at(const struct wall *wall, double x)
{
    return wall->touch.y + wall->slope * (x - wall->touch.x);
}

static double distance_to(const struct wall *wall, const struct point *point)
{
    return wall->sign * (wall_at(wall, point->x) - point->y);
}

static size_t count_before(const point_vector *points, double x)
{
    size_t first = 0;
    for (size_t end = points->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (points->items[middle].x < x)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Tilts the line until it rests on points on both sides of the middle. */
static void lean(struct wall *wall, const struct point *near, size_t count)
{
    double middle_x = (near[0].x + near[count - 1].x) / 2;
    double slopes[2] = {-CORRIDOR_DRIFT_LIMIT, CORRIDOR_DRIFT_LIMIT};
    for (int step = 0; step < 20; step++) {
        wall->slope = (slopes[0] + slopes[1]) / 2;
        wall->touch = near[0];
        for (const struct point *point = near; point < near + count; point++) {
            if (distance_to(wall, point) < 0)
                wall->touch = *point;
        }
        slopes[wall->sign * (wall->touch.x - middle_x) < 0] = wall->slope;
    }
}

static struct wall wall_near(const point_vector *points, double sign, double x, size_t window)
{
    struct wall wall = {.sign = sign, .found = points->count >= CLOSEST};
    if (!wall.found)
        return wall;
    size_t count = min_u64(window, points->count);
    size_t next = count_before(points, x);
    const struct point *near =
        points->items + min_u64(next - min_u64(next, count / 2), points->count - count);
    lean(&wall, near, count);
    double numbers[WINDOW];
    for (size_t index = 0; index < count; index++)
        numbers[index] = distance_to(&wall, &near[index]);
    trend_median(numbers, count);
    wall.roughness = numbers[CLOSEST - 1];
    size_t used = 0;
    for (const struct point *point = near; point < near + count; point++) {
        if (distance_to(&wall, point) <= wall.roughness)
            numbers[used++] = point->blocked;
    }
    wall.blocked = trend_median(numbers, used);
    return wall;
}

/* Whether `wall` is prompt while `other`, `gap` away, is not. Receivers that did not wait were not
 * released by their messages. Where both waited, the smoother side released them. */
static bool is_alone_prompt(const struct wall *wall, const struct wall *other, double gap)
{
    if (!wall->found || !other->found)
        return wall->found && wall->blocked > 20 * wall->roughness;
    if (wall->blocked > gap / 4 && other->blocked < wall->blocked / 4)
        return true;
    if (other->blocked > gap / 4 && wall->blocked < other->blocked / 4)
        return false;
    return 2 * wall->roughness < other->roughness;
}

struct section {
    struct wall walls[2];
    bool alone[2];
    double gap;
};

static struct section section_at(const struct corridor *corridor, double x, size_t window)
{
    struct section section = {.walls = {wall_near(&corridor->floors, 1, x, window),
                                        wall_near(&corridor->ceilings, -1, x, window)}};
    const struct wall *walls = section.walls;
    section.gap =
        walls[0].found && walls[1].found ? wall_at(&walls[1], x) - wall_at(&walls[0], x) : INFINITY;
    for (size_t side = 0; side < 2; side++)
        section.alone[side] = is_alone_prompt(&walls[side], &walls[!side], section.gap);
    return section;
}

/* A gap much wider than the latency and the jitter is lateness, not a round trip. */
static bool is_round_trip(const struct section *section, double latency)
{
    return isfinite(section->gap) && !section->alone[0] && !section->alone[1] &&
           section->gap <
               4 * latency + 30 * (section->walls[0].roughness + section->walls[1].roughness);
}

void prompt_latencies(const struct corridor *corridor, latency_vector *latencies)
{
    for (size_t index = BLOCK; index < corridor->floors.count; index += SHORT_WINDOW) {
        struct section section =
            section_at(corridor, corridor->floors.items[index].x, SHORT_WINDOW);
        if (is_round_trip(&section, 0))
            *VECTOR_ADD(*latencies) = fmax(0, section.gap / 2);
    }
}

point_vector prompt_hints(const struct corridor *corridor, double latency)
{
    struct corridor found = {0};
    for (size_t side = 0; side < 2; side++) {
        const point_vector *points = side ? &corridor->ceilings : &corridor->floors;
        for (size_t first = 0; first < points->count; first += BLOCK) {
            size_t end = min_u64(first + BLOCK, points->count);
            struct section section =
                section_at(corridor, points->items[(first + end) / 2].x, WINDOW);
            const struct wall *wall = &section.walls[side];
            if (!section.alone[side] && !is_round_trip(&section, latency))
                continue;
            double delay = section.alone[side] ? fmin(latency, section.gap / 2) : section.gap / 2;
            for (const struct point *point = points->items + first; point < points->items + end;
                 point++) {
                if (distance_to(wall, point) <= wall->roughness)
                    *VECTOR_ADD(found.hints) = (struct point){
                        point->x, point->y + wall->sign * (delay + wall->roughness / 3), 0};
            }
        }
    }
    corridor_sort(&found);
    return found.hints;
}
