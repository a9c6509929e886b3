"""Comparisons of LAMMPS, and of simulated jobs whose differences are planted."""
import json
import shutil
import sys

import h5py
import pytest

from support.otf2 import Archive
from support.product import RANKSKEW, SOURCE, mpirun, need, report, run, traced
from support.simulator import Clock, Do, Rank, simulate
from support.synthetic import generate

STEPS = 50
STEP_NS = 1_370_000  # out of step with the samples
WORK_S = STEPS * STEP_NS / 1e9


def compare(*arguments):
    return json.loads(run(RANKSKEW, "compare", *arguments, "--json").stdout)


def text(*arguments):
    return run(RANKSKEW, "compare", *arguments, env={"COLUMNS": 100}).stdout


def change(result, name):
    return next(found for found in result["changes"] if found["name"].startswith(name))


def parts(result):
    return {part["part"]: part["change_s"] for part in result["parts"]}


@pytest.fixture
def job(tmp_path):
    def make(name, **options):
        generate(tmp_path / name, **{
            "steps": STEPS, "noise": 0, "work_ns": (STEP_NS,), **options})
        return tmp_path / name
    return make


@pytest.fixture(scope="module")
def slabs(tmp_path_factory):
    need(shutil.which("lmp"), "LAMMPS is not installed")
    outputs = [tmp_path_factory.mktemp("slab") for _ in range(2)]
    for balance, output in zip(("never", "once"), outputs):
        run(*mpirun(2, *traced(output, "lmp", "-in", SOURCE / "examples" / "in.slab", "-log",
                               "none", "-var", "balance", balance, "-var", "steps", 200)))
    return outputs


def test_balancing_lammps_halves_the_slowest_ranks_forces(slabs):
    """Wall time depends on who else runs, so this goes by shares, and by samples of CPU time."""
    result = compare(*slabs)
    before, after = (result[side]["efficiency"]["load_balance"] for side in "ab")
    assert before < 0.6 and after > before + 0.15
    forces = change(result, "LAMMPS_NS::PairLJCut::compute")
    assert forces["a"]["max_s"] == pytest.approx(2 * forces["a"]["mean_s"], rel=0.05)
    assert forces["b"]["max_s"] < 1.5 * forces["b"]["mean_s"]
    assert forces == next(found for found in result["changes"] if found["kind"] == "function")
    assert sum(parts(result).values()) == pytest.approx(
        result["b"]["window_s"] - result["a"]["window_s"])
    if result["speedup"] > 1.05 and parts(result)["imbalance"] == min(parts(result).values()):
        assert result["within_noise"] or "imbalance fell" in result["headline"]
    for side, output in zip("ab", slabs):
        own, reported = result[side]["efficiency"], report(output)["efficiency"]
        assert own == pytest.approx({name: reported[name] for name in own})


def test_the_rank_of_lammps_with_the_atoms_computes_what_the_other_does_not(slabs):
    result = compare(slabs[0], "--ranks", 0, "--against", 1)
    cause = next(cause for cause in result["causes"] if cause["kind"] == "running")
    assert cause["path"][-1].startswith("LAMMPS_NS::PairLJCut::compute") and cause["change_s"] < 0
    assert any(frame.startswith("LAMMPS_NS::Verlet::run") for frame in cause["path"])
    assert "B (rank 1) works" in result["headline"] and "less per rank" in result["headline"]


def test_lammps_reads_back_from_otf2_with_the_reports_counts(slabs, output):
    run(RANKSKEW, "export", slabs[1], "--format", "otf2", "-o", output)
    archive, figures = Archive(output), report(slabs[1])
    archive.check_matching()
    assert len(archive.sent) == sum(pair["count"] for pair in figures["messages"])
    assert sum(sent.length for sent, _ in archive.sent) == sum(
        pair["bytes"] for pair in figures["messages"])
    assert sum(visit.calls for visit in archive.visits) == sum(
        call["count"] for rank in figures["ranks"] for call in rank["calls"].values())


@pytest.mark.parametrize("style, kind, name", [("region", "region", "forces"),
                                               ("function", "function", "compute_forces"),
                                               ("kernel", "kernel", "force_kernel")])
def test_the_first_line_gives_the_gain_and_its_source(job, style, kind, name):
    before, after = job("a", style=style, cause="more_work", excess=1), job("b", style=style)
    result = compare(before, after)
    assert result["speedup"] == pytest.approx(2, rel=0.03)
    assert result["source"] == {"part": "imbalance", "kind": kind, "name": name}
    assert parts(result) == pytest.approx(
        {"work": -WORK_S / 8, "imbalance": -WORK_S * 7 / 8, "communication": 0}, abs=5e-4)
    assert change(result, name)["max_change_s"] == pytest.approx(-WORK_S, rel=0.15)
    first = " ".join(text(before, after).split("\n\n")[0].split())
    assert first == result["headline"] and f"{result['speedup']:.2f} times faster" in first
    assert "imbalance fell" in first and name in first
    assert "times slower" in compare(after, before)["headline"]


def test_slower_work_and_a_slower_network_are_told_apart(job):
    base = job("a", work_ns=(1e6, 1e6))
    result = compare(base, job("b", work_ns=(1e6, 3e6)))
    assert result["source"] == {"part": "work", "kind": "region", "name": "neighbours"}
    assert result["changes"][0]["name"] == "neighbours"
    assert result["changes"][0]["mean_change_s"] == pytest.approx(STEPS * 2e-3, rel=0.01)
    result = compare(base, job("c", work_ns=(1e6, 1e6), latency_ns=500_000))
    assert result["source"] == {"part": "communication", "kind": "call", "name": "MPI_Allreduce"}
    result = compare(base, base)
    assert "about as long" in result["headline"] and result["source"]["name"] is None


def test_runs_of_different_sizes_are_compared_by_rank_and_by_node_time(job):
    jobs = job("a", ranks=4, work_ns=(2e6,)), job("b", ranks=16, work_ns=(1e6,))
    result = compare(*jobs)
    assert result["speedup"] == pytest.approx(2, rel=0.03)
    assert result["b"]["node_s"] / result["a"]["node_s"] == pytest.approx(2, rel=0.03)
    calls = change(result, "MPI_Allreduce")
    assert calls["a"]["count"] == calls["b"]["count"] == STEPS
    assert "sizes differ" in text(*jobs)


def test_groups_show_what_only_one_does(job):
    output = job("a", pattern="master_worker")
    result = compare(output, "--ranks", 0)
    assert (result["mode"], result["b"]["ranks"], result["speedup"]) == (
        "groups", [*range(1, 8)], None)
    assert change(result, "forces")["a"] is None
    assert change(result, "MPI_Send")["a"]["count"] == 7 * STEPS
    assert "Only in B: forces" in text(output, "--ranks", 0, "--against", "1-3")


def test_other_gpu_code_and_a_slower_clock_are_shown(job):
    odd = job("a", style="kernel", cause="different_code")
    [rebuilt] = compare(odd, "--ranks", 1)["code_objects"]
    assert rebuilt["change"] == "rebuilt" and rebuilt["a"]["hash"] != rebuilt["b"]["hash"]
    assert compare(odd, "--ranks", 0, "--against", 2)["code_objects"] == []
    slow = job("b", cause="slower_node", guilty=[5])
    assert {found["change"] for found in compare(odd, slow)["code_objects"]} == {"only_a"}
    assert "only in A" in text(odd, slow)
    [clock] = compare(slow, "--ranks", "0-3")["counters"]
    assert (clock["a"], clock["b"]) == pytest.approx((3e9, 2e9))


def sampling(output, *turns):
    """Each turn is one rank's readings of the GPU that they share: its steps, names and value."""
    simulate(output, [
        Rank([Do("sample", name=name, amount=value, first_step=first, last_step=last)
              for name in names] + [Do("launch", name="kernel", amount=1e6, size=64),
                                    Do("work", amount=1e8, size=100)])
        for first, last, names, value in turns], [Clock()], 10)
    return output


def test_a_turn_at_a_shared_counter_weighs_as_much_as_it_lasted(output):
    sampling(output, (0, 2, ["gpu_power"], 100), (3, 9, ["gpu_power"], 300))
    [power] = compare(output, output)["counters"]
    assert power["a"] == pytest.approx(250, rel=1e-3)
    assert "gpu_power, W, device-wide" in text(output, output)


def test_counters_that_are_left_out_are_counted(output):
    sampling(output, (0, 9, [f"counter{number}" for number in range(7)], 1))
    assert "and 3 more, shown by --all" in text(output, output).split("Counters")[1]


def test_a_rebuilt_kernel_shows_its_registers(job):
    before = job("a", style="kernel", ranks=2)
    after = job("b", style="kernel", ranks=2, cause="different_code", guilty=[0, 1])
    report(after)
    with h5py.File(after / "job.h5", "r+") as file:
        file["symbols/vector_registers"][0] = 128
    assert compare(before, after / "job.h5")["kernel_resources"] == [
        {"kernel": "force_kernel", "resource": "vector_registers", "a": 32, "b": 128}]
    assert "vector_registers from 32 to 128 in force_kernel" in text(before, after / "job.h5")


def test_each_side_has_its_own_step(job):
    job("a", seed=1, work_ns=(3 * STEP_NS,))
    output = job("a", seed=2)
    result = compare(output, "--step", "synthetic.1", "--against-step", "synthetic.2")
    assert result["speedup"] == pytest.approx(3, rel=0.03)
    assert "--against-step picks" in run(RANKSKEW, "compare", output, output).stderr


def test_a_partial_job_is_labelled_and_claims_no_gain(job):
    jobs = job("a"), job("b", steps=STEPS // 2, killed=(3,))
    result = compare(*jobs)
    assert (result["complete"], result["speedup"], result["b"]["complete"]) == (False, None, False)
    assert text(*jobs).startswith("PARTIAL") and "faster" not in text(*jobs)


def test_functions_that_one_side_did_not_sample_are_not_called_gone(job):
    result = compare(job("a", style="function"), job("b", style="stretch"))
    assert "function" not in {found["kind"] for found in result["changes"]}
    assert any("Only A has function samples" in note for note in result["notes"])


def test_one_rank_without_mpi_and_a_hostile_name(tmp_path):
    name = '\x1b[2J"</script>\\'
    plain, marked = tmp_path / "plain \udcff", tmp_path / "marked"
    run(*traced(plain, sys.executable, "-c", "import time; time.sleep(1.1)"))
    simulate(marked, [Rank([Do("begin", name=name), Do("work", amount=1e11, size=100),
                            Do("end", name=name)])], [Clock()], 1)
    assert compare(plain, marked)["source"]["name"] == name
    assert "Parallel efficiency" not in text(plain, marked)
    assert "Load balance" in text(plain, marked)
    assert "\x1b" not in text(plain, marked, "--all") and "\\x1b[2J" in text(plain, marked)


@pytest.mark.parametrize("options, status, words", [
    ([], 2, "nothing to compare"),
    (["--ranks", "0-3", "--against", "3-5"], 2, "rank 3 is in both"),
    (["--ranks", "0-7"], 2, "leaves no rank"),
    (["--ranks", "0", "--against", "8"], 2, "no rank 8"),
    (["--ranks", "3-1"], 2, "--ranks"),
    (["--against-run", "x"], 2, "--against-run"),
    (["nowhere"], 1, "cannot read nowhere"),
])
def test_bad_input_is_named(job, options, status, words):
    assert words in run(RANKSKEW, "compare", job("a", steps=2), *options, status=status).stderr
