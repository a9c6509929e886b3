#include "aggregator/team/mail.h"

#include <string.h>

#define BUCKET_LIMIT_BYTES (32 * KIB)
#define HELD_LIMIT_BYTES (4 * MIB)
/* What a worker sends in one exchange, and what one worker may be sent by all together. */
#define ROUND_BYTES (4 * MIB)
#define INTAKE_BYTES (16 * MIB)

struct mail mail_create(struct team *team, size_t record_bytes, size_t addresses)
{
    return (struct mail){.team = team,
                         .records = spill_create(record_bytes),
                         .outgoing = spill_create(record_bytes),
                         .buckets = memory_array(addresses, sizeof(struct bucket))};
}

void mail_destroy(struct mail *mail)
{
    spill_destroy(&mail->records);
    free(mail->parcels.items);
    *mail = (struct mail){0};
}

static void store(struct spill *spill, parcel_vector *parcels, struct parcel parcel,
                  const void *records)
{
    parcel.first = spill->count;
    *VECTOR_ADD(*parcels) = parcel;
    memcpy(spill_extend(spill, parcel.count), records, parcel.count * spill->item_bytes);
}

static void empty_bucket(struct mail *mail, uint32_t address)
{
    struct bucket *bucket = &mail->buckets[address];
    struct parcel parcel = {address, bucket->worker, 0,
                            bucket->records.bytes / mail->records.item_bytes};
    if (parcel.count && bucket->worker == mail->team->worker)
        store(&mail->records, &mail->parcels, parcel, bucket->records.data);
    else if (parcel.count)
        store(&mail->outgoing, &mail->outgoing_parcels, parcel, bucket->records.data);
    bucket->records.bytes = 0;
}

static void release_buckets(struct mail *mail)
{
    VECTOR_EACH (address, mail->used) {
        empty_bucket(mail, *address);
        packet_clear(&mail->buckets[*address].records);
    }
    mail->used.count = 0;
    mail->held_bytes = 0;
}

void mail_make_room(struct mail *mail, uint32_t address, uint32_t worker)
{
    struct bucket *bucket = &mail->buckets[address];
    if (bucket->records.capacity >= BUCKET_LIMIT_BYTES) {
        empty_bucket(mail, address);
        return;
    }
    if (mail->held_bytes > HELD_LIMIT_BYTES)
        release_buckets(mail);
    if (!bucket->records.capacity)
        *VECTOR_ADD(mail->used) = address;
    bucket->worker = worker;
    mail->held_bytes -= bucket->records.capacity;
    packet_grow(&bucket->records, bucket->records.bytes + mail->records.item_bytes);
    mail->held_bytes += bucket->records.capacity;
}

static int compare_parcels(const void *left, const void *right)
{
    const struct parcel *first = left;
    const struct parcel *second = right;
    int order = COMPARE(first->address, second->address);
    order = order ? order : COMPARE(first->worker, second->worker);
    return order ? order : COMPARE(first->first, second->first);
}

/* `next` has for each worker the first of its outgoing parcels that is not sent. Returns whether
 * any is left. */
static bool fill_round(struct mail *mail, struct post *post, size_t *next)
{
    const parcel_vector *parcels = &mail->outgoing_parcels;
    size_t bytes = 0;
    bool more = false;
    for (uint32_t turn = 1; turn < mail->team->size; turn++) {
        uint32_t worker = (mail->team->worker + turn) % mail->team->size;
        struct packet *packet = &post->to[worker];
        for (; next[worker] < parcels->count && parcels->items[next[worker]].worker == worker;
             next[worker]++) {
            const struct parcel *parcel = &parcels->items[next[worker]];
            if (bytes >= ROUND_BYTES || packet->bytes >= INTAKE_BYTES / mail->team->size) {
                more = true;
                break;
            }
            *PACKET_ADD(packet, struct parcel) = *parcel;
            packet_add_bytes(packet, mail->outgoing.data + parcel->first * mail->records.item_bytes,
                             parcel->count * mail->records.item_bytes);
            spill_pace();
        }
        bytes += packet->bytes;
    }
    return more;
}

static void send_outgoing(struct mail *mail)
{
    struct post post = post_create(mail->team);
    size_t *next = memory_array(mail->team->size, sizeof *next);
    /* Workers have ranges of addresses, so this also sorts by worker. */
    VECTOR_SORT(mail->outgoing_parcels, compare_parcels);
    for (size_t index = mail->outgoing_parcels.count; index-- > 0;)
        next[mail->outgoing_parcels.items[index].worker] = index;
    for (bool more = true; more;) {
        more = post_exchange(&post, fill_round(mail, &post, next));
        for (uint32_t worker = 0; worker < mail->team->size; worker++) {
            PACKET_EACH (struct parcel, parcel, &post.from[worker]) {
                parcel->worker = worker;
                store(&mail->records, &mail->parcels, *parcel,
                      packet_take(&post.from[worker], parcel->count * mail->records.item_bytes));
            }
        }
    }
    free(next);
    post_destroy(&post);
}

void mail_deliver(struct mail *mail)
{
    release_buckets(mail);
    free(mail->used.items);
    free(mail->buckets);
    mail->buckets = NULL;
    send_outgoing(mail);
    spill_destroy(&mail->outgoing);
    free(mail->outgoing_parcels.items);
    VECTOR_SORT(mail->parcels, compare_parcels);
}

static size_t count_before(const parcel_vector *parcels, uint64_t address)
{
    size_t first = 0;
    for (size_t end = parcels->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (parcels->items[middle].address < address)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

parcel_vector mail_parcels(const struct mail *mail, uint32_t address)
{
    size_t first = count_before(&mail->parcels, address);
    size_t count = count_before(&mail->parcels, (uint64_t)address + 1) - first;
    return (parcel_vector){count ? mail->parcels.items + first : NULL, count, 0};
}
