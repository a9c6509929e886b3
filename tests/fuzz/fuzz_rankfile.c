/* The rank-file reader and every analysis behind it. The input decides the rows, and the writer's
 * own store writes them, so that they get past the checksums. */
#include "collector/writer/store.h"
#include "tests/fuzz/job.h"
#include "tests/fuzz/plot.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct choices choices;
static struct store *store;
static struct commit_row commit;
static uint32_t signature_count;
static int64_t previous_exit_ns;

static void add_definition(const struct definition_row *row, const char *text)
{
    struct definition_row *stored = store_append(store, TABLE_DEFINITIONS);
    *stored = *row;
    stored->text_bytes = (uint64_t)twist(&choices, (int64_t)row->text_bytes);
    for (; *text; text++)
        *(char *)store_append(store, TABLE_TEXT) = *text;
}

static void add_number(uint32_t signature, uint64_t number)
{
    *(struct call_row *)store_append(store, TABLE_CALLS) =
        (struct call_row){(int32_t)(number >> 32), (uint32_t)number, signature};
}

static void add_call(const struct signature_row *row, int64_t entry_ns, int64_t exit_ns)
{
    *(struct signature_row *)store_append(store, TABLE_SIGNATURES) = *row;
    if (row->action == ACTION_POLLS) {
        add_number(SIGNATURE_POLL_COUNT, (uint64_t)twist(&choices, 10));
        add_number(SIGNATURE_POLL_INSIDE_NS, (uint64_t)twist(&choices, 1000));
    }
    add_number(SIGNATURE_LONG_GAP, (uint64_t)entry_ns - (uint64_t)previous_exit_ns);
    add_number(SIGNATURE_LONG_DURATION, (uint64_t)exit_ns - (uint64_t)entry_ns);
    add_number((uint32_t)twist(&choices, SIGNATURE_FIRST + signature_count++), 0);
    previous_exit_ns = exit_ns;
}

static void add_device(const struct device_row *row)
{
    *(struct device_row *)store_append(store, TABLE_DEVICE) = *row;
}

static void add_sample(const struct sample_row *row)
{
    *(struct sample_row *)store_append(store, TABLE_SAMPLES) = *row;
}

static void add_commit(int64_t now_ns, enum ending ending)
{
    commit.last_ns = twist(&choices, now_ns);
    commit.first_signature = (uint64_t)twist(&choices, 0);
    commit.dropped[STREAM_CALLS] = (uint64_t)twist(&choices, 0);
    commit.first_drop_ns = choose(&choices, 12) ? 0 : twist(&choices, now_ns - NS_PER_S / 2);
    commit.capped_ns = choose(&choices, 12) ? 0 : twist(&choices, now_ns);
    commit.ending = (uint32_t)twist(&choices, ending);
    commit.provisional = (uint32_t)twist(&choices, 0);
    if (!store_commit(store, &commit, NULL))
        abort();
    commit.base_ns = twist(&choices, previous_exit_ns);
}

static void end_step(int64_t now_ns)
{
    if (choose(&choices, 32) == 0)
        add_commit(now_ns, ENDING_NONE);
}

static const struct plot_sink sink = {add_definition, add_call, add_device, add_sample, end_step};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct identity identity;
    choices = choices_begin(data, size);
    struct plot plot = plot_choose(&choices, &sink);
    job_begin();
    for (int32_t rank = 0; rank < plot.size; rank++) {
        plot_identify(&plot, rank, &identity);
        store = store_create(job_rank_path(rank), &identity, NULL);
        if (!store)
            abort();
        commit = (struct commit_row){0};
        signature_count = 0;
        previous_exit_ns = 0;
        int64_t last_ns = plot_play(&plot, rank);
        add_commit(last_ns, (enum ending)choose(&choices, ENDING_RECOVERED + 1));
        store_close(store, NULL);
        store_destroy(store);
    }
    job_report(choose(&choices, 4) == 0);
    if (size % 4 == 0)
        job_compare_workers();
    return 0;
}
