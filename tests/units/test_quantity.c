#include "tests/units/unit.h"

#include "common/base/quantity.h"

#include <string.h>

static void sizes(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {
        {"0", 0},           {"4096", 4096},         {"100 bytes", 100}, {"64k", 64 * KIB},
        {"64KB", 64 * KIB}, {"64 MiB", 64 * MIB},   {"64m", 64 * MIB},  {" 4M\r", 4 * MIB},
        {".5M", MIB / 2},   {"1.5GB", 3 * GIB / 2}, {"2T", 2048 * GIB}, {"010k", 10 * KIB},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        uint64_t bytes = 1;
        if (!quantity_parse_size(cases[index].text, &bytes, NULL) || bytes != cases[index].bytes)
            fail_msg("'%s' gave %llu", cases[index].text, (unsigned long long)bytes);
    }
}

static void counts(void **state)
{
    (void)state;
    uint64_t count = 0;
    assert_true(quantity_parse_count("7", &count, NULL) && count == 7);
    assert_true(quantity_parse_count(" 1.5 M ", &count, NULL) && count == 1500000);
    assert_true(quantity_parse_count("2g", &count, NULL) && count == 2000000000);
}

static void times(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ns;
    } cases[] = {
        {"0", 0},
        {"7ns", 7},
        {"50us", 50 * NS_PER_US},
        {"50\u00b5s", 50 * NS_PER_US},
        {"200 ms", 200 * NS_PER_MS},
        {"1.001s", 1001 * NS_PER_MS},
        {"5 Seconds", 5 * NS_PER_S},
        {"2min", 120 * NS_PER_S},
        {"0.5h", 1800 * NS_PER_S},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        int64_t ns = 1;
        if (!quantity_parse_time(cases[index].text, &ns, NULL) || ns != cases[index].ns)
            fail_msg("'%s' gave %lld", cases[index].text, (long long)ns);
    }
}

static void numbers_and_percentages(void **state)
{
    (void)state;
    double value = 0;
    assert_true(quantity_parse_number("0.25", &value, NULL) && value == 0.25);
    assert_true(quantity_parse_number("10.", &value, NULL) && value == 10);
    assert_true(quantity_parse_percent("50 %", &value, NULL) && value == 0.5);
    assert_true(quantity_parse_percent("100%", &value, NULL) && value == 1);
}

static bool parse_as(char kind, const char *text, struct error *error)
{
    switch (kind) {
    case 's':
        return quantity_parse_size(text, &(uint64_t){0}, error);
    case 'c':
        return quantity_parse_count(text, &(uint64_t){0}, error);
    case 't':
        return quantity_parse_time(text, &(int64_t){0}, error);
    case '%':
        return quantity_parse_percent(text, &(double){0}, error);
    default:
        return quantity_parse_number(text, &(double){0}, error);
    }
}

static void a_refusal_quotes_the_text_and_says_why(void **state)
{
    (void)state;
    static const struct {
        char kind;
        const char *text;
        const char *reason;
    } cases[] = {
        {'s', "", "not a size"},       {'s', "M", "not a size"},
        {'s', ".", "not a size"},      {'s', "4 M B", "not a size"},
        {'s', "1.2.3k", "not a size"}, {'s', "0x10", "not a size"},
        {'s', "4Mbit", "not a size"},  {'s', "-4M", "negative"},
        {'s', "1,5G", "comma"},        {'s', "99999999T", "too large"},
        {'t', "5", "no unit"},         {'t', "5m", "not a time"},
        {'t', "1:30", "not a time"},   {'t', "9999999h", "too large"},
        {'%', "50", "no unit"},        {'n', "nan", "not a number"},
        {'n', "1e3", "not a number"},  {'n', "10k", "not a number"},
        {'c', "0", "less than 1"},     {'c', "50MB", "not a count"},
        {'c', "50,000", "comma"},      {'s', "0.5", "less than a byte"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct error error = {""};
        if (parse_as(cases[index].kind, cases[index].text, &error) ||
            !strstr(error.text, cases[index].text) || !strstr(error.text, cases[index].reason))
            fail_msg("'%s' gave \"%s\"", cases[index].text, error.text);
    }
}

static void more_digits_than_a_double_holds(void **state)
{
    (void)state;
    char text[900] = "";
    memset(text, '9', sizeof text - 1);
    assert_false(parse_as('s', text, NULL));
    text[400] = '.';
    assert_false(parse_as('s', text, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes),
        cmocka_unit_test(counts),
        cmocka_unit_test(times),
        cmocka_unit_test(numbers_and_percentages),
        cmocka_unit_test(a_refusal_quotes_the_text_and_says_why),
        cmocka_unit_test(more_digits_than_a_double_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
