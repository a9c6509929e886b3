// launchcost COUNT: launches that many empty kernels after a first one, and prints the nanoseconds
// that each took, with the wait for the last.
#include "../cuda/common.cuh"

#include <chrono>

extern "C" __global__ void empty()
{
}

int main(int argc, char **argv)
{
    int count = argc == 2 ? atoi(argv[1]) : 1;
    empty<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < count; index++)
        empty<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
    std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
    printf("launch_ns %.0f\n", elapsed.count() / count);
    return 0;
}
