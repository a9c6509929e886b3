#include "aggregator/analyse/trend.h"

#include <math.h>

enum {
    NEIGHBOURS = 9,
    FEW_NUMBERS = 64, /* which insertion sorts faster than qsort */
    SHORTEST_PIECE = 8,
    SPLIT_DEPTH_LIMIT = 16,
};

/* In multiples of the scatter: how far off a point is dropped, and what a bend must explain. */
#define OUTLIER 5.0
#define SIGNIFICANT 9.0

/* Of a least-squares line, updated so as to keep their precision. */
struct moments {
    double count;
    struct point mean;
    double xx;
    double xy;
    double yy;
};

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

double trend_quantile(double *numbers, size_t count, double share)
{
    if (count > FEW_NUMBERS)
        qsort(numbers, count, sizeof *numbers, compare_numbers);
    for (size_t sorted = 1; count <= FEW_NUMBERS && sorted < count; sorted++) {
        double number = numbers[sorted];
        size_t place = sorted;
        for (; place > 0 && numbers[place - 1] > number; place--)
            numbers[place] = numbers[place - 1];
        numbers[place] = number;
    }
    return numbers[(size_t)(share * (double)count)];
}

static double possible(double slope)
{
    return fmax(-CORRIDOR_DRIFT_LIMIT, fmin(CORRIDOR_DRIFT_LIMIT, slope));
}

/* How far a point lies off the line that most of its neighbours agree on. */
static double deviation_of(const point_vector *points, size_t own)
{
    size_t count = min_u64(NEIGHBOURS, points->count);
    const struct point *near =
        points->items + min_u64(own - min_u64(own, count / 2), points->count - count);
    double numbers[NEIGHBOURS * NEIGHBOURS];
    size_t used = 0;
    for (size_t first = 0; first < count; first++) {
        for (size_t second = first + 2; second < count; second += 2)
            numbers[used++] =
                (near[second].y - near[first].y) / fmax(near[second].x - near[first].x, 1);
    }
    double slope = possible(trend_median(numbers, used));
    const struct point *point = &points->items[own];
    used = 0;
    for (const struct point *other = near; other < near + count; other++) {
        if (other != point)
            numbers[used++] = other->y + slope * (point->x - other->x);
    }
    return fabs(point->y - trend_median(numbers, used));
}

static void include(struct moments *moments, struct point point)
{
    double dx = point.x - moments->mean.x;
    double dy = point.y - moments->mean.y;
    moments->count++;
    moments->mean.x += dx / moments->count;
    moments->mean.y += dy / moments->count;
    moments->xx += dx * (point.x - moments->mean.x);
    moments->xy += dx * (point.y - moments->mean.y);
    moments->yy += dy * (point.y - moments->mean.y);
}

static double slope_of(const struct moments *moments)
{
    return possible(moments->xy / fmax(moments->xx, 1));
}

static double value_of(const struct moments *moments, double x)
{
    return moments->mean.y + slope_of(moments) * (x - moments->mean.x);
}

static double misfit_of(const struct moments *moments)
{
    double slope = slope_of(moments);
    return moments->yy - 2 * slope * moments->xy + slope * slope * moments->xx;
}

/* How many points lie before the best bend, or 0 if one line is as good. `whole` gets that line. */
static size_t find_bend(const struct point *points, size_t count, double scatter,
                        struct moments *whole, double *bend_x)
{
    struct moments *after = memory_array(count + 1, sizeof *after);
    for (size_t index = count; index-- > 0;) {
        after[index] = after[index + 1];
        include(&after[index], points[index]);
    }
    *whole = after[0];
    double least = misfit_of(whole) - pow(SIGNIFICANT * scatter, 2);
    struct moments before = {0};
    size_t best = 0;
    for (size_t cut = 1; cut + SHORTEST_PIECE <= count; cut++) {
        include(&before, points[cut - 1]);
        if (cut < SHORTEST_PIECE || misfit_of(&before) + misfit_of(&after[cut]) >= least)
            continue;
        least = misfit_of(&before) + misfit_of(&after[cut]);
        best = cut;
        double x = points[cut].x;
        double crossing_x = x + (value_of(&before, x) - value_of(&after[cut], x)) /
                                    (slope_of(&after[cut]) - slope_of(&before));
        bool meet = crossing_x > points[cut / 2].x && crossing_x < points[(cut + count) / 2].x;
        *bend_x = meet ? crossing_x : x;
    }
    free(after);
    return best;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void fit_piece(const struct point *points, size_t count, double scatter, double from_x,
                      int depth, struct curve *curve)
{
    struct moments line;
    double bend_x = 0;
    size_t cut = find_bend(points, count, scatter, &line, &bend_x);
    if (cut && depth < SPLIT_DEPTH_LIMIT) {
        fit_piece(points, cut, scatter, from_x, depth + 1, curve);
        fit_piece(points + cut, count - cut, scatter, bend_x, depth + 1, curve);
        return;
    }
    /* The next piece overwrites this from where it begins. */
    for (size_t knot = curve->count; knot-- > 0 && (double)knot * curve->step >= from_x;)
        curve->values[knot] = value_of(&line, (double)knot * curve->step);
}

double trend_fit(const point_vector *points, struct curve *curve)
{
    double *deviations = memory_array(2 * points->count, sizeof *deviations);
    for (size_t index = 0; index < points->count; index++)
        deviations[index] = deviations[points->count + index] = deviation_of(points, index);
    /* For normal noise, this is the standard deviation. */
    double scatter = fmax(1, 1.5 * trend_median(deviations + points->count, points->count));
    point_vector kept = {0};
    for (size_t index = 0; index < points->count; index++) {
        if (deviations[index] <= OUTLIER * scatter)
            *VECTOR_ADD(kept) = points->items[index];
    }
    fit_piece(kept.items, kept.count, scatter, -INFINITY, 0, curve);
    free(kept.items);
    free(deviations);
    return scatter;
}
