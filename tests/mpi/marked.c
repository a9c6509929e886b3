/* Uses all of the public header, as C or as C++. marked.f90 does the same from Fortran.
 * With an argument it goes to the header's limits instead. */
#include <math.h>
#include <pthread.h>
#include <rankskew/rankskew.h>
#include <signal.h>
#include <stdio.h>

static void step(int number)
{
#ifdef __cplusplus
    rankskew_scope scope("inner");
#else
    rankskew_region_begin("inner");
#endif
    rankskew_counter("residual", "m/s", number);
#ifndef __cplusplus
    rankskew_region_end();
#endif
}

static void *work(void *unused)
{
    for (int number = 0; number < 1000; number++)
        step(number);
    return unused;
}

static void go_to_limits(void)
{
    static char long_name[5000];
    pthread_t threads[4];
    rankskew_region_end();
    rankskew_resume();
    for (int depth = 0; depth < 70; depth++)
        rankskew_region_begin("deep");
    for (int depth = 0; depth < 70; depth++)
        rankskew_region_end();
    memset(long_name, 'x', sizeof long_name - 1);
    const char *names[] = {NULL, long_name, "<b>\"%s\"</b>"};
    for (int index = 0; index < 3; index++) {
        rankskew_region_begin(names[index]);
        rankskew_region_end();
    }
    rankskew_counter("never finite", NULL, NAN);
    rankskew_counter("tabbed", "a\tb", 1);
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], NULL, work, NULL);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
    rankskew_region_begin("never ended");
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        go_to_limits();
        return 0;
    }
    rankskew_region_begin("outer");
    for (int number = 1; number <= 3; number++)
        step(number);
    rankskew_pause();
    step(100);
    rankskew_region_begin("begun while paused");
    rankskew_resume();
    step(6);
    rankskew_region_end();
    rankskew_region_end();
    printf("flushed %d\n", rankskew_flush(1));
    fflush(stdout);
    return raise(SIGSTOP);
}
