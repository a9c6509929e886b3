"""Simulated jobs with one planted cause each, and balanced ones. The labels are the simulation's.

TEST_FIRST_SEED picks other jobs, and TEST_SEED_COUNT more of them. With -s the score is printed.
Tune on seeds below 50,000: the default ones are the gate, and are not to be studied.
"""
import os
import random
import re
import shutil
import statistics

import h5py
import pytest

from support.caller import notes_of
from support.product import report
from support.simulator import INIT_NS, Clock, Do, Rank, simulate
from support.synthetic import CPU_CAUSES, GPU_CAUSES, PATTERNS, STYLES, cured_run_ns, generate

FIRST_SEED = int(os.environ.get("TEST_FIRST_SEED", 50_000))
SEED_COUNT = int(os.environ.get("TEST_SEED_COUNT", 100))
PLANTS = [(cause, False) for cause in CPU_CAUSES] + [(cause, True) for cause in GPU_CAUSES]
# Of all ranks' time. A plant that costs less is drawn again.
SMALLEST_SHARE = 0.06


def draw_job(chance, on_gpu):
    pattern = chance.choice([name for name in PATTERNS if name != "none"])
    ranks = chance.choice([4, 6, 8, 12, 16, 24, 32, 64])
    longest_ns = chance.choice([500_000, 1_000_000, 3_000_000, 10_000_000])
    work_ns = [longest_ns] + [longest_ns * chance.uniform(0.1, 0.7)
                              for _ in range(chance.randrange(3))]
    chance.shuffle(work_ns)
    # A pipeline that is emptied at each step, or hardly filled, is serial whatever is planted.
    piped = pattern == "pipeline"
    ranks = min(ranks, 8) if piped else ranks
    return dict(
        seed=chance.randrange(2**30), ranks=ranks, pattern=pattern, work_ns=work_ns,
        ranks_per_node=chance.choice([count for count in (1, 2, 4, 8) if count < ranks]),
        steps=chance.randint(40, 120) + 200 * piped, blocking=chance.random() < 0.5,
        periodic=chance.random() < 0.5, allreduce=chance.random() < 0.4 and not piped,
        message_bytes=chance.choice([8, 4096, 100_000]), counters=chance.random() < 0.5,
        style="kernel" if on_gpu else chance.choice(STYLES[:3]),
        noise=chance.choice([0.002, 0.01, 0.02, 0.04]), butterfly=chance.random() < 0.5,
        latency_ns=chance.choice([1000, 2000, 10_000]), drift_ppm=chance.choice([0, 20, 100]))


def draw_planted(chance, cause, on_gpu):
    job = draw_job(chance, on_gpu)
    # Sharing takes two ranks on a node, and a barrier would make every stage of a pipeline serial.
    while (cause.startswith("shared") and job["ranks_per_node"] == 1
           or cause == "serialisation" and job["pattern"] == "pipeline"):
        job = draw_job(chance, on_gpu)
    whole_machine = cause.startswith(("shared", "slower"))
    count = 1 if job["ranks"] < 8 else chance.choice([1, 1, 2, 3])
    # A master has no work in which to plant anything.
    first = (job["pattern"] == "master_worker") * (job["ranks_per_node"] if whole_machine else 1)
    start = chance.uniform(0, 0.7)
    return dict(
        job, cause=cause, guilty=chance.sample(range(first, job["ranks"]), count),
        stage=(job["work_ns"].index(max(job["work_ns"])) if whole_machine
               else chance.randrange(len(job["work_ns"]))),
        excess=chance.uniform(0.15, 1.5) * (3 if cause == "one_phase" else 1),
        phase=(start, start + chance.uniform(0.1, 0.3)))


def plant(output, seed):
    chance = random.Random(seed)
    while True:
        options = draw_planted(chance, *PLANTS[seed % len(PLANTS)])
        truth = generate(None, **options)
        if truth.cost_ns >= SMALLEST_SHARE * sum(rank.end_ns - INIT_NS for rank in truth.outcomes):
            return generate(output, **options)


def fault_in(findings, truth):
    if not findings:
        return "no finding"
    first = findings[0]
    if first["kind"] != truth.kind:
        return "kind"
    # A single step's delay can vanish in the noise, so a moving straggler's list may differ a bit.
    allowed = len(truth.ranks) // 5 if truth.kind == "moving_straggler" else 0
    if len(set(first["ranks"]) ^ set(truth.ranks)) > allowed:
        return "ranks"
    if not any(first["cause"] == name or first["cause"].endswith(f"({name})")
               for name in truth.causes):
        return "cause"
    return None


def test_the_planted_cause_comes_first_and_its_saving_comes_true(output):
    faults, errors, confident_faults = [], [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + SEED_COUNT):
        truth = plant(output, seed)
        found = report(output)
        findings = found["findings"]
        faults.append(fault_in(findings, truth))
        for finding in findings:
            caused_s = sum(found["ranks"][rank]["caused_wait_s"] for rank in finding["ranks"])
            assert finding["cost_s"] <= caused_s + 1e-6 or finding["kind"].endswith("_bound")
        if faults[-1]:
            confident_faults += bool(findings) and findings[0]["confidence"] == "high"
        else:
            predicted_s = found["window_s"] - (findings[0]["saving_s"] or 0)
            errors.append(abs(predicted_s * 1e9 / cured_run_ns(truth.job) - 1))
        if faults[-1] or errors[-1] > 0.1:
            print(f"seed {seed}, {faults[-1] or f'off by {errors[-1]:.0%}'}: {truth.kind} in "
                  f"{truth.causes} on {truth.ranks} for {truth.cost_ns / 1e9:.3f} s", truth.job,
                  *(finding["text"] for finding in findings[:2]), sep="\n  ")
        shutil.rmtree(output)
    right, close = faults.count(None), sum(error <= 0.1 for error in errors)
    print(f"Of {SEED_COUNT}, {right} have the right kind, ranks and cause, and {confident_faults} "
          f"are wrong at high confidence. The cured run is predicted within "
          f"{statistics.median(errors):.1%} in the median, and within 10% in {close}")
    assert right >= 0.9 * SEED_COUNT and not confident_faults
    assert statistics.median(errors) <= 0.05 and close >= 0.9 * right


def test_balanced_jobs_raise_no_finding(output):
    alarms = []
    seeds = range(FIRST_SEED, FIRST_SEED + SEED_COUNT // 5)
    for seed in seeds:
        truth = generate(output, **draw_job(random.Random(f"balanced {seed}"), seed % 4 == 0))
        if findings := report(output)["findings"]:
            alarms.append(f"seed {seed}: {truth.job}\n  {findings[0]['text']}")
        shutil.rmtree(output)
    print(*alarms, f"{len(alarms)} of {len(seeds)} raise a finding", sep="\n")
    assert not alarms


def test_a_function_that_others_reach_by_other_calls_is_compared_by_its_samples(output):
    """All ranks begin alike. After the first steps, only rank 0 still calls from the same sites."""
    def step(rank):
        work = Do("work", name="compute_forces", amount=6e6 if rank == 0 else 3e6, size=100)
        if rank == 0:
            return [work, Do("MPI_Barrier", 1)]
        return [work, Do("MPI_Barrier", 1, last_step=19), Do("MPI_Barrier", 5, first_step=20)]
    simulate(output, [Rank(step(rank)) for rank in range(4)], [Clock()], 100,
             sample_period_ns=618_034)
    finding = report(output)["findings"][0]
    assert (finding["ranks"], finding["cause"]) == ([0], "compute_forces")
    times = re.search(r"spent ([\d.]+) ms in compute_forces \(.*\), against ([\d.]+) ms",
                      finding["text"])
    assert times, finding["text"]
    assert [float(time) for time in times.groups()] == pytest.approx([600, 300], rel=0.01)


@pytest.mark.parametrize("preemptions_hz, waiting, is_contended", [
    (100, 0.5, True), (100, 0, False), (500, 0, True)])
def test_starved_ranks_get_no_finding_for_a_small_imbalance(output, preemptions_hz, waiting,
                                                            is_contended):
    """Gauges of whole numbers stand in for the two counters' rates, so a half is a mean."""
    def step(rank):
        return [Do("work", amount=1.15e7 if rank == 1 else 1e7, size=100), Do("MPI_Barrier", 1),
                Do("sample", name="involuntary_context_switches", amount=preemptions_hz),
                Do("sample", name="cpu_wait_time", amount=0),
                Do("sample", name="cpu_wait_time", amount=waiting > 0)]
    simulate(output, [Rank(step(rank)) for rank in range(4)], [Clock()], 50)
    found = report(output)
    assert ("compete for CPUs" in notes_of(found)) == is_contended
    assert [finding["ranks"] for finding in found["findings"]] == ([] if is_contended else [[1]])


@pytest.mark.parametrize("percent_on_cpu, steps, is_found", [
    (100, 50, True), (25, 50, False), (100, 10, False)], ids=["computes", "starves", "few_samples"])
def test_starved_ranks_get_a_finding_for_a_lead_in_cpu_time(output, percent_on_cpu, steps,
                                                            is_found):
    """Rank 1 takes 4 ms for what takes the others 1, which costs 5% of the time of all."""
    def step(rank):
        amount, size = (4e6, percent_on_cpu) if rank == 1 else (1e6, 100)
        return [Do("work", name="build_lists", amount=4e7, size=100), Do("MPI_Barrier", 1),
                Do("work", name="compute_forces", amount=amount, size=size), Do("MPI_Barrier", 5),
                Do("sample", name="involuntary_context_switches", amount=500)]
    simulate(output, [Rank(step(rank)) for rank in range(4)], [Clock()], steps,
             sample_period_ns=618_034)
    found = report(output)
    assert "compete for CPUs" in notes_of(found)
    assert [(finding["ranks"], finding["cause"], finding["cost_s"])
            for finding in found["findings"]] == [
        ([1], "compute_forces", pytest.approx(3 * 0.003 * steps, rel=0.02))] * is_found


@pytest.mark.parametrize("others_on_cpu, ranks", [(100, [[0, 1]]), (80, [])])
def test_a_starved_half_that_keeps_up_is_named_only_if_the_rest_have_their_cpus(
        output, others_on_cpu, ranks):
    def step(rank):
        on_cpu = 50 if rank < 2 else others_on_cpu
        return [Do("work", name="compute_forces", amount=1e7, size=on_cpu),
                Do("MPI_Barrier", 1), Do("sample", name="cpu_wait_time", amount=0),
                Do("sample", name="cpu_wait_time", amount=rank < 2)]
    simulate(output, [Rank(step(rank)) for rank in range(4)], [Clock()], 50,
             sample_period_ns=618_034, states=True)
    found = report(output)
    assert "compete for CPUs" in notes_of(found)
    assert [(finding["kind"], finding["ranks"]) for finding in found["findings"]] == [
        ("preempted", some) for some in ranks]


def finding_on_gpus(output, odd_step, usual_step):
    """Four ranks with a GPU each, of which rank 1 is the odd one."""
    simulate(output, [Rank([*(odd_step if rank == 1 else usual_step), Do("gpu_wait"),
                            Do("MPI_Barrier", 1)], gpu=rank) for rank in range(4)], [Clock()], 50)
    finding = report(output)["findings"][0]
    assert finding["ranks"] == [1]
    return finding["text"]


def launch(name, duration_ns, items=2**20):
    return Do("launch", name=name, amount=duration_ns, size=items)


def test_kernels_of_equal_length_are_not_said_to_have_harder_data(output):
    """The odd rank does not work while its kernels run."""
    kernels = [launch("first", 3e6), launch("second", 2e6)]
    work = Do("work", amount=2e6, size=100)
    assert "data make more work" not in finding_on_gpus(output, [work, *kernels], [*kernels, work])


@pytest.mark.parametrize("odd_step, words", [
    ([launch("solve", 4e6, 2**22)], "grids 4.0 times as large"),
    ([launch("solve", 4e6)], "Fewer launches or smaller grids take 2.00 times"),
    ([launch("solve", 2e6, 2**19)] * 2, "Fewer launches or smaller grids take 2.00 times"),
    ([launch("solve", 2e6)] * 2, "The same launches and grids take 2.00 times")])
def test_launches_and_grids_are_told_as_they_were(output, odd_step, words):
    assert words in finding_on_gpus(output, odd_step, [launch("solve", 1e6)] * 2)


def test_several_slower_devices_are_not_told_as_one(output):
    generate(output, style="kernel", cause="slower_device", guilty=(1, 5, 6))
    assert "(node0 0000:12:00.0 and 2 more)" in report(output)["findings"][0]["text"]


def test_several_slower_nodes_are_not_told_as_one(output):
    def step(is_slow):
        return [Do("sample", name="cpu_frequency", amount=2e9 if is_slow else 3e9),
                Do("work", amount=3e6 if is_slow else 2e6, size=100), Do("MPI_Barrier", 1)]
    simulate(output, [Rank(step(2 <= rank < 6), node=rank // 2) for rank in range(12)],
             [Clock()] * 6, 50)
    assert "a slower node (node1 and 1 more)" in report(output)["findings"][0]["text"]


def test_the_evidence_is_given_as_numbers(output):
    def step(rank):
        return [launch("solve", 3e6 if rank == 1 else 2e6), Do("gpu_wait"), Do("MPI_Barrier", 1),
                Do("sample", name="gpu_power", amount=300 if rank == 1 else 450)]
    simulate(output, [Rank(step(rank), gpu=rank) for rank in range(4)], [Clock()], 50)
    planted = {"kernel_time_s": 0.15, "others_kernel_time_s": 0.1, "launches": 50,
               "others_launches": 50, "grid_items": 2**20, "gpu_power_w": 300,
               "others_gpu_power_w": 450}
    for options, share in (((), "share_of_job"), (("--ranks", "0,2"), "share_of_selection")):
        [finding] = report(output, *options)["findings"]
        assert (finding["rule"], finding["when"]) == ("longer_kernels", "always")
        evidence = finding["evidence"]
        assert {key: evidence[key] for key in planted} == pytest.approx(planted, rel=0.01)
        # Each rank but the late one waits for a third of the run.
        assert evidence[share] == pytest.approx(1 / 3 if options else 1 / 4, rel=0.05)


def test_a_job_file_without_evidence_keeps_its_findings(output):
    generate(output, cause="more_work")
    [finding] = report(output)["findings"]
    with h5py.File(output / "job.h5", "r+") as file:
        del file["evidence"], file["findings/rule"], file["findings/when"]
    assert report(output / "job.h5")["findings"] == [
        dict(finding, rule=None, when=None, evidence=None)]
