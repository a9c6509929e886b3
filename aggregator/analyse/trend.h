/* Fits straight pieces through points that scatter about a clock's true course. */
#ifndef RANKSKEW_TREND_H
#define RANKSKEW_TREND_H

#include "aggregator/analyse/corridor.h"

enum {
    TREND_FEWEST_POINTS = 5
};

/* Takes at least that many points, sorted by x, of which a minority may be far off. Returns how far
 * the others typically lie from the curve. */
double trend_fit(const point_vector *points, struct curve *curve);

/* Sorts the numbers, of which there must be one. `share` is below 1. */
double trend_quantile(double *numbers, size_t count, double share);

static inline double trend_median(double *numbers, size_t count)
{
    return trend_quantile(numbers, count, 0.5);
}

#endif
