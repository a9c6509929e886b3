/* Has the writer drain a journal that was left behind. The journal stays as it is. */
#ifndef RANKSKEW_RECOVERY_H
#define RANKSKEW_RECOVERY_H

#include "common/error.h"

/* `writer` is the path of rankskew-writer, and `stem` that of the journal without its suffix. */
bool recovery_run(const char *writer, const char *stem, const char *output, struct error *error);

/* Fails, naming the journal, if that has a newer format than ours. */
bool recovery_check_format(const char *stem, struct error *error);

#endif
