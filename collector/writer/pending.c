#include "collector/writer/pending.h"

#include <inttypes.h>
#include <stdio.h>

static bool poll_run_has_moved(const struct drain *drain, const struct journal_thread *thread,
                               uint64_t place)
{
    const struct buffer *buffer = &drain->journal->buffers[STREAM_CALLS];
    uint64_t moving_to = atomic_load(&thread->moving_to);
    uint64_t position = moving_to / JOURNAL_POLL_SITES - 1;
    /* Only a slot that was never published still has the lap before. The tail does not tell: the
     * last flush moves it past such slots too. */
    uint16_t lap = (uint16_t)atomic_load(&buffer_slot(buffer, position)->header);
    return moving_to && moving_to % JOURNAL_POLL_SITES == place &&
           lap != (uint16_t)(buffer_lap(buffer, position) - 1);
}

static void note_unknown_requests(struct drain *drain, uint64_t awaited_count)
{
    char text[128];
    snprintf(text, sizeof text,
             "its unfinished call has %" PRIu64 " requests, of which only the first %d are known",
             awaited_count, JOURNAL_AWAITED);
    drain_store_note(drain, text);
}

static void take_pending_calls(struct drain *drain, const struct journal_thread *thread)
{
    for (uint64_t place = 0; place < JOURNAL_POLL_SITES; place++) {
        uint64_t header = atomic_load(&thread->polls[place].header);
        if (header && !poll_run_has_moved(drain, thread, place))
            drain_take_call(drain, header, &thread->polls[place].record);
    }
    uint64_t header = atomic_load(&thread->open.header);
    if (!header)
        return;
    struct call_record record = thread->open.record;
    record.exit_ticks = record.entry_ticks;
    header |= header_make(0, ROW_UNFINISHED, 0, 0);
    encoder_add(drain->encoder, header, &record);
    if (header_action(header) != ACTION_AWAIT)
        return;
    for (uint64_t index = 1; index < min_u64(thread->awaited_count, JOURNAL_AWAITED); index++) {
        record.request = thread->awaited[index];
        encoder_add(drain->encoder, header | header_make(0, ROW_EXTRA, 0, 0), &record);
    }
    if (thread->awaited_count > JOURNAL_AWAITED)
        note_unknown_requests(drain, thread->awaited_count);
}

void pending_take(struct drain *drain)
{
    const struct journal_header *journal = drain->journal->header;
    for (size_t index = 0; index < JOURNAL_THREADS; index++)
        take_pending_calls(drain, &journal->threads[index]);
    for (size_t index = 0; index < JOURNAL_QUEUES; index++) {
        uint64_t header = atomic_load(&journal->running[index].header);
        if (header)
            drain_store_device(drain, header | header_make(0, ROW_UNFINISHED, 0, 0),
                               &journal->running[index].record);
    }
}
