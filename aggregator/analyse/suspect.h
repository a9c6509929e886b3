/* An activity that made ranks wait, with the ranks that did it: the raw material of a finding. */
#ifndef RANKSKEW_SUSPECT_H
#define RANKSKEW_SUSPECT_H

#include "aggregator/analyse/analysis.h"

/* A mean over the suspect's ranks, and one over the rest. NaN where there is nothing to average. */
struct contrast {
    double guilty;
    double others;
};

struct suspect {
    uint32_t activity;
    bool *guilty; /* for each row of the summary's ranks */
    rank_vector ranks;
    bool persistent; /* the same ranks throughout */
    double cost_ns;
    double saving_ns;
    double on_path_share; /* of the activity's time on all ranks together */
    struct contrast time_ns;
    struct contrast visits;
    /* What took the extra time, where samples or the GPU's records tell: */
    name_id part;
    enum part_kind part_kind;
    double part_share;
};

struct suspect suspect_examine(const struct analysis *analysis, uint32_t activity);
void suspect_clear(struct suspect *suspect);

/* `values` has one for each row of ranks; those that are NaN are left out. Frees them. */
struct contrast suspect_contrast(const struct suspect *suspect, const struct summary *summary,
                                 double *values);

/* An array for suspect_contrast, filled with `value`. */
double *suspect_values(const struct summary *summary, double value);

/* diagnosis.c */
struct diagnosis {
    const char *kind;
    char *reason; /* a sentence of evidence; the caller frees it */
    const char *next_step;
};

struct diagnosis diagnosis_make(const struct analysis *analysis, const struct suspect *suspect);

/* Whether ranks compete for CPUs throughout the job, so that who is late is largely chance. */
bool diagnosis_is_contended(const struct analysis *analysis);

#endif
