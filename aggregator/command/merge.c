/* rankskew merge */
#include "aggregator/command/cli.h"
#include "aggregator/pipeline/clean.h"
#include "aggregator/pipeline/driver.h"
#include "aggregator/read/files/recovery.h"
#include "aggregator/util/progress.h"
#include "aggregator/util/text.h"
#include "aggregator/views/text/views.h"
#include "common/base/quantity.h"
#include "common/config/install.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct flag *list_flags(void)
{
    static const struct flag flags[] = {
        {"output", 'o', "FILE", "where to write", "DIR/STEP/job.h5, with a link DIR/job.h5"},
        CLI_STEP_FLAGS,
        {"workers", 'j', "N", "work with that many processes on this node, and without MPI",
         "the launcher's tasks, or else by cores and input"},
        {"memory", 0, "SIZE", "what the workers together, or each launched task, should stay under",
         "1GiB"},
        {"scratch", 0, "DIR",
         "where to keep working data beyond that; it may be local to each node",
         "beside the output"},
        {"mpi-library", 0, "FILE", "the MPI through which launched tasks work together",
         "the one that suits the launcher"},
        {"no-timeline", 0, NULL, "store only the report's tables, which is faster and far smaller",
         NULL},
        {"max-events", 0, "N",
         "of a job with a --budget, analyse only about that many calls, kernels and samples, such "
         "as 50M",
         "all"},
        {"clean", 0, NULL, "then remove the step's rank files, if job.h5 holds all of them", NULL},
        {"ended", 0, NULL, "with --clean: the job is over, even if its files do not show that",
         NULL},
        {0},
    };
    return flags;
}

/* Returns an exit status. */
static int read_flags(const struct command_line *line, struct merge_request *request,
                      struct error *error)
{
    const char *workers = cli_value(line, "workers");
    const char *memory = cli_value(line, "memory");
    const char *events = cli_value(line, "max-events");
    char *end = NULL;
    long long count = workers ? strtoll(workers, &end, 10) : 0;
    request->workers = (uint32_t)count;
    request->scratch = cli_value(line, "scratch");
    request->output = cli_value(line, "output");
    if (workers && (*end || count < 1 || count > MERGE_WORKER_LIMIT)) {
        error_format(error, "--workers: '%s' is not a number from 1 to %d", workers,
                     MERGE_WORKER_LIMIT);
        return EXIT_USAGE;
    }
    if (memory && !quantity_parse_size(memory, &request->memory_bytes, error)) {
        error_prefix(error, "--memory");
        return EXIT_USAGE;
    }
    if (memory && request->memory_bytes < MERGE_LEAST_MEMORY_BYTES) {
        error_format(error, "--memory: '%s' is less than %s", memory,
                     text_size(MERGE_LEAST_MEMORY_BYTES).words);
        return EXIT_USAGE;
    }
    if (events && !quantity_parse_count(events, &request->max_events, error)) {
        error_prefix(error, "--max-events");
        return EXIT_USAGE;
    }
    request->omits_timeline = cli_value(line, "no-timeline");
    if (request->omits_timeline && cli_value(line, "clean")) {
        error_format(error, "--clean would remove the only copy of what --no-timeline leaves out");
        return EXIT_USAGE;
    }
    if (cli_value(line, "ended") && !cli_value(line, "clean")) {
        error_format(error, "--ended needs --clean");
        return EXIT_USAGE;
    }
    if (cli_value(line, "clean") && (request->output || cli_value(line, "run"))) {
        error_format(error, "--clean merges every run into the step's own directory, so it takes "
                            "neither --output nor --run");
        return EXIT_USAGE;
    }
    if (request->scratch && access(request->scratch, W_OK | X_OK) != 0) {
        error_format(error, "cannot write to %s: %s", request->scratch, strerror(errno));
        return EXIT_FAILED;
    }
    return EXIT_DONE;
}

static int clean(const struct command_line *line, struct merge_request request,
                 const struct merged *merged)
{
    char writer[PATH_MAX] = INSTALL_WRITER;
    struct error error;
    size_t removed = 0;
    cli_find_part(INSTALL_WRITER, writer, NULL);
    request.writer = writer;
    /* So that a refusal on standard error comes after the rest. */
    fflush(stdout);
    if (!clean_step(&request, merged, cli_value(line, "ended"), &removed, &error))
        return cli_complain(EXIT_FAILED, "%s", error.text);
    progress_end();
    if (removed)
        printf("Removed %zu file%s of the ranks\n", removed, removed == 1 ? "" : "s");
    return EXIT_DONE;
}

/* Each gap adds a few rows to those that were counted, so a small excess is usual. */
static void tell_of_excess(const struct merge_request *request, const struct merged *merged)
{
    uint64_t events = (uint64_t)merged->summary->facts.events;
    if (request->max_events && !merged->is_stored && events > request->max_events / 2 * 3)
        printf(
            "It has %llu events, more than --max-events: a merge takes at least four windows and "
            "the end, and all of a file without a budget\n",
            (unsigned long long)events);
}

static int lead(const struct command_line *line, struct merge_request *request)
{
    struct merged merged;
    int status = cli_obtain_by(line, (struct step_flags){"step", "run"}, request, &merged);
    if (status != EXIT_DONE)
        return status;
    struct terminal terminal = terminal_open(stdout);
    sections_heading(&terminal, merged.summary);
    sections_notes(&terminal, merged.summary, SIZE_MAX);
    char *path = terminal_escape(merged.job_path);
    printf("%s %s\n", merged.is_stored ? "Already merged into" : "Wrote", path);
    free(path);
    tell_of_excess(request, &merged);
    if (cli_value(line, "clean"))
        status = clean(line, *request, &merged);
    merged_clear(&merged);
    return status;
}

/* A script may give each task a job of its own to merge. */
static bool have_one_job(const struct command_line *line, struct team *team)
{
    static const char *const flags[] = {"step", "run", "output"};
    const char *path = line->operands[0];
    char *directory = *path == '/' ? NULL : getcwd(NULL, 0);
    struct text own = {0};
    text_add(&own, "%s\n%s", directory ? directory : "", path);
    for (size_t index = 0; index < COUNT_OF(flags); index++) {
        const char *value = cli_value(line, flags[index]);
        text_add(&own, "\n%s", value ? value : "");
    }
    struct packet leaders = {0};
    if (team_leads(team))
        packet_add_text(&leaders, own.data);
    team_share(team, &leaders);
    bool same = strcmp(own.data, packet_take_text(&leaders)) == 0;
    packet_clear(&leaders);
    free(own.data);
    free(directory);
    return !team_max(team, !same);
}

/* Where the leader cannot read it either, that is the one thing to say. */
static bool can_all_read(struct team *team, const char *path, struct error *error)
{
    bool readable = access(path, R_OK) == 0 ||
                    FAIL(error, "task %u cannot read %s: %s", team->worker, path, strerror(errno));
    return team_max(team, team_leads(team) && !readable) || team_agree(team, readable, error);
}

/* `status` and `error` are those of this task's flags. */
static int lead_or_refuse(const struct command_line *line, struct merge_request *request,
                          int status, const struct error *error)
{
    return status == EXIT_DONE ? lead(line, request) : cli_complain(status, "%s", error->text);
}

/* Only the leader tells of a failure, and only its status shows one. */
static int work_together(const struct command_line *line, struct merge_request *request, int status,
                         struct error *error)
{
    struct team *team = request->team;
    team_agree(team, status == EXIT_DONE, error);
    status = (int)team_max(team, status);
    if (!team_leads(team)) {
        driver_follow(team);
        return EXIT_DONE;
    }
    status = lead_or_refuse(line, request, status, error);
    driver_dismiss(team);
    return status;
}

static void tell_of_merging_alone(const struct launch *launch, const struct error *obstacle)
{
    if (launch->size)
        cli_complain(EXIT_DONE, "task 0 merges without the other %lld: %s",
                     (long long)launch->size - 1, obstacle->text);
    else
        cli_complain(EXIT_DONE, "task 0 merges alone: %s", obstacle->text);
}

static int run(const struct command_line *line)
{
    struct merge_request request = {.mode = MERGE_ALWAYS, .path = line->operands[0]};
    struct error error = {""};
    int status = read_flags(line, &request, &error);
    struct launch launch;
    if (request.workers || !team_is_launched(&launch))
        return lead_or_refuse(line, &request, status, &error);

    /* Each task does so for its node, and joining makes the others wait for that. */
    char writer[PATH_MAX];
    if (status == EXIT_DONE && cli_find_part(INSTALL_WRITER, writer, NULL))
        recovery_collect(writer, request.path);
    struct error obstacle;
    struct team *team = team_join(&launch, cli_value(line, "mpi-library"), &obstacle);
    bool has_own_job = team && !have_one_job(line, team);
    if (team && !has_own_job && can_all_read(team, request.path, &obstacle)) {
        request.team = team;
        status = work_together(line, &request, status, &error);
        team_end(team);
        return status;
    }
    team_end(team);
    bool first = launch.rank == 0;
    if (!has_own_job && first && status == EXIT_DONE)
        tell_of_merging_alone(&launch, &obstacle);
    return has_own_job || first ? lead_or_refuse(line, &request, status, &error) : EXIT_DONE;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "DIR",
    .summary = "Align and analyse the ranks' files, and write job.h5",
    .description =
        "A large job is shared among the node's cores. Under srun or mpirun, the tasks share it "
        "through MPI instead, on any number of nodes. The result is the same in every case.",
    .example = "rankskew merge profile -o job.h5",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = list_flags,
    .run = run,
};
