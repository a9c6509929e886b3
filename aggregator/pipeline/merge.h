/* From what the user names, a directory or a job.h5, to its summary. */
#ifndef RANKSKEW_MERGE_H
#define RANKSKEW_MERGE_H

#include "aggregator/parallel/team.h"
#include "aggregator/summary/summary.h"

#define MERGE_MEMORY_BYTES GIB
#define MERGE_LEAST_MEMORY_BYTES (16 * MIB)

enum {
    MERGE_WORKER_LIMIT = 256 /* on one node, without MPI */
};

enum merge_mode {
    MERGE_ALWAYS,    /* it is a failure if job.h5 cannot be written */
    MERGE_IF_STALE,  /* takes job.h5 if the rank files have not changed since */
    MERGE_IN_MEMORY, /* writes nothing beside the job */
};

struct merge_request {
    enum merge_mode mode;
    const char *path;
    char *const
        *more_paths;    /* directories with further files of the job; ends with NULL, or is NULL */
    const char *step;   /* NULL for the latest */
    int64_t run;        /* 0 for the last */
    const char *output; /* NULL for the step's own job.h5 */
    const char *writer; /* the path of rankskew-writer */
    /* Each of these may be 0: */
    struct team *team; /* of launched tasks; without it, workers are forked */
    uint32_t workers;
    uint64_t memory_bytes;
    const char *scratch; /* for working data */
    uint64_t max_events; /* to read from files with a budget */
    bool omits_timeline;
    bool needs_only_summary; /* so that a job.h5 without a timeline will do */
};

static inline uint64_t merge_memory_bytes(const struct merge_request *request)
{
    return request->memory_bytes ? request->memory_bytes : MERGE_MEMORY_BYTES;
}

struct merged {
    struct summary *summary;
    /* The job.h5 that goes with it, or NULL with MERGE_IN_MEMORY. Where the job's directory is
     * read-only or full, it is a temporary file, which lasts until the next merge or the exit. */
    char *job_path;
    size_t other_steps;
    bool is_stored; /* the step's rank files were removed, so nothing was merged */
};

bool merge_obtain(const struct merge_request *request, struct merged *merged, struct error *error);
void merged_clear(struct merged *merged);

#endif
