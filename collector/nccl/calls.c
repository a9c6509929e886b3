/* Wraps the calls that ask for an operation. They are all that is known of it without the plugin,
 * and the merge takes its times from its kernel. */
#include "collector/nccl/communicators.h"
#include "collector/nccl/group.h"
#include "collector/nccl/wrapper.h"
#include "collector/util/words.h"

#include <errno.h>

struct call {
    enum nccl_function_name name;
    word count; /* of an all-to-all with unequal shares, it points to one for each member */
    word datatype;
    word peer;
    word communicator;
    const void *site;
};

/* In the order of ncclDataType_t. 0 for a later type. */
static uint64_t datatype_bytes(word datatype)
{
    static const uint8_t bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    uint32_t number = (uint32_t)(uintptr_t)datatype;
    return number < COUNT_OF(bytes) ? bytes[number] : 0;
}

static uint64_t count_items(const struct call *call, const struct nccl_member *member)
{
    if (call->name != NCCL_ALL_TO_ALL_V)
        return (uintptr_t)call->count;
    uint64_t sum = 0;
    for (int32_t place = 0; place < member->size; place++)
        sum += ((const size_t *)call->count)[place];
    return sum;
}

/* The library discards an empty collective, and a message to oneself makes nobody wait. */
static bool describe(const struct call *call, struct offloaded *operation)
{
    struct nccl_function *function = &nccl_functions[call->name];
    struct nccl_member *member = nccl_member_of(call->communicator, call->site);
    int32_t peer = (int32_t)(uintptr_t)call->peer;
    if (!member ||
        (function->action == ACTION_POST_COLLECTIVE ? !call->count : peer == member->rank))
        return false;
    uint64_t bytes = count_items(call, member) * datatype_bytes(call->datatype);
    *operation = nccl_operation_describe(member, function, bytes, peer);
    nccl_operation_number(operation, member);
    return nccl_operation_sign(operation, function, rankskew_private_offload.caller(NULL));
}

/* While a call is in progress, the library takes no question about its communicator. */
static int finish(int64_t entry_ns, int result, struct call call)
{
    int saved_errno = errno;
    struct offloaded operation;
    bool is_recorded = result == NCCL_SUCCESS && describe(&call, &operation);
    nccl_leave(entry_ns, is_recorded ? &operation : NULL);
    errno = saved_errno;
    return result;
}

/* The last arguments are those of a struct call. */
#define CALL(function, arity, ...)                                                             \
    static int pass_##function(int (*target)(PARAMETERS_##arity), const void *site,            \
                               PARAMETERS_##arity)                                             \
    {                                                                                          \
        int64_t entry_ns = nccl_enter();                                                       \
        int result = target(ARGUMENTS_##arity);                                                \
        return entry_ns ? finish(entry_ns, result, (struct call){__VA_ARGS__, site}) : result; \
    }                                                                                          \
    NCCL_WRAPPER(function, (PARAMETERS_##arity), pass_##function(target, site, ARGUMENTS_##arity))

CALL(ncclAllReduce, 7, NCCL_ALL_REDUCE, third, fourth, NULL, sixth)
CALL(ncclAllGather, 6, NCCL_ALL_GATHER, third, fourth, NULL, fifth)
CALL(ncclReduceScatter, 7, NCCL_REDUCE_SCATTER, third, fourth, NULL, sixth)
CALL(ncclSend, 6, NCCL_SEND, second, third, fourth, fifth)
CALL(ncclRecv, 6, NCCL_RECEIVE, second, third, fourth, fifth)
CALL(ncclBroadcast, 7, NCCL_BROADCAST, third, fourth, fifth, sixth)
CALL(ncclBcast, 6, NCCL_BROADCAST, second, third, fourth, fifth)
CALL(ncclReduce, 8, NCCL_REDUCE, third, fourth, sixth, seventh)
CALL(ncclGather, 7, NCCL_GATHER, third, fourth, fifth, sixth)
CALL(ncclScatter, 7, NCCL_SCATTER, third, fourth, fifth, sixth)
/* RCCL's spelling, and NCCL's. */
CALL(ncclAllToAll, 6, NCCL_ALL_TO_ALL, third, fourth, NULL, fifth)
CALL(ncclAlltoAll, 6, NCCL_ALL_TO_ALL, third, fourth, NULL, fifth)
CALL(ncclAllToAllv, 9, NCCL_ALL_TO_ALL_V, second, seventh, NULL, eighth)
CALL(ncclAlltoAllv, 9, NCCL_ALL_TO_ALL_V, second, seventh, NULL, eighth)
