/* usage COMMAND [ARGUMENT...]: runs a command, and prints what it and its orphans took, as
 * "KEY VALUE" lines. The writer is an orphan, which no other wait would count. */
#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct taken {
    long long cpu_ns;
    long long peak_kib;
};

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void add(struct taken *taken, const struct rusage *usage)
{
    taken->cpu_ns += (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000LL +
                     (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000LL;
    taken->peak_kib += usage->ru_maxrss;
}

int main(int argc, char **argv)
{
    if (argc < 2 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
        fputs("usage: usage COMMAND [ARGUMENT...]\n", stderr);
        return 2;
    }
    long long launched_ns = now_ns();
    pid_t command = fork();
    if (command == 0) {
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(127);
    }
    struct taken own = {0};
    struct taken orphans = {0};
    int command_status = -1;
    for (;;) {
        struct rusage usage;
        int status = 0;
        pid_t ended = wait4(-1, &status, 0, &usage);
        if (ended < 0 && errno != EINTR)
            break;
        if (ended > 0)
            add(ended == command ? &own : &orphans, &usage);
        if (ended == command)
            command_status = status;
    }
    printf("launched_ns %lld\nended_ns %lld\n", launched_ns, now_ns());
    printf("cpu_ns %lld\npeak_kib %lld\n", own.cpu_ns, own.peak_kib);
    printf("orphans_cpu_ns %lld\norphans_peak_kib %lld\n", orphans.cpu_ns, orphans.peak_kib);
    return command_status == 0 ? 0 : 1;
}
