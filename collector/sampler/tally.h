/* Totals of a node, each the sum of some counter files, sampled by one elected rank.
 *
 * A total starts at 0 and grows only while this rank has the duty, so the ranks' differences add up
 * to the node's. While one of its files cannot be read, it has no sample. */
#ifndef RANKSKEW_TALLY_H
#define RANKSKEW_TALLY_H

#include "collector/sampler/sampler.h"

enum {
    TALLY_TOTALS = 2
};

struct tally;

struct tally_spec {
    const char *resource;
    const char *names[TALLY_TOTALS];
    const char *unit;
    double factor;   /* from a file's unit to `unit` */
    int64_t no_data; /* ends the total: what a file holds that does not count; -1 if none does */
    /* Calls tally_add for each file. */
    void (*find_files)(struct tally *tally, const char *sysfs_root);
};

/* NULL if no file was found. The result is the state of a source with the functions below. */
struct tally *tally_create(const struct tally_spec *spec, const struct sampler_context *context);

/* Adds a file to the total at `place` in `names`. It wraps around at `range`; where that is 0, a
 * fall means that it was reset. A negative range, for one not known, makes it unreadable.
 * `name` is not copied. */
void tally_add(struct tally *tally, size_t place, const char *directory, const char *name,
               int64_t range);

void tally_sample(void *state, const struct sampler_context *context, int64_t time_ns);
void tally_tend(void *state, const struct sampler_context *context);
void tally_destroy(void *state);

#endif
