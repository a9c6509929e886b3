#include "collector/writer/budget/frames.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Of the writer's memory. Later definitions are left out, and their samples have no path. */
#define HELD_BYTES_LIMIT (16 * MIB)

/* Code that has no name after this long will get none. */
#define NAMING_PATIENCE_NS (10 * NS_PER_S)

enum {
    DEPTH_LIMIT = 1100, /* more than any path has */
};

struct entry {
    uint32_t id;
    uint32_t edition; /* the latest that has it */
    uint32_t next;    /* of a place: 1 + the next entry at its address, or 0 */
    uint32_t text_offset;
    uint32_t text_bytes;
    uint32_t kind;
    uint32_t alike; /* of a path: what frames_alike has settled on, or 0 */
    uint32_t alike_end;
    int64_t time_ns;
    int64_t values[PLACE_LINE + 1];
};

/* The places that name one address, as 1 + an entry. */
struct address {
    uint32_t first;
    uint32_t last;
    uint32_t edition; /* the latest that wants them */
};

struct frames {
    struct reel *reel;
    uint32_t page_limit;
    uint32_t edition; /* counts the fresh starts, from 1 */
    bool is_short;
    struct handlemap ids; /* from a kind and an id to 1 + an entry */
    struct handlemap biases;
    struct handlemap addresses;
    struct handlemap alikes; /* from a hash of functions to a path */
    LIST(struct entry) entries;
    LIST(char) texts;
};

struct frames *frames_create(struct reel *reel, uint32_t page_limit)
{
    struct frames *frames = list_allocate(sizeof *frames);
    *frames = (struct frames){.reel = reel,
                              .page_limit = page_limit,
                              .edition = 1,
                              .ids.value_bytes = sizeof(uint32_t),
                              .biases.value_bytes = sizeof(uint64_t),
                              .alikes.value_bytes = sizeof(uint32_t),
                              .addresses.value_bytes = sizeof(struct address)};
    return frames;
}

static uint64_t key_of(uint32_t kind, uint64_t id)
{
    return (uint64_t)kind << 32 | (uint32_t)id;
}

static struct entry *find_entry(const struct frames *frames, uint32_t kind, uint64_t id)
{
    const uint32_t *place = handlemap_find(&frames->ids, key_of(kind, id));
    return place ? &frames->entries.items[*place - 1] : NULL;
}

/* NULL if it is unknown, or in the file already. */
static struct entry *find_unstored(const struct frames *frames, uint32_t kind, uint64_t id)
{
    struct entry *entry = find_entry(frames, kind, id);
    return entry && entry->edition != frames->edition ? entry : NULL;
}

static void store_entry(struct frames *frames, struct entry *entry)
{
    if (!entry)
        return;
    struct definition_row row = {.kind = entry->kind,
                                 .id = entry->id,
                                 .time_ns = entry->time_ns,
                                 .text_bytes = entry->text_bytes};
    memcpy(row.values, entry->values, sizeof entry->values);
    reel_define(frames->reel, &row, frames->texts.items + entry->text_offset);
    entry->edition = frames->edition;
}

static void store_place(struct frames *frames, struct entry *place)
{
    store_entry(frames,
                find_unstored(frames, DEFINE_TEXT, (uint64_t)place->values[PLACE_FUNCTION]));
    store_entry(frames, find_unstored(frames, DEFINE_TEXT, (uint64_t)place->values[PLACE_FILE]));
    store_entry(frames, place);
}

static bool has_room(struct frames *frames, uint32_t page_limit)
{
    bool has_room = reel_pages(frames->reel) < page_limit;
    frames->is_short |= !has_room;
    return has_room;
}

static struct address *address_of(struct frames *frames, uint64_t address)
{
    return list_sure(handlemap_insert(&frames->addresses, address ? address : 1));
}

static void want_address(struct frames *frames, uint64_t wanted)
{
    struct address *address = address_of(frames, wanted);
    if (address->edition == frames->edition)
        return;
    address->edition = frames->edition;
    for (uint32_t next = address->first; next; next = frames->entries.items[next - 1].next)
        store_place(frames, &frames->entries.items[next - 1]);
}

static void link_place(struct frames *frames, struct entry *place)
{
    const uint64_t *bias = handlemap_find(&frames->biases, place->id);
    if (!bias)
        return;
    struct address *address = address_of(frames, *bias + (uint64_t)place->values[PLACE_OFFSET]);
    uint32_t number = (uint32_t)frames->entries.count;
    *(address->last ? &frames->entries.items[address->last - 1].next : &address->first) = number;
    address->last = number;
    if (address->edition == frames->edition && has_room(frames, frames->page_limit))
        store_place(frames, place);
}

bool frames_take(struct frames *frames, const struct definition_row *row, const char *text)
{
    bool is_full =
        frames->entries.count * sizeof(struct entry) + frames->texts.count > HELD_BYTES_LIMIT;
    if (row->kind == DEFINE_MODULE && row->id && !is_full)
        *(int64_t *)list_sure(handlemap_insert(&frames->biases, row->id)) =
            row->values[MODULE_BIAS];
    if (row->kind != DEFINE_PATH && row->kind != DEFINE_PLACE && row->kind != DEFINE_TEXT)
        return false;
    if (is_full)
        return true;
    struct entry *entry = LIST_ADD(frames->entries);
    *entry = (struct entry){.id = row->id,
                            .text_offset = (uint32_t)frames->texts.count,
                            .text_bytes = (uint32_t)row->text_bytes,
                            .kind = row->kind,
                            .time_ns = row->time_ns};
    memcpy(entry->values, row->values, sizeof entry->values);
    memcpy(LIST_EXTEND(frames->texts, row->text_bytes), text, row->text_bytes);
    if (row->kind == DEFINE_PLACE)
        link_place(frames, entry);
    else
        *(uint32_t *)list_sure(handlemap_insert(&frames->ids, key_of(row->kind, row->id))) =
            (uint32_t)frames->entries.count;
    return true;
}

static bool is_native(const struct entry *path)
{
    return path->values[PATH_KIND] == FRAME_RETURN || path->values[PATH_KIND] == FRAME_EXACT;
}

/* The address by which a native frame is named. */
static uint64_t named_address(const struct entry *path)
{
    return (uint64_t)path->values[PATH_ADDRESS] - (path->values[PATH_KIND] == FRAME_RETURN);
}

/* Equal for frames in the same function and the same inlined ones. 0 if it has no name yet. */
static uint64_t hash_functions(struct frames *frames, const struct entry *path)
{
    if (!is_native(path))
        return XXH3_64bits_withSeed(frames->texts.items + path->text_offset, path->text_bytes,
                                    (uint64_t)path->values[PATH_KIND]);
    uint64_t hash = 0;
    for (uint32_t next = address_of(frames, named_address(path))->first; next;
         next = frames->entries.items[next - 1].next) {
        const struct entry *place = &frames->entries.items[next - 1];
        const int64_t *values = place->values;
        int64_t start = values[PLACE_START] ? values[PLACE_START] : values[PLACE_OFFSET];
        hash = XXH3_64bits_withSeed((int64_t[]){place->id, start, values[PLACE_FUNCTION]},
                                    3 * sizeof start, hash);
    }
    return hash;
}

static uint32_t first_with(struct frames *frames, uint64_t hash, uint32_t path)
{
    uint32_t *first = list_sure(handlemap_insert(&frames->alikes, hash | 1));
    return *first = *first ? *first : path;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a path */
static uint32_t settle_alike(struct frames *frames, uint32_t id, int64_t now_ns)
{
    struct entry *path = find_entry(frames, DEFINE_PATH, id);
    if (!path || path->alike)
        return path ? path->alike : id;
    uint32_t parent = (uint32_t)path->values[PATH_PARENT];
    uint32_t caller = settle_alike(frames, parent, now_ns);
    uint64_t hash = hash_functions(frames, path);
    if ((parent && !caller) || (!hash && now_ns - path->time_ns < NAMING_PATIENCE_NS))
        return 0;
    hash = hash ? hash : named_address(path);
    path->alike_end = first_with(frames, handlemap_stir(hash, UINT64_MAX), id);
    return path->alike = first_with(frames, handlemap_stir(hash, caller), id);
}

uint32_t frames_alike(struct frames *frames, uint32_t path, int64_t now_ns)
{
    uint32_t alike = settle_alike(frames, path, now_ns);
    return alike ? alike : path;
}

uint32_t frames_alike_end(const struct frames *frames, uint32_t path)
{
    const struct entry *entry = find_entry(frames, DEFINE_PATH, path);
    return entry && entry->alike_end ? entry->alike_end : path;
}

uint32_t frames_caller(const struct frames *frames, uint32_t path)
{
    const struct entry *entry = find_entry(frames, DEFINE_PATH, path);
    return entry ? (uint32_t)entry->values[PATH_PARENT] : 0;
}

uint32_t frames_stored_part(const struct frames *frames, uint32_t path)
{
    for (const struct entry *entry; (entry = find_unstored(frames, DEFINE_PATH, path));)
        path = (uint32_t)entry->values[PATH_PARENT];
    return path;
}

/* A parent is defined before its children. */
static void want_path(struct frames *frames, uint64_t id, uint32_t page_limit)
{
    struct entry *missing[DEPTH_LIMIT];
    size_t depth = 0;
    for (; depth < DEPTH_LIMIT && (missing[depth] = find_unstored(frames, DEFINE_PATH, id));
         depth++)
        id = (uint64_t)missing[depth]->values[PATH_PARENT];
    while (depth-- > 0 && has_room(frames, page_limit)) {
        struct entry *path = missing[depth];
        store_entry(frames, path);
        if (is_native(path))
            want_address(frames, named_address(path));
    }
}

static void want_within(struct frames *frames, const mention_list *mentions, uint32_t page_limit)
{
    LIST_EACH (mention, *mentions) {
        if (mention->site & SITE_IS_PATH)
            want_path(frames, mention->site & ~SITE_IS_PATH, page_limit);
        else if (mention->site && has_room(frames, page_limit))
            want_address(frames, mention->site - 1);
    }
}

void frames_want(struct frames *frames, const mention_list *mentions)
{
    want_within(frames, mentions, frames->page_limit);
}

bool frames_are_short(const struct frames *frames)
{
    return frames->is_short;
}

static int compare_weights(const void *left, const void *right)
{
    const struct mention *one = left;
    const struct mention *other = right;
    if (one->weight != other->weight)
        return one->weight > other->weight ? -1 : 1;
    /* Later paths are less likely to be of the program's start. */
    return COMPARE(other->site, one->site);
}

bool frames_choose(struct frames *frames, mention_list *mentions)
{
    struct reel *reel = frames->reel;
    reel_cut(reel, true);
    while (reel->kept.count)
        reel_lose(reel, &reel->kept.items[reel->kept.count - 1]);
    frames->edition++;
    frames->is_short = false;
    mentions_join(mentions);
    if (mentions->count)
        qsort(mentions->items, mentions->count, sizeof *mentions->items, compare_weights);
    want_within(frames, mentions, frames->page_limit - frames->page_limit / 8);
    bool has_all = !frames->is_short;
    frames->is_short = false;
    return has_all;
}
