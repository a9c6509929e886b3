/* Prints the man pages and the completion from the commands' own tables, during the build. */
#ifndef RANKSKEW_MANUAL_H
#define RANKSKEW_MANUAL_H

#include "aggregator/command/cli.h"

void man_print_overview(void);
void man_print_command(const struct command *command);

/* The function that completion.bash takes its words from. */
void completion_print_table(void);

#endif
