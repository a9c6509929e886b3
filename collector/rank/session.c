#include "collector/rank/session.h"

#include "collector/callers/callers.h"
#include "collector/rank/configuration.h"
#include "collector/rank/libc.h"
#include "collector/rank/modules.h"
#include "collector/rank/offload.h"
#include "collector/rank/operations.h"
#include "collector/rank/output.h"
#include "collector/rank/skips.h"
#include "collector/rank/task.h"
#include "collector/rank/warning.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum stage {
    STAGE_IDLE,
    STAGE_PROVISIONAL, /* only the sampler records */
    STAGE_OPEN,
    STAGE_OVER,
};

struct session session;

static struct configuration settings;
static const char *gpu_warning;
static bool gpu_warning_is_gap;
static pthread_once_t settings_once = PTHREAD_ONCE_INIT;
static pthread_mutex_t begin_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum stage stage; /* its store publishes `session` */
static _Atomic bool paused;      /* orders nothing */
static void (*_Atomic exit_hooks[8])(void);

static void forget_parent(void)
{
    atomic_store(&session.recording, false);
    atomic_store(&stage, STAGE_IDLE);
    atomic_store(&paused, false);
    pthread_mutex_init(&begin_lock, NULL);
    for (size_t index = 0; index < COUNT_OF(exit_hooks); index++)
        atomic_store(&exit_hooks[index], NULL);
    flushlink_last_words = NULL; /* its mapping is not inherited */
    thread_forget_all();
    skips_forget_all();
    modules_forget_all();
    callers_forget_all();
    operations_forget_all();
    offload_forget_all();
}

void session_end(int status, bool flushes_output)
{
    enum stage reached = atomic_load(&stage);
    struct journal_header *header = session.journal.header;
    /* A child of vfork or of a raw clone gets here without the fork handler. */
    if (reached == STAGE_IDLE || reached == STAGE_OVER || header->identity.pid != getpid())
        return;
    for (size_t index = 0; index < COUNT_OF(exit_hooks) && exit_hooks[index]; index++)
        exit_hooks[index]();
    session_resume();
    journal_define_exit(&session.journal, EXIT_BY_STATUS, status & 0xff);
    atomic_store(&stage, STAGE_OVER);
    atomic_store(&session.recording, false);
    header->rank_anchors[1] = ticks_anchor(session.use_counter);
    flushlink_close(&header->link, ENDING_EXIT);
#ifdef __GLIBC__
    /* A kill during our wait must not cost the program its buffered output. In glibc this is the
     * very flush that exit does next: it closes nothing, and takes no lock that exit would not. */
    if (flushes_output)
        fcloseall();
#else
    (void)flushes_output;
#endif
    flushlink_await_finish(&header->link);
}

static void end(int status, void *unused)
{
    (void)unused;
    session_end(status, true);
}

static void load_settings(void)
{
    if (!libc_fits()) {
        configuration_stand_aside(&settings);
        return;
    }
    configuration_load(&settings);
    pthread_atfork(callers_before_fork, callers_after_fork, forget_parent);
    /* Registered this early, and not tied to our library as atexit would be, it runs after every
     * other handler and destructor. Those may still call MPI. */
    on_exit(end, NULL);
}

const struct options *session_options(void)
{
    pthread_once(&settings_once, load_settings);
    return &settings.options;
}

const struct identity *session_identity(void)
{
    pthread_once(&settings_once, load_settings);
    return &settings.identity;
}

struct launcher session_launcher(void)
{
    pthread_once(&settings_once, load_settings);
    return settings.launcher;
}

bool session_speaks_for_job(void)
{
    pthread_once(&settings_once, load_settings);
    return configuration_speaks_for_job(&settings);
}

static void report_trouble(const char *sentence)
{
    warning_print(WARN_OUTPUT,
                  "rank %d: %s; the program goes on, and what cannot be stored is counted as "
                  "dropped",
                  (int)settings.identity.rank, sentence);
}

static bool open_output(bool provisional)
{
    const struct options *options = session_options();
    configuration_complain(&settings);
    if (settings.is_excluded || !options_select_rank(options, settings.identity.rank))
        return false;

    struct error error;
    enum output_result result =
        output_open(&session.journal, &settings.identity, options, provisional, &error);
    /* The ranks of a node share these causes, so one of them speaks. */
    bool speaks = settings.launcher.first_on_node || *options->ranks;
    if (result == OUTPUT_FAILED && speaks)
        warning_print(WARN_OUTPUT, "%s; running untraced on %s", error.text,
                      settings.identity.host);
    if (result == OUTPUT_IN_MEMORY && speaks)
        warning_print(WARN_OUTPUT,
                      "%s; keeping it in memory on %s, so a kill can lose the last second of "
                      "calls (see --spool)",
                      error.text, settings.identity.host);
    if (result == OUTPUT_FAILED)
        return false;
    flushlink_on_trouble = result == OUTPUT_READY ? report_trouble : NULL;
    flushlink_on_wait = thread_note_writer_wait;
    session.use_counter = session.journal.header->use_counter;
    session.generation++;
    if (settings.launcher.spawn)
        journal_define(
            &session.journal, DEFINE_SPAWNED,
            (struct definition_record){.values = {[SPAWN_ID] = (int64_t)settings.launcher.spawn}},
            NULL);
    if (getpid() != settings.loaded_pid)
        journal_define(&session.journal, DEFINE_FORK,
                       (struct definition_record){.time_ns = settings.loaded_ns}, NULL);
    for (enum gap_subject gap = GAP_KERNELS; gpu_warning_is_gap && gap <= GAP_COPIES; gap++)
        journal_define(&session.journal, DEFINE_GAP, (struct definition_record){.id = gap},
                       gpu_warning);
    if (gpu_warning && !gpu_warning_is_gap)
        journal_define(&session.journal, DEFINE_NOTE, (struct definition_record){0}, gpu_warning);
    if (gpu_warning && speaks)
        warning_print(WARN_GPU, "%s", gpu_warning);
    return true;
}

static void advance_to(enum stage wanted)
{
    int saved_errno = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&begin_lock);
    if (atomic_load(&stage) == STAGE_IDLE)
        atomic_store(&stage,
                     open_output(wanted == STAGE_PROVISIONAL) ? STAGE_PROVISIONAL : STAGE_OVER);
    if (atomic_load(&stage) == STAGE_PROVISIONAL && wanted == STAGE_OPEN) {
        atomic_store(&session.journal.header->provisional, false);
        atomic_store(&session.recording, true);
        atomic_store(&stage, STAGE_OPEN);
    }
    pthread_mutex_unlock(&begin_lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

bool session_is_open(void)
{
    return atomic_load(&stage) == STAGE_OPEN;
}

bool session_begin(void)
{
    if (atomic_load(&stage) < STAGE_OPEN)
        advance_to(STAGE_OPEN);
    return session_is_open();
}

__attribute__((constructor)) static void begin_if_task(void)
{
    int saved_errno = errno;
    bool samples = session_options()->sample_hz > 0;
    /* Unasked, a script that runs thousands of small programs must not get a writer for each. */
    if (samples && (!settings.is_unasked || task_first_process() == getpid()) &&
        task_is_this_process(settings.launcher.starter))
        advance_to(STAGE_PROVISIONAL);
    errno = saved_errno;
}

static void set_paused(bool wanted)
{
    if (atomic_load(&paused) == wanted || !session_is_open() ||
        atomic_exchange(&paused, wanted) == wanted)
        return;
    struct thread *thread = thread_get();
    if (thread && !wanted)
        skips_store_counts(thread);
    if (thread)
        thread_mark(thread, wanted ? ACTION_PAUSE : ACTION_RESUME, (struct call_record){0},
                    BUFFER_ESSENTIAL);
    atomic_store(&session.recording, !wanted);
    /* Other threads' calls that have returned meanwhile have added counts. */
    if (thread && !wanted)
        skips_store_counts(thread);
}

void session_pause(void)
{
    set_paused(true);
}

void session_resume(void)
{
    set_paused(false);
}

bool session_flush(bool wait)
{
    if (!session_is_open())
        return !wait;
    int saved_errno = errno;
    if (current_thread.state)
        thread_end_polls(&current_thread);
    bool flushed = flushlink_request(&session.journal.header->link, wait);
    errno = saved_errno;
    return flushed;
}

void session_abort(int code)
{
    /* The other ranks die only after this, and the user is waiting for that. */
    const int64_t patience_ns = NS_PER_S;
    int saved_errno = errno;
    if (session_is_open()) {
        journal_define_exit(&session.journal, EXIT_BY_ABORT, code);
        flushlink_request_within(&session.journal.header->link, patience_ns);
    }
    errno = saved_errno;
}

int64_t session_time_ns(uint64_t ticks)
{
    const struct anchor *start = &session.journal.header->rank_anchors[0];
    struct anchor now = ticks_anchor(session.use_counter);
    double ns_per_tick =
        (double)(now.ns - start->ns) / (double)max_u64(1, now.ticks - start->ticks);
    return now.ns - (int64_t)((double)(int64_t)(now.ticks - ticks) * ns_per_tick);
}

void session_define_blind(enum blind_reason reason, int64_t since_ns, int64_t until_ns)
{
    struct definition_record definition = {
        .id = reason, .time_ns = until_ns, .values = {[BLIND_SINCE_NS] = since_ns}};
    journal_define(&session.journal, DEFINE_BLIND, definition, NULL);
}

void session_at_exit(void (*hook)(void))
{
    for (size_t index = 0; index < COUNT_OF(exit_hooks); index++) {
        void (*found)(void) = NULL;
        if (atomic_compare_exchange_strong(&exit_hooks[index], &found, hook) || found == hook)
            return;
    }
}

void session_defer_gpu_warning(const char *sentence, bool is_gap)
{
    gpu_warning = sentence;
    gpu_warning_is_gap = is_gap;
}

void session_note(const char *format, ...)
{
    if (!session_is_open())
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    journal_define(&session.journal, DEFINE_NOTE, (struct definition_record){0}, text);
}

void session_note_once(_Atomic bool *noted, const char *sentence)
{
    if (!atomic_load_explicit(noted, memory_order_relaxed) && !atomic_exchange(noted, true))
        session_note("%s", sentence);
}
