/* rankskew merge */
#include "aggregator/command/cli.h"
#include "aggregator/merge/crew.h"
#include "aggregator/present/views.h"
#include "aggregator/util/text.h"
#include "common/quantity.h"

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
        {0},
    };
    return flags;
}

static int read_flags(const struct command_line *line, struct merge_request *request)
{
    const char *workers = cli_value(line, "workers");
    const char *memory = cli_value(line, "memory");
    char *end = NULL;
    struct error error;
    long long count = workers ? strtoll(workers, &end, 10) : 0;
    if (workers && (*end || count < 1 || count > MERGE_WORKER_LIMIT))
        return cli_complain(EXIT_USAGE, "--workers: '%s' is not a number from 1 to %d", workers,
                            MERGE_WORKER_LIMIT);
    request->workers = (uint32_t)count;
    if (memory && !quantity_parse_size(memory, &request->memory_bytes, &error))
        return cli_complain(EXIT_USAGE, "--memory: %s", error.text);
    if (memory && request->memory_bytes < MERGE_LEAST_MEMORY_BYTES)
        return cli_complain(EXIT_USAGE, "--memory: '%s' is less than %s", memory,
                            text_size(MERGE_LEAST_MEMORY_BYTES).words);
    request->scratch = cli_value(line, "scratch");
    if (request->scratch && access(request->scratch, W_OK | X_OK) != 0)
        return cli_complain(EXIT_FAILED, "cannot write to %s: %s", request->scratch,
                            strerror(errno));
    request->output = cli_value(line, "output");
    return EXIT_DONE;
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
    printf("Wrote %s\n", path);
    free(path);
    merged_clear(&merged);
    return EXIT_DONE;
}

static int run(const struct command_line *line)
{
    struct merge_request request = {.mode = MERGE_ALWAYS, .path = line->operands[0]};
    int status = read_flags(line, &request);
    if (status != EXIT_DONE)
        return status;
    uint32_t task = 0;
    uint32_t tasks = team_launched_tasks(&task);
    if (request.workers || tasks == 1)
        return lead(line, &request);

    struct error error;
    request.team = team_join(cli_value(line, "mpi-library"), &error);
    if (!request.team && task == 0)
        cli_complain(EXIT_DONE, "task 0 merges without the other %u: %s", tasks - 1, error.text);
    if (!request.team)
        return task == 0 ? lead(line, &request) : EXIT_DONE;
    if (team_leads(request.team)) {
        status = lead(line, &request);
        crew_dismiss(request.team);
    } else {
        crew_follow(request.team);
    }
    team_end(request.team);
    return status;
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
