/* Events as they are read, in a fifth of the room. Linking them must wait until all files have been
 * read, and this way a trace that is larger than memory is written once less. */
#ifndef RANKSKEW_BRIEFS_H
#define RANKSKEW_BRIEFS_H

#include "aggregator/event.h"
#include "aggregator/util/spill.h"

/* An event is its model, with these added to the times. */
struct brief {
    int32_t step_ns; /* from the entry of the process's event before */
    uint32_t duration_ns;
    uint32_t model; /* among those of its process */
};

/* Of all of a worker's processes. */
struct briefs {
    struct spill rows;
    struct spill models; /* each a struct event */
};

/* Where one process's briefs are being written or read. */
struct briefs_cursor {
    uint64_t first_model;
    int64_t entry_ns;
};

static inline struct briefs briefs_create(void)
{
    return (struct briefs){spill_create(sizeof(struct brief)), spill_create(sizeof(struct event))};
}

static inline void briefs_destroy(struct briefs *briefs)
{
    spill_destroy(&briefs->rows);
    spill_destroy(&briefs->models);
}

static inline struct event *briefs_model(const struct briefs *briefs,
                                         const struct briefs_cursor *cursor, uint32_t model)
{
    return (struct event *)briefs->models.data + cursor->first_model + model;
}

/* Returns its number. One that several events share has no times. */
static inline uint32_t briefs_add_model(struct briefs *briefs, const struct briefs_cursor *cursor,
                                        struct event model)
{
    *(struct event *)spill_append(&briefs->models) = model;
    return (uint32_t)(briefs->models.count - 1 - cursor->first_model);
}

/* Adds an event that is a model of its own. */
static inline void briefs_add_whole(struct briefs *briefs, struct briefs_cursor *cursor,
                                    struct event event)
{
    event.exit_ns -= event.entry_ns;
    event.entry_ns -= cursor->entry_ns;
    cursor->entry_ns += event.entry_ns;
    *(struct brief *)spill_append(&briefs->rows) =
        (struct brief){.model = briefs_add_model(briefs, cursor, event)};
}

static inline void briefs_add(struct briefs *briefs, struct briefs_cursor *cursor, uint32_t model,
                              int64_t entry_ns, int64_t exit_ns)
{
    struct brief brief = {(int32_t)(entry_ns - cursor->entry_ns), (uint32_t)(exit_ns - entry_ns),
                          model};
    if (LIKELY(brief.step_ns == entry_ns - cursor->entry_ns &&
               brief.duration_ns == exit_ns - entry_ns)) {
        cursor->entry_ns = entry_ns;
        *(struct brief *)spill_append(&briefs->rows) = brief;
        return;
    }
    struct event event = *briefs_model(briefs, cursor, model);
    event.entry_ns = entry_ns;
    event.exit_ns = exit_ns;
    briefs_add_whole(briefs, cursor, event);
}

/* Takes a process's briefs in the order of their adding. */
static inline void briefs_expand(const struct briefs *briefs, struct briefs_cursor *cursor,
                                 const struct brief *brief, struct event *event)
{
    const struct event *model = briefs_model(briefs, cursor, brief->model);
    cursor->entry_ns += model->entry_ns + brief->step_ns;
    *event = *model;
    event->entry_ns = cursor->entry_ns;
    event->exit_ns = cursor->entry_ns + model->exit_ns + brief->duration_ns;
}

#endif
