#include "aggregator/read/recovery.h"

#include "aggregator/util/child.h"
#include "aggregator/util/memory.h"
#include "common/identity.h"

#include <string.h>

bool recovery_run(const char *writer, const char *stem, const char *output, struct error *error)
{
    char *journal = memory_format("%s" JOURNAL_SUFFIX, stem);
    char *rank_file = memory_format("%s" RANKFILE_SUFFIX, stem);
    const char *arguments[] = {writer, "--recover", journal, rank_file, output, NULL};
    char *said = NULL;
    bool done = child_run(arguments, &said);
    if (!done)
        error_format(error, "%.*s", (int)strcspn(said, "\n"), said);
    free(said);
    free(rank_file);
    free(journal);
    return done;
}
