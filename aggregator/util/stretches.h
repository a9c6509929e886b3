/* A set of times, as stretches that are sorted and do not touch. It starts as {0}. */
#ifndef RANKSKEW_STRETCHES_H
#define RANKSKEW_STRETCHES_H

#include "aggregator/util/memory.h"

struct stretch {
    int64_t start_ns;
    int64_t end_ns; /* not included */
};

typedef VECTOR(struct stretch) stretch_vector;

/* Adds it in any order, unless it is empty. Call stretches_unite after the last. */
void stretches_add(stretch_vector *set, struct stretch stretch);
void stretches_unite(stretch_vector *set);

bool stretches_contain(const stretch_vector *set, int64_t time_ns);

/* Returns how much of `stretch` lies in the set. If any does, cuts off its ends that do not. */
int64_t stretches_clip(const stretch_vector *set, struct stretch *stretch);

static inline int64_t stretches_overlap_ns(const stretch_vector *set, struct stretch stretch)
{
    return stretches_clip(set, &stretch);
}

/* Its end comes before its start if the two do not meet. */
static inline struct stretch stretch_within(struct stretch stretch, struct stretch bounds)
{
    return (struct stretch){max_i64(stretch.start_ns, bounds.start_ns),
                            min_i64(stretch.end_ns, bounds.end_ns)};
}

#endif
