#include "aggregator/merge/courier.h"

#include <pthread.h>

/* What the leader takes from all workers in one exchange. */
#define ROUND_BYTES (8 * MIB)

struct courier {
    struct post post;
    struct columns *const *tables;
    /* The leader's: what came in the last exchange, and the thread that is storing it. */
    struct packet *delivered;
    pthread_t thread;
    bool is_storing;
};

struct courier *courier_create(struct team *team, struct columns *const *tables)
{
    struct courier *courier = memory_array(1, sizeof *courier);
    courier->post = post_create(team);
    courier->tables = tables;
    courier->delivered = memory_array(team->size, sizeof *courier->delivered);
    return courier;
}

static void *store(void *context)
{
    struct courier *courier = context;
    /* Each thread has its own setting. */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    for (uint32_t worker = 0; worker < courier->post.team->size; worker++) {
        struct packet *packet = &courier->delivered[worker];
        PACKET_EACH (uint64_t, table, packet) {
            const struct packed_chunk *chunk = PACKET_TAKE(packet, struct packed_chunk);
            columns_store(courier->tables[*table], chunk, packet_take(packet, chunk->bytes));
        }
    }
    return NULL;
}

static void await_storing(struct courier *courier)
{
    if (courier->is_storing)
        pthread_join(courier->thread, NULL);
    courier->is_storing = false;
}

/* Returns whether any worker has more to pack. */
static bool deliver(struct courier *courier, bool more)
{
    struct post *post = &courier->post;
    more = post_exchange(post, more);
    if (!team_leads(post->team))
        return more;
    await_storing(courier);
    for (uint32_t worker = 0; worker < post->team->size; worker++) {
        struct packet emptied = courier->delivered[worker];
        courier->delivered[worker] = post->from[worker];
        post->from[worker] = emptied;
    }
    courier->is_storing =
        post->team->size > 1 && pthread_create(&courier->thread, NULL, store, courier) == 0;
    if (!courier->is_storing)
        store(courier);
    return more;
}

void courier_take(struct courier *courier, uint32_t table, const struct packed_chunk *chunk,
                  const void *data)
{
    if (courier->post.team->size == 1) {
        columns_store(courier->tables[table], chunk, data);
        return;
    }
    struct packet *packet = &courier->post.to[0];
    packet_add_number(packet, table);
    *PACKET_ADD(packet, struct packed_chunk) = *chunk;
    packet_add_bytes(packet, data, chunk->bytes);
    if (packet->bytes >= ROUND_BYTES / courier->post.team->size)
        deliver(courier, true);
}

void courier_drain(struct courier *courier)
{
    while (deliver(courier, false))
        continue;
}

void courier_end(struct courier *courier)
{
    courier_drain(courier);
    await_storing(courier);
    for (uint32_t worker = 0; worker < courier->post.team->size; worker++)
        packet_clear(&courier->delivered[worker]);
    free(courier->delivered);
    post_destroy(&courier->post);
    free(courier);
}
