#include "collector/nccl/operations.h"

#define COLLECTIVE(text, kind, ...)                                 \
    {                                                               \
        {.name = (text), kind}, ACTION_POST_COLLECTIVE, __VA_ARGS__ \
    }
#define MESSAGE(text, action)                                                \
    {                                                                        \
        {.name = (text), OPERATION_POINT_TO_POINT}, action, .has_peer = true \
    }

/* With a root, members pass data on, so any of them may wait for any other. */
struct nccl_function nccl_functions[] = {
    [NCCL_ALL_REDUCE] = COLLECTIVE("ncclAllReduce", OPERATION_ALL_TO_ALL, .has_peer = false),
    [NCCL_ALL_GATHER] = COLLECTIVE("ncclAllGather", OPERATION_ALL_TO_ALL, .has_peer = false),
    [NCCL_REDUCE_SCATTER] =
        COLLECTIVE("ncclReduceScatter", OPERATION_ALL_TO_ALL, .sends_to_each = true),
    [NCCL_SEND] = MESSAGE("ncclSend", ACTION_POST_SEND),
    [NCCL_RECEIVE] = MESSAGE("ncclRecv", ACTION_POST_RECEIVE),
    [NCCL_BROADCAST] = COLLECTIVE("ncclBroadcast", OPERATION_LOOSE_ALL, .has_peer = true),
    [NCCL_REDUCE] = COLLECTIVE("ncclReduce", OPERATION_LOOSE_ALL, .has_peer = true),
    [NCCL_ALL_TO_ALL] = COLLECTIVE("ncclAllToAll", OPERATION_ALL_TO_ALL, .sends_to_each = true),
    [NCCL_ALL_TO_ALL_V] = COLLECTIVE("ncclAllToAllv", OPERATION_LOOSE_ALL, .has_peer = false),
    [NCCL_GATHER] = COLLECTIVE("ncclGather", OPERATION_LOOSE_ALL, .has_peer = true),
    [NCCL_SCATTER] = COLLECTIVE("ncclScatter", OPERATION_LOOSE_ALL, .has_peer = true),
    [NCCL_OTHER_COLLECTIVE] = COLLECTIVE("nccl collective", OPERATION_LOOSE_ALL, .has_peer = false),
};

struct nccl_member nccl_member_join(bool is_rccl, uint64_t key, int32_t rank, int32_t size)
{
    const char *library = is_rccl ? "RCCL" : "NCCL";
    uint32_t id = size > 1 ? rankskew_private_offload.join(library, key, rank, size) : 0;
    return (struct nccl_member){id, rank, size, .message_counts.value_bytes = sizeof(uint32_t)};
}

void nccl_member_clear(struct nccl_member *member)
{
    handlemap_clear(&member->message_counts);
}

struct offloaded nccl_operation_describe(const struct nccl_member *member,
                                         const struct nccl_function *function, uint64_t bytes,
                                         int32_t peer)
{
    uint64_t all_bytes = bytes * (function->sends_to_each ? (uint64_t)member->size : 1);
    return (struct offloaded){.action = DEVICE_OFFLOADED_TO_GPU,
                              .record.offloaded = {.bytes = all_bytes,
                                                   .communicator = member->id,
                                                   .peer = function->has_peer ? peer : PEER_NONE,
                                                   .action = (uint16_t)function->action}};
}

static uint32_t count_operation(struct nccl_member *member, enum action action, int32_t peer)
{
    if (action == ACTION_POST_COLLECTIVE)
        return ++member->collectives;
    uint32_t *count =
        handlemap_insert(&member->message_counts, (uint64_t)action << 32 | (uint32_t)peer);
    return count ? ++*count : 0;
}

void nccl_operation_number(struct offloaded *operation, struct nccl_member *member)
{
    struct device_record *record = &operation->record;
    record->offloaded.number =
        count_operation(member, record->offloaded.action, record->offloaded.peer);
}

bool nccl_operation_sign(struct offloaded *operation, struct nccl_function *function,
                         struct offload_caller caller)
{
    if (!caller.thread)
        return false;
    operation->thread = caller.thread;
    operation->record.path = caller.path;
    operation->record.offloaded.operation = rankskew_private_offload.operation(&function->function);
    return true;
}

void nccl_operation_leave_to_kernel(struct offloaded operation, int64_t from_ns, int64_t to_ns)
{
    operation.action = DEVICE_OFFLOADED_TO_KERNEL;
    operation.record.launch_ns = from_ns;
    operation.record.start_ns = from_ns;
    operation.record.end_ns = to_ns;
    rankskew_private_offload.end(&operation, false);
}
