#include "collector/rank/thread.h"

#include "collector/callers/callers.h"
#include "collector/rank/gpuwaits.h"
#include "collector/rank/skips.h"
#include "collector/util/peek.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Any thread beyond the others shares this number. */
enum {
    LAST_NUMBER = UINT16_MAX
};

_Thread_local struct thread current_thread __attribute__((tls_model("initial-exec")));

/* A bit for each number from 1 on. Taking one acquires the state that its last owner released. */
static _Atomic uint64_t numbers_taken[(LAST_NUMBER - 1) / 64];
static _Atomic bool any_registered; /* orders nothing */
static pthread_key_t end_key;
static bool end_key_exists;

static void *map_memory(size_t bytes)
{
    int saved_errno = errno;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

static unsigned take_number(void)
{
    for (unsigned word = 0; word < COUNT_OF(numbers_taken); word++) {
        uint64_t taken = atomic_load(&numbers_taken[word]);
        while (~taken) {
            unsigned bit = (unsigned)__builtin_ctzll(~taken);
            if (atomic_compare_exchange_weak(&numbers_taken[word], &taken,
                                             taken | UINT64_C(1) << bit))
                return word * 64 + bit + 1;
        }
    }
    return LAST_NUMBER;
}

static void return_number(unsigned number)
{
    if (number != LAST_NUMBER)
        atomic_fetch_and(&numbers_taken[(number - 1) / 64], ~(UINT64_C(1) << (number - 1) % 64));
}

static void end_thread(void *argument)
{
    struct thread *thread = argument;
    if (!thread->state)
        return;
    if (session_is_open())
        thread_end_polls(thread);
    atomic_store(&thread->state->open.header, 0);
    callers_end_thread();
    if (thread->scratch)
        munmap(thread->scratch, thread->scratch_bytes);
    if (thread_number(thread) > JOURNAL_THREADS)
        munmap(thread->state, sizeof *thread->state);
    return_number(thread_number(thread));
    memset(thread, 0, sizeof *thread);
}

static void create_end_key(void)
{
    end_key_exists = pthread_key_create(&end_key, end_thread) == 0;
}

struct thread *thread_register(void)
{
    static _Atomic bool noted;
    static pthread_once_t key_once = PTHREAD_ONCE_INIT;
    struct thread *thread = &current_thread;
    atomic_store(&any_registered, true);
    unsigned number = take_number();
    thread->header = header_make(0, 0, 0, number);
    thread->state = number <= JOURNAL_THREADS ? &session.journal.header->threads[number - 1]
                                              : map_memory(sizeof *thread->state);
    if (!thread->state) {
        return_number(number);
        buffer_count_drops(&session.journal.buffers[STREAM_CALLS], 1);
        skips_give_up();
        return NULL;
    }
    pthread_once(&key_once, create_end_key);
    if (end_key_exists)
        pthread_setspecific(end_key, thread);
    struct definition_record definition = {.id = number,
                                           .values = {[THREAD_TID] = syscall(SYS_gettid)}};
    journal_define(&session.journal, DEFINE_THREAD, definition, NULL);
    if (number > JOURNAL_THREADS)
        session_note_once(&noted,
                          "it had over 128 threads at a time; the further ones' finished calls are "
                          "recorded, but not a call that they were in at the end");
    return thread;
}

/* After a jump, the open frame may be on a stack that has been freed. */
bool thread_has_frame_mark(const struct thread *thread, const void *frame)
{
    if (thread->open_frame == GPUWAITS_ANY_FRAME)
        return true;
    int saved_errno = errno;
    struct peeker peeker = {peek_end_of_page((uintptr_t)frame)};
    uint64_t mark = THREAD_FRAME_MARK;
    peek(&peeker, thread->open_frame, sizeof mark, &mark);
    errno = saved_errno;
    return mark == THREAD_FRAME_MARK;
}

void thread_forget_all(void)
{
    /* If the fork came from inside a traced call, the child may return through that call, which
     * then needs a state. */
    static struct journal_thread abandoned;
    if (!atomic_exchange(&any_registered, false))
        return;
    current_thread =
        (struct thread){.state = current_thread.open_frame ? &abandoned : NULL,
                        .header = header_make(0, 0, 0, current_thread.open_frame ? 1 : 0)};
    memset(numbers_taken, 0, sizeof numbers_taken);
}

uint64_t thread_claim_slowly(struct thread *thread, uint64_t header,
                             const struct call_record *record, uint64_t weight)
{
    if (record == &thread->state->open.record && !(header_flags(header) & ROW_EXTRA))
        atomic_store_explicit(&thread->state->open.header,
                              header | thread->header | PENDING_HAS_RETURNED, memory_order_release);
    if (thread->poll_runs)
        thread_end_polls(thread);
    return skips_claim(thread, header, record, weight);
}

void thread_close_abandoned_call(struct thread *thread)
{
    struct pending_call *open = &thread->state->open;
    struct call_record record = open->record;
    uint64_t header = atomic_exchange(&open->header, 0);
    int saved_errno = errno;
    thread->open_frame = 0;
    /* It is not known when the call was left. */
    record.exit_ticks = record.entry_ticks;
    if (header && !(header_flags(header) & ROW_PAUSED)) {
        session_define_blind(BLIND_JUMP, session_time_ns(record.entry_ticks), boottime_ns());
        thread_emit(thread, header_make(ACTION_CALL, ROW_FAILED, header_operation(header), 0),
                    &record, 1);
    }
    /* Calls that seemed to be inside it may have come after the jump, and were not counted. */
    if (thread->hiding_ticks == record.entry_ticks)
        skips_give_up();
    errno = saved_errno;
}

bool thread_mark(struct thread *thread, enum action action, struct call_record record,
                 uint64_t weight)
{
    record.entry_ticks = session_ticks();
    record.exit_ticks = record.entry_ticks;
    record.peer = PEER_NONE;
    thread->marked_ticks = record.entry_ticks;
    return thread_emit(thread, header_make(action, 0, 0, 0), &record, weight);
}

void thread_note_writer_wait(int64_t since_ns, bool is_over)
{
    /* With less room, this record would have to wait in its turn. */
    const uint64_t ample_slots = 64;
    int64_t now_ns = boottime_ns();
    struct journal_thread *state = current_thread.state;
    if (state) {
        atomic_store(&state->waiting_until_ns, now_ns);
        atomic_store(&state->waiting_since_ns, is_over ? 0 : since_ns);
    }
    if (!is_over || buffer_free_slots(&session.journal.buffers[STREAM_DEFINITIONS]) < ample_slots)
        return;
    /* A thread of a GPU back end's own is no part of the program. */
    struct thread *thread =
        current_thread.state || syscall(SYS_gettid) == getpid() ? thread_get() : NULL;
    if (!thread)
        return;
    struct definition_record definition = {.id = thread_number(thread),
                                           .time_ns = now_ns,
                                           .values = {[WRITER_WAIT_NS] = now_ns - since_ns}};
    journal_define(&session.journal, DEFINE_WRITER_WAIT, definition, NULL);
}

void *thread_scratch(struct thread *thread, size_t bytes)
{
    if (LIKELY(bytes <= thread->scratch_bytes))
        return thread->scratch;
    if (thread->scratch)
        munmap(thread->scratch, thread->scratch_bytes);
    thread->scratch = map_memory(2 * bytes);
    thread->scratch_bytes = thread->scratch ? 2 * bytes : 0;
    return thread->scratch;
}
