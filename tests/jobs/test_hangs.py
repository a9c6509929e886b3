"""Jobs that hang, seen live through `rankskew status` and again after they are killed."""
import contextlib
import json

import pytest

from support import simgpu
from support.jobfile import assert_workers_agree
from support.product import (RANKSKEW, finish, kill_with_ranks, mpirun, program, report, run,
                             start, traced, wait_until)
from support.rankfile import journals

# The finding's kind and ranks, words of its text, and whom each rank waits for.
SCENES = {
    "receive_cycle": ("deadlock", [0, 1, 2], "in MPI_Recv at receive_cycle (hanging.c:",
                      ["1", "2", "0"]),
    "threaded": ("possible_deadlock", [0, 1, 2], "Another thread of rank 1", ["1", "2", "0"]),
    "send_cycle": ("deadlock", [0, 1], "1 other rank is blocked behind", ["1", "0", "0-1"]),
    "waitall": ("deadlock", [0, 1, 2], "in MPI_Waitall", ["1", "2", "0"]),
    "polling": ("possible_deadlock", [0, 1, 2], "polling with MPI_Test", ["1", "2", "0"]),
    "starved": ("possible_deadlock", [0, 1, 2], "in MPI_Test", ["1", "2", "0"]),
    "probing": ("possible_deadlock", [0, 1, 2], "polling with MPI_Iprobe", ["1", "2", "0"]),
    "wildcard": ("deadlock", [0, 1, 2], "every rank waits for another", ["", "", ""]),
    "mismatch": ("deadlock", [0, 1, 2], "while rank 1 called MPI_Barrier", ["", "", ""]),
    "prepared_mismatch": ("deadlock", [0, 1, 2], "Bcast_init with root 2", ["", "", ""]),
    "asleep": ("never_arrived", [1], "outside MPI after MPI_Barrier at main", ["1", "", "1"]),
    "exited": ("never_arrived", [1], "exited after MPI_Barrier at main", ["1", "", "1"]),
    "finalising": ("deadlock", [0, 1], "in MPI_Finalize", ["1", "0,2", "1"]),
}


@contextlib.contextmanager
def running(output, ranks, *command, env=None):
    """Leaves a job that was killed at once, as by a time limit."""
    job = start(*mpirun(ranks, *traced(output, *command)),
                env={"OMPI_MCA_orte_allowed_exit_without_sync": 1, **(env or {})})
    try:
        wait_until(lambda: len(list(output.rglob("rank-*.h5"))) == ranks, "the ranks have started")
        yield
    finally:
        kill_with_ranks(job)
        finish(job, status=None)
    wait_until(lambda: not journals(output), "the writers have finished")
    assert_workers_agree(output, ranks)


def status_once(output, condition):
    def attempt():
        found = json.loads(run(RANKSKEW, "status", output, "--json").stdout)
        return condition(found) and found
    return wait_until(attempt, "the job has hung")


def has_settled(found):
    """Past a cap, it is not known for how long a rank has been outside MPI."""
    return found["states"] and all(
        (state["for_s"] or 0) > 0.5 or state["doing"].startswith("exited")
        for state in found["states"])


@pytest.mark.parametrize("scene", SCENES)
def test_a_hang_is_explained(output, tmp_path, scene):
    kind, ranks, words, waits_for = SCENES[scene]
    with running(output, 3, program("hanging.openmpi"), scene, tmp_path):
        wait_until(lambda: len(list(tmp_path.glob("[0-9]*"))) == 3, "the scene has begun")
        live = status_once(output, has_settled)
        assert words in " ".join(run(RANKSKEW, "status", output).stdout.split())
    for found in (live, report(output)):
        first = found["findings"][0]
        assert (first["kind"], first["ranks"]) == (kind, ranks), first["text"]
        assert words in first["text"]
        assert ("Another thread" in first["text"]) == (scene == "threaded")
        assert [state["waits_for"] for state in found["states"]] == waits_for
        assert not found["complete"]
    assert "still running" in str(live["notes"])
    assert "still running" not in str(found["notes"])


@pytest.mark.parametrize("scene, bystander, absent", [
    ("send_cycle", 2, (0, 1)), ("asleep_and_exited", 0, (1, 2))])
def test_ranks_awaited_together_share_the_blame(output, tmp_path, scene, bystander, absent):
    def outweighs_the_start(found):
        """Ranks tie within 2%, and what the bystander waited earlier may all be one rank's."""
        rank = found["ranks"][bystander]
        open_s = rank["waits"].get("open call", {"total_s": 0})["total_s"]
        return open_s > 120 * (rank["waited_s"] - open_s)

    with running(output, 3, program("hanging.openmpi"), scene, tmp_path):
        wait_until(lambda: len(list(tmp_path.glob("[0-9]*"))) == 3, "the scene has begun")
        status_once(output, lambda found: has_settled(found) and outweighs_the_start(found))
    whole, alone = report(output), report(output, "--ranks", bystander)
    open_s = [rank["waits"].get("open call", {"total_s": 0})["total_s"] for rank in whole["ranks"]]
    half_s = open_s[bystander] / 2
    for found in (whole, alone):
        charged_s = {cause["rank"]: cause["caused_wait_s"] for cause in found["causes"]
                     if cause["activity"] == "not arriving before the end"}
        assert charged_s == pytest.approx({
            rank: half_s + (open_s[other] if found is whole else 0)
            for rank, other in (absent, absent[::-1])})
        direct_s = {pair["late"]: pair["waited_s"] for pair in found["waits"]
                    if pair["waiter"] == bystander}
        earlier_s = whole["ranks"][bystander]["waited_s"] - open_s[bystander]
        assert direct_s == pytest.approx(dict.fromkeys(absent, half_s), abs=earlier_s + 1e-6)
    text = " ".join(run(RANKSKEW, "report", output, "--ranks", bystander).stdout.split())
    assert "ranks {}-{}, not selected, caused the most, up to".format(*absent) in text
    costs_s = [finding["cost_s"] for finding in whole["findings"]
               if finding["kind"] == "never_arrived"]
    assert costs_s == pytest.approx([half_s] * 2 if scene == "asleep_and_exited" else [])


def test_a_rank_behind_a_long_kernel(output):
    environment = simgpu.environment(count=2, item_ps=100_000)
    with running(output, 2, program("hip_mpi"), 1, 1, 1000, env=environment):
        live = status_once(output, lambda found: any(
            "MPI_Allreduce" in state["doing"] and state["for_s"] > 1.5 and state["waits_for"]
            for state in found["states"]) and "unfinished" in str(found["findings"]))
    for found in (live, report(output)):
        first = found["findings"][0]
        assert (first["kind"], first["ranks"]) == ("never_arrived", [1])
        assert "kernel advance(float*, int) unfinished" in first["text"]


def test_a_healthy_job_raises_no_hang(output, tmp_path):
    with running(output, 3, program("hanging.openmpi"), "healthy", tmp_path):
        live = status_once(output, lambda found: all(
            rank["calls"].get("MPI_Barrier", {"count": 0})["count"] > 200
            for rank in found["ranks"]))
    for found in (live, report(output)):
        kinds = {finding["kind"] for finding in found["findings"]}
        assert not kinds & {"deadlock", "never_arrived"}
