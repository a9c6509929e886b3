/* The least that efficiencies may be, as --fail-below gives them. */
#ifndef RANKSKEW_FLOORS_H
#define RANKSKEW_FLOORS_H

#include "aggregator/result/summary.h"
#include "common/error.h"

enum {
    FLOOR_COUNT = 6
};

/* It starts as {0}. */
struct floors {
    bool given[FLOOR_COUNT];
    double least[FLOOR_COUNT];
};

/* Adds those of a list such as "load_balance=0.9,parallel=80%". */
bool floors_parse(struct floors *floors, const char *list, struct error *error);

/* Fails with one sentence on every efficiency that is too low or not known. */
bool floors_hold(const struct floors *floors, const struct job_facts *facts, struct error *error);

#endif
