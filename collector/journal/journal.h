/* The journal: a file, mapped by a rank and by its writer, that holds the buffers and all else that
 * must outlive a kill. Its layout is a stored format; see docs/internals/formats.md. */
#ifndef RANKSKEW_JOURNAL_H
#define RANKSKEW_JOURNAL_H

#include "collector/journal/buffer.h"
#include "collector/journal/ticks.h"
#include "common/format/identity.h"
#include "common/format/record.h"

enum {
    JOURNAL_THREADS = 128, /* further threads record too, but their open calls are not kept */
    JOURNAL_AWAITED = 20,
    JOURNAL_POLL_SITES = 8,
    JOURNAL_DEVICES = 64,
    JOURNAL_QUEUES = 128,
    JOURNAL_ANCHORS = 40,
    JOURNAL_TOTALS = 2048,
};

/* Of regions and counters that the program names. Plugins that pass them on keep to these too. */
enum {
    MARKER_NAME_LIMIT = 1024, /* longer names are cut */
    MARKER_UNIT_LIMIT = 63,
    MARKER_DEPTH_LIMIT = 64, /* deeper regions are not recorded */
};

/* ---- Payloads ---- */

struct call_record {
    uint64_t entry_ticks;
    uint64_t exit_ticks;
    uint64_t site;
    uint64_t request;
    uint64_t bytes;  /* for ACTION_POLLS, the ticks spent inside the calls */
    uint32_t object; /* a communicator, or the name of a region */
    int32_t peer;
    int32_t tag;
    uint32_t polls;
};

/* The header holds an enum device_action and the launching thread. */
struct device_record {
    int64_t launch_ns;
    int64_t start_ns;
    int64_t end_ns;
    union {
        struct {
            uint32_t id;
            uint32_t grid[3]; /* in work-items */
            uint16_t workgroup[3];
        } kernel;
        struct {
            uint64_t bytes;
            uint16_t source_device; /* of a copy */
        } memory;
        struct {
            uint64_t bytes;
            uint32_t communicator;
            int32_t peer; /* or the root */
            uint32_t number;
            uint16_t operation;
            uint16_t action; /* an enum action that posts */
        } offloaded;
    };
    uint16_t device; /* for a copy, where it goes */
    uint16_t queue;
    uint32_t path; /* of the launch, or 0. In a journal of format 1, these bytes mean nothing */
};

struct sample_record {
    int64_t time_ns;
    double value;
    uint32_t counter;
};

/* The header's action is an enum definition_kind. The text follows. */
struct definition_record {
    uint32_t id;
    uint32_t text_bytes;
    int64_t time_ns;
    int64_t values[DEFINITION_VALUES];
};

_Static_assert(sizeof(struct call_record) == SLOT_PAYLOAD_BYTES, "a call fills one slot");
_Static_assert(sizeof(struct device_record) <= SLOT_PAYLOAD_BYTES, "a kernel fits one slot");

/* ---- What is under way ---- */

/* In an open call's header, where a slot has its lap: the call has returned, and its header and
 * record are those of its row, which waits for room in the buffer. */
#define PENDING_HAS_RETURNED UINT64_C(1)

/* A record that is not in a buffer yet. It counts while its header is not 0. */
struct pending_call {
    _Atomic uint64_t header; /* its release publishes the record */
    struct call_record record;
};

struct journal_thread {
    alignas(64) struct pending_call open;
    struct pending_call polls[JOURNAL_POLL_SITES];
    /* While a run of polls moves into the buffer: (1 + its position there) * JOURNAL_POLL_SITES
     * + its place in `polls`. Recovery then takes it from one of the two, never from both. */
    _Atomic uint64_t moving_to;
    uint64_t awaited_count;
    uint64_t awaited[JOURNAL_AWAITED]; /* the open call's first requests, or targets of an epoch */
    /* A wait for the writer that is going on, as far as the thread has seen it last. */
    _Atomic int64_t waiting_since_ns; /* 0 for none; its store publishes the next */
    _Atomic int64_t waiting_until_ns;
};

/* The oldest kernel on a queue that has been launched and has not ended. Offloaded operations
 * that are under way take the places from the last one down. */
struct pending_kernel {
    _Atomic uint64_t header; /* its release publishes the record; 0 for none */
    struct device_record record;
};

/* ---- Past the size cap ---- */

struct total {
    uint32_t id;
    uint16_t subject; /* enum total_subject; 0 marks a free entry */
    uint16_t thread;
    uint64_t count;
    int64_t ns;
    uint64_t bytes;
};

struct checkpoint {
    uint64_t position[STREAM_COUNT];
    int64_t capped_ns;
    int64_t last_ns;
    int64_t paused_since_ns;
    uint64_t unlisted; /* records for which `totals` had no room */
    struct total totals[JOURNAL_TOTALS];
};

/* ---- The file: this header, each ring's slots, and from `file_bytes` on the backlog ---- */

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, and its magic is first */
struct journal_header {
    char magic[16];
    uint32_t format;
    uint32_t use_counter;
    uint64_t file_bytes;
    uint64_t slots_offset[STREAM_COUNT];
    uint64_t max_bytes;
    struct identity identity;
    char name[64]; /* of the rank file and the journal, without the suffix */
    struct flushlink link;
    struct ring rings[STREAM_COUNT];

    /* These order nothing. */
    _Atomic uint32_t provisional;
    _Atomic uint32_t main_thread; /* the one that initialised MPI */
    _Atomic uint32_t last_id; /* of communicators, modules, counters, code objects and kernels */
    _Atomic uint32_t awaits_link; /* the writer has yet to link a remote output to this journal */
    _Atomic uint64_t device_addresses[JOURNAL_DEVICES]; /* see journal_pci_address; 0 until set */
    _Atomic uint32_t device_used[JOURNAL_DEVICES];      /* it has run work of this process */

    struct anchor rank_anchors[2];          /* at the start, and the latest */
    struct anchor anchors[JOURNAL_ANCHORS]; /* the writer's, further apart with age */
    struct journal_thread threads[JOURNAL_THREADS];
    struct pending_kernel running[JOURNAL_QUEUES];
    /* 0, or 1 + the checkpoint in force. Its release publishes that checkpoint. */
    _Atomic uint32_t checkpoint_in_force;
    struct checkpoint checkpoints[2];
};

/* One process's view of a journal. */
struct journal {
    struct journal_header *header;
    struct buffer buffers[STREAM_COUNT];
};

/* Device N has its address at device_addresses[N - 1]. */
static inline uint64_t journal_pci_address(uint32_t domain, uint8_t bus, uint8_t device,
                                           uint8_t function)
{
    return UINT64_C(1) << 63 | (uint64_t)domain << 24 | (uint64_t)bus << 16 |
           (uint64_t)device << 8 | function;
}

/* Writes an address as sysfs does: "0000:c1:00.0". */
void journal_format_pci_address(uint64_t address, char text[24]);

/* Whether device 1 + `place` has run work of the process. If so, writes its address. */
bool journal_find_used_device(const struct journal *journal, size_t place, char address[24]);

enum journal_backing {
    JOURNAL_ALLOCATED, /* so that a full disk cannot raise SIGBUS in the program */
    JOURNAL_ALLOCATED_IF_POSSIBLE,
};

/* The size of a new journal. */
uint64_t journal_bytes(const struct options *options);

/* Gives an empty file that size, maps it and lays it out. */
bool journal_create(struct journal *journal, int descriptor, enum journal_backing backing,
                    const struct options *options, struct error *error);

/* Checks `bytes` of memory and takes them as a journal. They may come from anywhere. */
bool journal_adopt(struct journal *journal, void *memory, uint64_t bytes, struct error *error);

uint32_t journal_new_id(const struct journal *journal);

/* Sets the definition's time if that is 0, and cuts a text that is over DEFINITION_TEXT_LIMIT. */
void journal_define(const struct journal *journal, enum definition_kind kind,
                    struct definition_record definition, const char *text);

void journal_define_exit(const struct journal *journal, enum exit_way way, int number);

/* Defines a counter and returns its id. `device` matters for SCOPE_DEVICE alone. */
uint32_t journal_define_counter(const struct journal *journal, const char *name, const char *unit,
                                enum counter_scope scope, enum counter_kind kind, uint16_t device);

void journal_sample(const struct journal *journal, uint32_t counter, int64_t time_ns, double value);

#endif
