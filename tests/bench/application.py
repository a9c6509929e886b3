"""What tracing costs LAMMPS, on two ranks with a core each."""
import shutil
import statistics
from pathlib import Path

from figures import Figure
from support.product import need, report
from tracers import OURS, PEER, UNTRACED, run_once

RANKS = 2
PAIRS = 101
# The true median lies between the 41st lowest and the 41st highest of 101 in 95% of all cases.
OUTLIERS = 40


def melt(cells, steps):
    return ["lmp", "-in", Path(__file__).with_name("in.melt"), "-log", "none", "-screen", "none",
            "-var", "cells", cells, "-var", "steps", steps]


def count_calls(output):
    ranks = report(output)["ranks"]
    return {"all_calls": sum(total["count"] for rank in ranks for total in rank["calls"].values())}


def wall_ns(run):
    return run["ended_ns"] - run["launched_ns"]


def measure_wall_time():
    more_percent, writer_percent, seconds = [], [], []
    for pair in range(PAIRS):
        order = (UNTRACED, OURS) if pair % 2 else (OURS, UNTRACED)
        runs = {tracer: run_once(tracer, RANKS, melt(10, 1500)) for tracer in order}
        seconds.append(wall_ns(runs[UNTRACED]) / 1e9)
        more_percent.append(100 * (wall_ns(runs[OURS]) / wall_ns(runs[UNTRACED]) - 1))
        writer_percent.append(100 * runs[OURS]["orphans_cpu_ns"] / wall_ns(runs[OURS]))
    median = statistics.median(more_percent)
    likely = sorted(more_percent)[OUTLIERS:-OUTLIERS]
    yield Figure(f"LAMMPS, 4,000 atoms for {statistics.median(seconds):.1f} s: wall time added",
                 "%", median, most=1, noise=max(median - likely[0], likely[-1] - median))
    yield Figure("The writer's share of its rank's core in those runs", "%",
                 statistics.median(writer_percent))


def measure_bytes():
    ours, peer = (run_once(tracer, RANKS, melt(4, 40000), inspect=count_calls)
                  for tracer in (OURS, PEER))
    calls = ours["all_calls"]
    assert calls >= 1_000_000
    yield Figure(f"LAMMPS, 256 atoms: stored for each of {calls / 1e6:.1f}M calls", "B",
                 ours["stored_bytes"] / calls, peer["stored_bytes"] / calls, most=8)


def measure():
    need(shutil.which("lmp"), "LAMMPS is not installed")
    yield from measure_wall_time()
    yield from measure_bytes()
