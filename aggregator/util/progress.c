#include "aggregator/util/progress.h"

static struct {
    progress_listener *listener;
    const char *stage;
    uint64_t done;
    uint64_t total;
} progress;

void progress_listen(progress_listener *listener)
{
    progress.listener = listener;
}

void progress_begin(const char *stage, uint64_t total)
{
    progress.stage = stage;
    progress.done = 0;
    progress.total = total;
    if (progress.listener)
        progress.listener(stage, 0, total);
}

void progress_advance(uint64_t items)
{
    progress.done += items;
    if (progress.listener && progress.stage)
        progress.listener(progress.stage, progress.done, progress.total);
}

void progress_end(void)
{
    progress_begin(NULL, 0);
}
