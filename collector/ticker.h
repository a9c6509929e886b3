/* A thread that calls a function at a fixed period. It receives none of the program's signals. */
#ifndef RANKSKEW_TICKER_H
#define RANKSKEW_TICKER_H

#include "common/base.h"

#include <pthread.h>

struct ticker {
    /* Runs once more, with `is_last`, when the ticker is stopped. */
    void (*tick)(bool is_last);
    int64_t period_ns;

    pthread_mutex_t lock; /* guards the members below */
    pthread_cond_t changed;
    bool is_running;
    bool is_woken;
    bool is_stopped;
};

#define TICKER_OF(function)                                   \
    {                                                         \
        .tick = (function), .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* Call it once at most. False if there is no thread to be had, or the ticker has been stopped. */
bool ticker_start(struct ticker *ticker, const char *name, int64_t period_ns);

/* Has an extra tick run soon. */
void ticker_wake(struct ticker *ticker);

/* Stops it for good, whether it has started or not. No tick runs after it has returned. */
void ticker_stop(struct ticker *ticker);

#endif
