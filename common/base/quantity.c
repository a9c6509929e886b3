#include "common/base/quantity.h"

#include <string.h>
#include <strings.h>

struct unit {
    const char *spellings; /* each followed by a space */
    double factor;
};

static const struct unit size_units[] = {
    {" b byte bytes ", 1}, {"k kb kib ", 0x1p10}, {"m mb mib ", 0x1p20},
    {"g gb gib ", 0x1p30}, {"t tb tib ", 0x1p40}, {NULL, 0},
};

static const struct unit time_units[] = {
    {"ns ", 1},
    {"us \u00b5s \u03bcs ", 1e3},
    {"ms ", 1e6},
    {"s sec second seconds ", 1e9},
    {"min minute minutes ", 60e9},
    {"h hour hours ", 3600e9},
    {NULL, 0},
};

static const struct unit count_units[] = {
    {" ", 1}, {"k ", 1e3}, {"m ", 1e6}, {"g ", 1e9}, {NULL, 0}};
static const struct unit percent_units[] = {{"% ", 0.01}, {NULL, 0}};
static const struct unit no_units[] = {{" ", 1}, {NULL, 0}};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Returns what follows the number, or NULL. strtod would obey the traced program's locale. */
static const char *read_decimal(const char *text, double *number)
{
    double digits = 0;
    double divisor = 1;
    bool any = false;
    for (; is_digit(*text); text++) {
        digits = digits * 10 + (*text - '0');
        any = true;
    }
    if (*text == '.') {
        for (text++; is_digit(*text); text++) {
            digits = digits * 10 + (*text - '0');
            divisor *= 10;
            any = true;
        }
    }
    *number = digits / divisor;
    return any ? text : NULL;
}

static const struct unit *find_unit(const struct unit *units, const char *text)
{
    size_t length = strcspn(text, " \t\r");
    if (text[length + strspn(text + length, " \t\r")])
        return NULL;
    for (; units->spellings; units++) {
        for (const char *word = units->spellings; *word; word = strchr(word, ' ') + 1) {
            if (strncasecmp(word, text, length) == 0 && word[length] == ' ')
                return units;
        }
    }
    return NULL;
}

static bool parse(const char *text, const struct unit *units, const char *expected, double *value,
                  struct error *error)
{
    const char *start = text + strspn(text, " \t");
    if (*start == '-')
        return FAIL(error, "'%s' is negative; expected %s", text, expected);
    const char *rest = read_decimal(start, value);
    if (!rest)
        return FAIL(error, "'%s' is not %s", text, expected);
    if (*rest == ',')
        return FAIL(error, "the comma in '%s' is ambiguous; write a point, or no separator", text);
    rest += strspn(rest, " \t\r");
    if (*value == 0 && !*rest)
        return true;
    const struct unit *unit = find_unit(units, rest);
    if (!unit && !*rest)
        return FAIL(error, "'%s' has no unit; expected %s", text, expected);
    if (!unit)
        return FAIL(error, "'%s' is not %s", text, expected);
    *value *= unit->factor;
    if (!(*value < 0x1p62))
        return FAIL(error, "'%s' is too large", text);
    return true;
}

bool quantity_parse_number(const char *text, double *number, struct error *error)
{
    return parse(text, no_units, "a number such as 10 or 0.5", number, error);
}

bool quantity_parse_count(const char *text, uint64_t *count, struct error *error)
{
    double value = 0;
    if (!parse(text, count_units, "a count such as 500k or 50M", &value, error))
        return false;
    *count = (uint64_t)value;
    return *count || FAIL(error, "'%s' is less than 1", text);
}

bool quantity_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    double value = 0;
    if (!parse(text, size_units, "a size such as 512k, 64M or 1GiB", &value, error))
        return false;
    /* It would become 0, which can mean "no limit". */
    if (value > 0 && value < 1)
        return FAIL(error, "'%s' is less than a byte; add a unit such as M or G", text);
    *bytes = (uint64_t)value;
    return true;
}

bool quantity_parse_time(const char *text, int64_t *ns, struct error *error)
{
    double value = 0;
    if (!parse(text, time_units, "a time such as 200ms, 1.5s or 2min", &value, error))
        return false;
    *ns = (int64_t)(value + 0.5); /* NOLINT(bugprone-incorrect-roundings): never negative */
    return true;
}

bool quantity_parse_percent(const char *text, double *fraction, struct error *error)
{
    return parse(text, percent_units, "a percentage such as 50%", fraction, error);
}
