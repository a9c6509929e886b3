"""Simulated jobs under the smallest budget, against the simulator's truth and their full traces."""
import json

import pytest

from support.budget import assert_same_samples, thin
from support.jobfile import assert_workers_agree, table
from support.product import RANKSKEW, program, report, run
from support.rankfile import rank_files
from support.synthetic import FUNCTIONS, generate

MS = 1_000_000
SIZE = 256 * 1024


def thinned(directory, **options):
    truth = generate(directory / "full", **{"ranks": 4, **options})
    assert SIZE / 2 < thin(directory / "full", directory / "thin", SIZE) <= SIZE
    return truth, directory / "thin"


@pytest.fixture(scope="module")
def minute(tmp_path_factory):
    return thinned(tmp_path_factory.mktemp("minute"), steps=50000, cause="more_work")


@pytest.mark.parametrize("options", [
    dict(steps=57600, work_ns=(1000 * MS,), cause="more_work"),
    dict(steps=7000, cause="more_work", pattern="halo3d", style="function", allreduce=True,
         ranks=8, drift_ppm=20),
    dict(steps=50000, cause="one_phase", excess=2),
    dict(steps=30000, cause="moving_straggler", excess=1),
    dict(steps=12000, cause="slower_device", style="kernel", counters=True),
    dict(steps=40000, cause="serialisation"),
], ids=["a day", "halo", "phase", "moving", "gpu", "turns"])
def test_the_planted_cause_is_found_with_the_cost_of_the_whole_run(tmp_path, options):
    truth, output = thinned(tmp_path, **options)
    found, full = report(output), report(tmp_path / "full")
    finding = found["findings"][0]
    assert found["complete"] and 0 < found["coverage"]["share"] < 0.5
    assert (finding["kind"], finding["ranks"]) == (truth.kind, truth.ranks)
    assert finding["cause"] in truth.causes
    assert finding["cost_s"] == pytest.approx(truth.cost_ns / 1e9, rel=0.05)
    assert finding["saving_s"] == pytest.approx(full["findings"][0]["saving_s"], rel=0.1)
    assert finding["evidence"]["cost_in_windows_s"] < finding["cost_s"] / 2
    assert finding["evidence"]["cost_error_s"] < finding["cost_s"] / 4
    for rank, whole in zip(found["ranks"], full["ranks"]):
        assert_same_samples(rank, whole)
        for kind in ("calls", "kernels", "functions", "hot_spots"):
            assert {name: (total["count"], pytest.approx(total["total_s"], rel=1e-4))
                    for name, total in rank[kind].items()} == {
                name: (total["count"], total["total_s"]) for name, total in whole[kind].items()}


def test_an_even_job_has_no_finding(tmp_path):
    _, output = thinned(tmp_path, steps=12000, pattern="halo1d", noise=0.05)
    found = report(output)
    assert found["findings"] == [] and found["coverage"]["gaps"][0]["reason"] == "budget"
    assert not [note for note in found["notes"] if note.startswith("Not matched")]


def test_a_run_that_fits_is_reported_as_without_a_budget(tmp_path):
    generate(tmp_path / "full", steps=2000, cause="more_work", pattern="halo1d", style="function")
    thin(tmp_path / "full", tmp_path / "thin", SIZE)
    found, full = report(tmp_path / "thin"), report(tmp_path / "full")
    for key in ("findings", "ranks", "waits", "messages", "efficiency", "coverage", "notes"):
        assert found[key] == full[key]


def test_windows_of_one_length_lie_evenly_over_the_run(minute):
    found = report(minute[1])
    gaps = found["coverage"]["left_out"]
    windows = [(before["to_s"], after["from_s"]) for before, after in zip(gaps, gaps[1:])]
    assert 10 <= len(windows) <= 24
    period_s = windows[1][0] - windows[0][0]
    assert [start for start, _ in windows] == pytest.approx(
        [windows[0][0] + place * period_s for place in range(len(windows))], abs=1e-6)
    assert windows[0][0] < period_s and found["window_s"] - windows[-1][0] < 1.01 * period_s
    lengths_s = sorted(end - start for start, end in windows)
    assert lengths_s[len(windows) // 3] == pytest.approx(lengths_s[-1], abs=1e-6)


def test_the_time_profile_adds_up_to_the_true_time_in_calls(minute):
    truth, output = minute
    run(RANKSKEW, "merge", output)
    profile = table(next(output.iterdir()), "time_profile")
    assert list(profile.groupby("rank").size().between(64, 128)) == [True] * 4
    assert list(profile.groupby("rank")["mpi_ns"].sum()) == pytest.approx(
        [outcome.mpi_ns for outcome in truth.outcomes], rel=1e-3)
    assert_workers_agree(output, 3)


def test_paths_states_and_counters_have_the_course_that_they_have_in_the_full_trace(tmp_path):
    _, output = thinned(tmp_path, steps=12000, style="function", counters=True, cause="one_phase",
                        excess=2)
    full = output.with_name("full")
    assert_workers_agree(output, 3)
    pair = report(output, "--ranks", "1-2")["ranks"]
    for selected, whole in zip(pair, report(full)["ranks"][1:3], strict=True):
        assert_same_samples(selected, whole)
        assert selected["paths"] == whole["paths"]
    run(RANKSKEW, "merge", output)
    profile = table(output, "sample_profile").query("rank == 1")
    samples = table(full, "function_samples").query(f"rank == 1 and name == '{FUNCTIONS[0]}'")
    bins = profile[profile.name == FUNCTIONS[0]]
    true_ns = [samples.period_ns[samples.time_ns.between(start, end, "left")].sum()
               for start, end in zip(bins.start_ns, bins.end_ns)]
    assert 16 <= len(bins) <= 32 and list(bins.value) == pytest.approx(true_ns, rel=0.005)
    clock = profile.query("name == 'cpu_frequency'")
    assert list(clock.value) == pytest.approx([3e9] * len(bins), rel=1e-4)
    states = table(output, "time_profile").groupby("rank").running_ns.sum()
    spans = table(full, "thread_samples").query("name == 'running_time'")
    assert list(states) == pytest.approx(list(spans.groupby("rank").value.sum()), rel=1e-4)


def test_selections_and_predictions_speak_of_the_whole_run_or_of_their_rows(minute):
    _, output = minute
    full = output.with_name("full")
    pair, whole_pair = (report(path, "--ranks", "0-1")["findings"][0] for path in (output, full))
    assert pair["cost_s"] == pytest.approx(whole_pair["cost_s"], rel=0.02)
    since = f"{report(output)['window_s'] - 0.3}s"
    end, whole_end = (report(path, "--from", since) for path in (output, full))
    assert end["coverage"]["share"] == 1
    assert end["findings"][0]["cost_s"] == pytest.approx(whole_end["findings"][0]["cost_s"])
    predicted = [float(run(RANKSKEW, "whatif", path, "--even", "forces").stdout
                       .split("Predicted")[1].split()[0]) for path in (output, full)]
    assert predicted[0] == pytest.approx(predicted[1], rel=0.02)


def test_ranks_that_must_keep_less_keep_a_part_of_what_the_others_keep(minute, tmp_path):
    _, output = minute
    thin(output.with_name("full"), tmp_path, 2 * SIZE)
    smallest = rank_files(output)[0]
    (tmp_path / smallest.relative_to(output)).write_bytes(smallest.read_bytes())
    assert report(tmp_path)["coverage"]["share"] > 0.9 * report(output)["coverage"]["share"]


def test_a_kill_after_any_write_leaves_the_totals_of_a_whole_commit(tmp_path):
    generate(tmp_path / "full", ranks=1, steps=180000)
    (full,), copies = rank_files(tmp_path / "full"), tmp_path / "copies"
    copies.mkdir()
    run(program("thin"), SIZE, full, tmp_path / "whole.h5",
        env={"LD_PRELOAD": program("libcopier.so"), "COPIES": copies})
    killed = tmp_path / "killed" / full.relative_to(tmp_path / "full")
    killed.parent.mkdir(parents=True)
    counts = []
    for copy in sorted(copies.iterdir())[-70:]:
        copy.replace(killed)
        found = json.loads(run(RANKSKEW, "status", tmp_path / "killed", "--json").stdout)
        assert not [note for note in found["notes"] if "damaged" in note]
        counts.append(found["ranks"][0]["calls"]["MPI_Allreduce"]["count"])
    assert counts == sorted(counts) and counts[0] < counts[-1] == 180000


def test_an_export_tells_of_the_gaps_and_pairs_nothing_by_order(minute, tmp_path):
    result = run(RANKSKEW, "export", minute[1], "--format", "otf2", "-o", tmp_path / "trace",
                 "--from", f"{report(minute[1])['window_s'] - 0.1}s")
    assert "--budget kept only windows" in result.stdout + result.stderr
    printed = run("otf2-print", *tmp_path.glob("trace/*.otf2")).stdout
    assert "MPI_Allreduce" in printed and "MPI_COLLECTIVE_END" not in printed


def test_a_fleet_counts_the_loss_of_the_whole_run_and_the_rank_files_can_go(minute, tmp_path):
    thin(minute[1].with_name("full"), tmp_path, SIZE)
    before = report(tmp_path)
    run(RANKSKEW, "merge", tmp_path, "--clean")
    assert rank_files(tmp_path) == [] and report(tmp_path) == before
    kept, whole = (json.loads(run(RANKSKEW, "fleet", path, "--json").stdout)
                   for path in (tmp_path, minute[1].with_name("full")))
    assert kept["jobs"][0]["lost_node_hours"] == pytest.approx(
        whole["jobs"][0]["lost_node_hours"], rel=0.03)
    assert not [note for note in kept["notes"] if "has gaps" in note]
