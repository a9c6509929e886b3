"""What tracing adds to the launch of a CUDA kernel, beside a bare CUPTI client in the same run."""
import statistics
import tempfile
from pathlib import Path

from support import nvidia
from support.product import SOURCE, report, run, traced

ROUNDS = 15
LAUNCHES = 200000


def figures_of(*command, env=None):
    return {name: int(number)
            for name, number in map(str.split, run(*command, env=env).stdout.splitlines())}


def time_launches(directory):
    """Yields the nanoseconds of a launch: untraced, under the bare client, and under rankskew."""
    loop = nvidia.compile_program(SOURCE / "tests/bench/launchcost.cu", directory / "launchcost")
    client = nvidia.compile_bare_client(directory)
    for index in range(ROUNDS):
        output = directory / f"out-{index}"
        untraced = figures_of(loop, LAUNCHES)
        bare = figures_of(loop, LAUNCHES, env={"CUDA_INJECTION64_PATH": client})
        ours = figures_of(*traced(output, loop, LAUNCHES))
        recorded = report(output)["ranks"][0]["kernels"]["empty"]["count"]
        assert bare["kernels"] == recorded == LAUNCHES + 1
        yield untraced["launch_ns"], bare["launch_ns"], ours["launch_ns"]


def measure():
    if not nvidia.gpus():
        print("launches: left out, because there is no NVIDIA GPU")
        return
    with tempfile.TemporaryDirectory() as directory:
        columns = list(zip(*time_launches(Path(directory))))
    print(f"ns a launch on {nvidia.gpus()[0]['name']}, {ROUNDS} runs; no kernel was lost")
    for tool, times in zip(("untraced", "bare CUPTI", "rankskew"), columns):
        print(f"{tool:12} median {statistics.median(times):5.0f}, {min(times)} to {max(times)}")
    ratio = statistics.median(columns[2]) / statistics.median(columns[1])
    print(f"ratio to the bare client {ratio:.3f}; the target is 1.10")
