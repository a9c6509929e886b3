/* habits SCENE [ARGUMENT]
 * Does what programs do with their process, and prints what it sees. Its status is 42. */
#include <rankskew/rankskew.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifndef WITHOUT_MPI
#include <mpi.h>
#endif

static const char *argument;
static volatile sig_atomic_t child_signals;
static _Atomic long regions;
static _Atomic int finished;

static void mark(const char *name, long count)
{
    while (count-- > 0) {
        rankskew_region_begin(name);
        rankskew_region_end();
    }
}

static void count_signal(int number)
{
    (void)number;
    child_signals++;
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *listing = opendir(path);
    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count;
}

static void print_state(void)
{
    char line[4096];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) {
        if ((strncmp(line, "Sig", 3) == 0 && line[3] != 'Q') || strstr(line, "ShdPnd") ||
            strstr(line, "Umask") || strstr(line, "Threads") || strstr(line, "Cpus_allowed"))
            fputs(line, stdout);
    }
    if (status)
        fclose(status);
    int adopts = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopts);
    int childless = waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD;
    printf("descriptors %d, childless %d, SIGCHLD %d, subreaper %d, alarm %u, in %s\n",
           count_entries("/proc/self/fd"), childless, child_signals, adopts, alarm(0),
           getcwd(line, sizeof line));
}

static void show_state(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGCHLD, count_signal);
    errno = EDOM;
    mark("work", 1000);
    printf("errno %d\n", errno);
    rankskew_flush(1);
    print_state();
}

static void be_subreaper(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    show_state();
}

static void use_mpi(void)
{
#ifndef WITHOUT_MPI
    signal(SIGCHLD, count_signal);
    MPI_Init(NULL, NULL);
    mark("work", 1000);
    print_state();
    MPI_Finalize();
#endif
}

static void *mark_on_thread(void *unused)
{
    mark("work", 1000);
    return unused;
}

static void use_small_stack(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    if (pthread_create(&thread, &attributes, mark_on_thread, NULL) != 0)
        abort();
    pthread_join(thread, NULL);
}

/* As a daemon does. Then ARGUMENT takes every low number, and must stay empty. */
static void close_everything(void)
{
    mark("work", 500);
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
    for (int count = 0; count < 16; count++)
        open(argument, O_WRONLY | O_CREAT | O_APPEND, 0666);
    mark("work", 500);
}

/* Started with standard error closed, it gets that number for ARGUMENT. */
static void open_results_first(void)
{
    for (int count = 0; count < 3; count++)
        open(argument, O_WRONLY | O_CREAT | O_APPEND, 0666);
    mark("work", 1000);
}

static void *keep_flushing(void *unused)
{
    for (; !finished; regions += 100) {
        mark("work", 100);
        rankskew_flush(1);
    }
    return unused;
}

static void start_children(void)
{
    pthread_t thread;
    mark("first", 1);
    pthread_create(&thread, NULL, keep_flushing, NULL);
    for (int round = 0; round < 8; round++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) {
            mark("child", round % 2 ? 10 : 0);
            exit(5);
        }
        char line[16] = "";
        FILE *pipe = popen("echo heard", "r");
        if (!pipe || !fgets(line, sizeof line, pipe) || pclose(pipe) != 0 ||
            strcmp(line, "heard\n") != 0 || system("exit 3") != 3 << 8 || wait(&status) != child ||
            status != 5 << 8)
            abort();
    }
    finished = 1;
    pthread_join(thread, NULL);
    printf("%ld\n", regions);
}

/* The child's call has the very site that the parent's had. */
static void call_in_child(void)
{
#ifndef WITHOUT_MPI
    MPI_Init(NULL, NULL);
    pid_t child = -1;
    for (int round = 0; round < 2; round++) {
        mark("work", 1);
        MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF);
        child = round ? child : fork();
    }
    if (child == 0)
        exit(0);
    wait(NULL);
    MPI_Finalize();
#endif
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"state", show_state},
        {"subreaper", be_subreaper},
        {"mpi", use_mpi},
        {"small-stack", use_small_stack},
        {"daemon", close_everything},
        {"results", open_results_first},
        {"children", start_children},
        {"call-in-child", call_in_child},
    };
    argument = argv[argc - 1];
    for (size_t index = 0; index < sizeof scenes / sizeof *scenes; index++) {
        if (strcmp(argv[1], scenes[index].name) == 0) {
            scenes[index].play();
            return 42;
        }
    }
    return 2;
}
