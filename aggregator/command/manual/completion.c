#include "aggregator/command/manual/manual.h"

#include <stdio.h>

void completion_print_table(void)
{
    puts("\n# Prints each command with its operands, and then each of its flags with its value.\n"
         "_rankskew_table() {\n    cat <<'TABLE'");
    for (const struct command *const *each = commands; *each; each++) {
        const struct command *command = *each;
        printf("%s operands %s\n%s --help\n", command->name, command->operands, command->name);
        for (const struct flag *flag = command->flags(); flag->name; flag++) {
            const char *value = flag->value_name ? flag->value_name : "";
            printf("%s --%s %s\n", command->name, flag->name, value);
            if (flag->letter)
                printf("%s -%c %s\n", command->name, flag->letter, value);
        }
    }
    puts("TABLE\n}");
}
