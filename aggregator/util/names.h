/* Every text of a job, stored once, as valid UTF-8. It starts as {0}; number 0 is "". */
#ifndef RANKSKEW_NAMES_H
#define RANKSKEW_NAMES_H

#include "aggregator/util/map.h"
#include "aggregator/util/memory.h"

struct names {
    VECTOR(char *) texts;
    struct map by_hash;
};

/* Bytes that are not UTF-8 become U+FFFD. */
uint32_t names_add(struct names *names, const char *text);
uint32_t names_add_bytes(struct names *names, const char *text, size_t length);

/* Gives the text the next number even if it is there already, to restore a stored list. */
void names_append(struct names *names, const char *text);

/* Adds the text and frees it. */
uint32_t names_take(struct names *names, char *text);

/* "" for a number that is not there. */
const char *names_text(const struct names *names, uint32_t name);

void names_clear(struct names *names);

#endif
