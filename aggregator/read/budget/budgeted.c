/* Reads a rank file with a budget: its pieces as rows, and what is lost as gaps and totals. */
#include "aggregator/read/budget/seams.h"
#include "aggregator/read/budget/summed.h"

enum {
    /* Of all ranks together. In a larger job, neighbouring bins are joined. */
    PROFILE_ROW_LIMIT = 1 << 18,
    FEWEST_BINS = 4,
};

typedef VECTOR(struct definition_row) row_vector;

static uint64_t total_key(const struct definition_row *note)
{
    return map_mix(map_pair(note->id, (uint32_t)note->values[TOTAL_SUBJECT]),
                   (uint64_t)note->values[TOTAL_THREAD]);
}

static void subtract_piece(row_vector *totals, const struct map *places,
                           const struct found_piece *piece)
{
    VECTOR_EACH (note, piece->notes) {
        uint64_t place = note->kind == NOTED_TOTAL ? map_get(places, total_key(note)) : 0;
        for (size_t value = TOTAL_COUNT; place && value <= TOTAL_BYTES; value++) {
            int64_t *sum = &totals->items[place - 1].values[value];
            *sum = (int64_t)((uint64_t)*sum - (uint64_t)note->values[value]);
        }
    }
}

/* What has no rows is the state's totals, less those of each piece that was found. */
static void take_totals(struct loader *loader, const struct pagefile *file)
{
    row_vector totals = {0};
    struct map places = {0};
    VECTOR_EACH (note, file->state.notes) {
        if (note->kind != NOTED_TOTAL)
            continue;
        *VECTOR_ADD(totals) = *note;
        map_set(&places, total_key(note), totals.count);
    }
    for (enum piece_kind kind = PIECE_SAMPLES; kind < PIECE_STATE; kind++) {
        VECTOR_EACH (piece, file->reels[kind].pieces)
            subtract_piece(&totals, &places, piece);
    }
    VECTOR_EACH (total, totals) {
        total->kind = DEFINE_TOTAL;
        if (total->values[TOTAL_COUNT] > 0)
            definitions_take(loader, total, "");
    }
    free(totals.items);
    map_clear(&places);
}

static void take_profile(struct loader *loader, const struct found_piece *state, size_t sources)
{
    struct process *process = loader->process;
    size_t count = 0;
    VECTOR_EACH (note, state->notes)
        count += note->kind == NOTED_PROFILE;
    size_t most = max_u64(FEWEST_BINS, PROFILE_ROW_LIMIT / sources);
    size_t joined = max_u64(1, (count + most - 1) / most);
    size_t taken = 0;
    VECTOR_EACH (note, state->notes) {
        const int64_t *values = note->values;
        if (note->kind != NOTED_PROFILE || !loader_is_plausible(loader, note->time_ns) ||
            !loader_is_plausible(loader, values[PROFILE_SINCE_NS]))
            continue;
        if (taken++ % joined == 0)
            VECTOR_ADD(process->profile)->start_ns = values[PROFILE_SINCE_NS];
        struct profile_row *row = &process->profile.items[process->profile.count - 1];
        const uint64_t most_ns = UINT64_C(1) << 54;
        row->end_ns = note->time_ns;
        row->mpi_ns += (int64_t)min_u64((uint64_t)values[PROFILE_CALLS_NS], most_ns);
        row->gpu_wait_ns += (int64_t)min_u64((uint64_t)values[PROFILE_GPU_WAIT_NS], most_ns);
        row->kernel_ns += (int64_t)min_u64((uint64_t)values[PROFILE_KERNELS_NS], most_ns);
        const int64_t *states = values + PROFILE_STATES_NS;
        row->running_ns += (int64_t)min_u64((uint64_t)states[THREAD_RUNNING], most_ns);
        row->preempted_ns += (int64_t)min_u64((uint64_t)states[THREAD_PREEMPTED], most_ns);
        row->blocked_ns += (int64_t)min_u64((uint64_t)states[THREAD_BLOCKED], most_ns);
    }
}

static void take_gaps(struct loader *loader, const struct pagefile *file)
{
    struct process *process = loader->process;
    interval_vector lost = {0};
    for (enum piece_kind kind = PIECE_SAMPLES; kind < PIECE_STATE; kind++)
        intervals_add_all(&lost, &file->reels[kind].lost);
    VECTOR_EACH (time, lost) {
        if (loader_is_plausible(loader, time->start_ns) &&
            loader_is_plausible(loader, time->end_ns))
            *VECTOR_ADD(process->blind_spans) = (struct blind_span){*time, .reason = BLIND_THINNED};
    }
    const interval_vector *calls = &file->reels[PIECE_CALLS].lost;
    if (calls->count && loader_is_plausible(loader, calls->items[calls->count - 1].end_ns))
        process->thinned_until_ns = calls->items[calls->count - 1].end_ns;
    process->has_dropped |= calls->count || file->reels[PIECE_DEVICE].lost.count;
    if (lost.count)
        process->window_period_ns = file->period_ns;
    process->unread_events = file->unread_events;
    free(lost.items);
}

static void take_left_out(struct loader *loader, uint32_t left_out)
{
    static const char *const uses[] = {[STANDING_MARKERS] = "markers",
                                       [STANDING_GPU] = "a GPU",
                                       [STANDING_WORLD] = "MPI or a library of collectives"};
    struct process *process = loader->process;
    for (enum standing standing = STANDING_MARKERS; standing <= STANDING_WORLD; standing++) {
        if (left_out >> standing & 1)
            *VECTOR_ADD(process->notes) =
                names_take(&loader->trace->summary->names,
                           memory_format("--budget keeps one process of a rank, and has left out "
                                         "another that used %s",
                                         uses[standing]));
    }
    if (left_out >> STANDING_GPU & 1)
        process->gaps |= UINT32_C(1) << GAP_KERNELS | UINT32_C(1) << GAP_COPIES;
}

static bool take_pieces(struct loader *loader, struct rankreader *reader,
                        const struct pagefile *file)
{
    bool is_whole = !file->reels[PIECE_DEFINITIONS].lost.count;
    for (enum piece_kind kind = 0; kind < PIECE_CALLS; kind++) {
        VECTOR_EACH (piece, file->reels[kind].pieces)
            is_whole = is_whole && rows_take_piece(loader, reader, piece->batch);
    }
    is_whole = is_whole && seams_take_calls(loader, reader, file);
    loader->is_last_commit = true;
    return is_whole && rows_take_piece(loader, reader, file->state.batch);
}

bool budgeted_take(struct loader *loader, struct rankreader *reader, size_t sources,
                   uint64_t max_events)
{
    struct pagefile file;
    bool has_state = pagefile_read(&file, reader, max_events ? max_events / sources : UINT64_MAX);
    bool is_whole = has_state ? loader_is_plausible(loader, file.state.batch->commit.last_ns) &&
                                    take_pieces(loader, reader, &file)
                              : !reader->page_count;
    if (has_state && is_whole) {
        source_take_ending(loader, &file.state.batch->commit);
        take_gaps(loader, &file);
        take_left_out(loader, reader->left_out);
        take_totals(loader, &file);
        summed_take(loader, &file.state, sources);
        if (loader->process->window_period_ns)
            take_profile(loader, &file.state, sources);
    }
    pagefile_clear(&file);
    return is_whole;
}
