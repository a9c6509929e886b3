"""`merge --max-events` reads a part of a budget's windows. The truth is the simulator's."""
import h5py
import pytest

from support.budget import thin
from support.jobfile import assert_workers_agree
from support.product import RANKSKEW, report, run
from support.rankfile import rank_files
from support.synthetic import generate

HALO = dict(ranks=8, steps=8000, cause="more_work", pattern="halo3d", allreduce=True,
            style="function", drift_ppm=20)
LEAST_EVENTS = 8 * 9 * 4096  # for each rank the start, seven windows and the end


def thinned(directory, size, **options):
    truth = generate(directory / "full", **options)
    thin(directory / "full", directory / "thin", size)
    return truth, directory / "thin"


def merged(output, limit):
    """The report, and how many events the merge took and left."""
    path = output.with_name(f"{limit}.h5")
    run(RANKSKEW, "merge", output, "-o", path, "--max-events", limit)
    with h5py.File(path) as file:
        return report(path), file.attrs["events"], file.attrs["unread_events"]


@pytest.fixture(scope="module", params=["256k", "1M"], ids=["windows", "a run that fits"])
def halo(request, tmp_path_factory):
    return thinned(tmp_path_factory.mktemp("halo"), request.param, **HALO)


@pytest.mark.parametrize("limit", [400_000, 150_000, 1])
def test_fewer_windows_give_the_cause_its_cost_and_the_exact_totals(halo, limit):
    truth, output = halo
    found, events, unread = merged(output, limit)
    assert limit / 4 < events < 1.1 * max(limit, LEAST_EVENTS) < events + unread
    (finding,) = found["findings"]
    assert (finding["kind"], finding["ranks"], finding["when"]) == (
        truth.kind, truth.ranks, "always")
    assert finding["cost_s"] == pytest.approx(truth.cost_ns / 1e9, rel=0.05)
    assert [rank["calls"]["MPI_Allreduce"]["count"] for rank in found["ranks"]] == [8000] * 8
    assert [rank["mpi_s"] for rank in found["ranks"]] == pytest.approx(
        [outcome.mpi_ns / 1e9 for outcome in truth.outcomes], rel=1e-3)
    assert [note for note in found["notes"] if "--max-events" in note or "Not matched" in note] == [
        note for note in found["notes"] if f"left out {unread} recorded events" in note] != []


def test_the_workers_agree_on_what_is_left_out(halo):
    assert_workers_agree(halo[1], 3, flags=("--max-events", "150k"))


def test_a_phase_is_still_told_from_a_lasting_cause(tmp_path):
    truth, output = thinned(tmp_path, "256k", ranks=4, steps=50000, cause="one_phase", excess=2)
    found, _, unread = merged(output, "60k")
    assert unread and (found["findings"][0]["kind"], found["findings"][0]["ranks"]) == (
        truth.kind, truth.ranks)


def test_rank_files_go_only_if_all_of_them_was_read(tmp_path):
    _, output = thinned(tmp_path, "256k", ranks=2, steps=20000)
    before = report(output)
    refusal = run(RANKSKEW, "merge", output, "--clean", "--max-events", "1", status=1)
    assert "windows that --max-events left out" in refusal.stderr and len(rank_files(output)) == 2
    run(RANKSKEW, "merge", output, "--clean", "--max-events", "1G")
    assert rank_files(output) == [] and report(output) == before


def test_a_limit_that_cannot_be_kept_is_said_to_be_passed(tmp_path):
    generate(tmp_path, steps=500)
    printed = run(RANKSKEW, "merge", tmp_path, "--max-events", "100").stdout
    assert "more than --max-events" in printed
    assert report(tmp_path)["coverage"]["share"] == 1
    assert "'50MB' is not a count" in run(RANKSKEW, "merge", tmp_path, "--max-events", "50MB",
                                          status=2).stderr


@pytest.mark.parametrize("limit, warns", [("1", True), ("40k", False)])
def test_a_note_warns_of_too_few_events(tmp_path, limit, warns):
    _, output = thinned(tmp_path, "256k", ranks=2, steps=5000, pattern="halo1d")
    found, events, unread = merged(output, limit)
    assert unread and (events < 10_000) == warns
    assert ("may miss a cause" in " ".join(found["notes"])) == warns
