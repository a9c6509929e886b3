/* How far two runs of the same job would differ, judged from what each run shows of itself. */
#include "aggregator/views/compare/comparison.h"

#include <math.h>

enum {
    SLICES = 8,       /* of a run: few enough for each to hold many of its steps */
    FEWEST_RANKS = 4, /* that have a median which one slow rank does not move */
};

/* The least noise, as a share of the run's time. It stands for what one run cannot show, such as a
 * clock that was slower throughout. */
static const double FLOOR = 0.02;
/* The noise is this many standard errors, which chance exceeds once in twenty times. */
static const double ERRORS = 2;
/* For a normal distribution, the standard deviation over the median absolute deviation. */
static const double DEVIATION_PER_MEDIAN = 1.4826;
/* This share of the preempted time that both sides have is noise, since it depends on what else
 * ran. */
static const double PREEMPTED_DOUBT = 0.5;

typedef VECTOR(double) value_vector;

static int compare_values(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static double median(value_vector *values)
{
    VECTOR_SORT(*values, compare_values);
    size_t count = values->count;
    return count ? (values->items[(count - 1) / 2] + values->items[count / 2]) / 2 : 0;
}

/* A standard deviation that a few outliers do not move. It uses up the values. */
static double deviation(value_vector *values)
{
    double middle = median(values);
    VECTOR_EACH (value, *values)
        *value = fabs(*value - middle);
    double result = values->count < FEWEST_RANKS ? 0 : DEVIATION_PER_MEDIAN * median(values);
    free(values->items);
    return result;
}

/* T is the work over the share of the time that goes to it, so T is as uncertain as that share.
 * The median step from slice to slice leaves out the few steps between a program's phases. */
static double error_over_time_ns(const struct side *side)
{
    const struct summary *summary = side->summary;
    if (!summary->activity.count)
        return 0;
    double start_ns = (double)summary->activity.items[0].start_ns;
    double span_ns = (double)summary->activity.items[summary->activity.count - 1].end_ns - start_ns;
    double work_ns[SLICES] = {0};
    double seen_ns[SLICES] = {0};
    VECTOR_EACH (cell, summary->activity) {
        double place = SLICES * ((double)cell->start_ns - start_ns + 1) / fmax(1, span_ns);
        size_t slice = (size_t)fmin(SLICES - 1, fmax(0, place));
        double own_ns = (double)cell->time_ns[LAYER_USEFUL] + (double)cell->time_ns[LAYER_GPU_WAIT];
        work_ns[slice] += own_ns;
        seen_ns[slice] += own_ns + (double)cell->time_ns[LAYER_TRANSFER] +
                          (double)cell->time_ns[LAYER_WAITING] +
                          (double)cell->time_ns[LAYER_SUMMED];
    }
    value_vector steps = {0};
    for (size_t slice = 1; slice < SLICES; slice++) {
        if (seen_ns[slice] > 0 && seen_ns[slice - 1] > 0)
            *VECTOR_ADD(steps) =
                fabs(work_ns[slice] / seen_ns[slice] - work_ns[slice - 1] / seen_ns[slice - 1]);
    }
    double error = DEVIATION_PER_MEDIAN * median(&steps) / sqrt(2 * SLICES);
    free(steps.items);
    return side->parallel_efficiency > 0 ? side->window_ns * error / side->parallel_efficiency : 0;
}

static double spread_of_ranks_ns(const struct side *side)
{
    value_vector times = {0};
    VECTOR_EACH (row, side->summary->ranks) {
        if (side_has(side, row->rank))
            *VECTOR_ADD(times) = (double)row->useful_ns;
    }
    return deviation(&times);
}

/* How much the ranks' work differs between the runs by chance. An imbalance is no noise if it is in
 * one run only, or the same in both. Runs of different ranks cannot be paired, and give 0. */
static double error_over_ranks_ns(const struct side *a, const struct side *b)
{
    if (strcmp(a->ranks, b->ranks) != 0 || a->part_ns[TIME_WORK] <= 0)
        return 0;
    double growth = b->part_ns[TIME_WORK] / a->part_ns[TIME_WORK];
    value_vector surprises = {0};
    VECTOR_EACH (row, a->summary->ranks) {
        const struct rank_row *other = summary_rank(b->summary, row->rank);
        if (other && side_has(a, row->rank))
            *VECTOR_ADD(surprises) = (double)other->useful_ns - growth * (double)row->useful_ns;
    }
    return fmin(deviation(&surprises) / sqrt(2),
                fmin(spread_of_ranks_ns(a), spread_of_ranks_ns(b)));
}

static double error_of_mean_ns(const struct side *side)
{
    return spread_of_ranks_ns(side) / sqrt((double)side->members.count);
}

void noise_estimate(struct comparison *comparison)
{
    const struct side *a = &comparison->sides[SIDE_A];
    const struct side *b = &comparison->sides[SIDE_B];
    double *parts_ns = comparison->noise_part_ns;
    parts_ns[NOISE_FLOOR] = FLOOR * comparison_longer_ns(comparison);
    parts_ns[NOISE_PREEMPTED] = PREEMPTED_DOUBT * fmin(a->preempted_ns, b->preempted_ns);
    if (comparison->of_groups) {
        parts_ns[NOISE_RANKS] = ERRORS * hypot(error_of_mean_ns(a), error_of_mean_ns(b));
    } else {
        parts_ns[NOISE_TIME] = ERRORS * hypot(error_over_time_ns(a), error_over_time_ns(b));
        parts_ns[NOISE_RANKS] = ERRORS * error_over_ranks_ns(a, b);
    }
    for (enum noise_part part = 0; part < NOISE_PART_COUNT; part++)
        comparison->noise_ns = hypot(comparison->noise_ns, parts_ns[part]);
}
