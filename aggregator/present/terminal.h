/* Text for a terminal. Whatever a name holds, it is shown and never obeyed. */
#ifndef RANKSKEW_TERMINAL_H
#define RANKSKEW_TERMINAL_H

#include "common/base.h"

#include <stdio.h>

struct terminal {
    FILE *stream;
    size_t width;
};

struct terminal terminal_open(FILE *stream);

/* With control characters spelled out. The caller frees it. */
char *terminal_escape(const char *text);

/* Prints exactly `width` columns: padded, or cut with "...". */
void terminal_cell(const struct terminal *terminal, const char *text, size_t width);

/* Prints one line, cut to the terminal's width. */
void terminal_line(const struct terminal *terminal, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints `lead`, then `text` folded under itself. Past `line_limit` lines, if not 0, it is cut. */
void terminal_paragraph(const struct terminal *terminal, const char *lead, const char *text,
                        size_t line_limit);

#endif
