#include "aggregator/merge/shards.h"

#include <string.h>

static void send_chunk(void *context, const struct packed_chunk *chunk, const void *data)
{
    const struct shard *shard = context;
    courier_take(shard->courier, shard->table, chunk, data);
}

static void find_range(struct shard *shard, struct team *team, uint64_t count)
{
    struct packet counts = {0};
    packet_add_number(&counts, count);
    team_share(team, &counts);
    for (uint32_t worker = 0; worker < team->worker; worker++) {
        shard->next_row += packet_take_number(&counts);
        if (shard->next_row > shard->first_packed)
            shard->neighbour = worker;
        shard->first_packed = (shard->next_row + CHUNKER_ROWS - 1) / CHUNKER_ROWS * CHUNKER_ROWS;
    }
    shard->chunker.first_row = shard->first_packed;
    packet_clear(&counts);
}

struct shards *shards_create(struct team *team, hid_t file, const uint64_t *counts)
{
    struct shards *shards = memory_array(1, sizeof *shards);
    struct courier *courier = courier_create(team, shards->columns);
    for (uint32_t table = 0; table < TIMELINE_TABLE_COUNT; table++) {
        const struct h5_layout *layout = &timeline_layouts[table];
        struct shard *shard = &shards->tables[table];
        *shard = (struct shard){.chunker = chunker_create(layout, send_chunk, shard),
                                .courier = courier,
                                .table = table,
                                .loose_rows = mail_create(team, layout->row_bytes, team->size)};
        find_range(shard, team, counts[table]);
        shards->columns[table] = team_leads(team) ? columns_create(file, layout) : NULL;
    }
    return shards;
}

static void pack_last_chunk(struct shard *shard)
{
    size_t row_bytes = shard->chunker.layout->row_bytes;
    VECTOR_EACH (parcel, shard->loose_rows.parcels) {
        for (uint64_t index = parcel->first; index < parcel->first + parcel->count; index++)
            memcpy(chunker_append(&shard->chunker), mail_record(&shard->loose_rows, index),
                   row_bytes);
    }
    mail_destroy(&shard->loose_rows);
    chunker_flush(&shard->chunker);
    chunker_destroy(&shard->chunker);
}

bool shards_finish(struct shards *shards, struct error *error)
{
    struct courier *courier = shards->tables[0].courier;
    courier_drain(courier);
    for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
        mail_deliver(&shards->tables[table].loose_rows);
    for (size_t table = 0; table < TIMELINE_TABLE_COUNT; table++)
        pack_last_chunk(&shards->tables[table]);
    courier_end(courier);
    bool written = true;
    for (size_t table = 0; table < TIMELINE_TABLE_COUNT && shards->columns[table]; table++)
        written &= columns_finish(shards->columns[table], written ? error : NULL);
    free(shards);
    return written;
}
