/* Collectives. Their bytes are those that this rank sends, or receives where only the root sends.
 * An argument that the standard calls insignificant may be garbage, and is never read. */
#ifndef RANKSKEW_MPI_COLLECTIVES_H
#define RANKSKEW_MPI_COLLECTIVES_H

#include "collector/mpi/call.h"

static inline void before_collective(struct call *call)
{
    static const enum action actions[] = {ACTION_COLLECTIVE, ACTION_POST_COLLECTIVE,
                                          ACTION_PREPARE_COLLECTIVE};
    call_use_comm(call);
    call->action = actions[call->function->form];
    if (call->function->kind == OPERATION_ONE_TO_ALL ||
        call->function->kind == OPERATION_ALL_TO_ONE)
        call->record->peer = binding_peer(word_int(call->peer));
}

static inline bool has_share(const struct call *call)
{
    enum operation_kind kind = call->function->kind;
    bool rooted = kind == OPERATION_ONE_TO_ALL || kind == OPERATION_ALL_TO_ONE;
    /* The root's side of an intercommunicator has no share of its own. */
    return LIKELY(!call->failed) && call->communicator && !(rooted && call->record->peer < 0);
}

static inline void after_unmeasured(struct call *call)
{
    if (LIKELY(!call->failed))
        call_note_request(call);
    call_emit(call, call->action);
}

static inline void after_collective(struct call *call)
{
    if (has_share(call))
        call->record->bytes = call->function->shape->measure(call);
    after_unmeasured(call);
}

static inline int64_t count_at(const struct call *call, word counts, int32_t index)
{
    return call->function->large ? ((const int64_t *)word_pointer(counts))[index]
                                 : ((const int32_t *)word_pointer(counts))[index];
}

static inline int64_t sum_of_counts(const struct call *call, word counts, int32_t length)
{
    int64_t sum = 0;
    for (int32_t index = 0; index < length; index++)
        sum += count_at(call, counts, index);
    return sum;
}

static inline int32_t destinations(const struct call *call)
{
    const struct communicator *communicator = call->communicator;
    if (call->function->kind == OPERATION_NEIGHBOUR)
        return communicators_out_degree(communicator);
    return communicator->remote_size ? communicator->remote_size : communicator->size;
}

static inline bool sends_in_place(const struct call *call)
{
    return call->buffer == mpi.abi.in_place;
}

static inline uint64_t sent_block(const struct call *call)
{
    return binding_bytes(call_count(call, call->count), call->type);
}

/* A frequent shape must not pass its call through a pointer to a function. The compiler would then
 * build all of the call in memory, and no longer know its function. */
static inline void after_uniform(struct call *call)
{
    if (has_share(call))
        call->record->bytes = sent_block(call);
    after_unmeasured(call);
}

static inline uint64_t received_block(const struct call *call)
{
    return binding_bytes(call_count(call, call->receive_count), call->receive_type);
}

static inline uint64_t measure_gather(const struct call *call)
{
    return sends_in_place(call) ? received_block(call) : sent_block(call);
}

static inline uint64_t measure_gatherv(const struct call *call)
{
    if (!sends_in_place(call))
        return sent_block(call);
    return binding_bytes(count_at(call, call->receive_counts, call->communicator->rank),
                         call->receive_type);
}

static inline uint64_t measure_scatter(const struct call *call)
{
    return call->receive_buffer == mpi.abi.in_place ? sent_block(call) : received_block(call);
}

static inline uint64_t measure_scatterv(const struct call *call)
{
    if (call->receive_buffer != mpi.abi.in_place)
        return received_block(call);
    return binding_bytes(count_at(call, call->counts, call->communicator->rank), call->type);
}

static inline uint64_t measure_alltoall(const struct call *call)
{
    return measure_gather(call) * (uint64_t)destinations(call);
}

static inline uint64_t measure_alltoallv(const struct call *call)
{
    bool in_place = sends_in_place(call);
    return binding_bytes(
        sum_of_counts(call, in_place ? call->receive_counts : call->counts, destinations(call)),
        in_place ? call->receive_type : call->type);
}

static inline uint64_t measure_alltoallw(const struct call *call)
{
    word counts = sends_in_place(call) ? call->receive_counts : call->counts;
    word types = sends_in_place(call) ? call->receive_types : call->types;
    int32_t length = destinations(call);
    uint64_t bytes = 0;
    for (int32_t index = 0; index < length; index++)
        bytes +=
            binding_bytes(count_at(call, counts, index), binding_handle_at(types, (size_t)index));
    return bytes;
}

static inline uint64_t measure_reduce_scatter(const struct call *call)
{
    return binding_bytes(sum_of_counts(call, call->counts, call->communicator->size), call->type);
}

static inline uint64_t measure_reduce_scatter_block(const struct call *call)
{
    return sent_block(call) * (uint64_t)call->communicator->size;
}

static const struct shape barrier_shape = {before_collective, after_unmeasured, NULL};
static const struct shape uniform_shape = {before_collective, after_uniform, NULL};
static const struct shape gather_shape = {before_collective, after_collective, measure_gather};
static const struct shape gatherv_shape = {before_collective, after_collective, measure_gatherv};
static const struct shape scatter_shape = {before_collective, after_collective, measure_scatter};
static const struct shape scatterv_shape = {before_collective, after_collective, measure_scatterv};
static const struct shape alltoall_shape = {before_collective, after_collective, measure_alltoall};
static const struct shape alltoallv_shape = {before_collective, after_collective,
                                             measure_alltoallv};
static const struct shape alltoallw_shape = {before_collective, after_collective,
                                             measure_alltoallw};
static const struct shape reduce_scatter_shape = {before_collective, after_collective,
                                                  measure_reduce_scatter};
static const struct shape reduce_scatter_block_shape = {before_collective, after_collective,
                                                        measure_reduce_scatter_block};

#endif
