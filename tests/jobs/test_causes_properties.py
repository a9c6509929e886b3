"""What holds for every job, checked on simulated ones of every pattern."""
from dataclasses import replace

import h5py
import pytest

from support.product import RANKSKEW, report, run
from support.simulator import INIT_NS
from support.synthetic import PATTERNS, generate

TALKING = [pattern for pattern in PATTERNS if pattern != "none"]


def options_for(pattern, **more):
    seed = PATTERNS.index(pattern)
    return dict(seed=seed, pattern=pattern, ranks=12, blocking=seed % 2, style="kernel",
                work_ns=(700_000, 300_000), noise=0.05, cause="more_work", guilty=[5],
                message_bytes=(64, 100_000)[seed % 3 == 0], **more)


@pytest.mark.parametrize("pattern", TALKING)
def test_waits_are_the_true_ones_and_all_are_charged(output, pattern):
    truth = generate(output, **options_for(pattern, ranks_per_node=12))
    ranks = report(output)["ranks"]
    for rank, outcome in zip(ranks, truth.outcomes):
        found_ns = {name: round(wait["total_s"] * 1e9) for name, wait in rank["waits"].items()}
        true_ns = {name: wait_ns for name, wait_ns in outcome.waits_ns.items() if wait_ns}
        if "MPI_Waitall" in rank["calls"]:
            # No trace tells which of two requests that end within a latency held the call up.
            slack_ns = rank["calls"]["MPI_Waitall"]["count"] * truth.job.latency_ns
            assert abs(sum(found_ns.values()) - sum(true_ns.values())) <= slack_ns
        else:
            assert found_ns == true_ns
    assert sum(rank["caused_wait_s"] for rank in ranks) == pytest.approx(
        sum(rank["waited_s"] for rank in ranks), rel=1e-6)


@pytest.mark.parametrize("pattern", TALKING)
def test_the_merged_job_is_causal_and_its_critical_path_covers_it(output, tmp_path, pattern):
    truth = generate(output, **options_for(pattern, ranks_per_node=2, drift_ppm=100,
                                           drift_changes=True))
    run(RANKSKEW, "merge", output, "-o", tmp_path / "job.h5")
    with h5py.File(tmp_path / "job.h5") as job:
        transfers, kernels, path = job["transfers"], job["device_operations"], job["critical_path"]
        assert len(transfers["send_ns"]) == sum(outcome.sends for outcome in truth.outcomes)
        assert (transfers["receive_ns"][:] >= transfers["send_ns"][:]).all()
        assert len(kernels["start_ns"]) and (kernels["start_ns"][:] >= kernels["launch_ns"]).all()
        assert (path["start_ns"][1:] == path["end_ns"][:-1]).all()
        run_ns = max(outcome.end_ns for outcome in truth.outcomes) - INIT_NS
        assert path["end_ns"][-1] - path["start_ns"][0] == pytest.approx(run_ns, rel=0.02)
        assert job["ranks/caused_wait_ns"][:].sum() == pytest.approx(
            job["ranks/waited_ns"][:].sum(), rel=1e-6)


@pytest.mark.parametrize("pattern", [name for name in TALKING if name != "pipeline"])
def test_shifting_a_clock_changes_nothing_beyond_the_bound(tmp_path, pattern):
    options = options_for(pattern, drift_ppm=50)
    first, moved, last = generate(tmp_path / "before", **options).clocks
    shift_ns = 3600 * 10**9 + 123_456
    moved = replace(moved, offset_ns=moved.offset_ns + shift_ns, wall_error_ns=-5 * 10**9)
    generate(tmp_path / "after", [first, moved, last], **options)
    before, after = report(tmp_path / "before"), report(tmp_path / "after")
    node = after["nodes"][1]
    error_ns = node["clock_offset_ns"] - before["nodes"][1]["clock_offset_ns"] - shift_ns
    assert abs(error_ns) <= node["clock_bound_ns"]
    for old, new in zip(before["ranks"], after["ranks"]):
        for key in ("useful_s", "mpi_s", "waited_s", "caused_wait_s"):
            assert new[key] == pytest.approx(old[key], abs=node["clock_bound_ns"] / 1e9)
    assert before["findings"]
    assert [[finding[key] for key in ("kind", "ranks", "cause")] for finding in after["findings"]] \
        == [[finding[key] for key in ("kind", "ranks", "cause")] for finding in before["findings"]]
