#include "collector/writer/budget/piece.h"

#include "collector/writer/totals.h"

#include <stdlib.h>
#include <string.h>

/* Findings name their place by calls, so those count for more than any one sampled path. */
#define CALL_WEIGHT 1000

static void see_signatures(void *context, const struct signature_row *rows, size_t count)
{
    struct press *press = context;
    const struct store *seen_by = press->drain->store;
    for (const struct signature_row *row = rows; row < rows + count; row++)
        *LIST_ADD(press->piece->mentions) = (struct mention){row->site, CALL_WEIGHT};
    if (seen_by->see_signatures)
        seen_by->see_signatures(seen_by->context, rows, count);
}

void press_start(struct press *press, struct drain *drain)
{
    press->drain = drain;
    press->nanoseconds = TIMEBASE_OF_NANOSECONDS;
    press->counters.value_bytes = sizeof(bool);
    press->store = list_sure(store_create_for(NULL));
    press->store->see_signatures = see_signatures;
    press->store->context = press;
    press->encoder = list_sure(encoder_create(press->store, &press->nanoseconds));
}

void press_add_up(struct press *press, struct checkpoint *sums, enum piece_kind kind,
                  const struct held *held)
{
    unsigned main_thread = press_main_thread(press);
    if (kind == PIECE_DEVICE)
        totals_add_device(sums, held->header, &held->device);
    else if (held->header)
        totals_add_writer_wait(sums, main_thread,
                               &(struct definition_record){
                                   .id = header_thread(held->header),
                                   .values = {[WRITER_WAIT_NS] = (int64_t)held->sample.value}});
}

void press_add_call_slowly(struct press *press, struct checkpoint *sums,
                           struct shortcuts *shortcuts, const struct held *held)
{
    unsigned action = header_action(held->header);
    struct total *total = totals_add_call(sums, &press->nanoseconds, press_main_thread(press),
                                          held->header, &held->call);
    bool is_usual =
        total ? action != ACTION_POLLS && action != ACTION_INIT && action != ACTION_FINALIZE
              : header_flags(held->header) & ROW_EXTRA || action == ACTION_REGION_BEGIN ||
                    action == ACTION_REGION_END;
    if (is_usual)
        shortcuts->recent[shortcut_place(held->header)] = (__typeof__(*shortcuts->recent)){
            held->header, total, action_moves_data(action) ? UINT64_MAX : 0};
}

static void mention_path(struct piece *piece, uint64_t path)
{
    struct mention *last =
        piece->mentions.count ? &piece->mentions.items[piece->mentions.count - 1] : NULL;
    if (last && last->site == (SITE_IS_PATH | path))
        last->weight++;
    else if (path)
        *LIST_ADD(piece->mentions) = (struct mention){SITE_IS_PATH | path, 1};
}

static void store_sample(struct press *press, const struct held *held)
{
    const struct sample_record *sample = &held->sample;
    if (held->header) {
        store_define(
            press->store,
            &(struct definition_row){.kind = DEFINE_WRITER_WAIT,
                                     .id = header_thread(held->header),
                                     .time_ns = sample->time_ns,
                                     .values = {[WRITER_WAIT_NS] = (int64_t)sample->value}},
            "");
        return;
    }
    *(struct sample_row *)store_append(press->store, TABLE_SAMPLES) =
        (struct sample_row){sample->time_ns, sample->value, sample->counter};
    if (*(const bool *)handlemap_find(&press->counters, sample->counter))
        mention_path(press->piece, (uint64_t)sample->value);
}

static void store_records(struct press *press, enum piece_kind kind, struct piece *piece)
{
    struct checkpoint *sums = &press->sums;
    memset(sums, 0, sizeof *sums);
    sums->capped_ns = piece->first_ns;
    sums->last_ns = piece->last_ns;
    sums->paused_since_ns = piece->paused_since_ns;
    struct shortcuts shortcuts = {0};
    LIST_EACH (held, piece->records) {
        if (kind == PIECE_CALLS) {
            press_add_call(press, sums, &shortcuts, held);
            continue;
        }
        press_add_up(press, sums, kind, held);
        if (kind == PIECE_DEVICE) {
            *(struct device_row *)store_append(press->store, TABLE_DEVICE) =
                drain_device_row(press->drain, held->header, &held->device);
            mention_path(piece, held->device.path);
        } else {
            store_sample(press, held);
        }
    }
    _Static_assert(sizeof(struct held) == sizeof(struct slot), "a call is held as a slot of lap 0");
    if (kind == PIECE_CALLS)
        encoder_add_slots(press->encoder, (const void *)piece->records.items, piece->records.count,
                          0);
    totals_write(sums, NOTED_TOTAL, press->store);
}

void press_pack(struct press *press, enum piece_kind kind, struct piece *piece, bool is_open)
{
    struct commit_row commit = {.boottime_ns = press->drain->commit.boottime_ns,
                                .base_ns = piece->first_ns,
                                .last_ns = piece->last_ns};
    press->piece = piece;
    piece->mentions.count = 0;
    const char *text = piece->text.items;
    LIST_EACH (note, piece->notes) {
        store_define(press->store, note, text);
        text = note->text_bytes ? text + note->text_bytes : text;
    }
    encoder_restart(press->encoder, 0);
    encoder_rewind(press->encoder, piece->first_ns);
    if (piece->records.count)
        store_records(press, kind, piece);
    free(piece->packed);
    piece->packed =
        list_sure(store_take(press->store, &commit, piece_label(kind, piece->number, is_open)));
    piece->page_count = pages_for(piece->packed->bytes);
    mentions_join(&piece->mentions);
}

static int compare_sites(const void *left, const void *right)
{
    return COMPARE(((const struct mention *)left)->site, ((const struct mention *)right)->site);
}

void mentions_join(mention_list *mentions)
{
    if (!mentions->count)
        return;
    qsort(mentions->items, mentions->count, sizeof *mentions->items, compare_sites);
    mention_list joined = {0};
    LIST_EACH (mention, *mentions) {
        if (joined.count && joined.items[joined.count - 1].site == mention->site)
            joined.items[joined.count - 1].weight += mention->weight;
        else
            *LIST_ADD(joined) = *mention;
    }
    LIST_CLEAR(*mentions);
    *mentions = joined;
}

void piece_drop_records(struct piece *piece)
{
    LIST_CLEAR(piece->records);
    LIST_CLEAR(piece->notes);
    LIST_CLEAR(piece->text);
}

void piece_clear(struct piece *piece, struct pages *pages)
{
    piece_drop_records(piece);
    LIST_CLEAR(piece->mentions);
    free(piece->packed);
    piece->packed = NULL;
    piece->page_count = 0;
    pages_release(pages, &piece->pages);
}
