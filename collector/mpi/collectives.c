/* Collectives. Their bytes are those that this rank sends, or receives where only the root sends.
 * An argument that the standard calls insignificant may be garbage, and is never read. */
#include "collector/mpi/shapes.h"

static void before(struct call *call)
{
    static const enum action actions[] = {ACTION_COLLECTIVE, ACTION_POST_COLLECTIVE,
                                          ACTION_PREPARE_COLLECTIVE};
    call_use_comm(call);
    call->action = actions[call->function->form];
    if (call->function->kind == OPERATION_ONE_TO_ALL ||
        call->function->kind == OPERATION_ALL_TO_ONE)
        call->record->peer = binding_peer(word_int(call->peer));
}

static void after(struct call *call)
{
    const struct function *function = call->function;
    bool rooted = function->kind == OPERATION_ONE_TO_ALL || function->kind == OPERATION_ALL_TO_ONE;
    if (LIKELY(!call->failed)) {
        /* The root's side of an intercommunicator has no share of its own. */
        if (function->shape->measure && call->communicator && !(rooted && call->record->peer < 0))
            call->record->bytes = function->shape->measure(call);
        call_note_request(call);
    }
    call_emit(call, call->action);
}

static int64_t count_at(const struct call *call, word counts, int32_t index)
{
    return call->function->large ? ((const int64_t *)word_pointer(counts))[index]
                                 : ((const int32_t *)word_pointer(counts))[index];
}

static int64_t sum_of_counts(const struct call *call, word counts, int32_t length)
{
    int64_t sum = 0;
    for (int32_t index = 0; index < length; index++)
        sum += count_at(call, counts, index);
    return sum;
}

static int32_t destinations(const struct call *call)
{
    const struct communicator *communicator = call->communicator;
    if (call->function->kind == OPERATION_NEIGHBOUR)
        return communicators_out_degree(communicator);
    return communicator->remote_size ? communicator->remote_size : communicator->size;
}

static bool sends_in_place(const struct call *call)
{
    return call->buffer == mpi.abi.in_place;
}

static uint64_t sent_block(const struct call *call)
{
    return binding_bytes(call_count(call, call->count), call->type);
}

static uint64_t received_block(const struct call *call)
{
    return binding_bytes(call_count(call, call->receive_count), call->receive_type);
}

static uint64_t measure_gather(const struct call *call)
{
    return sends_in_place(call) ? received_block(call) : sent_block(call);
}

static uint64_t measure_gatherv(const struct call *call)
{
    if (!sends_in_place(call))
        return sent_block(call);
    return binding_bytes(count_at(call, call->receive_counts, call->communicator->rank),
                         call->receive_type);
}

static uint64_t measure_scatter(const struct call *call)
{
    return call->receive_buffer == mpi.abi.in_place ? sent_block(call) : received_block(call);
}

static uint64_t measure_scatterv(const struct call *call)
{
    if (call->receive_buffer != mpi.abi.in_place)
        return received_block(call);
    return binding_bytes(count_at(call, call->counts, call->communicator->rank), call->type);
}

static uint64_t measure_alltoall(const struct call *call)
{
    return measure_gather(call) * (uint64_t)destinations(call);
}

static uint64_t measure_alltoallv(const struct call *call)
{
    bool in_place = sends_in_place(call);
    return binding_bytes(
        sum_of_counts(call, in_place ? call->receive_counts : call->counts, destinations(call)),
        in_place ? call->receive_type : call->type);
}

static uint64_t measure_alltoallw(const struct call *call)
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

static uint64_t measure_reduce_scatter(const struct call *call)
{
    return binding_bytes(sum_of_counts(call, call->counts, call->communicator->size), call->type);
}

static uint64_t measure_reduce_scatter_block(const struct call *call)
{
    return sent_block(call) * (uint64_t)call->communicator->size;
}

const struct shape barrier_shape = {before, after, NULL, false};
const struct shape uniform_shape = {before, after, sent_block, false};
const struct shape gather_shape = {before, after, measure_gather, false};
const struct shape gatherv_shape = {before, after, measure_gatherv, false};
const struct shape scatter_shape = {before, after, measure_scatter, false};
const struct shape scatterv_shape = {before, after, measure_scatterv, false};
const struct shape alltoall_shape = {before, after, measure_alltoall, false};
const struct shape alltoallv_shape = {before, after, measure_alltoallv, false};
const struct shape alltoallw_shape = {before, after, measure_alltoallw, false};
const struct shape reduce_scatter_shape = {before, after, measure_reduce_scatter, false};
const struct shape reduce_scatter_block_shape = {before, after, measure_reduce_scatter_block,
                                                 false};
