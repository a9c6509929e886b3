/* excess WHAT COUNT [LIBRARY]: has so many of one thing, to reach or pass a limit of the collector.
 * It stands in for a GPU back end where no driver has that many. */
#include "collector/gpu.h"

#include <rankskew/rankskew.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

static const struct gpu_sink *sink;

static char *long_text(int bytes)
{
    static char text[100000];
    return memset(text, 'x', (size_t)bytes);
}

static void use_names(int count)
{
    for (int index = 0; index < count; index++) {
        char name[32];
        snprintf(name, sizeof name, "region %d", index);
        rankskew_region_begin(name);
        rankskew_region_end();
    }
}

static void use_counters(int count)
{
    for (int index = 0; index < count; index++) {
        char name[32];
        snprintf(name, sizeof name, "counter %d", index);
        rankskew_counter(name, "", index);
    }
}

static void use_name_bytes(int count)
{
    rankskew_region_begin(long_text(count));
    rankskew_region_end();
}

static void use_unit_bytes(int count)
{
    rankskew_counter("wordy", long_text(count), 1);
}

static void use_communicators(int count)
{
    for (int index = 0; index < count; index++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        MPI_Barrier(copy);
    }
}

static int die(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return raise(SIGKILL);
}

/* Dies inside the wait, as MPI asks the first request for its status. */
static void use_requests(int count)
{
    static MPI_Request requests[100];
    for (int index = 0; index < count; index++) {
        MPI_Grequest_start(die, NULL, NULL, NULL, &requests[index]);
        MPI_Grequest_complete(requests[index]);
    }
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no generalised requests */
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void run_kernel(const char *symbol, uint16_t device, uint16_t queue)
{
    int64_t now_ns = boottime_ns();
    struct device_record record = {
        .launch_ns = now_ns, .start_ns = now_ns, .device = device, .queue = queue};
    record.kernel.id = sink->load_kernel(&(struct gpu_kernel){.symbol = symbol});
    sink->set_running(queue, sink->thread(), &record);
    sink->set_running(queue, 0, NULL);
    record.end_ns = boottime_ns();
    sink->record(DEVICE_KERNEL, sink->thread(), &record);
}

static uint16_t device_on_bus(int bus)
{
    return sink->device(journal_pci_address(0, (uint8_t)bus, 0, 0), "imagined", RUNTIME_UNKNOWN);
}

static void use_gpus(int count)
{
    for (int index = 0; index < count; index++)
        run_kernel("work", device_on_bus(index), 0);
}

static void use_queues(int count)
{
    for (int index = 0; index < count; index++)
        run_kernel("work", device_on_bus(0), (uint16_t)index);
}

static void use_symbol_bytes(int count)
{
    run_kernel(long_text(count), device_on_bus(0), 0);
}

static void use_kernels(int count)
{
    for (int index = 0; index < count; index++)
        run_kernel("work", device_on_bus(0), 0);
}

/* The copies are made in the working directory. */
static void load_copies(const char *library, int count)
{
    int source = open(library, O_RDONLY);
    for (int index = 0; index < count; index++) {
        char path[32];
        snprintf(path, sizeof path, "./copy%d.so", index);
        int copy = open(path, O_WRONLY | O_CREAT, 0700);
        if (sendfile(copy, source, &(off_t){0}, MIB) <= 0 || close(copy) != 0 ||
            !dlopen(path, RTLD_LAZY) || unlink(path) != 0)
            abort();
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*use)(int count);
    } things[] = {
        {"names", use_names},
        {"counters", use_counters},
        {"name_bytes", use_name_bytes},
        {"unit_bytes", use_unit_bytes},
        {"communicators", use_communicators},
        {"requests", use_requests},
        {"gpus", use_gpus},
        {"queues", use_queues},
        {"symbol_bytes", use_symbol_bytes},
        {"kernels", use_kernels},
    };
    sink = dlsym(RTLD_DEFAULT, "rankskew_private_gpu");
    if (argc < 3 || !sink)
        return 2;
    int count = (int)strtol(argv[2], NULL, 10);
    if (argc > 3)
        load_copies(argv[3], count);
    MPI_Init(NULL, NULL);
    for (size_t index = 0; index < COUNT_OF(things); index++) {
        if (strcmp(argv[1], things[index].name) == 0)
            things[index].use(count);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
