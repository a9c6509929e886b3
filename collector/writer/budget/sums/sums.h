/* Adds up all samples, whether a window keeps them or not: counters, the states of threads, and
 * their time on each path. Samples of threads are put aside, and added at the next commit. By then
 * all calls before them are known, and so whether their time counts. */
#ifndef RANKSKEW_BUDGET_SUMS_H
#define RANKSKEW_BUDGET_SUMS_H

#include "collector/writer/budget/frames.h"
#include "collector/writer/budget/profile.h"
#include "collector/writer/budget/sums/scene.h"

struct sums;

/* The states of the main thread go to `profile` as well. */
struct sums *sums_create(const struct press *press, struct time_profile *profile,
                         uint64_t budget_bytes);

/* For each definition that the file keeps. */
void sums_define(struct sums *sums, const struct definition_row *row, const char *text);

/* For each call for which scene_minds is true. */
void sums_see_call(struct sums *sums, uint64_t header, struct period time);

void sums_take(struct sums *sums, const struct sample_record *sample, int64_t now_ns);

/* The steps of a commit. The first adds the paths that the second will write to the mentions. */
void sums_settle(struct sums *sums, struct frames *frames, int64_t now_ns, mention_list *mentions);
void sums_write(const struct sums *sums, const struct frames *frames, struct store *state);

/* Whether some thread or counter has no sum, for lack of room. */
bool sums_are_short(const struct sums *sums);

#endif
