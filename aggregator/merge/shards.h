/* One table of the timeline, of which each worker has a range of rows. A chunk is packed by the
 * worker that has its first row. Only the leader has the file. */
#ifndef RANKSKEW_SHARDS_H
#define RANKSKEW_SHARDS_H

#include "aggregator/result/columns.h"
#include "aggregator/team/mail.h"

struct shard {
    struct team *team;
    struct columns *columns; /* the leader's */
    struct chunker *chunker; /* the leader's is that of `columns` */
    uint64_t next_row;
    uint64_t first_packed; /* the rows before this one are in a chunk of `neighbour` */
    uint32_t neighbour;
    struct mail loose_rows;
    struct spill packed; /* chunks, each behind its struct packed_chunk */
};

/* All workers call these two. `count` is this worker's number of rows, which the last worker need
 * not know. */
struct shard *shard_create(struct team *team, hid_t file, const struct h5_layout *layout,
                           uint64_t count);

/* Frees it. Only the leader can fail. */
bool shard_finish(struct shard *shard, struct error *error);

/* Room for one more row, valid until the next. */
static inline void *shard_append(struct shard *shard)
{
    return LIKELY(shard->next_row++ >= shard->first_packed)
               ? chunker_append(shard->chunker)
               : mail_add(&shard->loose_rows, shard->neighbour, shard->neighbour);
}

#endif
