/* Whether rankskew's own parts and variables are in order. */
#include "aggregator/command/cli.h"
#include "aggregator/command/doctor/checks.h"
#include "common/config/install.h"
#include "common/config/mistyped.h"
#include "common/format/h5.h"

#include <string.h>
#include <unistd.h>

bool check_installation(char probe[PATH_MAX])
{
    char library[PATH_MAX];
    char host[HOST_NAME_MAX + 1] = "";
    unsigned hdf5[3] = {0};
    struct error error;
    if (!cli_find_part(INSTALL_WRITER, library, &error) ||
        !cli_find_part(INSTALL_LIBRARY, library, &error) ||
        !cli_find_part(INSTALL_NODE_PROBE, probe, &error))
        return checks_tell(HEALTH_FAILED, "installation", "%s; install rankskew again", error.text);
    gethostname(host, sizeof host - 1);
    H5get_libversion(&hdf5[0], &hdf5[1], &hdf5[2]);
    return checks_tell(
        HEALTH_OK, "installation", "rankskew " RANKSKEW_VERSION " with HDF5 %u.%u.%u on %s: %.*s",
        hdf5[0], hdf5[1], hdf5[2], host, (int)(strlen(library) - sizeof INSTALL_LIBRARY), library);
}

/* Unsets the variables that are wrong. Each is then named once, and not again as the cause of each
 * trial's warning or failure. */
static void forget_bad_variables(void)
{
    static struct options scrap;
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        const char *value = getenv(spec->variable);
        if (value && !spec->parse(&scrap, value, NULL))
            unsetenv(spec->variable);
    }
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        if (!mistyped_meaning(*entry))
            *kept++ = *entry;
    }
    *kept = NULL;
}

bool check_variables(struct options *options)
{
    struct error error;
    bool good = true;
    if (!options_from_environment(options, &error) || !options_check(options, &error))
        good = checks_tell(HEALTH_FAILED, "variables", "%s", error.text);
    if (!mistyped_check(&error))
        good = checks_tell(HEALTH_FAILED, "variables", "%s", error.text);
    forget_bad_variables();
    return good;
}
