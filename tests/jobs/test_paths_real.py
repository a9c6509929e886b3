"""Real jobs in which one function of the program's is the cause, and reports that must name it."""
import contextlib
import json
import os
import re
import signal
import sys

import pytest

from support.jobfile import assert_workers_agree
from support.product import (RANKSKEW, SOURCE, finish, mpirun, own_findings, program, report, run,
                             start, traced, wait_until)
from support.selection import assert_everything_is_the_whole

FOLDER = SOURCE / "tests" / "stacks" / "causes"


def command(language, scene):
    if language == "c":
        return program("culprits.openmpi"), scene
    return sys.executable, FOLDER / "culprits.py", scene


def line_of(language, words):
    lines = (FOLDER / f"culprits.{language}").read_text().splitlines()
    return f"culprits.{language}:{1 + [line.strip() for line in lines].index(words)}"


@contextlib.contextmanager
def hanging(output, ranks, language, scene, functions):
    """Gives the status, once each rank's stack has its function."""
    def settled():
        found = json.loads(run(RANKSKEW, "status", output, "--json").stdout)
        stacks = [rank["open_path"] or [] for rank in found["ranks"]]
        return len(found["states"]) == ranks and all(
            function in stack and state["for_s"] > 0.3
            for function, stack, state in zip(functions, stacks, found["states"])) and found
    job = start(*mpirun(ranks, *traced(output, *command(language, scene))))
    try:
        wait_until(lambda: len(list(output.rglob("rank-*.h5"))) == ranks, "the ranks have started")
        yield wait_until(settled, "the stacks show the hang")
    finally:
        with open(f"/proc/{job.pid}/task/{job.pid}/children") as children:
            for pid in [*map(int, children.read().split()), job.pid]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        finish(job, status=None)


@pytest.mark.parametrize("language, scene, policy, rank, cause, planted_s", [
    ("c", "shared", None, 1, "assemble_matrix", 0.45),
    ("c", "worker", "passive", 1, "chemistry", 0.47),
    ("c", "worker", "active", 1, "chemistry", 0.47),
    ("c", "blocked", None, 1, "wait_for_storage", 1),
    ("c", "reduction", None, 0, "merge_histograms", 0.4),
    ("py", "work", None, 1, "assign_particles", 0.45),
    ("py", "sleep", None, 1, "wait_for_storage", 1),
])
def test_the_programs_own_function_is_named(tmp_path, language, scene, policy, rank, cause,
                                            planted_s):
    run(*mpirun(2, *traced(tmp_path, *command(language, scene))), env={"OMP_WAIT_POLICY": policy})
    findings = own_findings(report(tmp_path))
    # Spinning teams on too few cores also idle on both ranks, which may cost more.
    finding = next((each for each in findings if each["ranks"] == [rank]), findings[0])
    assert rank in finding["ranks"] and cause == finding["cause"] == finding["path"][-1], finding
    assert f"{cause} (culprits.{language}:" in finding["text"]
    # A virtual machine's host can steal time, which the samples count and the thread's clock not.
    assert 0.75 * planted_s < finding["evidence"]["sampled_time_s"] < 2 * planted_s
    if scene == "worker":
        assert_workers_agree(tmp_path, 2)
        assert_everything_is_the_whole(tmp_path)


def test_a_slow_callback_of_finalize_is_noted(tmp_path):
    run(*mpirun(2, *traced(tmp_path, *command("c", "clean_up"))))
    notes = " ".join(report(tmp_path)["notes"])
    assert re.search(r"Rank 1 spent [234]\d\d ms in clean_up, which MPI called back", notes), notes


def test_a_hang_in_a_callback_of_finalize_has_its_stack(tmp_path):
    with hanging(tmp_path, 2, "c", "clean_up_hangs", ["clean_up"] * 2) as found:
        assert all(rank["open_path"][-1].endswith("MPI_Recv") for rank in found["ranks"])


@pytest.mark.parametrize("language, absent, waiting, statement", [
    ("c", "read_input", "exchange_halos", "pause();"),
    ("py", "next_batch", "average_loss", "queue.Queue().get()")])
def test_like_ranks_share_a_branch_of_the_tree(tmp_path, language, absent, waiting, statement):
    line = line_of(language, statement)
    with hanging(tmp_path, 3, language, "stuck", [waiting, absent, waiting]) as found:
        text = " ".join(run(RANKSKEW, "status", tmp_path).stdout.split("Stacks")[1].split())
    assert re.search(rf"rank 1: [^:]*:\d+\) > {absent} \({line}\).* ranks 0,2: .*{waiting} "
                     rf"\(culprits.{language}:\d+\) > MPI_Barrier 1\. ", text), text
    assert "> _" not in text
    finding = own_findings(found)[0]
    assert absent in finding["path"] and f"It is in {absent} ({line}" in finding["text"]
    assert found["ranks"][0]["open_path"][-1] == "MPI_Barrier"
    assert absent in report(tmp_path)["ranks"][1]["open_path"]
