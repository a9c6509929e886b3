"""What tracing adds to an MPI call, beside EZTrace in the same run, and how fast a merge is."""
import os
import statistics
import tempfile
import time
from pathlib import Path

from support.product import RANKSKEW, program, report, run, traced

ROUNDS = 3
ITERATIONS = 2000
# The ranks of each mode, and its repeats.
MODES = {"null": (1, 500), "self": (1, 500), "pingpong": (2, 200), "allreduce": (2, 200)}
# As users run: one rank to a core, and no yielding.
SETTINGS = {"OMPI_MCA_mpi_yield_when_idle": 0, "OMPI_MCA_hwloc_base_binding_policy": "core"}

TOOLS = {
    "untraced": lambda output, command: command,
    "rankskew": lambda output, command: traced(output, *command),
    "eztrace": lambda output, command: ["eztrace", "-t", "openmpi", "-o", output, *command],
}


def measure(tool, mode, output):
    """Returns the median time of a call, and the bytes stored for each."""
    ranks, repeats = MODES[mode]
    command = TOOLS[tool](output, [program("callcost.openmpi"), mode, ITERATIONS, repeats])
    lines = run("mpirun.openmpi", "-n", ranks, *command, env=SETTINGS).stdout.splitlines()
    figures = {words[0]: float(words[1]) for words in map(str.split, lines)
               if words[:1] in (["calls"], ["median_ns"])}
    stored = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
    return figures["median_ns"], stored / figures["calls"] / ranks


def compare_tools(mode):
    rounds = {tool: [] for tool in TOOLS}
    for _ in range(ROUNDS):
        for tool in TOOLS:
            with tempfile.TemporaryDirectory() as output:
                rounds[tool].append(measure(tool, mode, Path(output)))
    base, ours, theirs = ([statistics.median(column) for column in zip(*rounds[tool])]
                          for tool in TOOLS)
    added, peer_added = ours[0] - base[0], theirs[0] - base[0]
    print(f"{mode:10} {base[0]:9.0f} {added:9.0f} {peer_added:9.0f} {added / peer_added:6.2f} "
          f"{ours[1]:9.2f} {theirs[1]:9.1f}")


def time_merge():
    with tempfile.TemporaryDirectory() as output:
        measure("rankskew", "pingpong", Path(output))
        start = time.monotonic()
        run(RANKSKEW, "merge", output)
        seconds = time.monotonic() - start
        summary = report(output)
    assert summary["complete"]
    calls = sum(total["count"] for rank in summary["ranks"] for total in rank["calls"].values())
    print(f"\nmerge: {calls / 1e6:.1f}M ping-pong calls at {calls / seconds / 1e6:.1f}M a second")


def main():
    print(f"load average {os.getloadavg()[0]:.1f}; medians of {ROUNDS} runs\n")
    print(f"{'':10} {'ns a call':>9} {'ns added':>19} {'':6} {'bytes a call':>19}")
    print(f"{'mode':10} {'untraced':>9} {'rankskew':>9} {'EZTrace':>9} {'ratio':>6} "
          f"{'rankskew':>9} {'EZTrace':>9}")
    for mode in MODES:
        compare_tools(mode)
    time_merge()


if __name__ == "__main__":
    main()
