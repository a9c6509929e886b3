"""How fast a merge is, beside otf2-print's decoding of the same job, and how it scales."""
import contextlib
import os
import shutil
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path

import h5py

from support.budget import thin
from support.product import RANKSKEW, finish, mpirun, program, report, run, start, traced
from support.rankfile import rank_files
from support.synthetic import generate

from application import melt
from stages import KERNEL, STAGES, stage_seconds
from tracers import SETTINGS

GUILTY = [5]
ROOMY = ("--memory", "32G")  # so that no job here needs working files


@dataclass
class Taken:
    seconds: float
    cpu_seconds: float
    peak_mib: float  # each process's own peak, added up


def note_peaks(pid, peaks):
    with contextlib.suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_text()
        if "VmHWM:" in status and status.startswith("Name:\trankskew"):
            peaks[pid] = int(status.split("VmHWM:")[1].split()[0]) / 1024
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            note_peaks(child, peaks)


def children_cpu_seconds():
    return os.times().children_user + os.times().children_system


def timed(*command):
    peaks = {}
    began, cpu_before = time.monotonic(), children_cpu_seconds()
    process = start("prlimit", "--nofile=256", *command, env=SETTINGS)
    while process.poll() is None:
        note_peaks(process.pid, peaks)
        time.sleep(max(0.002, min(0.05, (time.monotonic() - began) / 100)))
    taken = Taken(time.monotonic() - began, children_cpu_seconds() - cpu_before,
                  sum(peaks.values()))
    finish(process)
    return taken


def fastest(rounds, *ways, by="seconds"):
    """Each way's best run. They take turns, so that a slow phase of the machine meets them all."""
    runs = [[way() for way in ways] for _ in range(rounds)]
    return [min(of_way, key=attrgetter(by)) for of_way in zip(*runs)]


def merge(output, *options, workers, name="job.h5"):
    # Or the time would include that of removing it.
    (output / name).unlink(missing_ok=True)
    return timed(RANKSKEW, "merge", output, "-o", output / name, *options, "--workers", workers)


def halo_truth(output, ranks, ranks_per_node, steps):
    """Each step has work, 12 non-blocking calls and a Waitall, and an Allreduce."""
    return generate(output, ranks=ranks, ranks_per_node=ranks_per_node, steps=steps,
                    pattern="halo3d", allreduce=True, style="stretch", drift_ppm=20,
                    cause="more_work", guilty=GUILTY)


def halo_job(*shape):
    return halo_truth(*shape).calls


def check_finding(output):
    found = report(output / "job.h5")
    assert found["complete"] and found["findings"][0]["ranks"] == GUILTY


def recorded_job(output, *command):
    run(*mpirun(2, *traced(output, *command)), env=SETTINGS, timeout=600)
    found = report(output)
    assert found["complete"]
    return sum(total["count"] for rank in found["ranks"] for total in rank["calls"].values())


def one_core_figures(output, calls):
    """In nanoseconds of CPU time for each call, where the words name no other unit."""
    run(RANKSKEW, "export", output, "--format", "otf2", "-o", output / "otf2", timeout=600)
    anchor, = (output / "otf2").glob("*.otf2")
    peer, brief, whole = fastest(3, partial(timed, "otf2-print", "--silent", anchor),
                                 partial(merge, output, *ROOMY, "--no-timeline", workers=1),
                                 partial(merge, output, *ROOMY, workers=1), by="cpu_seconds")
    stored = (output / "job.h5").stat().st_size
    stages = stage_seconds(output) if shutil.which("perf") else {}
    times = {"otf2-print --silent": peer.cpu_seconds, "The merge": whole.cpu_seconds,
             "With `--no-timeline`": brief.cpu_seconds,
             **{stage: stages[stage] for stage in (*STAGES, KERNEL) if stages}}
    return {"Calls": f"{calls / 1e6:.1f}M",
            "The merge's rate, against the peer's": f"{peer.cpu_seconds / whole.cpu_seconds:.2f}",
            "Peak memory for each call": f"{whole.peak_mib * 2**20 / calls:.0f} B",
            "job.h5 for each call": f"{stored / calls:.1f} B",
            **{words: f"{1e9 * seconds / calls:.0f} ns" for words, seconds in times.items()}}


def measure():
    callcost = program("callcost.openmpi")
    jobs = {
        "LAMMPS": lambda output: recorded_job(output, *melt(4, 60000)),
        "Ping-pong": lambda output: recorded_job(output, callcost, "pingpong", 2000, 250),
        "Sendrecvs": lambda output: recorded_job(output, callcost, "sendrecv", 2000, 375),
        "To itself": lambda output: recorded_job(output, callcost, "self", 2000, 175),
        "Halo": lambda output: halo_job(output, 64, 16, 2000),
    }
    columns = []
    for make in jobs.values():
        with tempfile.TemporaryDirectory() as directory:
            output = Path(directory) / "out"
            columns.append(one_core_figures(output, make(output)))
    print(f"| | {' | '.join(jobs)} |\n|---|{'---|' * len(jobs)}")
    for words in columns[0]:
        print(f"| {words} | {' | '.join(column[words] for column in columns)} |")


def measure_workers():
    """A job and one of ten times its calls, with one worker and with one for each core."""
    cores = len(os.sched_getaffinity(0))
    ranks = min(32 * cores, 512)
    steps = (7_000_000 + 700_000 * min(cores, 16)) // (14 * ranks)
    with tempfile.TemporaryDirectory() as directory:
        small, large = Path(directory) / "small", Path(directory) / "large"
        halo_job(small, ranks, 32, steps // 10)
        calls = halo_job(large, ranks, 32, steps // 10 * 10)
        print(f"{ranks} ranks, {calls / 1e6:.1f}M calls\n\n| Working data | One worker "
              f"| Against a tenth of the calls | {cores} workers | Speed-up | Their memory |\n"
              "|---|---|---|---|---|---|", flush=True)
        for words, options in (("In memory", ROOMY), ("In files, under 1 GiB", ())):
            tenth, = fastest(2, partial(merge, small, *options, workers=1))
            one = merge(large, *options, workers=1, name="serial.h5")
            many, = fastest(2, partial(merge, large, *options, workers=cores))
            print(f"| {words} | {one.seconds:.1f} s | {one.seconds / tenth.seconds:.1f} times "
                  f"| {many.seconds:.2f} s | {one.seconds / many.seconds:.1f} "
                  f"| {many.peak_mib:,.0f} MiB |", flush=True)
            assert report(large / "serial.h5") == report(large / "job.h5")
        check_finding(large)


def measure_scale():
    """The largest job needs 30 GB of disk."""
    print("| Ranks | Calls | One worker | Its CPU time | Peak memory | Report from job.h5 |\n"
          "|---|---|---|---|---|---|")
    for shape in ((64, 16, 11200), (64, 16, 112000), (1664, 64, 50), (16384, 64, 50)):
        with tempfile.TemporaryDirectory() as directory:
            output = Path(directory) / "out"
            calls = halo_job(output, *shape)
            one = merge(output, workers=1)
            reading, = fastest(3, partial(timed, RANKSKEW, "report", output / "job.h5"))
            check_finding(output)
            print(f"| {shape[0]:,} | {calls / 1e6:.1f}M | {one.seconds:.1f} s "
                  f"| {one.cpu_seconds:.1f} s | {one.peak_mib:.0f} MiB "
                  f"| {reading.seconds:.2f} s |", flush=True)


def ranks_row(words, output, truth, *options):
    # The merge itself would choose no more for that memory.
    workers = min(8, len(os.sched_getaffinity(0)))
    stored = sum(path.stat().st_size for path in rank_files(output))
    taken = merge(output, "--memory", "4G", "--no-timeline", *options, workers=workers)
    check_finding(output)
    error = report(output / "job.h5")["findings"][0]["cost_s"] * 1e9 / truth.cost_ns - 1
    with h5py.File(output / "job.h5") as file:
        events = file.attrs["events"]
    print(f"| {words} | {stored / 1e6:,.0f} MB | {events / 1e6:.1f}M | {workers} "
          f"| {taken.seconds:.1f} s | {taken.cpu_seconds:.1f} s | {taken.peak_mib:,.0f} MiB "
          f"| {error:+.1%} |", flush=True)


def measure_ranks():
    """What a job of 100,000 ranks costs for its files, and for the rows that a budget holds."""
    print("| Job | Rank files | Events merged | Workers | Wall time | CPU time | Memory "
          "| Error of the cost |\n|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory) / "out"
        ranks_row("100,000 ranks, 280 calls each", output, halo_truth(output, 100000, 64, 20))
    for ranks, limits in ((256, (None, "1")), (2048, ("50M", "1"))):
        with tempfile.TemporaryDirectory() as directory:
            full, kept = Path(directory) / "full", Path(directory) / "kept"
            truth = halo_truth(full, ranks, 64, 7000)
            thin(full, kept, "256k")
            for limit in limits:
                options = ("--max-events", limit) if limit else ()
                ranks_row(f"{ranks:,} ranks that fill `--budget 256k`, {limit or 'all'}", kept,
                          truth, *options)
