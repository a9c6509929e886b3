#include "collector/rocm/envlist.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Copies `list` without `entry` and without separators at its ends. Returns the end of the copy. */
static char *copy_others(char *out, const char *list, char separator, const char *entry)
{
    const char *start = out;
    size_t length = strlen(entry);
    for (bool begins_entry = true; *list;) {
        if (begins_entry && strncmp(list, entry, length) == 0 &&
            (!list[length] || list[length] == separator)) {
            list += length + (list[length] != '\0');
            continue;
        }
        begins_entry = *list == separator;
        if (!begins_entry || out > start)
            *out++ = *list;
        list++;
    }
    while (out > start && out[-1] == separator)
        out--;
    return out;
}

void envlist_put(const char *variable, char separator, const char *entry, enum envlist_place place)
{
    const char *list = getenv(variable);
    if (!list)
        list = "";
    char *text = malloc(strlen(list) + strlen(entry) + 3);
    if (!text)
        return;
    char *others = text;
    if (place == ENVLIST_FIRST) {
        others = stpcpy(text, entry);
        *others++ = separator;
    }
    char *end = copy_others(others, list, separator, entry);
    if (place == ENVLIST_FIRST && end == others)
        end--;
    if (place == ENVLIST_LAST && end > text)
        *end++ = separator;
    if (place == ENVLIST_LAST)
        end = stpcpy(end, entry);
    if (separator == ':' && memchr(text, ':', (size_t)(end - text)))
        *end++ = ':';
    *end = '\0';
    if (strcmp(text, list) != 0)
        setenv(variable, text, true);
    free(text);
}
