"""Finds the job.h5 that a path stands for, and has it merged where that is needed.

The head of docs/format.md describes the directories.
"""
from __future__ import annotations

import atexit
import re
import shutil
import tempfile
from pathlib import Path

from ._command import Command
from ._errors import Error, warn
from ._file import JobFile

_RANK_FILE = re.compile(r"rank-.*\.([0-9a-f]+)\.(?:h5|journal)")


def _sources_of(step: Path) -> dict[Path, int]:
    """The step's rank files and journals, each with the start of its process."""
    return {path: int(match[1], 16) for path in step.glob("*/rank-*")
            if (match := _RANK_FILE.fullmatch(path.name))}


def _start_us(step: Path) -> int | None:
    """When the step began, or None if the directory is no step."""
    if sources := _sources_of(step):
        return max(sources.values())
    if not (step / "job.h5").is_file():
        return None
    try:
        return int(JobFile(step / "job.h5").attributes["start_realtime_ns"]) // 1000
    except Error:
        return 0  # whoever asks for this step is told why


def _choose_step(directory: Path, name: str | None) -> Path:
    """The directory of the step that the command takes, with rank files or with job.h5 alone."""
    starts = {step: start_us for step in sorted(directory.glob("[!.]*"))
              if step.is_dir() and (start_us := _start_us(step)) is not None}
    if not starts:
        if _start_us(directory) is None:
            raise Error(f"{directory} holds no rank files and no job.h5; give the directory that "
                        "'rankskew run -o' wrote")
        return directory
    if name is not None:
        if directory / name not in starts:
            raise Error(f"{directory} has no step '{name}'; it has "
                        + ", ".join(step.name for step in starts))
        return directory / name
    latest = max(reversed(starts), key=starts.__getitem__)
    if len(starts) > 1:
        warn(f"taking step {latest.name}, the latest of {len(starts)} in {directory}; "
             "step= picks another")
    return latest


def _stored_file(step: Path, run: int | None) -> Path:
    """The last run is read from job.h5: a file with its number dates from while it still ran."""
    last, numbered = step / "job.h5", step / f"job.run{run}.h5"
    return numbered if numbered.exists() and JobFile(last).attributes["run"] != run else last


def _is_current(job_file: Path, step: Path) -> bool:
    return job_file.exists() and all(
        source.lstat().st_mtime_ns <= job_file.stat().st_mtime_ns for source in _sources_of(step))


def _merge_aside(directory: Path, flags: list[str], command: Command) -> Path:
    scratch = tempfile.mkdtemp(prefix="rankskew-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    job_file = Path(scratch, "job.h5")
    # With --workers the command stays alone, even where this process was started by a launcher.
    command.run("merge", directory, *flags, "--workers=1", "--output", job_file)
    return job_file


def locate(path: Path, step: str | None, run: int | None, command: Command) -> Path:
    flags = [f"--{name}={value}" for name, value in (("step", step), ("run", run))
             if value is not None]
    if command.is_found:
        # A report merges only what is stale. It also refuses a file whose strings are damaged, on
        # which HDF5 itself can hang.
        command.run("report", path, *flags)
    if not path.is_dir():
        return path
    chosen = _choose_step(path, step)
    if not _sources_of(chosen):
        return _stored_file(chosen, run)
    job_file = chosen / (f"job.run{run}.h5" if run else "job.h5")
    if _is_current(job_file, chosen):
        return job_file
    command.require(f"{job_file} is older than its rank files, so it must be merged again or "
                    "opened by its own name" if job_file.exists() else f"{path} is not merged yet")
    # The report could not write there: the directory is read-only or full.
    return _merge_aside(path, flags, command)
