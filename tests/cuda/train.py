"""train.py mpi|distributed|profiled STEPS: a small, deterministic PyTorch training loop.

Gradients are averaged through mpi4py, or through torch.distributed. `profiled` runs alone, and
its second half under torch.profiler. Each rank prints its pid, and then lines of JSON.
"""
import hashlib
import json
import os
import sys

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402


def say(**facts):
    os.write(1, (json.dumps(facts) + "\n").encode())


def join(mode):
    """Returns the rank, and a function that sums a tensor on the host over all ranks."""
    if mode == "mpi":
        from mpi4py import MPI
        return MPI.COMM_WORLD.rank, lambda values: MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE,
                                                                            values.numpy())
    if mode == "distributed":
        torch.distributed.init_process_group("gloo")
        return torch.distributed.get_rank(), torch.distributed.all_reduce
    return 0, lambda values: None


def train(model, rank, add_up, steps):
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)
    generator = torch.Generator("cuda").manual_seed(rank)
    for step in range(steps):
        with torch.cuda.nvtx.range("forward"):
            batch = torch.randn(8192 * (1 + rank), 512, device="cuda", generator=generator)
            loss = torch.nn.functional.mse_loss(model(batch), batch)
        with torch.cuda.nvtx.range("backward"):
            optimiser.zero_grad()
            loss.backward()
        for parameter in model.parameters():
            gradient = parameter.grad.cpu()
            add_up(gradient)
            parameter.grad.copy_(gradient)
        optimiser.step()
        say(rank=rank, step=step, loss=loss.item())


def profile(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work()
    say(kernels={event.key: (event.count, event.device_time_total)
                 for event in profiler.key_averages()
                 if event.device_type == torch.autograd.DeviceType.CUDA})


def main(mode, steps):
    os.write(1, f"pid {os.getpid()}\n".encode())
    rank, add_up = join(mode)
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(0)
    torch.cuda.set_device(rank % torch.cuda.device_count())
    model = torch.nn.Sequential(torch.nn.Linear(512, 1024), torch.nn.GELU(),
                                torch.nn.Linear(1024, 512)).cuda()
    train(model, rank, add_up, steps)
    if mode == "profiled":
        profile(lambda: train(model, rank, add_up, steps))
    weights = b"".join(parameter.detach().cpu().numpy().tobytes()
                       for parameter in model.parameters())
    say(rank=rank, weights=hashlib.sha256(weights).hexdigest())
    if mode == "distributed":
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
