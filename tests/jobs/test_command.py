"""The command line: bad input, the smallest jobs, the installation, and doctor."""
import os
import re
from collections import Counter

import h5py
import pytest

from support import simgpu
from support.product import BUILD, RANKSKEW, mpirun, program, report, run, traced

COMMANDS = re.compile(r"^  ([a-z]+) +[A-Z]", re.MULTILINE)


def complaint(*words, status, env=None):
    result = run(RANKSKEW, *words, status=status, env=env)
    [line] = result.stderr.splitlines()
    assert line.startswith("rankskew: ") and result.stdout == ""
    return line


@pytest.mark.parametrize("words, cause", [
    ([], "no command"),
    (["reprot"], "unknown command 'reprot'"),
    (["--json"], "unknown option '--json'"),
    (["run", "--bogus", "--", "true"], "unknown option '--bogus'"),
    (["run", "--out", "x", "--", "true"], "unknown option '--out'"),
    (["run"], "needs -- PROGRAM"),
    (["run", "-o"], "--output needs a value"),
    (["run", "-o", "--", "true"], "--output needs a value"),
    (["run", "--buffer-size", "lots", "true"], "--buffer-size: 'lots' is not a size"),
    (["run", "--buffer-size=1", "true"], "outside 4k to 1G"),
    (["run", "--buffer-size=8k", "--watermark=1M", "true"], "larger than the buffer"),
    (["run", "--flush-period", "5", "true"], "'5' has no unit"),
    (["run", "--policy", "maybe", "true"], "not one of lossless|discard"),
    (["run", "--ranks", "3-0", "true"], "reversed"),
    (["run", "--step", "../up", "true"], "cannot name a directory"),
    (["run", "--clock-probe=yes", "true"], "takes no value"),
    (["report"], "needs DIR|job.h5"),
    (["report", "one", "two"], "unexpected argument 'two'"),
    (["merge", ".", "--run", "last"], "--run: 'last' is not a number"),
])
def test_wrong_usage_is_named(words, cause):
    assert cause in complaint(*words, status=2)


def test_a_bad_variable_is_named_before_the_program_starts():
    assert "RANKSKEW_POLICY: 'x'" in complaint("run", "echo", "started", status=2,
                                               env={"RANKSKEW_POLICY": "x"})


def test_a_missing_program_is_named_as_text(output):
    line = complaint("run", "-o", output, "--", "no\x1b[2J\nsuch", status=1)
    assert r"cannot run 'no\x1b[2J\x0asuch': No such file" in line


@pytest.mark.parametrize("command", ["merge", "report", "status"])
def test_a_directory_without_a_job_is_named(tmp_path, command):
    assert f"{tmp_path} holds no rank files" in complaint(command, tmp_path, status=1)
    assert "No such file" in complaint(command, tmp_path / "absent", status=1)
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_not_ours_is_named(tmp_path):
    (tmp_path / "notes.h5").write_text("notes")
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["x"] = [1]
    os.mkfifo(tmp_path / "pipe")
    for name in ("notes.h5", "other.h5", "pipe"):
        line = complaint("report", tmp_path / name, status=1)
        assert name in line and "not a rankskew job file" in line


def test_every_command_has_help_with_an_example():
    names = COMMANDS.findall(run(RANKSKEW, "--help").stdout)
    assert {"run", "merge", "report", "status", "doctor"} <= set(names)
    for name in names:
        assert re.search(rf"example:\n .*rankskew {name}", run(RANKSKEW, name, "--help").stdout)


def test_run_passes_on_arguments_and_status(output):
    script = 'printf "%s|" "$@"; exit 7'
    result = run(*traced(output, "sh", "-c", script, "sh", "--help", "a b", ""), status=7)
    assert (result.stdout, result.stderr) == ("--help|a b||", "")


def test_every_command_works_on_one_rank_without_messages(output, tmp_path):
    run(*mpirun(1, *traced(output, program("imbalance.openmpi"), 0)))
    assert "Wrote" in run(RANKSKEW, "merge", output, "-o", tmp_path / "job.h5").stdout
    summary = report(tmp_path / "job.h5")
    assert summary == report(output)
    assert (summary["complete"], summary["messages"], summary["findings"]) == (True, [], [])
    assert summary["efficiency"]["load_balance"] == 1
    assert "1 rank on 1 node" in run(RANKSKEW, "report", output).stdout
    assert "has finished" in run(RANKSKEW, "status", output).stdout


def test_an_installation_works_after_it_is_moved(tmp_path, output):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    moved = (tmp_path / "first").rename(tmp_path / "second")
    assert (moved / "include" / "rankskew" / "rankskew.h").exists()
    result = run(*mpirun(2, moved / "bin" / "rankskew", "run", "-o", output, "--",
                         "sh", "-c", 'echo "$LD_PRELOAD"; exec "$0" 3',
                         program("imbalance.openmpi")))
    assert result.stdout.count(str(moved / "lib" / "librankskew.so")) == 2
    assert [pair["count"] for pair in report(output)["messages"]] == [6, 6]


def test_doctor_checks_the_whole_path_on_each_gpu(tmp_path):
    log = tmp_path / "log"
    said = run(RANKSKEW, "doctor", "--gpu", env={**simgpu.environment(log), "TMPDIR": tmp_path})
    kernels = Counter(kernel.amount for kernel in simgpu.logged(log, "kernel")).most_common(1)[0][1]
    assert re.search(rf"^ok +kernels +{kernels} recorded of {kernels}$", said.stdout, re.MULTILINE)
    assert simgpu.pci_address(1) in said.stdout and "NO " not in said.stdout
    assert list(tmp_path.iterdir()) == [log]


def test_doctor_fails_where_kernels_go_unrecorded():
    said = run(RANKSKEW, "doctor", "--gpu", env={**simgpu.environment(), "RANKSKEW_GPU": "off"},
               status=1)
    assert re.search(r"^NO ", said.stdout, re.MULTILINE)


def test_doctor_says_why_there_is_no_gpu():
    said = run(RANKSKEW, "doctor", "--gpu", env=simgpu.environment(count=0), status=1)
    assert re.search(r"^NO +AMD GPUs .*no AMD GPU", said.stdout, re.MULTILINE)
