/* Makes each of the program's queues one whose packets pass through us. */
#ifndef RANKSKEW_ROCM_QUEUES_H
#define RANKSKEW_ROCM_QUEUES_H

#include "collector/rocm/table.h"

struct queue_conditions {
    bool is_before_rocm_6;
    /* A tool between us and the GPU may move our signals to barriers, whose times are not the
     * kernels'. Then no queue is traced. */
    bool taken_by_other_tool;
};

void queues_hook(struct hsa_functions *hooks, struct queue_conditions found);
void queues_reset(void);

/* For the hooks of other calls that make queues. queues_create_intercepted and queues_destroy
 * are themselves the hooks of hsa_amd_queue_intercept_create and hsa_queue_destroy. */
bool queues_can_intercept(hsa_queue_type32_t type);
__typeof__(hsa_queue_create) queues_create_intercepted;
hsa_status_t queues_destroy(hsa_queue_t *handle);
void queues_leave_untraced(const hsa_queue_t *handle, hsa_queue_type32_t type);

/* These apply flight.h to every queue. */
void queues_collect(void);
void queues_give_up(void);
bool queues_are_busy(void);

/* Whether a GPU may have been given packets that we have not seen. */
bool queues_hide_packets(void);

#endif
