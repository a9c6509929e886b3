// sample [hang]
// The program whose files lie beside this one. Two ranks start a GPU each while recording is
// paused, and take 40 steps. In each, inside the region "step", a rank
//   - sleeps in the region "work": rank 0 for 1 ms, and rank 1 for 20 ms;
//   - copies 64 KiB to its GPU, launches `advance` with 2^18 work-items, and waits for it;
//   - sends the other rank 800 bytes with tag 7, and receives as many;
//   - calls MPI_Allreduce on a duplicate of the world, and sets the counter "progress" to the step.
// Then it probes 5 times for a message that nobody sends.
//
// The first 30 steps are flushed. With "hang", the last 10 stay in the journal: rank 1 then waits
// for the endless kernel `stuck`, and rank 0 for rank 1 in MPI_Barrier.
#include "../rocm/hip_check.h"

#include <mpi.h>
#include <rankskew/rankskew.h>
#include <unistd.h>

enum {
    STEPS = 40,
    FLUSHED_STEPS = 30,
    COPIED_BYTES = 65536,
    MESSAGE_BYTES = 800,
};

__global__ void advance(char *)
{
}

__global__ void stuck(char *)
{
}

static void take_step(int step, int rank, MPI_Comm pair, char *device, char *host)
{
    rankskew_scope whole("step");
    rankskew_region_begin("work");
    usleep(rank == 1 ? 20000 : 1000);
    rankskew_region_end();

    CHECK(hipMemcpy(device, host, COPIED_BYTES, hipMemcpyHostToDevice));
    advance<<<1024, 256>>>(device);
    CHECK(hipDeviceSynchronize());

    MPI_Request requests[2];
    MPI_Irecv(host, MESSAGE_BYTES, MPI_BYTE, 1 - rank, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(host + MESSAGE_BYTES, MESSAGE_BYTES, MPI_BYTE, 1 - rank, 7, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    int sum = 0;
    MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, pair);
    rankskew_counter("progress", "steps", step);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Comm pair;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &pair);
    char *host = nullptr;
    char *device = nullptr;
    rankskew_pause();
    CHECK(hipSetDevice(rank));
    CHECK(hipHostMalloc(&host, COPIED_BYTES));
    CHECK(hipMalloc(&device, COPIED_BYTES));
    CHECK(hipMemcpy(device, host, COPIED_BYTES, hipMemcpyHostToDevice));
    advance<<<1, 1>>>(device);
    CHECK(hipDeviceSynchronize());
    MPI_Barrier(MPI_COMM_WORLD);
    rankskew_resume();

    for (int step = 1; step <= STEPS; step++) {
        take_step(step, rank, pair, device, host);
        if (step == FLUSHED_STEPS)
            rankskew_flush(1);
    }
    int found = 0;
    for (int poll = 0; poll < 5; poll++)
        MPI_Iprobe(1 - rank, 8, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);

    if (argc > 1 && rank == 1) {
        stuck<<<dim3(1 << 20, 1 << 10), 256>>>(device);
        CHECK(hipDeviceSynchronize());
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
