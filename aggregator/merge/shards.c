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
                            .end_packed = UINT64_MAX,
                            .loose_rows = mail_create(team, layout->row_bytes, 1),
                            .packed = spill_create(1)};
    struct packet counts = {0};
    packet_add_number(&counts, count);
    team_share(team, &counts);
    for (uint32_t worker = 0; worker < team->worker; worker++)
        shard->next_row += packet_take_number(&counts);
    packet_clear(&counts);
    if (team_leads(team)) {
        shard->columns = columns_create(file, layout);
        shard->chunker = &shard->columns->chunker;
        return shard;
    }
    shard->first_packed = (shard->next_row + CHUNKER_ROWS - 1) / CHUNKER_ROWS * CHUNKER_ROWS;
    shard->end_packed =
        max_u64(shard->first_packed, (shard->next_row + count) / CHUNKER_ROWS * CHUNKER_ROWS);
    shard->chunker = memory_array(1, sizeof *shard->chunker);
    *shard->chunker = chunker_create(layout, keep_chunk, shard);
    shard->chunker->first_row = shard->first_packed;
    return shard;
}

/* Moves the leader's chunker past the rows that others packed, if it has come to them. */
static void skip_packed(struct chunker *chunker, struct packet *ranges)
{
    for (const uint64_t *range; (range = packet_take(ranges, 2 * sizeof *range));) {
        if (range[0] < range[1] && range[0] > chunker_next_row(chunker)) {
            ranges->taken -= 2 * sizeof *range;
            return;
        }
        if (range[0] < range[1]) {
            chunker_flush(chunker);
            chunker->first_row = range[1];
        }
    }
}

static void write_loose_rows(struct shard *shard)
{
    struct packet ranges = {0};
    if (!team_leads(shard->team)) {
        packet_add_number(&ranges, shard->first_packed);
        packet_add_number(&ranges, shard->end_packed);
    }
    team_gather(shard->team, &ranges);
    mail_deliver(&shard->loose_rows);
    VECTOR_EACH (parcel, shard->loose_rows.parcels) {
        spill_pace();
        for (uint64_t index = parcel->first; index < parcel->first + parcel->count; index++) {
            if (chunker_next_row(shard->chunker) % CHUNKER_ROWS == 0)
                skip_packed(shard->chunker, &ranges);
            memcpy(chunker_append(shard->chunker), mail_record(&shard->loose_rows, index),
                   shard->chunker->layout->row_bytes);
        }
    }
    mail_destroy(&shard->loose_rows);
    packet_clear(&ranges);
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
    if (!shard->columns) {
        chunker_flush(shard->chunker);
        chunker_destroy(shard->chunker);
        free(shard->chunker);
    }
    write_loose_rows(shard);
    write_packed_chunks(shard);
    bool written = !shard->columns || columns_finish(shard->columns, error);
    spill_destroy(&shard->packed);
    free(shard);
    return written;
}
