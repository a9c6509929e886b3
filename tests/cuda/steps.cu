// steps STEPS [HEAVY_RANK longer|extra | turns]
// Each rank uses GPU (rank mod the GPU count). A step copies 64 KiB to the GPU, launches `advance`
// once and `scale<float>` ten times, copies back and calls MPI_Allreduce. On HEAVY_RANK, `advance`
// has five times the work, or the kernel `refine` runs too. With `turns`, one rank after another
// does its step. Each step prints the rank and what CUDA events measured for `advance`, in ns.
#include "common.cuh"

#include <cstring>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>

const long WORK = 4000000;
const int VALUES = 16384;

__global__ void advance(float *values, long steps)
{
    churn(values, steps);
}

__global__ void refine(float *values, long steps)
{
    churn(values, steps);
}

template <typename T> __global__ void scale(T *values, T factor)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int gpu_count = 0;
    float *device = nullptr;
    static float host[VALUES];
    cudaEvent_t events[2];
    // The ranks' window is to hold the steps alone.
    const char *launcher_rank = getenv("OMPI_COMM_WORLD_RANK");
    CHECK(cudaGetDeviceCount(&gpu_count));
    CHECK(cudaSetDevice(atoi(launcher_rank ? launcher_rank : "0") % gpu_count));
    CHECK(cudaMalloc(&device, sizeof host));
    CHECK(cudaEventCreate(&events[0]));
    CHECK(cudaEventCreate(&events[1]));
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, advance)); // loads it now, not between the events
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *burden = argc == 4 && atoi(argv[2]) == rank ? argv[3] : "";
    int turns = 1;
    if (argc == 3)
        MPI_Comm_size(MPI_COMM_WORLD, &turns);

    for (int step = 0; step < atoi(argv[1]) * turns; step++) {
        if (step % turns != rank % turns) {
            MPI_Allreduce(MPI_IN_PLACE, host, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
            continue;
        }
        nvtxRangePushA("step");
        CHECK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
        CHECK(cudaEventRecord(events[0]));
        advance<<<64, 128>>>(device, strcmp(burden, "longer") == 0 ? 5 * WORK : WORK);
        CHECK(cudaEventRecord(events[1]));
        if (strcmp(burden, "extra") == 0)
            refine<<<64, 128>>>(device, 4 * WORK);
        for (int count = 0; count < 10; count++)
            scale<float><<<VALUES / 256, 256>>>(device, 0.5f);
        CHECK(cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost));
        nvtxRangePop();
        float elapsed_ms = 0;
        CHECK(cudaEventElapsedTime(&elapsed_ms, events[0], events[1]));
        printf("%d %.0f\n", rank, elapsed_ms * 1e6);
        fflush(stdout);
        MPI_Allreduce(MPI_IN_PLACE, host, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    CHECK(cudaFree(device));
    return 0;
}
