#include "aggregator/views/shared/terminal.h"

#include "aggregator/util/text.h"

#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    USUAL_WIDTH = 100,
    NARROWEST = 60,
    WIDEST = 140
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static bool speaks_utf8(void)
{
    const char *locale = variable("LC_ALL");
    locale = *locale ? locale : variable("LC_CTYPE");
    locale = *locale ? locale : variable("LANG");
    return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8");
}

struct terminal terminal_open(FILE *stream)
{
    struct winsize size = {0};
    const char *columns = getenv("COLUMNS");
    size_t width = columns ? strtoul(columns, NULL, 10) : 0;
    if (!width)
        width = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                             : USUAL_WIDTH;
    bool colour = isatty(fileno(stream)) && !*variable("NO_COLOR") && *variable("TERM") &&
                  strcmp(variable("TERM"), "dumb") != 0;
    return (struct terminal){stream, min_u64(max_u64(width, NARROWEST), WIDEST), colour,
                             colour && speaks_utf8()};
}

void terminal_style(const struct terminal *terminal, enum style style)
{
    /* Blue and orange stay apart for colour-blind readers, and show on light and dark. */
    static const char *const codes[] = {
        [STYLE_PLAIN] = "",        [STYLE_STRONG] = ";1",      [STYLE_FAINT] = ";2",
        [STYLE_WORK] = ";38;5;32", [STYLE_WAIT] = ";38;5;208",
    };
    if (terminal->colour)
        fprintf(terminal->stream, "\033[0%sm", codes[style]);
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

/* The program's own locale stays "C", which keeps the decimal point. */
static size_t columns_of(uint32_t code)
{
    static locale_t utf8;
    if (code < 0x80)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "", NULL);
    locale_t before = uselocale(utf8);
    int columns = wcwidth((wchar_t)code);
    uselocale(before);
    return columns < 0 ? 2 : (size_t)columns;
}

/* The bytes of an escaped text that fit in `limit` columns. `columns` gets how many they take. */
static size_t prefix_bytes(const char *safe, size_t limit, size_t *columns)
{
    size_t bytes = 0;
    uint32_t code = 0;
    *columns = 0;
    for (size_t size; (size = text_decode(safe + bytes, 4, &code)); bytes += size) {
        if (*columns + columns_of(code) > limit)
            break;
        *columns += columns_of(code);
    }
    return bytes;
}

/* Returns the columns that it took. */
static size_t print_cut(FILE *stream, const char *safe, size_t width)
{
    size_t columns = 0;
    size_t bytes = prefix_bytes(safe, width, &columns);
    bool cut = safe[bytes] && width > 3;
    if (cut)
        bytes = prefix_bytes(safe, width - 3, &columns);
    fprintf(stream, "%.*s%s", (int)bytes, safe, cut ? "..." : "");
    return columns + (cut ? 3 : 0);
}

void terminal_cell_right(const struct terminal *terminal, const char *text, size_t width)
{
    char *safe = terminal_escape(text);
    size_t columns = 0;
    size_t padding = safe[prefix_bytes(safe, width, &columns)] ? 0 : width - columns;
    fprintf(terminal->stream, "%*s", (int)padding, "");
    terminal_cell(terminal, text, width - padding);
    free(safe);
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

/* Whether `space`, which has a character before it, is the one in "9.30 ms". */
static bool precedes_unit(const char *space)
{
    static const char *const units[] = {"s", "ms", "us", "B", "KiB", "MiB", "GiB", "TiB"};
    size_t length = strcspn(space + 1, " ,.;:)");
    bool is_unit = false;
    for (size_t index = 0; index < COUNT_OF(units); index++)
        is_unit |= strlen(units[index]) == length && strncmp(space + 1, units[index], length) == 0;
    return is_unit && space[-1] >= '0' && space[-1] <= '9';
}

/* The last space within `bytes` or just past them at which a line may end, or NULL. */
static const char *find_break(const char *text, size_t bytes)
{
    const char *space = memrchr(text, ' ', bytes + 1);
    if (space && space > text && precedes_unit(space))
        return memrchr(text, ' ', (size_t)(space - text));
    return space;
}

void terminal_paragraph(const struct terminal *terminal, const char *lead, const char *text,
                        size_t line_limit)
{
    char *safe = terminal_escape(text);
    size_t room = terminal->width - strlen(lead);
    const char *rest = safe;
    for (size_t line = 1; *rest; line++) {
        fprintf(terminal->stream, "%*s", (int)strlen(lead), line == 1 ? lead : "");
        size_t columns = 0;
        size_t bytes = prefix_bytes(rest, room, &columns);
        const char *space = rest[bytes] ? find_break(rest, bytes) : NULL;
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
