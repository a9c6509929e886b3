"""The Python package's frames, held against planted values, the report's JSON and h5py."""
import datetime
import shutil
from collections import Counter

import h5py
import numpy
import pandas
import pytest

import rankskew
from support.budget import thin
from support.formats import unpack
from support.package import MS, RANKS, STEPS, TAG, open_job, plant
from support.product import report, run
from support.synthetic import generate
from support.training import standin_job

pytestmark = pytest.mark.filterwarnings("error::rankskew.CoverageWarning")
LISTS = {"call": "calls", "kernel": "kernels", "copy": "copies", "region": "regions",
         "function": "functions", "wait": "waits", "allocation": "allocations",
         "hot_spot": "hot_spots"}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return open_job(plant(tmp_path_factory.mktemp("planted")))


def with_gaps(job, directory):
    """Rank 0's calls bypassed rankskew, rank 1 dropped some, and rank 2's kernels went unseen."""
    path = shutil.copy(job.path, directory)
    with h5py.File(path, "r+") as file:
        file["ranks/gaps"][:] = [1 << 6, 1 << 3, 1 << 1]
        file["ranks/gpu_wait_ns"][2] = 0
        for title, value in {"rank": 1, "reason": 2, "start_ns": 20 * MS, "end_ns": 2**61}.items():
            kind = file["blind_spans"].pop(title).dtype
            file["blind_spans"][title] = numpy.array([value], kind)
    return path


def without_rank_2(directory):
    next(plant(directory).rglob("rank-2.*")).unlink()
    return directory


CASES = {
    "whole": lambda job, directory: job.path,
    "gaps": with_gaps,
    "killed": lambda job, directory: plant(directory, finishes=False),
    "missing": lambda job, directory: without_rank_2(directory),
    "format 1": lambda job, directory: unpack("clean", directory, "node1") / "clean",
    "format 1, killed": lambda job, directory: unpack("killed", directory, "node1") / "killed",
}


def records(frame):
    """As JSON has them: with None for what is missing, and lists for tuples."""
    def plain(value):
        if isinstance(value, (list, tuple)):
            return list(value)
        return None if pandas.isna(value) else value
    return [{key: plain(value) for key, value in row.items()} for row in frame.to_dict("records")]


def assert_same(frame, rows):
    assert len(frame) == len(rows)
    for found, row in zip(records(frame), rows):
        assert found == {key: pytest.approx(row[key], rel=1e-12) if isinstance(row[key], float)
                         else row[key] for key in found}


@pytest.mark.parametrize("case", CASES)
def test_every_figure_is_the_reports(case, job, tmp_path):
    path = CASES[case](job, tmp_path)
    job, truth = open_job(path), report(path)
    assert_same(job.findings, truth["findings"])
    assert_same(job.ranks, truth["ranks"])
    assert_same(job.waits, truth["waits"])
    assert_same(job.totals.sort_values(["rank", "kind", "name"]), [
        {"rank": rank["rank"], "kind": kind, "name": name, "waited_s": None, "bytes": None,
         "covered_s": total["total_s"], **total}
        for rank in truth["ranks"] for kind in sorted(LISTS)
        for name, total in sorted((rank[LISTS[kind]] or {}).items())])
    assert_same(job.counters.drop(columns="covered_s"), [
        {"rank": rank["rank"], "name": name.partition("#")[0], "total": None, "device": None, **row}
        for rank in truth["ranks"] for name, row in rank["counters"].items()])
    assert {(row.rank, row.path): (row.running_s, row.blocked_s)
            for row in job.paths.itertuples()} == {
        (rank["rank"], tuple(path["frames"]) or None): (path["total_s"], path["blocked_s"])
        for rank in truth["ranks"] for path in rank["paths"]}
    assert dict(zip(job.gaps.reason, job.gaps.ranks)) == {
        gap["reason"]: gap["ranks"] or list(range(truth["size"])) * (gap["reason"] != "unmatched")
        for gap in truth["coverage"]["gaps"]}
    assert job.notes == truth["notes"]
    for key in ("step", "size", "complete", "window_s", "replay_error", "joint_saving_s"):
        assert job.info[key] == pytest.approx(truth[key])
    assert job.info["parallel_efficiency"] == pytest.approx(truth["efficiency"]["parallel"])


def test_the_timeline_is_what_was_planted(job):
    calls = job.calls()
    sends = calls[calls.name == "MPI_Send"]
    assert Counter(zip(sends["rank"], sends.peer, sends.tag, sends.bytes)) == {
        (rank, (rank + 1) % RANKS, TAG, 8 * (rank + 1)): STEPS for rank in range(RANKS)}
    assert set(zip(sends.caller, sends.file, sends.line, sends.path)) == {
        ("give", "app.py", 17, ("main", "give"))}
    receives = calls[(calls.name == "MPI_Recv") & (calls["rank"] == 2)]
    assert set(zip(receives.late_rank, receives.wait_pattern)) == {(1, "late sender")}
    assert list(receives.wait_ns) == pytest.approx([2 * MS] * STEPS, rel=0.01)
    prompt = calls[calls.wait_ns == 0]
    assert len(prompt) and prompt[["late_rank", "wait_pattern"]].isna().all(axis=None)
    assert calls[calls.name == "MPI_Allreduce"][["peer", "tag"]].isna().all(axis=None)
    kernels = job.kernels(ranks=2)
    assert Counter(zip(kernels.name, kernels.duration_ns, kernels.device)) == {
        ("advance", MS, "0000:13:00.0"): STEPS}
    assert list(job.regions(ranks=1).duration_ns) == pytest.approx([3 * MS] * STEPS, rel=0.01)
    power = job.samples(ranks=1).query("name == 'gpu_power'")
    assert Counter(zip(power.value, power.unit, power.scope, power.cumulative)) == {
        (301, "W", "device", False): STEPS}
    assert (job.message_matrix() / STEPS).values.tolist() == [[0, 8, 0], [0, 0, 16], [24, 0, 0]]
    assert job.message_matrix("count", ranks="1-2").values.tolist() == [[0, STEPS], [0, 0]]


def test_a_collective_of_nccl_counts_once(output):
    run(*standin_job(output, "even", "steps=3"))
    job = open_job(output)
    assert job.calls(ranks=0).groupby("name")[["count", "bytes"]].sum().to_dict("index") == {
        name: {"count": total["count"], "bytes": total["bytes"]}
        for name, total in report(output)["ranks"][0]["calls"].items()} != {}


def test_every_table_is_as_stored(job):
    with h5py.File(job.path) as file:
        names = file["names"].asstr()[:]
        for name in set(file) - {"names", "digest", "rank_by_call", "rank_by_kernel"}:
            table = job.table(name)
            assert set(table) == set(file[name])
            for title, column in file[name].items():
                stored, known = column[:], table[title].notna().to_numpy()
                if column.attrs.get("unit") == b"name":
                    stored = names[stored]
                found = table[title][known].to_numpy(stored.dtype)
                assert numpy.array_equal(found, stored[known]), (name, title)
                assert all(value in ("", -1) or value != value for value in stored[~known])
                assert not (found == -1).any() or title == "clock_offset_ns"


def test_a_killed_job_of_format_1_has_its_timeline(tmp_path):
    job = rankskew.open(unpack("killed", tmp_path, "node1") / "killed" / "job.h5")
    assert (job.calls(ranks=0).name == "MPI_Allreduce").sum() == 40
    kernels = job.kernels(ranks=1)
    stuck = kernels[~kernels.finished]
    assert list(stuck.name) == ["stuck(char*)"] and stuck.launch_ns.notna().all()
    assert stuck[["start_ns", "duration_ns", "path"]].isna().all(axis=None)
    assert kernels.duration_ns.count() == 40


def test_what_a_gap_hides_is_missing_and_warned_of(job, tmp_path):
    job = open_job(with_gaps(job, tmp_path))
    assert job.calls(ranks="1-2", end="20ms").wait_ns.notna().all()
    with pytest.warns(rankskew.CoverageWarning, match="Records of rank 1 were dropped") as caught:
        later = job.calls(ranks=1, start="25ms")
    assert caught[0].filename == __file__
    assert later.wait_ns.isna().any() and not (later.wait_ns == 0).any()
    with pytest.warns(rankskew.CoverageWarning, match="GPU work of rank 2"):
        job.kernels(ranks=2)
    with pytest.warns(rankskew.CoverageWarning, match="Calls of rank 0 bypassed"):
        assert job.message_matrix().isna().sum(axis=1).tolist() == [RANKS, 0, 0]
    assert job.table("blind_spans").end_ns.isna().all()


def test_a_missing_rank_has_not_sent_nothing(tmp_path):
    job = open_job(without_rank_2(tmp_path))
    with pytest.warns(rankskew.CoverageWarning, match="no data from rank 2"):
        matrix = job.message_matrix("count")
    assert matrix.loc[2].isna().all() and matrix.loc[1, 2] == STEPS


def test_a_budget_leaves_a_time_profile_and_a_warning(tmp_path):
    truth = generate(tmp_path / "full", ranks=2, steps=60_000, cause="more_work")
    thin(tmp_path / "full", tmp_path / "thin", "256k")
    job = open_job(tmp_path / "thin")
    assert list(job.gaps.reason) == ["budget"] and "--budget" in job._repr_html_()
    assert job.table("time_profile", ranks=0).mpi_ns.sum() == pytest.approx(
        truth.outcomes[0].mpi_ns, rel=0.01)
    with pytest.warns(rankskew.CoverageWarning, match="--budget"):
        assert len(job.calls()) < truth.calls


@pytest.mark.parametrize("frame, is_long", [
    ("calls", True), ("kernels", False), ("regions", True), ("samples", False)])
def test_a_window_has_the_rows_that_reach_into_it(frame, is_long, job, monkeypatch):
    if is_long:
        monkeypatch.setattr("rankskew._file._WORTH_BISECTING_ROWS", 0)
        monkeypatch.setattr("rankskew._file._BLOCK_ROWS", 17)
    read = getattr(job, frame)
    rows = read()
    starts = rows.get("start_ns", rows.get("time_ns"))
    ends = starts + rows.get("duration_ns", 0)
    for start, end in ((starts[5], starts[12]), (ends[5] - 1, ends[12] - 1), (ends[5], 10**12)):
        wanted = rows[(rows["rank"] != 1) & (starts < end) & ((starts >= start) | (ends > start))]
        assert records(read([2, 0], f"{start}ns", f"{end}ns")) == records(wanted) != []
    assert list(read(start="1h")) == list(rows) and read(start="1h").empty


@pytest.mark.parametrize("ranks, start, end", [
    (" 0 - 1 ", "0.02 s", "40MS"), ("[1, 0,]", "2e-2s", ".04sec"), (range(2), "20000µs", "40ms"),
    (numpy.array([1, 0, 1]), datetime.timedelta(milliseconds=20), pandas.Timedelta("40ms"))])
def test_ranks_and_times_as_people_type_them(ranks, start, end, job):
    assert job.calls(ranks, start, end).equals(job.calls([0, 1], "20000000ns", "40000000ns"))


@pytest.mark.parametrize("ask, words", [
    (lambda job: job.calls(ranks="0-99999999999"), "no rank 99999999999; the job has ranks 0-2"),
    (lambda job: job.calls(ranks=-1), "no rank -1"),
    (lambda job: job.calls(ranks="2-1"), "reversed; write 1-2"),
    (lambda job: job.calls(ranks="first"), "not a list of ranks"),
    (lambda job: job.calls(ranks=[0.5]), "0.5 is not a rank"),
    (lambda job: job.calls(start=1.5), "no unit; write '1.5s'"),
    (lambda job: job.calls(end="1,5s"), "end='1,5s' is not a time"),
    (lambda job: job.calls(start="2s", end="1s"), "reversed"),
    (lambda job: job.table("call"), "no table 'call'; it has .*calls"),
    (lambda job: job.table("nodes", ranks=0), "not by rank"),
    (lambda job: job.table("totals", end="1s"), "covers the whole job"),
    (lambda job: job.message_matrix("size"), "'bytes' or 'count'"),
    (lambda job: job.whatif(even="nothing"), "nothing"),
    (lambda job: job.whatif(faster=2), "faster=2"),
    (lambda job: job.plot.counter("power"), "there are: cpu_energy, gpu_power"),
])
def test_a_wrong_request_is_named(ask, words, job):
    with pytest.raises(rankskew.Error, match=words):
        ask(job)


def test_what_if_predicts_the_planted_gain(job):
    def gain_ms(**changes):
        answer = job.whatif(**changes)
        return (answer["replayed_s"] - answer["predicted_s"]) * 1000 / STEPS
    assert gain_ms(even="solve") == pytest.approx(3 - 5 / 3, rel=0.02)
    assert gain_ms(faster={"solve": 2}, remove=["advance"]) == pytest.approx(1.5 + 1, rel=0.02)
    assert gain_ms(remove="solve", ranks="0,2") == pytest.approx(0, abs=0.01)
    assert 0 < gain_ms(network="ideal") < 0.1


def test_a_frame_is_the_users_to_change(job):
    ranks = job.ranks
    ranks["useful_s"] = 0
    assert job.ranks.useful_s.min() > 0
