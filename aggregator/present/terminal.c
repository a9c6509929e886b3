#include "aggregator/present/terminal.h"

#include "aggregator/util/text.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

enum {
    USUAL_WIDTH = 100,
    NARROWEST = 60,
    WIDEST = 140
};

struct terminal terminal_open(FILE *stream)
{
    struct winsize size = {0};
    const char *columns = getenv("COLUMNS");
    size_t width = columns ? strtoul(columns, NULL, 10) : 0;
    if (!width)
        width = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                             : USUAL_WIDTH;
    return (struct terminal){stream, min_u64(max_u64(width, NARROWEST), WIDEST)};
}

/* Controls, and the marks that reorder or break a line. */
static bool is_unsafe(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

char *terminal_escape(const char *text)
{
    struct text safe = {0};
    for (size_t left = strlen(text), size = 0; left > 0; text += size, left -= size) {
        uint32_t code = (unsigned char)*text;
        size = text_decode(text, left, &code);
        if (size && !is_unsafe(code))
            text_add_bytes(&safe, text, size);
        else
            text_add(&safe, code > 0xff ? "\\u%04x" : "\\x%02x", code);
        size = max_u64(size, 1);
    }
    return text_release(&safe);
}

/* The bytes of the first `limit` characters. `characters` gets how many those are. */
static size_t prefix_bytes(const char *text, size_t limit, size_t *characters)
{
    size_t bytes = 0;
    for (*characters = 0; text[bytes] && *characters < limit; ++*characters) {
        do
            bytes++;
        while ((text[bytes] & 0xc0) == 0x80);
    }
    return bytes;
}

/* Returns the columns that it took. */
static size_t print_cut(FILE *stream, const char *safe, size_t width)
{
    size_t characters = 0;
    size_t bytes = prefix_bytes(safe, width, &characters);
    bool cut = safe[bytes] && width > 3;
    if (cut)
        bytes = prefix_bytes(safe, width - 3, &characters);
    fprintf(stream, "%.*s%s", (int)bytes, safe, cut ? "..." : "");
    return cut ? width : characters;
}

void terminal_cell(const struct terminal *terminal, const char *text, size_t width)
{
    char *safe = terminal_escape(text);
    size_t used = print_cut(terminal->stream, safe, width);
    fprintf(terminal->stream, "%*s", (int)(width - used), "");
    free(safe);
}

void terminal_line(const struct terminal *terminal, const char *format, ...)
{
    char line[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    char *safe = terminal_escape(line);
    print_cut(terminal->stream, safe, terminal->width);
    fputc('\n', terminal->stream);
    free(safe);
}

void terminal_paragraph(const struct terminal *terminal, const char *lead, const char *text,
                        size_t line_limit)
{
    char *safe = terminal_escape(text);
    size_t room = terminal->width - strlen(lead);
    const char *rest = safe;
    for (size_t line = 1; *rest; line++) {
        fprintf(terminal->stream, "%*s", (int)strlen(lead), line == 1 ? lead : "");
        size_t characters = 0;
        size_t bytes = prefix_bytes(rest, room, &characters);
        const char *space = rest[bytes] ? memrchr(rest, ' ', bytes + 1) : NULL;
        if (line == line_limit) {
            print_cut(terminal->stream, rest, room);
            bytes = strlen(rest);
        } else {
            bytes = space && space > rest ? (size_t)(space - rest) : bytes;
            fwrite(rest, 1, bytes, terminal->stream);
        }
        fputc('\n', terminal->stream);
        rest += bytes + strspn(rest + bytes, " ");
    }
    free(safe);
}
