/* Who was waiting for whom when the record ended. */
#ifndef RANKSKEW_WAITGRAPH_H
#define RANKSKEW_WAITGRAPH_H

#include "aggregator/analyse/stands.h"

/* A rank, or a collective: its ranks point to it, and it to those that have not come. */
struct vertex {
    const struct process *process; /* NULL for a collective */
    const struct event *call;      /* that it is blocked in, or NULL */
    const struct stand *stand;
    const struct need *needs;
    const struct sequence *mismatch;
    int64_t for_ns;
    name_id doing;
    bool stuck;          /* blocked for too long to be the job's ordinary course */
    bool any_of;         /* one of its edges, or any rank at all, would release it */
    rank_vector edges;   /* to vertices */
    rank_vector unknown; /* ranks without data that it waits for */
};

/* The first vertices are the rows of the summary's ranks. */
struct waitgraph {
    VECTOR(struct vertex) vertices;
    struct map collectives;
};

/* `stands` must outlive it. */
struct waitgraph waitgraph_build(const struct analysis *analysis, struct packet *stands);
void waitgraph_clear(struct waitgraph *graph);

#endif
