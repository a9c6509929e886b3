"""What tracing adds to an MPI call, beside EZTrace in the same run."""
import statistics
import tempfile
from pathlib import Path

from support.product import program, run, traced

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


def time_calls(tool, mode, output):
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
                rounds[tool].append(time_calls(tool, mode, Path(output)))
    base, ours, theirs = ([statistics.median(column) for column in zip(*rounds[tool])]
                          for tool in TOOLS)
    added, peer_added = ours[0] - base[0], theirs[0] - base[0]
    print(f"{mode:10} {base[0]:9.0f} {added:9.0f} {peer_added:9.0f} {added / peer_added:6.2f} "
          f"{ours[1]:9.2f} {theirs[1]:9.1f}")


def measure():
    print(f"{'':10} {'ns a call':>9} {'ns added':>19} {'':6} {'bytes a call':>19}")
    print(f"{'mode':10} {'untraced':>9} {'rankskew':>9} {'EZTrace':>9} {'ratio':>6} "
          f"{'rankskew':>9} {'EZTrace':>9}")
    for mode in MODES:
        compare_tools(mode)
