/* Records of one size for numbered addresses, in any amount. Each address gets its records in the
 * order of the workers that wrote them, and of their writing. */
#ifndef RANKSKEW_MAIL_H
#define RANKSKEW_MAIL_H

#include "aggregator/team/team.h"
#include "aggregator/util/spill.h"

/* Consecutive records for one address. */
struct parcel {
    uint32_t address;
    uint32_t worker; /* where it goes; once delivered, where it came from */
    uint64_t first;
    uint64_t count;
};

typedef VECTOR(struct parcel) parcel_vector;

struct mail {
    struct team *team;
    struct spill records; /* for this worker's addresses */
    parcel_vector parcels;
    /* Until the delivery: */
    struct spill outgoing;
    parcel_vector outgoing_parcels;
    struct bucket {
        struct packet records;
        uint32_t worker;
    } * buckets; /* for each address */
    VECTOR(uint32_t) used;
    size_t held_bytes;
};

/* `record_bytes` is a multiple of 8. */
struct mail mail_create(struct team *team, size_t record_bytes, size_t addresses);

/* Accepts one that is all zeros. */
void mail_destroy(struct mail *mail);

void mail_make_room(struct mail *mail, uint32_t address, uint32_t worker);

/* Room for a record to that address, which `worker` has. Valid until the next. */
static inline void *mail_add(struct mail *mail, uint32_t address, uint32_t worker)
{
    struct packet *records = &mail->buckets[address].records;
    if (UNLIKELY(records->bytes + mail->records.item_bytes >= records->capacity))
        mail_make_room(mail, address, worker);
    return packet_add(records, mail->records.item_bytes);
}

/* All workers call this once, when they have written all. */
void mail_deliver(struct mail *mail);

/* The address's parcels, as a view that must not be freed. */
parcel_vector mail_parcels(const struct mail *mail, uint32_t address);

static inline void *mail_record(const struct mail *mail, uint64_t index)
{
    return mail->records.data + index * mail->records.item_bytes;
}

#endif
