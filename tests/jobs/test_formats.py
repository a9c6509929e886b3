"""Files of formats 1 and 2, which every release must open. Never record them again: they stand for
the files that users have. A new format gets samples of its own.

tests/format1/sample.hip says what the program does. For each format, it ran twice under
Open MPI 4.1 and ROCm 5.2 on the simulated driver, whose log is driver.log, as

    mpirun -n 2 rankskew run -o . --step STEP --buffer-size 16k --watermark 100% \\
        --flush-period 1h -- ./sample [hang]

The ring of calls has wrapped by the end. With "hang", ranks and writers got SIGKILL two seconds
after the last step. A writer of format 2 would have stored the hang, so those were stopped in step
32. Format 2 has a third run, whose ranks and writers were killed while it hung:

    mpirun -n 2 rankskew run -o . --step budget --budget 256k -- ./rapid sendrecv 70000 hang

That is tests/budget/rapid.c. Each job.h5 was merged then and there. Large files are kept in xz.
"""
import csv
import io
from collections import Counter

import pytest
import rankskew

from support import simgpu
from support.formats import samples, unpack
from support.jobfile import assert_workers_agree
from support.otf2 import Archive
from support.perfetto import Trace
from support.product import RANKSKEW, report, run

RANKS = (0, 1)
STEPS, FLUSHED_STEPS, POLLS = 40, 30, 5
ADVANCE = "advance(char*)"
EACH_STEP = ("MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce")


@pytest.fixture(scope="module", params=[1, 2], ids=["format 1", "format 2"])
def version(request):
    return request.param


@pytest.fixture(scope="module", params=["clean", "killed"])
def step(request):
    return request.param


@pytest.fixture(scope="module", params=["rank files", "job.h5"])
def part(request):
    return request.param


def unpack_part(part, step, directory, version):
    """Each without the other, so that nothing can be merged anew, or taken from the old merge."""
    if part == "job.h5":
        return unpack(step, directory, "node1", version=version) / step / "job.h5"
    return unpack(step, directory, "job.h5.xz", version=version)


@pytest.fixture(scope="module")
def job(part, step, version, tmp_path_factory):
    return unpack_part(part, step, tmp_path_factory.mktemp(step), version)


@pytest.fixture(scope="module")
def summary(job):
    return report(job)


def counts(totals):
    return {name: total["count"] for name, total in totals.items()}


def exported(job, kind, path):
    run(RANKSKEW, "export", job, "--format", kind, "-o", path)
    return path


def test_the_calls_are_the_programs(step, summary):
    ending = {"MPI_Barrier": 1, "MPI_Finalize": 1} if step == "clean" else {}
    assert [(rank["rank"], rank["host"], rank["dropped"]) for rank in summary["ranks"]] == [
        (rank, "node1", 0) for rank in RANKS]
    for rank in summary["ranks"]:
        finished = {name: count for name, count in counts(rank["calls"]).items() if count}
        assert finished == {"MPI_Init": 1, "MPI_Comm_dup": 1, "MPI_Iprobe": POLLS,
                            **dict.fromkeys(EACH_STEP, STEPS), **ending}
        assert [rank["calls"][name]["bytes"] for name in ("MPI_Isend", "MPI_Allreduce")] == [
            800 * STEPS, 4 * STEPS]


def test_the_markers_and_counters_are_the_programs(summary):
    for rank, sleep_s in zip(summary["ranks"], (0.001, 0.02)):
        assert counts(rank["regions"]) == {"step": STEPS, "work": STEPS}
        assert 0 < rank["regions"]["work"]["total_s"] / STEPS - sleep_s < 0.004
        assert [rank["counters"]["progress"][key] for key in ("unit", "samples", "min", "max")] == [
            "steps", STEPS, 1, STEPS]
        assert rank["counters"]["resident_memory"]["max"] > 1e7
        assert rank["paused_s"] > 0.1


def test_the_kernels_are_those_of_the_drivers_log(step, version, summary):
    logged = simgpu.logged(samples(version) / step / "driver.log", "kernel")
    for rank in summary["ranks"]:
        true_ns = sum(kernel.end_ns - kernel.start_ns for kernel in logged
                      if (kernel.gpu, kernel.amount) == (rank["rank"], 1 << 18))
        assert counts(rank["kernels"]) == {ADVANCE: STEPS}
        assert rank["kernels"][ADVANCE]["total_s"] == pytest.approx(true_ns / 1e9, rel=1e-3)
        assert rank["copies"]["host to device"]["bytes"] == STEPS * 65536
    assert [(device["address"], device["ranks"]) for device in summary["devices"]] == [
        (simgpu.pci_address(rank), [rank]) for rank in RANKS]
    assert [found["ranks"] for found in summary["code_objects"]
            if ADVANCE in found["symbols"]] == [[0, 1]]


def test_the_late_rank_and_the_ending_are_found(step, version, summary):
    cause = next(cause for cause in summary["causes"] if "arriving" not in cause["activity"])
    assert (cause["rank"], cause["activity"]) == (1, "region work")
    # Rank 0 spent some of its lead of 19 ms a step on its GPU.
    assert 0.75 < cause["caused_wait_s"] / (STEPS * 0.019) < 1.01
    assert summary["complete"] == (step == "clean")
    if step == "clean":
        [finding] = summary["findings"]
        assert (finding["ranks"], finding["cause"]) == ([1], "work")
    else:
        waiting, stuck = summary["states"]
        assert "in MPI_Barrier" in waiting["doing"] and waiting["waits_for"] == "1"
        assert "kernel stuck(char*) unfinished" in stuck["doing"]
        assert 2 < waiting["for_s"] < 3 if version == 1 else waiting["for_s"] < 0.1


def test_every_export_has_each_message_and_kernel(job, tmp_path):
    messages = {(0, 1, 7, 800): STEPS, (1, 0, 7, 800): STEPS}
    trace = Trace(exported(job, "perfetto", tmp_path / "trace"))
    assert Counter((send.rank, receive.rank, send.details["tag"], send.details["bytes"])
                   for send, receive in trace.arrows if send.category == "message") == messages
    archive = Archive(exported(job, "otf2", tmp_path / "otf2"))
    archive.check_matching()
    assert Counter((*sent[:2], *sent[3:]) for sent, _ in archive.sent) == messages
    assert archive.paradigm(ADVANCE) == "HIP"
    rows = csv.DictReader(io.StringIO(exported(job, "csv", tmp_path / "csv").read_text()))
    assert Counter(int(row["rank"]) for row in rows if row["name"] == ADVANCE) == {
        rank: STEPS for rank in RANKS}


def test_a_region_or_a_rank_can_be_selected(job):
    for rank in report(job, "--region", "step")["ranks"]:
        assert counts(rank["calls"]) == dict.fromkeys(EACH_STEP, STEPS)
    [rank] = report(job, "--ranks", 1, "--region", "work")["ranks"]
    assert (rank["rank"], rank["calls"]) == (1, {})
    assert 0 < rank["useful_s"] / STEPS - 0.02 < 0.004


def test_the_page_is_made(job, tmp_path):
    run(RANKSKEW, "report", job, "--html", tmp_path / "page")
    assert ADVANCE in (tmp_path / "page").read_text()


def test_a_long_pause_does_not_make_the_rest_of_the_run_one_phase(tmp_path):
    [finding] = report(unpack("clean", tmp_path, "job.h5.xz"))["findings"]
    assert finding["kind"] != "one_phase"


def test_workers_agree(step, version, tmp_path):
    assert_workers_agree(unpack(step, tmp_path, "job.h5.xz", version=version), 2)


def test_the_last_steps_come_from_the_journals(version, tmp_path):
    found = report(unpack("killed", tmp_path, "job.h5.xz", "*.journal.xz", version=version))
    assert [rank["calls"]["MPI_Allreduce"]["count"] for rank in found["ranks"]] == [
        FLUSHED_STEPS] * 2
    assert not found["complete"]


def test_a_kernel_that_never_ended_leaves_the_devices_unrated(tmp_path):
    rated = {step: report(unpack(step, tmp_path / step, "job.h5*"))["device_efficiency"]
             for step in ("clean", "killed")}
    assert rated["clean"]["orchestration"] > 0
    assert not rated["killed"] or rated["killed"]["orchestration"] is None


def test_the_package_reads_the_calls(job):
    calls = rankskew.open(job).calls()
    assert calls[calls["name"] == "MPI_Allreduce"].groupby("rank")["count"].sum().to_dict() == {
        rank: STEPS for rank in RANKS}


def test_format_2_has_the_stacks_and_states_of_the_sleep(part, tmp_path):
    found = report(unpack_part(part, "clean", tmp_path, 2))
    [finding] = found["findings"]
    assert finding["kind"] == "blocked" and "main" in finding["path"]
    assert found["ranks"][1]["blocked_s"] == pytest.approx(STEPS * 0.02, rel=0.05)


def test_a_file_with_a_budget_has_exact_totals_its_windows_and_the_hang(part, tmp_path):
    found = report(unpack_part(part, "budget", tmp_path, 2))
    assert [rank["calls"]["MPI_Sendrecv"]["count"] for rank in found["ranks"]] == [70000] * 2
    assert {gap["reason"] for gap in found["coverage"]["gaps"]} == {"budget", "cut_off"}
    hang, *others = found["findings"]
    assert (hang["kind"], hang["ranks"], "sleep_for" in hang["path"]) == (
        "never_arrived", [1], True)
    assert ([1], "solve") in [(other["ranks"], other["cause"]) for other in others]
