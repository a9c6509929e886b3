/* The shapes that functions.def names. Each is defined in the file of its family. */
#ifndef RANKSKEW_SHAPES_H
#define RANKSKEW_SHAPES_H

#include "collector/mpi/call.h"

/* lifetime.c */
extern const struct shape init_shape, finalize_shape, control_shape, plain_shape;

/* messages.c */
extern const struct shape send_shape, receive_shape, exchange_shape, probe_shape, test_probe_shape,
    test_match_shape;

/* requests.c */
extern const struct shape wait_shape, wait_all_shape, wait_any_shape, wait_some_shape, test_shape,
    test_all_shape, test_any_shape, test_some_shape, peek_shape, start_shape, start_all_shape,
    cancel_shape, free_request_shape;

/* collectives.c */
extern const struct shape barrier_shape, uniform_shape, gather_shape, gatherv_shape, scatter_shape,
    scatterv_shape, alltoall_shape, alltoallv_shape, alltoallw_shape, reduce_scatter_shape,
    reduce_scatter_block_shape;

/* handles.c */
extern const struct shape copy_shape, subset_shape, connect_shape, group_shape, join_shape,
    open_file_shape, free_handle_shape, close_file_shape, window_shape, window_test_shape,
    window_target_shape, transfer_shape, atomic_shape, file_shape, file_data_shape;

#endif
