/* absent_peer start|end: the last rank does not answer the clock probe. At the start it calls the
 * library's own MPI_Init, as a rank without the preload would; at the end it comes late. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *task = getenv("SLURM_PROCID");
    int absent = task && strcmp(task, "0") != 0;
    int at_start = argc > 1 && strcmp(argv[1], "start") == 0;
    int (*init)(int *, char ***) = MPI_Init;
    if (absent && at_start)
        *(void **)&init = dlsym(dlopen("libmpi.so.40", RTLD_NOW | RTLD_NOLOAD), "PMPI_Init");
    init(&argc, &argv);
    if (absent && !at_start)
        sleep(3);
    MPI_Finalize();
    puts("done");
    return 0;
}
