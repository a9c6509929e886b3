#include "collector/ticker.h"

#include <signal.h>

/* Returns whether the ticker has been stopped. */
static bool wait_until(struct ticker *ticker, int64_t due_ns)
{
    struct timespec due = timespec_from_ns(due_ns);
    pthread_mutex_lock(&ticker->lock);
    int timed_out = 0;
    while (!timed_out && !ticker->is_woken && !ticker->is_stopped)
        timed_out = pthread_cond_timedwait(&ticker->changed, &ticker->lock, &due);
    ticker->is_woken = false;
    bool is_stopped = ticker->is_stopped;
    pthread_mutex_unlock(&ticker->lock);
    return is_stopped;
}

static void *run(void *data)
{
    struct ticker *ticker = data;
    for (bool is_last = false; !is_last;) {
        /* On a grid, so that a slow tick neither shifts the later ones nor makes them bunch. */
        int64_t period = clock_ns(CLOCK_MONOTONIC) / ticker->period_ns;
        is_last = wait_until(ticker, (period + 1) * ticker->period_ns);
        ticker->tick(is_last);
    }
    pthread_mutex_lock(&ticker->lock);
    ticker->is_running = false;
    pthread_cond_broadcast(&ticker->changed);
    pthread_mutex_unlock(&ticker->lock);
    return NULL;
}

static bool create_thread(struct ticker *ticker, const char *name)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&ticker->changed, &attributes);
    pthread_condattr_destroy(&attributes);

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool created = pthread_create(&thread, NULL, run, ticker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (created) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return created;
}

bool ticker_start(struct ticker *ticker, const char *name, int64_t period_ns)
{
    pthread_mutex_lock(&ticker->lock);
    ticker->period_ns = max_i64(period_ns, 1);
    bool started = !ticker->is_stopped && create_thread(ticker, name);
    ticker->is_running = started;
    pthread_mutex_unlock(&ticker->lock);
    return started;
}

void ticker_wake(struct ticker *ticker)
{
    pthread_mutex_lock(&ticker->lock);
    ticker->is_woken = true;
    if (ticker->is_running)
        pthread_cond_broadcast(&ticker->changed);
    pthread_mutex_unlock(&ticker->lock);
}

void ticker_stop(struct ticker *ticker)
{
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&ticker->lock);
    ticker->is_stopped = true;
    if (ticker->is_running)
        pthread_cond_broadcast(&ticker->changed);
    /* A join would serve only one of the threads that may get here. */
    while (ticker->is_running)
        pthread_cond_wait(&ticker->changed, &ticker->lock);
    pthread_mutex_unlock(&ticker->lock);
    pthread_setcancelstate(cancel_state, NULL);
}
