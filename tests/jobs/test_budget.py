"""Real jobs under a budget, against their own clocks and counts, and their full traces."""
import json
import signal

import pytest

from support.budget import assert_same_samples, thin
from support.jobfile import table
from support.product import (FAVOURED, RANKSKEW, finish, kill_with_ranks, mpirun, own_findings,
                             program, report, run, send, start, traced, wait_until, warnings_in)
from support.rankfile import rank_files
from support.stepping import reasons
from support.writers import writers_holding

SIZE = 256 * 1024
STEPS = 70000


def launch(output, pattern, steps=STEPS, ending="end", options=("--budget", "256k")):
    return start(*FAVOURED, *mpirun(2, *traced(output, program("rapid.openmpi"), pattern, steps,
                                               ending, options=options)))


def assert_within_budget(output):
    """A file never shrinks, so its last size is its largest."""
    files = [path for path in output.rglob("*") if not path.is_dir()]
    assert sorted(files) == sorted(rank_files(output)) and len(files) == 2
    assert all(SIZE / 2 < path.stat().st_size <= SIZE for path in files)


@pytest.mark.parametrize("pattern, name", [("allreduce", "MPI_Allreduce"), ("wildcard", "MPI_Send"),
                                           ("sendrecv", "MPI_Sendrecv")])
def test_calls_that_are_only_counted_have_exact_totals_and_keep_the_windows_matched(
        output, pattern, name):
    """The small buffer has the writer hurry, as it does at a million calls a second."""
    result = finish(launch(output, pattern, options=["--budget", "256k", "--buffer-size", "512k"]))
    assert warnings_in(result) == []
    assert_within_budget(output)
    found = report(output)
    assert found["complete"] and reasons(found)["budget"] == [0, 1]
    assert not [note for note in found["notes"] if note.startswith("Not matched")]
    barriers = table(output, "calls").query("name == 'MPI_Barrier'")
    assert len(barriers) == 2 and barriers["meeting"].nunique() == 1 and barriers["meeting"].all()
    own_s = {int(line.split()[0]): float(line.split()[1]) for line in result.stdout.splitlines()}
    for rank in found["ranks"]:
        total = rank["calls"][name]
        assert (total["count"], total["bytes"]) == (STEPS, 4 * STEPS)
        assert own_s[rank["rank"]] / 8 < rank["mpi_s"] and total["total_s"] < own_s[rank["rank"]]
        states_s = rank["running_s"] + rank["preempted_s"] + rank["blocked_s"] + rank["tracer_s"]
        assert states_s == pytest.approx(rank["window_s"], rel=0.05)
        assert rank["regions"]["all steps"]["covered_s"] == pytest.approx(
            found["coverage"]["share"] * found["window_s"], rel=0.2)


@pytest.mark.parametrize("pattern", ["allreduce", "persistent", "wildcard", "listening"])
def test_each_call_in_a_window_has_the_wait_that_it_has_in_the_full_trace(tmp_path, pattern):
    full, kept = tmp_path / "full", tmp_path / "kept"
    finish(launch(full, pattern, options=()))
    assert thin(full, kept, SIZE) <= SIZE
    gaps = report(kept)["coverage"]["left_out"]
    run(RANKSKEW, "merge", full)
    calls = table(kept, "calls").merge(table(full, "calls"), "left", ["rank", "start_ns", "name"],
                                       suffixes=("", "_full"))
    assert len(gaps) > 4 and calls["duration_ns"].equals(calls["duration_ns_full"])
    waits = calls[calls["wait_ns"] > 0]
    assert waits["wait_ns"].equals(waits["wait_ns_full"])
    if pattern == "listening":
        assert "Not matched" in " ".join(report(kept)["notes"])
        return
    # At an edge, a call's partner may be in the gap.
    for before, after in zip(gaps, gaps[1:]):
        inside = calls[calls["start_ns"].between(before["to_s"] * 1e9, after["from_s"] * 1e9)]
        assert (inside["wait_ns"] != inside["wait_ns_full"]).sum() <= 4
    assert len(waits) > 1000


def time_on_paths(rank, key, chosen):
    return sum(path[key] for path in rank["paths"] if chosen(path["frames"]))


def test_samples_between_the_windows_count_as_they_do_in_the_full_trace(tmp_path):
    """The job has more paths than the budget has sums for."""
    full, kept = tmp_path / "full", tmp_path / "kept"
    run(*mpirun(1, *traced(full, program("varied.openmpi"), 60000, options=["--profile-hz", 3000])))
    assert thin(full, kept, SIZE) <= SIZE
    found, (whole,) = report(kept), report(full)["ranks"]
    (rank,) = found["ranks"]
    assert found["coverage"]["share"] < 0.5 and any("too rare" in note for note in found["notes"])
    assert_same_samples(rank, whole)
    assert rank["threads"][0]["blocked_path"] == whole["threads"][0]["blocked_path"]
    assert not {"outside", "while_paused"} & rank["functions"].keys()
    for name in ("steady", "descend", "assist"):
        assert rank["functions"][name] == pytest.approx(whole["functions"][name], rel=0.01)
    for key, chosen in (("total_s", lambda frames: frames[3:6] == ["main", "descend", "left"]),
                        ("blocked_s", lambda frames: "nap" in frames)):
        assert time_on_paths(rank, key, chosen) == pytest.approx(time_on_paths(whole, key, chosen),
                                                                 rel=0.05)
        assert time_on_paths(rank, key, chosen) > 0.02


def test_a_pause_between_windows_is_nobodys_time(output):
    finish(launch(output, "sendrecv", ending="pause"))
    found = report(output)
    assert {"budget", "pause"} <= reasons(found).keys()
    for rank in found["ranks"]:
        assert rank["calls"]["MPI_Sendrecv"]["count"] == STEPS * 3 // 4
        assert rank["paused_s"] > STEPS / 4 * 11e-6


def test_a_hang_after_many_windows_is_named_while_it_lasts_and_after_a_kill_of_all(output):
    def look():
        printed = run(RANKSKEW, "status", output, "--json", status=None).stdout
        found = json.loads(printed) if printed.startswith("{") else {"findings": []}
        return "never_arrived" in [finding["kind"] for finding in found["findings"]] and found

    job = launch(output, "sendrecv", ending="hang")
    try:
        live = wait_until(look, "status tells of the hang", timeout=90)
    finally:
        send(writers_holding(lambda path: output in path.parents), signal.SIGKILL)
        kill_with_ranks(job)
        finish(job, status=None)
    assert_within_budget(output)
    run(RANKSKEW, "merge", output, "--max-events", "1", "-o", output / "least.h5")
    for found in (live, report(output), report(output / "least.h5")):
        (hang,) = [one for one in own_findings(found) if one["kind"] == "never_arrived"]
        assert hang["ranks"] == [1] and "sleep_for" in hang["path"]
        assert "in MPI_Barrier" in found["states"][0]["doing"]
        assert [rank["calls"]["MPI_Sendrecv"]["count"] for rank in found["ranks"]] == [STEPS] * 2


def test_a_kill_of_ranks_and_writers_in_full_flight_leaves_a_true_record(output):
    job = launch(output, "allreduce", 10**9)
    try:
        wait_until(lambda: [path.stat().st_size > 0.8 * SIZE for path in rank_files(output)]
                   == [True, True], "both files are full")
        wait_until(lambda: '"MPI_Allreduce"' in run(RANKSKEW, "status", output, "--json",
                                                    status=None).stdout, "a commit has calls")
    finally:
        send(writers_holding(lambda path: output in path.parents), signal.SIGKILL)
        kill_with_ranks(job)
        finish(job, status=None)
    assert_within_budget(output)
    found = report(output)
    assert not found["complete"] and "deadlock" not in [one["kind"] for one in found["findings"]]
    assert all(rank["calls"]["MPI_Allreduce"]["count"] > 10000 for rank in found["ranks"])
    assert any("With --budget, up to a second of calls" in note for note in found["notes"])


@pytest.mark.parametrize("size", ["100k", "2G", "much"])
def test_a_size_that_cannot_be_a_budget_is_refused(output, size):
    result = run(*traced(output, "true", options=["--budget", size]), status=2)
    assert "--budget" in result.stderr and size in result.stderr and not output.exists()


@pytest.mark.parametrize("cap, reason", [("128k", "cap"), ("1M", "budget")])
def test_with_a_cap_too_the_lower_limit_holds(output, cap, reason):
    run(*mpirun(2, *traced(output, program("rapid.openmpi"), "allreduce", STEPS, "end",
                           options=["--budget", "256k", "--max-size", cap])))
    assert {"cap", "budget"} & reasons(report(output)).keys() == {reason}
    assert max(path.stat().st_size for path in rank_files(output)) <= SIZE


def test_endless_new_communicators_cost_neither_the_totals_nor_the_bound(output):
    finish(launch(output, "duplicates", 30000))
    assert_within_budget(output)
    found = report(output)
    assert found["complete"] and any("more communicators" in note for note in found["notes"])
    for rank in found["ranks"]:
        assert "covered_s" not in rank["calls"]["MPI_Comm_dup"]
        assert rank["calls"]["MPI_Comm_dup"]["count"] == 30000
