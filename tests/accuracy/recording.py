"""Runs jobs under rankskew, each rank on cores of its own, and reads the recordings."""
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accuracy.model import BUILD, PROGRAMS, Case, Command, Job

RANKSKEW = str(BUILD / "bin" / "rankskew")
TIMEOUT_S = 120
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OPENBLAS_NUM_THREADS": "1",
}


class RunError(Exception):
    pass


@dataclass(frozen=True)
class Run:
    profile: Path
    own_time_s: float
    report: Mapping[str, Any]

    @property
    def window_s(self) -> float:
        return float(self.report["window_s"])


def usable_cores() -> list[int]:
    """One CPU of each core, since two threads of a core slow each other."""
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(cores.values())


def execute(command: Command, directory: Path, environment: Mapping[str, str]) -> str:
    with subprocess.Popen(command, cwd=directory, env={**os.environ, **SETTINGS, **environment},
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True, errors="replace") as process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            # Unlike a kill, this lets mpirun end its ranks.
            process.terminate()
            output, errors = process.communicate()
    if process.returncode:
        raise RunError(f"{' '.join(command)} failed in {directory}:\n"
                       f"{output[-1000:]}{errors[-1000:]}")
    return output


@contextmanager
def neighbour(command: Command, cpus: str, directory: Path) -> Iterator[None]:
    with subprocess.Popen(["taskset", "-c", cpus, *command], cwd=directory,
                          stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise RunError(f"{' '.join(command)} did not start")
            yield
        finally:
            process.kill()


def prepare(job: Job, directory: Path) -> None:
    directory.mkdir(parents=True)
    for name, text in job.files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    for command in job.preparation:
        execute(command, directory, job.environment)


def record_job(job: Job, directory: Path, profile: Path, cores: Sequence[int]) -> None:
    firsts = [job.lodgers.get(rank, rank) * job.threads for rank in range(job.ranks)]
    cpus = [",".join(map(str, cores[first:first + job.threads])) for first in firsts]
    command = ["mpirun.openmpi", "-n", str(job.ranks), "--bind-to", "none", str(PROGRAMS / "bind"),
               " ".join(cpus), RANKSKEW, "run", "-o", str(profile), "--", *job.command]
    with ExitStack() as stack:
        for rank, other in job.neighbours:
            stack.enter_context(neighbour(other, cpus[rank], directory))
        output = execute(command, directory,
                         {"OMP_NUM_THREADS": str(job.threads), **job.environment})
    if job.log:
        output += (directory / job.log).read_text()
    (profile / "output.txt").write_text(output)
    if not (times := re.findall(job.timer, output)):
        raise RunError(f"{profile / 'output.txt'} lacks the program's own time")
    (profile / "own-time").write_text(times[-1])


def is_recorded(directory: Path) -> bool:
    return (directory / "complete").exists()


def record(case: Case, directory: Path, cores: Sequence[int], repeats: int) -> None:
    """The job and its cure take turns, so that a change in the machine's speed meets both."""
    if case.job.ranks * case.job.threads > len(cores):
        raise RunError(f"it has no recording, and needs more than {len(cores)} cores")
    jobs = {"job": case.job, **({"cured": case.cured} if case.cured else {})}
    shutil.rmtree(directory, ignore_errors=True)
    for name, job in jobs.items():
        prepare(job, directory / "work" / name)
    for repeat in range(repeats if case.cured else 1):
        for name, job in jobs.items():
            record_job(job, directory / "work" / name, directory / f"{name}-{repeat}", cores)
    shutil.rmtree(directory / "work")
    (directory / "complete").touch()


def own_times_s(directory: Path, name: str) -> dict[Path, float]:
    return {path.parent: float(path.read_text()) for path in directory.glob(f"{name}-*/own-time")}


def analyse(profile: Path, flags: Sequence[str] = ()) -> Any:
    execute([RANKSKEW, "merge", str(profile), *flags], profile, {})
    return json.loads(execute([RANKSKEW, "report", str(profile), "--json"], profile, {}))


def best_run(directory: Path, name: str) -> Run:
    """The least disturbed run of `job` or `cured` by the program's own timer, analysed anew."""
    profile, own_time_s = min(own_times_s(directory, name).items(), key=lambda item: item[1])
    return Run(profile, own_time_s, analyse(profile))
