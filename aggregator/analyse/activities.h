/* What a rank's main thread does with its time, in terms that are the same on every rank. */
#ifndef RANKSKEW_ACTIVITIES_H
#define RANKSKEW_ACTIVITIES_H

#include "aggregator/trace.h"

enum activity_kind {
    ACTIVITY_UNSEEN,  /* outside the window, paused, or past the end of the trace */
    ACTIVITY_STRETCH, /* the program's own work between two call sites, outside any region */
    ACTIVITY_REGION,  /* its own work in a region, less that in regions within */
    ACTIVITY_GPU_WAIT,
    ACTIVITY_MPI, /* in one function, less waiting */
};

enum {
    PHASE_BINS = 100
};

struct activity {
    enum activity_kind kind;
    uint32_t sites[2];     /* of a stretch: where it begins and ends */
    name_id name;          /* the region's or the function's */
    double *cost_by_phase; /* PHASE_BINS of them over the job's span, or NULL */
};

static inline bool activity_is_own_work(const struct activity *activity)
{
    return activity->kind == ACTIVITY_STRETCH || activity->kind == ACTIVITY_REGION;
}

/* One activity on one rank. */
struct usage {
    int32_t rank;
    uint32_t activity;
    uint64_t visits;
    int64_t time_ns;
    int64_t longest_ns; /* of the visits */
    double squares;     /* of their lengths */
    int64_t critical_ns;
    double cost_ns;      /* the waiting that it caused */
    double evident_ns;   /* the part of that which no error of the clocks could explain */
    double lead_cost_ns; /* each cost times the share of its visit by which the rank was late */
};

enum part_kind {
    PART_FUNCTION,
    PART_KERNEL,
    PART_COPY
};

/* A usage's time by sampled function, or by what the GPU was doing meanwhile. */
struct part {
    uint32_t usage;
    enum part_kind kind;
    name_id name;
    int64_t time_ns;
};

struct activities {
    VECTOR(struct activity) all; /* the first is ACTIVITY_UNSEEN */
    VECTOR(struct usage) usages;
    VECTOR(struct part) parts;
    struct map activity_places;
    struct map usage_places;
    uint32_t *of_operation;
    uint32_t gpu_wait;
    int64_t start_ns; /* the span of all windows */
    int64_t end_ns;
};

/* Sets each event's activity, and measures usages and their parts. */
void activities_measure(struct activities *activities, struct trace *trace);
void activities_clear(struct activities *activities);

/* Made if need be, and valid until then. */
struct usage *activities_usage(struct activities *activities, int32_t rank, uint32_t activity);

/* The bin of `cost_by_phase` for that time. */
static inline size_t activities_phase(const struct activities *activities, int64_t time_ns)
{
    int64_t bin_ns = (activities->end_ns - activities->start_ns) / PHASE_BINS + 1;
    return (size_t)max_i64(0, min_i64((time_ns - activities->start_ns) / bin_ns, PHASE_BINS - 1));
}

/* What the thread does inside the row. */
static inline uint32_t activities_inside(const struct activities *activities,
                                         const struct event *event)
{
    if (event->action == ACTION_GPU_WAIT)
        return activities->gpu_wait;
    return action_is_mpi(event->action) ? activities->of_operation[event->operation] : 0;
}

/* "region solve", "the code between main (a.c:10) and main (a.c:14)". The caller frees these. */
char *activities_describe(const struct activities *activities, const struct trace *trace,
                          uint32_t activity);
char *activities_describe_site(const struct trace *trace, uint32_t site);

/* twins.c. Makes stretches that are one piece of work one activity. True if there were any. */
bool twins_join(struct activities *activities, const struct trace *trace);

/* parts.c */
void parts_measure(struct activities *activities, struct trace *trace);

#endif
