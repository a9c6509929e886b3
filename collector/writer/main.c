/* rankskew-writer: the process that runs a rank's flush callbacks and its sampler, so that neither
 * HDF5 nor a thread of ours enters the program. */
#include "collector/writer/live.h"
#include "collector/writer/recover.h"
#include "common/h5.h"

#include <string.h>

int main(int argc, char **argv)
{
    struct error error;
    bool recovers = argc == 5 && strcmp(argv[1], "--recover") == 0;
    if (argc != 1 && !recovers) {
        fputs("usage: rankskew-writer --recover JOURNAL RANK_FILE OUTPUT\n", stderr);
        return 2;
    }
    h5_start();
    if (recovers ? recover_journal(argv[2], argv[3], argv[4], &error) : live_serve(&error))
        return 0;
    fprintf(stderr, "%s\n", error.text);
    return 1;
}
