/* A budget is for a whole rank, so only one of the rank's processes has a file at a time. That is
 * the one of the highest standing, and among those the one that has run longest. The others keep
 * their pages in memory, since they may yet take over. Processes that are different ranks of one
 * world have a file each, even if one task started them all.
 *
 * The writers settle this through the claims in their files, so a rank leaves nothing else. */
#ifndef RANKSKEW_BUDGET_TENANCY_H
#define RANKSKEW_BUDGET_TENANCY_H

#include "collector/journal/journal.h"
#include "collector/writer/rankwriter.h"

/* Once in a process, from the directory of the rank's files. `name` must last. NULL on failure. */
struct rankwriter *tenancy_begin(const struct journal_header *header, const char *name,
                                 struct error *error);

/* For each definition, on the thread that drains. The other two run on the thread that writes. */
void tenancy_see(const struct identity *identity, const struct definition_row *row);

/* After the last batch. Does nothing without tenancy_begin. */
bool tenancy_end(struct rankwriter *writer, int64_t ended_ns, struct error *error);

#endif
