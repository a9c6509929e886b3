#include "aggregator/pipeline/driver.h"

#include "aggregator/jobfile/digestdata.h"
#include "aggregator/jobfile/jobfile.h"
#include "aggregator/pipeline/fleet/digest.h"
#include "aggregator/pipeline/passes.h"
#include "aggregator/pipeline/store/timeline_writer.h"
#include "aggregator/read/load.h"
#include "aggregator/util/progress.h"
#include "aggregator/util/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* The least that makes a further worker worth its start. */
#define WORKER_INPUT_BYTES (512 * KIB)

struct orders {
    struct load_settings settings;
    struct step *step;
    uint64_t spill_bytes;
    const char *draft; /* NULL for none; only the leader opens it */
    bool omits_timeline;
};

/* What a worker needs beside its spills: buffers, and what it knows of every process. */
static uint64_t worker_bytes(const struct step *step)
{
    return 32 * MIB + 2 * KIB * step->sources.count;
}

static uint32_t choose_workers(const struct merge_request *request, const struct step *step)
{
    if (request->workers)
        return request->workers;
    uint64_t workers = team_count_cpus(MERGE_WORKER_LIMIT);
    uint64_t bytes = 0;
    VECTOR_EACH (source, step->sources)
        bytes += source->bytes;
    workers = min_u64(workers, min_u64(step->sources.count, bytes / WORKER_INPUT_BYTES));
    workers = min_u64(workers, merge_memory_bytes(request) / (2 * worker_bytes(step)));
    return (uint32_t)max_u64(1, workers);
}

/* A quarter is left for the summary, which grows with the ranks and not with the calls. */
static uint64_t spill_bytes_each(const struct merge_request *request, const struct step *step,
                                 uint32_t sharers)
{
    uint64_t share = merge_memory_bytes(request) / 4 * 3 / sharers;
    return max_u64(share / 4, share - min_u64(share, worker_bytes(step)));
}

static bool store_durably(const char *path, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool stored = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
    if (!stored)
        error_format(error, "cannot write: %s", strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return stored;
}

static bool write_digest(hid_t file, const struct summary *summary, struct error *error)
{
    char *digest = digest_create(summary);
    bool written = digestdata_write(file, DIGEST_VERSION, digest, error);
    free(digest);
    return written;
}

static bool write_job_file(struct trace *trace, const char *path, struct error *error)
{
    struct team *team = trace->team;
    hid_t file = team_leads(team) ? jobfile_create(path, error) : H5I_INVALID_HID;
    if (!team_agree(team, !team_leads(team) || file >= 0, error) ||
        !timeline_write(file, trace, NULL, error))
        return false;
    return !team_leads(team) || (write_digest(file, trace->summary, error) &&
                                 jobfile_finish(file, trace->summary, error));
}

/* `written` is false if the summary was made, but its file was not. */
static struct summary *work(const struct orders *orders, bool *written, struct error *error)
{
    spill_configure(orders->settings.scratch, scratch_temporary_directory(), orders->spill_bytes);
    struct trace *trace = load_step(orders->step, &orders->settings, error);
    if (!trace)
        return NULL;
    progress_begin("analysing", 0);
    passes_run_all(trace);
    trace->summary->facts.lacks_timeline = orders->omits_timeline;
    *written = !orders->draft || write_job_file(trace, orders->draft, error);
    struct summary *summary = trace->summary;
    trace->summary = NULL;
    trace_destroy(trace);
    return summary;
}

void driver_follow(struct team *team)
{
    progress_listen(NULL);
    /* A file size limit then gives an error that we can name. */
    signal(SIGXFSZ, SIG_IGN);
    for (;;) {
        struct packet packet = {0};
        team_share(team, &packet);
        struct orders *orders = PACKET_TAKE(&packet, struct orders);
        if (!orders) {
            packet_clear(&packet);
            return;
        }
        orders->settings.team = team;
        orders->settings.writer = packet_take_text(&packet);
        orders->settings.scratch = packet_take_text(&packet);
        orders->step = step_unpack(&packet);
        /* The leader has every failure too, and tells of it. */
        struct error error;
        bool written = false;
        /* The output may be on a disk of the leader's node. */
        const char *own_scratch =
            access(orders->settings.scratch, W_OK | X_OK) == 0 ? NULL : scratch_create(NULL, NULL);
        if (own_scratch)
            orders->settings.scratch = own_scratch;
        summary_destroy(work(orders, &written, &error));
        step_destroy(orders->step);
        packet_clear(&packet);
    }
}

void driver_dismiss(struct team *team)
{
    struct packet nothing = {0};
    team_share(team, &nothing);
    packet_clear(&nothing);
}

static void give_orders(const struct orders *orders)
{
    struct packet packet = {0};
    if (orders->settings.team->size == 1)
        return;
    *PACKET_ADD(&packet, struct orders) = *orders;
    packet_add_text(&packet, orders->settings.writer);
    packet_add_text(&packet, orders->settings.scratch);
    step_pack(orders->step, &packet);
    team_share(orders->settings.team, &packet);
    packet_clear(&packet);
}

struct summary *driver_lead(const struct merge_request *request, struct step *step,
                            const char *scratch, const char *draft, struct error *error)
{
    bool forks = !request->team;
    struct team *team =
        forks ? team_fork(choose_workers(request, step), driver_follow) : request->team;
    struct orders orders = {{team, request->writer, request->scratch ? request->scratch : scratch,
                             request->run, request->max_events},
                            step,
                            spill_bytes_each(request, step, forks ? team->size : 1),
                            draft,
                            request->omits_timeline};
    give_orders(&orders);
    bool written = false;
    struct summary *summary = work(&orders, &written, error);
    if (forks)
        driver_dismiss(team);
    written = written && (!draft || store_durably(draft, error));
    if (forks)
        team_end(team);
    if (!summary || written)
        return summary;
    error_prefix(error, "%s", request->output);
    summary_destroy(summary);
    return NULL;
}
