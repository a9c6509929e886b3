#include "aggregator/read/budget/pagefile.h"

#include "aggregator/read/budget/sifting.h"

#include <string.h>

typedef VECTOR(struct batch *) piece_vector;

static int compare_pages(const void *left, const void *right)
{
    const struct page *one = *(const struct page *const *)left;
    const struct page *other = *(const struct page *const *)right;
    return one->serial != other->serial ? COMPARE(one->serial, other->serial)
                                        : COMPARE(one->index, other->index);
}

/* A piece of which some page has been used again fails its checksum. */
static piece_vector assemble(const struct page *pages, size_t count)
{
    const size_t payload_bytes = sizeof pages->payload;
    piece_vector batches = {0};
    const struct page **order = memory_array(count, sizeof(const struct page *));
    for (size_t index = 0; index < count; index++)
        order[index] = &pages[index];
    qsort(order, count, sizeof(const struct page *), compare_pages);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end]->serial == order[first]->serial)
            end++;
        char *bytes = memory_resize(NULL, end - first, payload_bytes);
        for (size_t index = first; index < end; index++)
            memcpy(bytes + (index - first) * payload_bytes, order[index]->payload, payload_bytes);
        if (batch_find(bytes, (end - first) * payload_bytes))
            *VECTOR_ADD(batches) = (struct batch *)bytes;
        else
            free(bytes);
    }
    free((void *)order);
    return batches;
}

/* Takes over the batch. */
static struct found_piece read_notes(struct rankreader *reader, struct batch *batch)
{
    struct found_piece piece = {.batch = batch};
    struct commit_row commit = rankreader_enter_piece(reader, batch);
    size_t count = 0;
    for (uint64_t done = 0;
         piece_kind_of(batch) >= PIECE_SAMPLES && done < commit.row_count[TABLE_DEFINITIONS];
         done += count) {
        const struct definition_row *rows =
            rankreader_rows(reader, &commit, TABLE_DEFINITIONS, done, &count);
        if (!rows)
            break;
        for (const struct definition_row *row = rows; row < rows + count; row++) {
            if (row->kind >= NOTED_CHANNEL)
                *VECTOR_ADD(piece.notes) = *row;
        }
    }
    return piece;
}

static int compare_losses(const void *left, const void *right)
{
    return COMPARE((uint64_t)((const struct definition_row *)left)->values[LOSS_FIRST_NUMBER],
                   (uint64_t)((const struct definition_row *)right)->values[LOSS_FIRST_NUMBER]);
}

static int place_number(const void *key, const void *item)
{
    uint64_t number = *(const uint64_t *)key;
    const int64_t *values = ((const struct definition_row *)item)->values;
    return number < (uint64_t)values[LOSS_FIRST_NUMBER]
               ? -1
               : number > (uint64_t)values[LOSS_LAST_NUMBER];
}

static const struct definition_row *find_loss(const struct pagefile *file, enum piece_kind kind,
                                              uint64_t number)
{
    const struct found_reel *reel = &file->reels[kind];
    return reel->losses.count ? bsearch(&number, reel->losses.items, reel->losses.count,
                                        sizeof *reel->losses.items, place_number)
                              : NULL;
}

static void sort_losses(struct pagefile *file)
{
    for (struct found_reel *reel = file->reels; reel < file->reels + PIECE_STATE; reel++)
        VECTOR_SORT(reel->losses, compare_losses);
}

static bool counts(const struct pagefile *file, const struct batch *batch)
{
    enum piece_kind kind = piece_kind_of(batch);
    uint64_t number = piece_number_of(batch);
    if (kind >= PIECE_STATE)
        return false;
    if (piece_is_open(batch))
        return number == file->reels[kind].open_number &&
               batch->commit.boottime_ns == file->state.batch->commit.boottime_ns;
    return number < file->reels[kind].open_number && !find_loss(file, kind, number);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(((const struct found_piece *)left)->batch->number,
                   ((const struct found_piece *)right)->batch->number);
}

/* A kill in the middle of a commit can take a piece that the state knows nothing of. Its time is
 * then taken to be all from the piece before it to the one after it. */
static void find_lost_times(struct pagefile *file, enum piece_kind kind, int64_t start_ns)
{
    struct found_reel *reel = &file->reels[kind];
    uint64_t wanted = 0;
    for (size_t index = 0; index <= reel->pieces.count; index++) {
        const struct batch *next =
            index < reel->pieces.count ? reel->pieces.items[index].batch : NULL;
        uint64_t next_number = next ? piece_number_of(next) : reel->open_number + 1;
        for (const struct definition_row *loss;
             wanted < next_number && (loss = find_loss(file, kind, wanted));) {
            intervals_add(&reel->lost,
                          (struct interval){loss->values[LOSS_SINCE_NS], loss->time_ns + 1});
            wanted = min_u64((uint64_t)loss->values[LOSS_LAST_NUMBER], next_number) + 1;
        }
        const struct batch *after = next ? next : file->state.batch;
        if (wanted < next_number)
            intervals_add(&reel->lost, (struct interval){start_ns, after->commit.last_ns});
        start_ns = after->commit.base_ns;
        wanted = next_number + 1;
    }
    intervals_unite(&reel->lost);
}

static void clear_piece(struct found_piece *piece)
{
    free(piece->batch);
    free(piece->notes.items);
}

static bool has_definitions(const struct pagefile *file, const piece_vector *batches)
{
    uint64_t count = 0;
    VECTOR_EACH (batch, *batches)
        count += piece_kind_of(*batch) == PIECE_DEFINITIONS && counts(file, *batch);
    return count > file->reels[PIECE_DEFINITIONS].open_number;
}

/* Takes the latest out of `batches`. */
static bool take_state(struct pagefile *file, struct rankreader *reader, piece_vector *batches)
{
    struct batch **latest = NULL;
    VECTOR_EACH (batch, *batches) {
        if (piece_kind_of(*batch) == PIECE_STATE &&
            (!latest || (*batch)->number > (*latest)->number))
            latest = batch;
    }
    if (!latest)
        return false;
    clear_piece(&file->state);
    file->state = read_notes(reader, *latest);
    *latest = batches->items[--batches->count];
    for (struct found_reel *reel = file->reels; reel < file->reels + PIECE_STATE; reel++)
        reel->losses.count = 0;
    VECTOR_EACH (note, file->state.notes) {
        if (note->kind == NOTED_LOSS && note->id < PIECE_STATE)
            *VECTOR_ADD(file->reels[note->id].losses) = *note;
        if (note->kind != NOTED_REEL || note->id >= PIECE_STATE)
            continue;
        file->reels[note->id].open_number = (uint64_t)note->values[REEL_OPEN_NUMBER];
        file->period_ns =
            min_i64(max_i64(note->values[REEL_PERIOD_NS], 1), PIECE_LONGEST_PERIOD_NS);
    }
    sort_losses(file);
    return true;
}

static void drop_stale(const struct pagefile *file, piece_vector *batches)
{
    size_t kept = 0;
    VECTOR_EACH (batch, *batches) {
        if (file->state.batch && counts(file, *batch))
            batches->items[kept++] = *batch;
        else
            free(*batch);
    }
    batches->count = kept;
}

/* The open piece may be nearly empty, so a process that did not exit keeps one more for its hang.
 */
static struct sieve first_sieve(const struct pagefile *file, const struct identity *identity)
{
    struct sieve sieve = {.wall_lead_ns = identity->start_realtime_ns - identity->start_boottime_ns,
                          .period_ns = file->period_ns,
                          .reach_ns = file->period_ns};
    bool has_exited = file->state.batch->commit.ending == ENDING_EXIT;
    for (enum piece_kind kind = 0; kind < PIECE_STATE; kind++) {
        uint64_t open_number = file->reels[kind].open_number;
        sieve.end_number[kind] = open_number - (open_number && !has_exited);
    }
    return sieve;
}

/* Takes over the batches. */
static void take_pieces(struct pagefile *file, struct rankreader *reader,
                        const piece_vector *batches, uint64_t event_limit)
{
    struct sieve sieve = first_sieve(file, &reader->identity);
    sifting_narrow(&sieve, batches->items, batches->count, event_limit);
    file->period_ns = sieve.period_ns;
    VECTOR_EACH (item, *batches) {
        struct batch *batch = *item;
        struct found_reel *reel = &file->reels[piece_kind_of(batch)];
        if (sifting_keeps(&sieve, batch)) {
            *VECTOR_ADD(reel->pieces) = read_notes(reader, batch);
            continue;
        }
        int64_t number = (int64_t)piece_number_of(batch);
        *VECTOR_ADD(reel->losses) =
            (struct definition_row){.time_ns = batch->commit.last_ns,
                                    .values = {[LOSS_FIRST_NUMBER] = number,
                                               [LOSS_LAST_NUMBER] = number,
                                               [LOSS_SINCE_NS] = batch->commit.base_ns}};
        file->unread_events += sifting_count_events(batch);
        free(batch);
    }
    sort_losses(file);
}

bool pagefile_read(struct pagefile *file, struct rankreader *reader, uint64_t event_limit)
{
    size_t count = 0;
    struct page *pages = rankreader_pages(reader, &count);
    piece_vector batches = assemble(pages, count);
    free(pages);
    *file = (struct pagefile){.period_ns = 1};
    /* A reader that a commit overtakes can see its state without its pieces. */
    while (take_state(file, reader, &batches) && !has_definitions(file, &batches))
        continue;
    bool has_state = file->state.batch;
    drop_stale(file, &batches);
    if (has_state)
        take_pieces(file, reader, &batches, event_limit);
    free((void *)batches.items);
    for (enum piece_kind kind = 0; has_state && kind < PIECE_STATE; kind++) {
        struct found_reel *reel = &file->reels[kind];
        if (reel->pieces.count)
            qsort(reel->pieces.items, reel->pieces.count, sizeof *reel->pieces.items,
                  compare_numbers);
        find_lost_times(file, kind, reader->identity.start_boottime_ns);
    }
    return has_state;
}

void pagefile_clear(struct pagefile *file)
{
    clear_piece(&file->state);
    for (struct found_reel *reel = file->reels; reel < file->reels + PIECE_STATE; reel++) {
        VECTOR_EACH (piece, reel->pieces)
            clear_piece(piece);
        free(reel->pieces.items);
        free(reel->losses.items);
        free(reel->lost.items);
    }
}
