#include "aggregator/read/recovery.h"

#include "aggregator/util/child.h"
#include "aggregator/util/memory.h"
#include "common/identity.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool recovery_check_format(const char *stem, struct error *error)
{
    struct {
        char magic[sizeof JOURNAL_MAGIC - 1];
        uint32_t format;
    } start;
    char *journal = memory_format("%s" JOURNAL_SUFFIX, stem);
    int descriptor = open(journal, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool newer = descriptor >= 0 && read(descriptor, &start, sizeof start) == sizeof start &&
                 memcmp(start.magic, JOURNAL_MAGIC, sizeof start.magic) == 0 &&
                 start.format > JOURNAL_FORMAT;
    if (newer)
        error_format(error,
                     "cannot read %s: it has format %u, and this rankskew reads up to format %d; "
                     "use a newer rankskew",
                     journal, start.format, JOURNAL_FORMAT);
    if (descriptor >= 0)
        close(descriptor);
    free(journal);
    return !newer;
}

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
