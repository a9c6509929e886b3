#include "aggregator/merge/shards.h"

#include <string.h>

/* What the leader takes in one exchange. */
#define INTAKE_BYTES (2 * MIB)

static void keep_chunk(void *context, const struct packed_chunk *chunk, const void *data)
{
    struct shard *shard = context;
    char *room = spill_extend(&shard->packed, sizeof *chunk + packet_padded(chunk->bytes));
    memcpy(room, chunk, sizeof *chunk);
    memcpy(room + sizeof *chunk, data, chunk->bytes);
}

struct shard *shard_create(struct team *team, hid_t file, const struct h5_layout *layout,
                           uint64_t count)
{
    struct shard *shard = memory_array(1, sizeof *shard);
    *shard = (struct shard){.team = team,
                            .loose_rows = mail_create(team, layout->row_bytes, team->size),
                            .packed = spill_create(1)};
    struct packet counts = {0};
    packet_add_number(&counts, count);
    team_share(team, &counts);
    for (uint32_t worker = 0; worker < team->worker; worker++) {
        shard->next_row += packet_take_number(&counts);
        if (shard->next_row > shard->first_packed)
            shard->neighbour = worker;
        shard->first_packed = (shard->next_row + CHUNKER_ROWS - 1) / CHUNKER_ROWS * CHUNKER_ROWS;
    }
    packet_clear(&counts);
    if (team_leads(team)) {
        shard->columns = columns_create(file, layout);
        shard->chunker = &shard->columns->chunker;
        return shard;
    }
    shard->chunker = memory_array(1, sizeof *shard->chunker);
    *shard->chunker = chunker_create(layout, keep_chunk, shard);
    shard->chunker->first_row = shard->first_packed;
    return shard;
}

static void pack_last_chunk(struct shard *shard)
{
    size_t row_bytes = shard->chunker->layout->row_bytes;
    mail_deliver(&shard->loose_rows);
    VECTOR_EACH (parcel, shard->loose_rows.parcels) {
        for (uint64_t index = parcel->first; index < parcel->first + parcel->count; index++)
            memcpy(chunker_append(shard->chunker), mail_record(&shard->loose_rows, index),
                   row_bytes);
    }
    mail_destroy(&shard->loose_rows);
    chunker_flush(shard->chunker);
}

static void write_packed_chunks(struct shard *shard)
{
    struct post post = post_create(shard->team);
    size_t sent = 0;
    for (bool more = true; more;) {
        while (sent < shard->packed.count && post.to[0].bytes < INTAKE_BYTES / shard->team->size) {
            const struct packed_chunk *chunk = (const void *)(shard->packed.data + sent);
            size_t bytes = sizeof *chunk + packet_padded(chunk->bytes);
            packet_add_bytes(&post.to[0], chunk, bytes);
            sent += bytes;
        }
        spill_pace();
        more = post_exchange(&post, sent < shard->packed.count);
        for (uint32_t worker = 0; worker < shard->team->size; worker++) {
            PACKET_EACH (struct packed_chunk, chunk, &post.from[worker])
                columns_store(shard->columns, chunk, packet_take(&post.from[worker], chunk->bytes));
        }
    }
    post_destroy(&post);
}

bool shard_finish(struct shard *shard, struct error *error)
{
    pack_last_chunk(shard);
    if (!shard->columns) {
        chunker_destroy(shard->chunker);
        free(shard->chunker);
    }
    write_packed_chunks(shard);
    bool written = !shard->columns || columns_finish(shard->columns, error);
    spill_destroy(&shard->packed);
    free(shard);
    return written;
}
