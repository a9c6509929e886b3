/* The sections that show call paths. */
#include "aggregator/views/shared/call_labels.h"
#include "aggregator/views/shared/plural.h"
#include "aggregator/views/shared/stack_tree.h"
#include "aggregator/views/text/views.h"

enum {
    MARGIN = 12,
    DEEPEST_INDENT = 8,
    BRIEF_LINES = 2,
    FIGURES_WIDTH = 28,
};

/* The inner frames say the most, so those are what a brief view keeps. */
static const char *last_frames(const char *frames, size_t room)
{
    for (const char *next; strlen(frames) > room && (next = strstr(frames, " > "));)
        frames = next + strlen(" > ");
    return frames;
}

static void print_branch(const struct terminal *terminal, const struct stack_branch *branch,
                         const char *title, bool is_brief)
{
    int indent = MARGIN + 2 * (int)min_u64(branch->level, DEEPEST_INDENT);
    char *who = memory_format("%s: ", branch->who.words);
    bool hangs = (size_t)indent + strlen(who) <= terminal->width / 2;
    char *lead = memory_format("%-*s%s", indent, title, hangs ? who : "");
    size_t room = is_brief ? BRIEF_LINES * (terminal->width - strlen(lead)) : SIZE_MAX;
    const char *frames = last_frames(branch->frames, room);
    char *text =
        memory_format("%s%s%s", hangs ? "" : who, frames > branch->frames ? "... > " : "", frames);
    terminal_paragraph(terminal, lead, text, 0);
    free(text);
    free(lead);
    free(who);
}

void stacks_print_tree(const struct terminal *terminal, const struct summary *summary, size_t limit)
{
    stack_branch_vector branches = limit ? stack_tree_build(summary) : (stack_branch_vector){0};
    for (size_t index = 0; index < min_u64(branches.count, limit); index++) {
        const struct stack_branch *branch = &branches.items[index];
        print_branch(terminal, branch, index ? "" : "Stacks", limit < SIZE_MAX);
    }
    if (branches.count > limit)
        terminal_line(terminal, "%*sand %s, shown by --all", MARGIN, "",
                      plural_count(branches.count - limit, "more branch").words);
    stack_tree_clear(&branches);
}

static void print_row(const struct terminal *terminal, const char *label,
                      const char *const figures[3])
{
    terminal_cell(terminal, label, terminal->width - FIGURES_WIDTH);
    fprintf(terminal->stream, " %9.9s %8.8s %8.8s\n", figures[0], figures[1], figures[2]);
}

void stacks_print_calls(const struct terminal *terminal, const struct summary *summary,
                        size_t limit)
{
    size_t count = min_u64(summary->call_paths.count, limit);
    if (!count)
        return;
    struct library_words library = libraries_name(summary->facts.libraries);
    char *title = count < summary->call_paths.count
                      ? memory_format("%s calls, by path (%zu of %zu)", library.words, count,
                                      summary->call_paths.count)
                      : memory_format("%s calls, by path", library.words);
    fputc('\n', terminal->stream);
    terminal_style(terminal, STYLE_STRONG);
    print_row(terminal, title, (const char *const[]){"count", "mean", "waiting"});
    terminal_style(terminal, STYLE_PLAIN);
    free(title);
    double ranks = (double)summary->ranks.count;
    for (size_t index = 0; index < count; index++) {
        const struct call_path_row *row = &summary->call_paths.items[index];
        char *label = call_labels_describe(summary, row);
        print_row(terminal, label,
                  (const char *const[]){text_count(row->count).words,
                                        text_time((double)row->total_ns / ranks).words,
                                        text_time((double)row->wait_ns / ranks).words});
        free(label);
    }
}
