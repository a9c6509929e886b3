// hip_mpi STEPS [HEAVY_RANK FACTOR]
// Each rank uses GPU (rank mod the GPU count). A step copies 64 KiB to the GPU, launches `advance`
// and `scale<float>`, synchronises, copies 64 KiB back and calls MPI_Allreduce. `advance` has
// 2^20 work-items, and FACTOR times as many on HEAVY_RANK; `scale` has 2^18.
#include "hip_check.h"

#include <cstring>
#include <mpi.h>

enum {
    VALUES = 16384,
    BLOCK = 256,
    ADVANCE_BLOCKS = 4096,
    SCALE_BLOCKS = 1024,
};

__global__ void advance(float *values, int count)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        values[index] += 1;
}

template <typename T> __global__ void scale(T *values, int count, T factor)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        values[index] *= factor;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 4) {
        fprintf(stderr, "usage: hip_mpi STEPS [HEAVY_RANK FACTOR]\n");
        return 2;
    }
    int rank = 0;
    int gpu_count = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int steps = atoi(argv[1]);
    double factor = argc == 4 && atoi(argv[2]) == rank ? atof(argv[3]) : 1;
    unsigned blocks = unsigned(ADVANCE_BLOCKS * factor);

    float *host = nullptr;
    float *device = nullptr;
    size_t bytes = VALUES * sizeof *host;
    CHECK(hipGetDeviceCount(&gpu_count));
    CHECK(hipSetDevice(rank % gpu_count));
    CHECK(hipHostMalloc(&host, bytes));
    CHECK(hipMalloc(&device, bytes));
    memset(host, 0, bytes);
    int finished = 0;
    for (int step = 0; step < steps; step++) {
        CHECK(hipMemcpy(device, host, bytes, hipMemcpyHostToDevice));
        advance<<<blocks, BLOCK>>>(device, VALUES);
        scale<float><<<SCALE_BLOCKS, BLOCK>>>(device, VALUES, 0.5f);
        CHECK(hipGetLastError());
        CHECK(hipDeviceSynchronize());
        CHECK(hipMemcpy(host, device, bytes, hipMemcpyDeviceToHost));
        int own = step + 1;
        MPI_Allreduce(&own, &finished, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%d steps finished on all ranks together\n", finished);
    CHECK(hipFree(device));
    CHECK(hipHostFree(host));
    MPI_Finalize();
    return 0;
}
