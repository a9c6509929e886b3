#include "aggregator/command/doctor/checks.h"

#include "aggregator/present/terminal.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool checks_tell(enum health health, const char *subject, const char *format, ...)
{
    static const char *const words[] = {
        [HEALTH_OK] = "ok", [HEALTH_ABSENT] = "off", [HEALTH_FAILED] = "NO"};
    char detail[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    struct terminal terminal = terminal_open(stdout);
    char *lead = memory_format("%-4s %-14s", words[health], subject);
    /* A path that was broken across lines could not be copied. */
    for (const char *word = detail; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        terminal.width = max_u64(terminal.width, strlen(lead) + length);
        word += length;
    }
    terminal_paragraph(&terminal, lead, detail, 0);
    free(lead);
    fflush(stdout);
    return health != HEALTH_FAILED;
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

char *checks_find_program(const char *name)
{
    if (strchr(name, '/'))
        return if_executable(memory_format("%s", name));
    char *found = NULL;
    for (const char *list = getenv("PATH"); list && *list && !found; list += *list == ':') {
        int length = (int)strcspn(list, ":");
        found =
            if_executable(memory_format("%.*s/%s", length ? length : 1, length ? list : ".", name));
        list += length;
    }
    return found;
}
