#include "aggregator/util/child.h"

#include "aggregator/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns an errno. */
static int start(const char *const *arguments, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    int failure = posix_spawn(pid, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool child_run(const char *const *arguments, char **said)
{
    struct text output = {0};
    int ends[2];
    pid_t pid = 0;
    int status = 0;
    int failure = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
    if (!failure) {
        failure = start(arguments, ends[1], &pid);
        close(ends[1]);
        char block[4096];
        for (ssize_t got; (got = read(ends[0], block, sizeof block)) > 0;)
            text_add_bytes(&output, block, (size_t)got);
        close(ends[0]);
    }
    if (!failure && waitpid(pid, &status, 0) < 0)
        failure = errno;
    if (failure)
        text_add(&output, "cannot run %s: %s", arguments[0], strerror(failure));
    else if (WIFSIGNALED(status))
        text_add(&output, "%s was ended by signal %d", arguments[0], WTERMSIG(status));
    *said = text_release(&output);
    return !failure && status == 0;
}

/* Takes over `path`. */
static char *if_executable(char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

char *child_find_program(const char *name, enum path_entries entries)
{
    if (strchr(name, '/'))
        return if_executable(memory_format("%s", name));
    char *found = NULL;
    for (const char *list = getenv("PATH"); list && *list && !found; list += *list == ':') {
        int length = (int)strcspn(list, ":");
        if (entries == PATH_ALL_ENTRIES || *list == '/')
            found = if_executable(
                memory_format("%.*s/%s", length ? length : 1, length ? list : ".", name));
        list += length;
    }
    return found;
}
