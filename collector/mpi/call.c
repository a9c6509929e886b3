#include "collector/mpi/call.h"

#include "collector/mpi/probe.h"
#include "collector/mpi/shapes.h"
#include "collector/rank/modules.h"

#include <pthread.h>

_Thread_local const void *call_fortran_site __attribute__((tls_model("initial-exec")));

/* The functions that have a number, for the child of a fork. */
static struct function *_Atomic defined[1024];

/* The child has a journal of its own, without the parent's definitions. */
static void forget_operations(void)
{
    for (size_t index = 0; index < COUNT_OF(defined); index++) {
        if (defined[index])
            atomic_store(&defined[index]->operation, 0);
    }
}

/* Threads that race here each define a number, and readers join those by name. */
static __attribute__((noinline)) uint16_t define_operation(struct function *function)
{
    static _Atomic uint16_t last_operation; /* orders nothing */
    uint16_t operation = (uint16_t)(atomic_fetch_add(&last_operation, 1) + 1);
    if (operation == 1)
        pthread_atfork(NULL, NULL, forget_operations);
    defined[operation % COUNT_OF(defined)] = function;
    struct definition_record definition = {.id = operation,
                                           .values = {[OPERATION_KIND] = function->kind}};
    journal_define(&session.journal, DEFINE_OPERATION, definition, function->name);
    atomic_store_explicit(&function->operation, operation, memory_order_release);
    return operation;
}

static __attribute__((noinline)) void note_abandoned_call(void)
{
    static _Atomic bool noted;
    buffer_count_drops(&session.journal.buffers[STREAM_CALLS], 1);
    if (!atomic_exchange(&noted, true))
        session_note("it left an MPI call by a jump or an exception; that call is counted as "
                     "dropped, and calls just after it may be missing");
}

static __attribute__((noinline)) bool observes_anyway(const struct function *function,
                                                      const void *site)
{
    if (!atomic_load_explicit(&mpi.tracing, memory_order_acquire))
        return function->shape == &init_shape && binding_start(site);
    return session_is_open() &&
           (function->shape->tracks_handles || function->form == FORM_PERSISTENT);
}

/* A rank that does not record must still join the others in --clock-probe. */
static __attribute__((noinline)) bool probes_unrecorded(struct call *call,
                                                        const struct function *function)
{
    if (function->shape == &finalize_shape)
        probe_finish();
    call->thread = NULL;
    return function->shape == &init_shape && probe_is_due();
}

bool call_enter(struct call *call, struct function *function, const void *site, const void *frame)
{
    if (thread_is_inside_call(&current_thread, frame)) {
        /* A handle that a callback frees may come back unobserved, for other members. */
        if (UNLIKELY(function->shape == &free_handle_shape) && call->handle)
            communicators_forget(binding_handle_at(call->handle, 0));
        return false;
    }
    call->paused = false;
    if (UNLIKELY(!atomic_load_explicit(&mpi.tracing, memory_order_acquire) ||
                 !session_is_recording())) {
        if (!observes_anyway(function, site))
            return probes_unrecorded(call, function);
        call->paused = !session_is_recording();
    }
    struct thread *thread = thread_get();
    if (UNLIKELY(!thread))
        return false;
    if (UNLIKELY(thread->open_frame))
        note_abandoned_call();
    thread->open_frame = (uintptr_t)call;

    uint16_t operation = atomic_load_explicit(&function->operation, memory_order_acquire);
    if (UNLIKELY(!operation))
        operation = define_operation(function);
    uint64_t address = (uintptr_t)(call_fortran_site ? call_fortran_site : site);
    modules_cover(address);

    call->function = function;
    call->thread = thread;
    call->record = &thread->state->open.record;
    call->communicator = NULL;
    call->needs_communicator = false;
    call->header = header_make(0, 0, operation, 0) | thread->header;
    call->action = ACTION_CALL;
    *call->record = (struct call_record){.site = address, .peer = PEER_NONE};
    function->shape->before(call);
    thread_open_call(thread, call->paused ? 0 : call->header | header_make(call->action, 0, 0, 0));
    if (UNLIKELY(call->action == ACTION_FINALIZE))
        probe_finish();
    return true;
}

int call_leave(struct call *call, int result)
{
    if (UNLIKELY(!call->thread)) {
        if (result == 0)
            probe_start();
        return result;
    }
    call->record->exit_ticks = session_ticks();
    call->result = result;
    call->failed = result != 0;
    /* Only now is the handle known to be good enough to ask about. */
    if (UNLIKELY(call->needs_communicator) && !call->failed)
        call_use(call, communicators_define(binding_handle(call->comm), ORIGIN_MEMBERS, NULL, 0));
    call->function->shape->after(call);
    call->thread->open_frame = 0;
    return result;
}

void call_emit(struct call *call, enum action action)
{
    unsigned flags = 0;
    uint64_t weight = 1;
    if (UNLIKELY(call->failed)) {
        action = ACTION_CALL;
        flags = ROW_FAILED;
    }
    if (UNLIKELY(call->paused)) {
        if (call->function->form != FORM_PERSISTENT)
            return;
        flags |= ROW_PAUSED;
    }
    if (UNLIKELY(call->function->kind == OPERATION_LIFETIME))
        weight = BUFFER_ESSENTIAL;
    /* With its first row gone, the call's further rows would attach to another. */
    if (!thread_emit(call->thread, call->header | header_make(action, flags, 0, 0), call->record,
                     weight))
        call->paused = true;
}

void call_emit_extra(struct call *call, enum action action)
{
    /* Dropping this row loses no call, but it does mark where matching must stop. */
    if (!call->paused)
        thread_emit(call->thread, call->header | header_make(action, ROW_EXTRA, 0, 0), call->record,
                    0);
}

void call_emit_prepared(struct call *call)
{
    call_emit(call, call->action);
}

void call_emit_unless_poll(struct call *call)
{
    if (!call->failed && !*(const int *)word_pointer(call->flag))
        thread_add_poll(call->thread, header_operation(call->header), call->record);
    else
        call_emit_prepared(call);
}

void call_read_nothing(struct call *call)
{
    (void)call;
}
