#include "aggregator/views/shared/call_labels.h"

#include "aggregator/summary/code_words.h"
#include "aggregator/summary/paths.h"
#include "aggregator/util/text.h"

static name_id function_at(const struct summary *summary, uint32_t path)
{
    return path ? paths_frame(summary, path)->function : 0;
}

/* How many of the row's inner frames most of the function's other paths have too. */
static size_t count_wrappers(const struct summary *summary, const struct call_path_row *row)
{
    size_t sharers[PATHS_DEPTH_LIMIT + 1] = {0};
    size_t others = 0;
    VECTOR_EACH (other, summary->call_paths) {
        if (other == row || other->name != row->name)
            continue;
        others++;
        uint32_t paths[2] = {row->path, other->path};
        for (size_t level = 0;
             paths[0] && paths[1] &&
             function_at(summary, paths[0]) == function_at(summary, paths[1]) &&
             paths_frame(summary, paths[0])->line == paths_frame(summary, paths[1])->line;
             level++) {
            sharers[level]++;
            paths[0] = paths_parent(summary, paths[0]);
            paths[1] = paths_parent(summary, paths[1]);
        }
    }
    size_t count = 0;
    while (2 * sharers[count] > others)
        count++;
    return count;
}

char *call_labels_describe(const struct summary *summary, const struct call_path_row *row)
{
    struct text label = {0};
    size_t wrappers = count_wrappers(summary, row);
    /* A framework's own thread has no frame of the program's, so the framework's have to tell. */
    bool has_program = paths_in_program(summary, row->path) != 0;
    bool has_skipped = false;
    bool has_frame = false;
    text_add(&label, "%s", summary_text(summary, row->name));
    /* That time is known only from the gap before an operation, and so has no call or path. */
    if (!row->count && !row->path && summary->facts.libraries & (LIBRARY_NCCL | LIBRARY_RCCL)) {
        text_add(&label, ", while it connected the ranks");
        return text_release(&label);
    }
    for (uint32_t path = row->path; path; path = paths_parent(summary, path)) {
        const struct frame_row *frame = paths_frame(summary, path);
        bool is_wrapper = wrappers > 0;
        wrappers -= is_wrapper;
        bool is_shown = frame->owner == OWNER_PROGRAM || frame->kind == CODE_CUT ||
                        (frame->kind == CODE_PYTHON && !has_program);
        if (!is_shown || !code_words_is_telling(summary, path))
            continue;
        has_skipped |= is_wrapper;
        if (is_wrapper)
            continue;
        char *words = code_words_frame(summary, path);
        text_add(&label, "%s < %s", has_skipped && !has_frame ? " < ..." : "", words);
        has_frame = true;
        free(words);
    }
    if (!has_frame)
        text_add(&label, " < %s",
                 has_program ? "..."
                 : row->path ? "(libraries only)"
                             : "(callers not recorded)");
    return text_release(&label);
}
