/* The writer's end of the line to the namer, which starts at the first question. */
#ifndef RANKSKEW_NAMES_LINE_H
#define RANKSKEW_NAMES_LINE_H

#include "collector/writer/names/namer.h"

#include <sys/types.h>

/* Starts as zeroes. */
struct line {
    pid_t child; /* or 0 */
    int socket;
    char received[4096];
    size_t received_bytes;
    size_t taken_bytes;
    struct namer_cost cost; /* as the child last told it */
    int64_t cpu_ns;         /* of all children so far */
};

/* The name lasts for the call. */
typedef void line_listener(void *context, uint64_t offset, const struct code_name *name);

/* False if the child could not start or has died, after which some names may have been heard. */
bool line_ask(struct line *line, const struct namer_question *question, line_listener *hear,
              void *context, struct namer_verdict *verdict);

/* Ends the child, if there is one. */
void line_hang_up(struct line *line);

#endif
