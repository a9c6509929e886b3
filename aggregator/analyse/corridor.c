#include "aggregator/analyse/corridor.h"

#include <math.h>

/* Of two lines that clear the corridor about equally well, the flatter one is taken. */
#define SLOPE_PENALTY 0.05

enum {
    SEARCH_STEPS = 48,
    SPLIT_DEPTH_LIMIT = 12,
    FEWEST_HINTS = 5
};

struct span {
    const struct point *first;
    const struct point *end;
};

struct line {
    double slope;
    double level;   /* at x = 0 */
    double margin;  /* to the nearest floor and ceiling; negative if it cannot pass between them */
    double floor_x; /* where those are */
    double ceiling_x;
};

static int compare_points(const void *left, const void *right)
{
    return COMPARE(((const struct point *)left)->x, ((const struct point *)right)->x);
}

void corridor_sort(struct corridor *corridor)
{
    VECTOR_SORT(corridor->floors, compare_points);
    VECTOR_SORT(corridor->ceilings, compare_points);
    VECTOR_SORT(corridor->hints, compare_points);
}

void corridor_clear(struct corridor *corridor)
{
    free(corridor->floors.items);
    free(corridor->ceilings.items);
    free(corridor->hints.items);
    *corridor = (struct corridor){0};
}

static struct line line_with_slope(struct span floors, struct span ceilings, double slope)
{
    struct line line = {.slope = slope};
    double lowest = -INFINITY;
    double highest = INFINITY;
    for (const struct point *point = floors.first; point < floors.end; point++) {
        if (point->y - slope * point->x > lowest) {
            lowest = point->y - slope * point->x;
            line.floor_x = point->x;
        }
    }
    for (const struct point *point = ceilings.first; point < ceilings.end; point++) {
        if (point->y - slope * point->x < highest) {
            highest = point->y - slope * point->x;
            line.ceiling_x = point->x;
        }
    }
    line.level = (lowest + highest) / 2;
    line.margin = (highest - lowest) / 2;
    return line;
}

/* The margin is concave in the slope, so its derivative's sign leads to the best. `bend_x` gets the
 * middle one of the three points that hold the line: if the line does not fit, the bend is there.
 */
static struct line widest_line(struct span floors, struct span ceilings, double *bend_x)
{
    double length =
        fmax(floors.end[-1].x, ceilings.end[-1].x) - fmin(floors.first->x, ceilings.first->x);
    struct line below = line_with_slope(floors, ceilings, -CORRIDOR_DRIFT_LIMIT);
    struct line above = line_with_slope(floors, ceilings, CORRIDOR_DRIFT_LIMIT);
    for (int step = 0; step < SEARCH_STEPS; step++) {
        struct line middle = line_with_slope(floors, ceilings, (below.slope + above.slope) / 2);
        double gain = (middle.floor_x - middle.ceiling_x) / 2 -
                      copysign(SLOPE_PENALTY * length, middle.slope);
        *(gain >= 0 ? &below : &above) = middle;
    }
    *bend_x = below.floor_x == above.floor_x ? below.floor_x : below.ceiling_x;
    return below;
}

static const struct point *first_after(struct span span, double x)
{
    const struct point *point = span.first;
    while (point < span.end && point->x <= x)
        point++;
    return point;
}

/* Fills the curve from `from_x` to `to_x`, and returns the narrowest margin. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static double fit_piece(struct span floors, struct span ceilings, double from_x, double to_x,
                        int depth, struct curve *curve)
{
    double bend_x = 0;
    struct line line = widest_line(floors, ceilings, &bend_x);
    if (line.margin < 0 && depth < SPLIT_DEPTH_LIMIT) {
        const struct point *floor_cut = first_after(floors, bend_x);
        const struct point *ceiling_cut = first_after(ceilings, bend_x);
        if (floor_cut > floors.first && floor_cut < floors.end && ceiling_cut > ceilings.first &&
            ceiling_cut < ceilings.end)
            return fmin(fit_piece((struct span){floors.first, floor_cut},
                                  (struct span){ceilings.first, ceiling_cut}, from_x, bend_x,
                                  depth + 1, curve),
                        fit_piece((struct span){floor_cut, floors.end},
                                  (struct span){ceiling_cut, ceilings.end}, bend_x, to_x, depth + 1,
                                  curve));
    }
    for (size_t knot = 0; knot < curve->count; knot++) {
        double x = (double)knot * curve->step;
        if (x > from_x && x <= to_x)
            curve->values[knot] = line.level + line.slope * x;
    }
    return line.margin;
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static double median(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return numbers[count / 2];
}

/* How far hints typically lie off the line through their two neighbours. */
static double scatter_of(const point_vector *hints)
{
    double *offsets = memory_array(hints->count, sizeof *offsets);
    for (size_t index = 2; index < hints->count; index++) {
        const struct point *three = &hints->items[index - 2];
        double share = (three[1].x - three[0].x) / fmax(three[2].x - three[0].x, 1);
        offsets[index - 2] = fabs(three[1].y - three[0].y - share * (three[2].y - three[0].y));
    }
    double scatter = median(offsets, hints->count - 2);
    free(offsets);
    return scatter;
}

/* The median of what the lines through pairs of nearby hints say, which outliers do not move. */
static double hinted_at(const point_vector *hints, size_t next, double x)
{
    enum {
        WINDOW = 8
    };
    size_t count = min_u64(WINDOW, hints->count);
    const struct point *near =
        hints->items + min_u64(next - min_u64(next, count / 2), hints->count - count);
    double numbers[WINDOW * WINDOW];
    size_t pairs = 0;
    for (size_t first = 0; first < count; first++) {
        for (size_t second = first + 1; second < count; second++)
            numbers[pairs++] =
                (near[second].y - near[first].y) / fmax(near[second].x - near[first].x, 1);
    }
    double slope = fmax(-CORRIDOR_DRIFT_LIMIT, fmin(CORRIDOR_DRIFT_LIMIT, median(numbers, pairs)));
    for (size_t index = 0; index < count; index++)
        numbers[index] = near[index].y + slope * (x - near[index].x);
    return median(numbers, count);
}

/* A node that is always late sets a tight limit on one side only, and the middle of that corridor
 * is far from the truth. The hints then decide. */
static void follow_hints(const struct corridor *corridor, double margin, double tolerance,
                         struct curve *curve)
{
    size_t next = 0;
    for (size_t knot = 0; knot < curve->count; knot++) {
        double x = (double)knot * curve->step;
        while (next < corridor->hints.count && corridor->hints.items[next].x < x)
            next++;
        /* Beyond the hints, their local slope is a poorer guide than the line's. */
        double inside_x = fmax(corridor->hints.items[0].x,
                               fmin(x, corridor->hints.items[corridor->hints.count - 1].x));
        double hinted = hinted_at(&corridor->hints, next, margin > tolerance ? x : inside_x);
        if (margin > tolerance || (inside_x == x && fabs(hinted - curve->values[knot]) > tolerance))
            curve->values[knot] = hinted;
    }
}

double corridor_fit(const struct corridor *corridor, struct curve *curve)
{
    const point_vector *floors = &corridor->floors;
    const point_vector *ceilings = &corridor->ceilings;
    double margin = fit_piece((struct span){floors->items, floors->items + floors->count},
                              (struct span){ceilings->items, ceilings->items + ceilings->count},
                              -INFINITY, INFINITY, 0, curve);
    if (corridor->hints.count < FEWEST_HINTS)
        return INFINITY;
    double tolerance = 3 * scatter_of(&corridor->hints) + corridor->hint_bias;
    follow_hints(corridor, margin, tolerance, curve);
    return tolerance;
}

/* With `sign` 1 the tightest ceiling at each knot, and with -1 the tightest floor. */
static void tightest(const point_vector *points, double sign, struct curve *limits)
{
    double best = INFINITY;
    size_t next = 0;
    for (size_t knot = 0; knot < limits->count; knot++) {
        double x = (double)knot * limits->step;
        for (; next < points->count && points->items[next].x <= x; next++)
            best = fmin(best, sign * points->items[next].y -
                                  CORRIDOR_DRIFT_LIMIT * points->items[next].x);
        limits->values[knot] = best + CORRIDOR_DRIFT_LIMIT * x;
    }
    best = INFINITY;
    next = points->count;
    for (size_t knot = limits->count; knot-- > 0;) {
        double x = (double)knot * limits->step;
        for (; next > 0 && points->items[next - 1].x > x; next--)
            best = fmin(best, sign * points->items[next - 1].y +
                                  CORRIDOR_DRIFT_LIMIT * points->items[next - 1].x);
        limits->values[knot] = sign * fmin(limits->values[knot], best - CORRIDOR_DRIFT_LIMIT * x);
    }
}

void corridor_limits(const struct corridor *corridor, struct curve *lowest, struct curve *highest)
{
    tightest(&corridor->floors, -1, lowest);
    tightest(&corridor->ceilings, 1, highest);
}
