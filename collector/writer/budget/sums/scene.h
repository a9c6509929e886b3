/* What the calls say about the samples: which time counts, and when the main thread was waiting.
 * Samples come a little late, so it remembers the last few seconds. */
#ifndef RANKSKEW_BUDGET_SCENE_H
#define RANKSKEW_BUDGET_SCENE_H

#include "collector/journal/journal.h"
#include "collector/writer/budget/list.h"

struct period {
    int64_t from_ns;
    int64_t to_ns;
};

struct periods {
    LIST(struct period) ended; /* in order */
    int64_t open_since_ns;     /* of one that goes on, or 0 */
};

struct scene {
    struct period window; /* from the return of MPI_Init to the entry of MPI_Finalize */
    struct periods pauses;
    struct periods gpu_waits;
    struct periods polls;
};

static inline bool scene_minds(unsigned action)
{
    return action == ACTION_INIT || action == ACTION_FINALIZE || action == ACTION_POLLS ||
           action == ACTION_GPU_WAIT || action == ACTION_PAUSE || action == ACTION_RESUME;
}

/* For each call for which scene_minds is true, also while that call is under way. */
void scene_see(struct scene *scene, uint64_t header, struct period time, bool is_main);

/* After the samples of a commit: forgets what was under way, and what is old. */
void scene_move_on(struct scene *scene, int64_t now_ns);

/* Cuts the time to the window, and returns how much of it was not paused. */
int64_t scene_clip(const struct scene *scene, struct period *time);

int64_t periods_overlap_ns(const struct periods *periods, struct period time);

#endif
