#include "aggregator/command/cli.h"

#include "aggregator/command/help.h"
#include "aggregator/present/meter.h"
#include "aggregator/present/terminal.h"
#include "aggregator/util/progress.h"
#include "common/install.h"
#include "common/path.h"
#include "common/spelling.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

int cli_complain(int status, const char *format, ...)
{
    char sentence[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    char *safe = terminal_escape(sentence);
    progress_end();
    fprintf(stderr, "rankskew: %s\n", safe);
    free(safe);
    return status;
}

bool cli_find_part(const char *part, char path[PATH_MAX], struct error *error)
{
    return install_find("/proc/self/exe", part, path, error);
}

/* `attached` gets the value that is part of the word, if there is one. Names are not abbreviated,
 * so that a new flag never changes what a script means. */
static const struct flag *find_flag(const struct flag *flags, const char *word,
                                    const char **attached)
{
    size_t length = strcspn(word + 2, "=");
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (word[1] == flag->letter) {
            *attached = word[2] ? word + 2 + (word[2] == '=') : NULL;
            return flag;
        }
        if (word[1] == '-' && strncmp(word + 2, flag->name, length) == 0 && !flag->name[length]) {
            *attached = word[2 + length] ? word + 3 + length : NULL;
            return flag;
        }
    }
    return NULL;
}

static int complain_of_unknown(const struct command *command, const char *word)
{
    struct spelling spelling = {.typed = word + strspn(word, "-")};
    for (const struct flag *flag = command->flags(); flag->name; flag++)
        spelling_offer(&spelling, flag->name);
    if (spelling_is_close(&spelling))
        return cli_complain(EXIT_USAGE,
                            "unknown option '%s' (nearest: --%s); see 'rankskew %s --help'", word,
                            spelling.nearest, command->name);
    return cli_complain(EXIT_USAGE, "unknown option '%s'; see 'rankskew %s --help'", word,
                        command->name);
}

/* Moves `word` past the flag's value. */
static int take_flag(struct command_line *line, char ***word)
{
    const struct flag *flags = line->command->flags();
    const char *value = NULL;
    const struct flag *flag = find_flag(flags, **word, &value);
    if (!flag)
        return complain_of_unknown(line->command, **word);
    if (!flag->value_name && value)
        return cli_complain(EXIT_USAGE, "--%s takes no value", flag->name);
    if (flag->value_name && !value && (*word)[1] && strcmp((*word)[1], "--") != 0)
        value = *++*word;
    if (flag->value_name && (!value || !*value))
        return cli_complain(EXIT_USAGE, "--%s needs a value: %s", flag->name, flag->value_name);
    const char **earlier = line->earlier[flag - flags];
    if (earlier[REPEAT_LIMIT - 1])
        return cli_complain(EXIT_USAGE, "--%s is given too many times", flag->name);
    while (*earlier)
        earlier++;
    *earlier = line->values[flag - flags];
    line->values[flag - flags] = value ? value : "";
    return EXIT_DONE;
}

int cli_run(const struct command *command, char **argv)
{
    struct command_line line = {.command = command, .operands = argv};
    bool flags_are_over = false;
    for (char **word = argv; *word; word++) {
        if (flags_are_over || (*word)[0] != '-' || !(*word)[1]) {
            line.operands[line.operand_count++] = *word;
            flags_are_over |= command->flags_end_at_operand;
        } else if (strcmp(*word, "--") == 0) {
            flags_are_over = true;
        } else if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) {
            help_print_command(command);
            return EXIT_DONE;
        } else if (take_flag(&line, &word) != EXIT_DONE) {
            return EXIT_USAGE;
        }
    }
    line.operands[line.operand_count] = NULL;
    if (line.operand_count < command->fewest_operands)
        return cli_complain(EXIT_USAGE, "'%s' needs %s, as in: %s", command->name,
                            command->operands, command->example);
    if (line.operand_count > command->most_operands)
        return cli_complain(EXIT_USAGE, "unexpected argument '%s'; see 'rankskew %s --help'",
                            line.operands[command->most_operands], command->name);
    meter_attach();
    int status = command->run(&line);
    progress_end();
    return status;
}

const char *cli_value(const struct command_line *line, const char *name)
{
    return cli_each_value(line, name, 0);
}

const char *cli_each_value(const struct command_line *line, const char *name, size_t index)
{
    const struct flag *flags = line->command->flags();
    for (const struct flag *flag = flags; flag->name && index <= REPEAT_LIMIT; flag++) {
        if (strcmp(flag->name, name) == 0)
            return index ? line->earlier[flag - flags][index - 1] : line->values[flag - flags];
    }
    return NULL;
}

int cli_obtain(const struct command_line *line, const char *path, enum merge_mode mode,
               struct merged *merged)
{
    return cli_obtain_by(line, (struct step_flags){"step", "run"},
                         &(struct merge_request){.mode = mode, .path = path}, merged);
}

int cli_obtain_by(const struct command_line *line, struct step_flags flags,
                  const struct merge_request *given, struct merged *merged)
{
    struct error error;
    char writer[PATH_MAX] = INSTALL_WRITER;
    const char *run = cli_value(line, flags.run);
    char *end = NULL;
    struct merge_request request = *given;
    request.step = cli_value(line, flags.step);
    request.run = run ? strtoll(run, &end, 10) : 0;
    request.writer = writer;
    if (run && (*end || request.run < 1))
        return cli_complain(EXIT_USAGE, "--%s: '%s' is not a number from 1 on", flags.run, run);
    /* Where job.h5 may be written. A job file that is named itself is only read. */
    struct stat status;
    bool writes = request.mode != MERGE_IN_MEMORY && stat(request.path, &status) == 0 &&
                  S_ISDIR(status.st_mode);
    if (writes && !path_check_links(request.output ? request.output : request.path, &error))
        return cli_complain(EXIT_FAILED, "%s", error.text);
    /* Only a killed job needs the writer, and recovery then says that it is missing. */
    cli_find_part(INSTALL_WRITER, writer, NULL);
    if (!merge_obtain(&request, merged, &error))
        return cli_complain(EXIT_FAILED, "%s", error.text);
    progress_end();
    const struct job_facts *facts = &merged->summary->facts;
    if (merged->other_steps && !request.step)
        cli_complain(EXIT_DONE, "taking step %s, the latest of %zu; --%s picks another",
                     facts->step, merged->other_steps + 1, flags.step);
    if (facts->runs > 1 && !run)
        cli_complain(EXIT_DONE, "taking run %lld of the %lld in step %s; --%s picks another",
                     (long long)facts->run, (long long)facts->runs, facts->step, flags.run);
    return EXIT_DONE;
}
