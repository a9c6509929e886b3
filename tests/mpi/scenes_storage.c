/* One-sided calls and MPI-IO. */
#include "scenes.h"

#include <stdio.h>

static void wait_for(MPI_Request *request)
{
    CALL(0, Wait, request, MPI_STATUS_IGNORE);
}

static void active_epochs(MPI_Win window)
{
    MPI_Group everybody;
    int done = 0;
    CALL(0, Win_fence, 0, window);
    COUNTED(12, Put, outgoing, 3, MPI_INT, right, 0, 3, MPI_INT, window);
    COUNTED(0, Put, outgoing, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window);
    COUNTED(16, Get, incoming, 4, MPI_INT, left, 64, 4, MPI_INT, window);
    COUNTED(20, Accumulate, outgoing, 5, MPI_INT, 0, 128, 5, MPI_INT, MPI_SUM, window);
    CALL(0, Win_fence, MPI_MODE_NOSUCCEED, window);
    MPI_Comm_group(WORLD, &everybody);
    for (int round = 0; round < 2; round++) {
        CALL(0, Win_post, everybody, 0, window);
        CALL(0, Win_start, everybody, 0, window);
        CALL(0, Win_complete, window);
        if (round == 0)
            CALL(0, Win_wait, window);
    }
    while (!done)
        CALL(0, Win_test, window, &done);
    MPI_Group_free(&everybody);
}

static void passive_epochs(MPI_Win window)
{
    MPI_Request request;
    CALL(0, Win_lock, MPI_LOCK_SHARED, right, 0, window);
    COUNTED(4, Rput, outgoing, 1, MPI_INT, right, 0, 1, MPI_INT, window, &request);
    wait_for(&request);
    COUNTED(8, Rget, incoming, 2, MPI_INT, right, 64, 2, MPI_INT, window, &request);
    wait_for(&request);
    COUNTED(12, Raccumulate, outgoing, 3, MPI_INT, right, 128, 3, MPI_INT, MPI_SUM, window,
            &request);
    wait_for(&request);
    COUNTED(16, Rget_accumulate, outgoing, 4, MPI_INT, incoming, 4, MPI_INT, right, 192, 4, MPI_INT,
            MPI_SUM, window, &request);
    wait_for(&request);
    CALL(0, Win_flush_local, right, window);
    CALL(0, Win_flush, right, window);
    CALL(0, Win_unlock, right, window);
    CALL(0, Win_lock_all, 0, window);
    COUNTED(20, Get_accumulate, NULL, 0, MPI_INT, incoming, 5, MPI_INT, right, 256, 5, MPI_INT,
            MPI_NO_OP, window);
    CALL(8, Fetch_and_op, outgoing, incoming + 64, MPI_LONG, right, 320, MPI_SUM, window);
    CALL(4, Compare_and_swap, outgoing, outgoing + 8, incoming + 128, MPI_INT, right, 384, window);
    CALL(0, Win_flush_local_all, window);
    CALL(0, Win_flush_all, window);
    CALL(0, Win_sync, window);
    CALL(0, Win_unlock_all, window);
}

void scene_windows(void)
{
    static long exposed[128];
    MPI_Win windows[4];
    MPI_Info info;
    void *memory = NULL;
    COUNTED(0, Win_allocate, 1024, 1, MPI_INFO_NULL, WORLD, &memory, &windows[0]);
    COUNTED(0, Win_allocate_shared, 1024, 1, MPI_INFO_NULL, WORLD, &memory, &windows[1]);
    COUNTED(0, Win_create, exposed, sizeof exposed, 1, MPI_INFO_NULL, WORLD, &windows[2]);
    CALL(0, Win_create_dynamic, MPI_INFO_NULL, WORLD, &windows[3]);
    MPI_Info_create(&info);
    CALL(0, Win_set_info, windows[0], info);
    MPI_Info_free(&info);
    active_epochs(windows[0]);
    CALL(0, Barrier, WORLD);
    passive_epochs(windows[0]);
    for (int index = 0; index < 4; index++)
        CALL(0, Win_free, &windows[index]);
}

/* Every call that moves data in one direction. */
#define ACCESS(verb, buffer)                                                           \
    do {                                                                               \
        MPI_Request request;                                                           \
        MPI_Status status;                                                             \
        COUNTED(4, File_##verb, file, buffer, 1, MPI_INT, MPI_STATUS_IGNORE);          \
        COUNTED(8, File_##verb##_at, file, 9, buffer, 2, MPI_INT, &status);            \
        COUNTED(12, File_##verb##_all, file, buffer, 3, MPI_INT, &status);             \
        COUNTED(16, File_##verb##_at_all, file, 9, buffer, 4, MPI_INT, &status);       \
        COUNTED(20, File_i##verb, file, buffer, 5, MPI_INT, &request);                 \
        wait_for(&request);                                                            \
        COUNTED(24, File_i##verb##_at, file, 9, buffer, 6, MPI_INT, &request);         \
        wait_for(&request);                                                            \
        if (with_immediate) {                                                          \
            COUNTED(28, File_i##verb##_all, file, buffer, 7, MPI_INT, &request);       \
            wait_for(&request);                                                        \
            COUNTED(32, File_i##verb##_at_all, file, 9, buffer, 8, MPI_INT, &request); \
            wait_for(&request);                                                        \
        }                                                                              \
        COUNTED(36, File_##verb##_all_begin, file, buffer, 9, MPI_INT);                \
        CALL(0, File_##verb##_all_end, file, buffer, &status);                         \
        COUNTED(40, File_##verb##_at_all_begin, file, 9, buffer, 10, MPI_INT);         \
        CALL(0, File_##verb##_at_all_end, file, buffer, &status);                      \
        COUNTED(44, File_##verb##_shared, file, buffer, 11, MPI_INT, &status);         \
        COUNTED(48, File_i##verb##_shared, file, buffer, 12, MPI_INT, &request);       \
        wait_for(&request);                                                            \
        COUNTED(52, File_##verb##_ordered, file, buffer, 13, MPI_INT, &status);        \
        COUNTED(56, File_##verb##_ordered_begin, file, buffer, 14, MPI_INT);           \
        CALL(0, File_##verb##_ordered_end, file, buffer, &status);                     \
    } while (0)

static void use_file(bool with_immediate)
{
    char path[4096];
    MPI_File file;
    MPI_Info info;
    MPI_Offset offset = 0;
    snprintf(path, sizeof path, "%s/data", directory);
    MPI_Info_create(&info);
    CALL(0, File_open, WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    CALL(0, File_preallocate, file, 1024);
    CALL(0, File_set_size, file, 4096);
    CALL(0, File_set_info, file, info);
    CALL(0, File_set_atomicity, file, 0);
    CALL(0, File_set_view, file, 0, MPI_INT, MPI_INT, "native", info);
    MPI_Info_free(&info);
    ACCESS(write, outgoing);
    CALL(0, File_sync, file);
    CALL(0, File_seek, file, 0, MPI_SEEK_SET);
    CALL(0, File_seek_shared, file, 0, MPI_SEEK_SET);
    ACCESS(read, incoming);
    CALL(0, File_get_position_shared, file, &offset);
    CALL(0, File_get_size, file, &offset);
    EXPECT(offset == 4096);
    CALL(0, File_close, &file);
    CALL(0, Barrier, WORLD);
    if (rank == 0)
        CALL(0, File_delete, path, MPI_INFO_NULL);
}

void scene_files(void)
{
    use_file(true);
}

/* The ROMIO of Open MPI 4 has no immediate collectives. */
void scene_blocking_files(void)
{
    use_file(false);
}
