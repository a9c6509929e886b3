#include "aggregator/command/trial.h"

#include "aggregator/command/cli.h"
#include "aggregator/merge/scratch.h"
#include "aggregator/util/child.h"
#include "common/install.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static bool record(struct trial *trial, const char *directory, const char *const *program,
                   struct error *error)
{
    enum {
        OWN_WORDS = 5,
        PROGRAM_WORDS = 4
    };
    const char *words[OWN_WORDS + PROGRAM_WORDS + 1] = {"/proc/self/exe", "run", "-o", directory,
                                                        "--"};
    for (size_t index = 0; index < PROGRAM_WORDS && program[index]; index++)
        words[OWN_WORDS + index] = program[index];
    char writer[PATH_MAX];
    struct merge_request request = {.mode = MERGE_IN_MEMORY, .path = directory, .writer = writer};
    if (child_run(words, &trial->said) && cli_find_part(INSTALL_WRITER, writer, error) &&
        merge_obtain(&request, &trial->merged, error))
        return true;
    /* What the program or the library said is nearer to the cause. */
    size_t length = strlen(trial->said);
    length -= length && trial->said[length - 1] == '\n';
    const char *last_line = memrchr(trial->said, '\n', length);
    last_line = last_line ? last_line + 1 : trial->said;
    if (length)
        error_format(error, "%.*s", (int)strcspn(last_line, "\n"), last_line);
    return false;
}

bool trial_run(struct trial *trial, const char *const *program, struct error *error)
{
    char *directory = memory_format("%s/rankskew-doctor-XXXXXX", scratch_temporary_directory());
    *trial = (struct trial){0};
    error_format(error, "%s failed without a word", program[0]);
    bool done = mkdtemp(directory)
                    ? record(trial, directory, program, error)
                    : FAIL(error, "cannot create %s: %s", directory, strerror(errno));
    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(directory);
    if (!done)
        trial_clear(trial);
    return done;
}

void trial_clear(struct trial *trial)
{
    merged_clear(&trial->merged);
    free(trial->said);
    trial->said = NULL;
}

int64_t trial_number(const struct trial *trial, const char *key)
{
    char *label = memory_format("\n%s ", key);
    const char *line = strstr(trial->said, label);
    int64_t number = line ? strtoll(line + strlen(label), NULL, 10) : -1;
    free(label);
    return number;
}
