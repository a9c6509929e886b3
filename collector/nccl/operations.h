/* Describes and numbers the operations of NCCL and RCCL, for the plugin and for the wrappers. */
#ifndef RANKSKEW_NCCL_OPERATIONS_H
#define RANKSKEW_NCCL_OPERATIONS_H

#include "collector/offload.h"
#include "collector/util/handlemap.h"

/* Set once a library has started the plugin. The wrappers then record nothing. Orders nothing. */
EXPORTED extern _Atomic bool rankskew_private_has_nccl_plugin;

enum nccl_function_name {
    NCCL_ALL_REDUCE,
    NCCL_ALL_GATHER,
    NCCL_REDUCE_SCATTER,
    NCCL_SEND,
    NCCL_RECEIVE,
    NCCL_BROADCAST,
    NCCL_REDUCE,
    NCCL_ALL_TO_ALL,
    NCCL_ALL_TO_ALL_V,
    NCCL_GATHER,
    NCCL_SCATTER,
    NCCL_OTHER_COLLECTIVE, /* it too keeps its place in the order */
};

struct nccl_function {
    struct offload_function function;
    enum action action;
    bool has_peer;      /* or a root */
    bool sends_to_each; /* its count is of what goes to one member */
};

extern struct nccl_function nccl_functions[NCCL_OTHER_COLLECTIVE + 1];

/* This process's part in a communicator. */
struct nccl_member {
    uint32_t id; /* 0 if it is not recorded */
    int32_t rank;
    int32_t size;
    uint32_t collectives;
    struct handlemap message_counts;
};

struct nccl_member nccl_member_join(bool is_rccl, uint64_t key, int32_t rank, int32_t size);
void nccl_member_clear(struct nccl_member *member);

/* An operation without its number, caller and times. `bytes` are those of the function's count. */
struct offloaded nccl_operation_describe(const struct nccl_member *member,
                                         const struct nccl_function *function, uint64_t bytes,
                                         int32_t peer);

/* Makes the operation the member's next. One that is not recorded needs its number too, so that
 * all members count alike. Calls for one member must not overlap. */
void nccl_operation_number(struct offloaded *operation, struct nccl_member *member);

/* Adds who asked for the operation. Returns false if nothing is being recorded. */
bool nccl_operation_sign(struct offloaded *operation, struct nccl_function *function,
                         struct offload_caller caller);

/* Records an operation whose times are those of a kernel that its thread launched in that span. */
void nccl_operation_leave_to_kernel(struct offloaded operation, int64_t from_ns, int64_t to_ns);

#endif
