"""Each kind of finding on a simulated job, with its saving held against a run of the cure."""
import pytest

from support.jobfile import assert_workers_agree
from support.product import RANKSKEW, report, run
from support.simulator import COLLECTOR, EXCLUSIVE, Clock, Do, Rank, simulate
from support.synthetic import generate, run_ns
from support.waiting import WINDOW

MS = 1_000_000
STEPS = 40
MEET = Do("MPI_Barrier", ("main:9",))


def work(path, ms, on_cpu=100, **options):
    frames = tuple(path.split()) if isinstance(path, str) else path
    return Do("work", name=frames, amount=ms * MS, size=on_cpu, **options)


def play(output, step_of_rank, size=4, steps=STEPS, **options):
    """Returns the run's time."""
    ranks = [Rank(step_of_rank(rank), affinity=str(rank)) for rank in range(size)]
    options = {"sample_period_ns": 61_803, "states": True, **options}
    return run_ns(simulate(output, ranks, [Clock()], steps, **options)[0]) / 1e9


def verdicts(found):
    return [(finding["kind"], finding["ranks"], finding["cause"]) for finding in found["findings"]]


def only_finding(output, ill, cured, **options):
    play(output, ill, **options)
    found = report(output)
    finding, = found["findings"]
    assert found["window_s"] - finding["saving_s"] == pytest.approx(play(None, cured, **options),
                                                                    rel=0.05), finding["text"]
    assert_workers_agree(output, 2)
    return finding


def even(rank):
    return [work("main solve", 2), MEET]


@pytest.mark.parametrize("delay, kind, cause, when", [
    (work("main load", 1, sleeps=True), "blocked", "load", "always"),
    (work("main load", 8, sleeps=True, first_step=10, last_step=14), "blocked", "load", "phase"),
    (work(("main", "solve", COLLECTOR), 1), "garbage_collection", COLLECTOR, "always"),
    (work("main solve", 1, on_cpu=1), "preempted", "the program's own code", "always"),
])
def test_a_rank_that_is_kept_from_its_work_has_no_more_of_it(output, delay, kind, cause, when):
    finding = only_finding(output, lambda rank: [delay] * (rank == 2) + even(rank), even)
    assert (finding["kind"], finding["ranks"], finding["cause"], finding["when"],
            finding["confidence"]) == (kind, [2], cause, when, "high")
    assert "balancing" not in finding["next_step"]


def test_collections_at_different_steps(output):
    def step(rank, length_ms=2, by_lot=True):
        return [work(("main", COLLECTOR), length_ms, by_lot=by_lot), *even(rank)]
    finding = only_finding(output, step, lambda rank: step(rank, 0.5, False))
    assert (finding["kind"], finding["when"]) == ("garbage_collection", "moving")


def test_all_ranks_that_collect_are_named_though_only_the_slowest_makes_others_wait(output):
    def step(rank):
        return [work(("main", COLLECTOR), 6 + rank / 4, first_step=at, last_step=at)
                for at in range(rank % 2 * 2, STEPS, 4)] + even(rank)
    play(output, step, size=6)
    assert verdicts(report(output)) == [("garbage_collection", list(range(6)), COLLECTOR)]


def test_work_that_moves_is_named_and_not_the_longer_work_beside_it(output):
    finding = only_finding(output, lambda rank: [work("main front", 2, by_lot=True), *even(rank)],
                           lambda rank: [work("main front", 0.5), *even(rank)])
    assert (finding["kind"], finding["cause"]) == ("moving_straggler", "front")


def test_ranks_that_are_all_bound_to_one_core(output):
    simulate(output, [Rank([work("main solve", 4, on_cpu=50), MEET], affinity="3")] * 2, [Clock()],
             STEPS, states=True)
    finding, = report(output)["findings"]
    assert (finding["kind"], finding["ranks"], finding["saving_s"]) == (
        "shared_core", [0, 1], pytest.approx(STEPS * 0.002, rel=0.02))


def test_more_work_on_crowded_cpus_is_still_more_work(output):
    play(output, lambda rank: [work("main solve", 6 if rank == 1 else 3, on_cpu=25), MEET])
    assert verdicts(report(output)) == [("more_work", [1], "solve")]


def test_without_states_or_samples_nothing_is_supposed(output):
    generate(output, cause="more_work", states=False)
    finding, = report(output)["findings"]
    assert (finding["kind"], finding["ranks"], finding["confidence"]) == ("unexplained", [1], "low")
    assert "states of threads" in finding["next_step"]


def test_a_small_lead_in_all_functions_may_be_a_slower_core(output):
    play(output, lambda rank: [work(f"main {name}", ms * (1.12 if rank == 1 else 1))
                               for name, ms in (("solve", 3), ("update", 1))] + [MEET])
    finding, = report(output)["findings"]
    assert (finding["kind"], finding["rule"]) == ("unexplained", "slower_throughout")


def test_one_cause_in_many_functions_is_one_finding_with_all_of_its_waiting(output):
    def step(scale):
        return [do for stage in range(3) for do in (
            work(f"main advance stage_{stage}", scale), Do("MPI_Barrier", (f"main:{stage + 1}",)))]
    finding = only_finding(output, lambda rank: step(1 + 2 * (rank == 0)), lambda rank: step(1.5))
    assert (finding["kind"], finding["ranks"], finding["cause"]) == ("more_work", [0], "advance")
    assert finding["cost_s"] == pytest.approx(report(output)["ranks"][0]["caused_wait_s"],
                                              rel=0.001)


def test_two_causes_on_one_rank_share_its_waiting_and_have_a_joint_saving(output):
    play(output, lambda rank: [work("main load", 2, sleeps=True), work("main solve", 1.5)]
         * (rank == 0) + even(rank))
    found = report(output)
    assert verdicts(found) == [("blocked", [0], "load"), ("more_work", [0], "solve")]
    assert [finding["cost_s"] for finding in found["findings"]] == pytest.approx(
        [3 * STEPS * 0.002, 3 * STEPS * 0.0015], rel=0.02)
    cured_s = play(None, lambda rank: [work("main solve", 2 + 1.5 / 4), MEET])
    assert found["window_s"] - found["joint_saving_s"] == pytest.approx(cured_s, rel=0.05)
    assert "All cures together" in run(RANKSKEW, "report", output).stdout


@pytest.mark.parametrize("sleeps", [False, True])
def test_the_stages_of_a_pipeline_are_compared_by_function(tmp_path, sleeps):
    def stage(rank, last_ms):
        def direction(name, source, target):
            return [*[Do("MPI_Recv", (f"main:{4 + target - rank}",), 0, source)]
                    * (0 <= source < 4),
                    work(f"main {name}", last_ms if rank == 3 else 1, sleeps=sleeps),
                    *[Do("MPI_Send", (f"main:{8 + target - rank}",), 0, target, size=8)]
                    * (0 <= target < 4)]
        return direction("forward", rank - 1, rank + 1) * 8 + direction(
            "backward", rank + 1, rank - 1) * 8 + [MEET]

    def blamed(name, last_ms):
        play(tmp_path / name, lambda rank: stage(rank, last_ms), steps=10)
        return {(kind, *ranks) for kind, ranks, _ in verdicts(report(tmp_path / name))
                if kind not in ("unexplained", "serialisation")}

    assert blamed("even", 1) == set()
    assert blamed("long", 2) == {("blocked" if sleeps else "more_work", 3)}


def test_the_holder_of_a_lock_is_named(output):
    def step(rank, holds=True):
        tile = [work("main tile", 2)]
        locked = [Do("MPI_Win_lock", 2, EXCLUSIVE, 0, blocks=True),
                  Do("MPI_Put", 4, peer=0, size=64), *tile * (holds and rank == 1),
                  Do("MPI_Win_unlock", 3, peer=0)]
        return [*(Do(verb, 1, last_step=0) for verb in WINDOW), MEET,
                *([work("main prepare", 0.1)] + locked + tile if rank == 0
                  else locked + tile * (not holds))]
    finding = only_finding(output, step, lambda rank: step(rank, False), size=2)
    assert (finding["kind"], finding["ranks"], finding["cause"]) == ("lock", [1], "tile")


@pytest.mark.parametrize("size, pairs_ms, best", [(8, 10, 3), (2, 2, 1)])
def test_roles_get_the_best_split(output, size, pairs_ms, best):
    def step(rank, meshes=1):
        role, ms = ("mesh", 6 / meshes) if rank < meshes else ("pairs", pairs_ms / (size - meshes))
        return [work(f"main {role}_loop {role}", ms),
                Do("MPI_Barrier", ("main", f"{role}_loop", f"{role}_exchange"))]
    finding = only_finding(output, step, size=size, cured=(lambda rank: step(rank, best))
                           if best > 1 else lambda rank: [work("main both", 4), MEET])
    assert (finding["kind"], finding["ranks"], finding["cause"]) == ("roles", [0], "mesh")
    assert finding["evidence"]["best_ranks"] == best


@pytest.mark.parametrize("kind, calls, size_bytes", [("latency_bound", 100, 8),
                                                     ("bandwidth_bound", 2, 2**22)])
def test_a_job_that_is_bound_by_its_transfers(output, kind, calls, size_bytes):
    transfers = [Do("MPI_Allreduce", ("main", "exchange:4"), size=size_bytes)] * calls
    finding = only_finding(output, lambda rank: [work("main solve", 0.3), *transfers],
                           lambda rank: [work("main solve", 0.3)], latency_ns=100_000 // calls * 3)
    assert (finding["kind"], finding["path"]) == (kind, ["main", "exchange"])
    assert (finding["evidence"]["calls"], finding["evidence"]["call_size_bytes"]) == (
        STEPS * calls, size_bytes)


def test_noise_is_said_once_and_blames_no_function(output):
    def step(rank):
        return [do for stage in range(3) for do in (
            work(f"main stage_{stage}", 1), Do("MPI_Barrier", (f"main:{stage + 1}",)))]
    play(output, step, size=16, noise=0.12)
    found = report(output)
    assert verdicts(found) == [("noise", list(range(16)), "the program's own code")]
    assert found["window_s"] - found["findings"][0]["saving_s"] == pytest.approx(
        play(None, step, size=16), rel=0.05)


def test_noise_in_a_job_of_calls_says_how_much_of_its_time_is_in_calls(output):
    def step(rank):
        return [do for stage in range(3) for do in (
            work(f"main stage_{stage}", 1),
            Do("MPI_Allreduce", (f"main:{stage + 1}",)))]
    play(output, step, size=16, noise=0.3, latency_ns=100_000)
    found = report(output)
    (noise,) = [finding for finding in found["findings"] if finding["kind"] == "noise"]
    evidence = noise["evidence"]
    assert evidence["time_s"] - evidence["time_in_calls_s"] == pytest.approx(
        3 * STEPS * 1e-3, rel=0.05)
    assert evidence["time_in_calls_s"] > evidence["time_s"] / 20 and "and in calls" in noise["text"]


def test_the_saving_of_noise_leaves_out_that_of_a_straggler(output):
    def step(rank):
        return [work("main load", 1.5, sleeps=True)] * (rank == 3) + [
            do for stage in range(4) for do in (
                work(f"main stage_{stage}", 1), Do("MPI_Barrier", (f"main:{stage + 1}",)))]
    play(output, step, size=16, noise=0.15)
    found = report(output)
    noise, = (finding for finding in found["findings"] if finding["kind"] == "noise")
    assert found["window_s"] - noise["saving_s"] == pytest.approx(play(None, step, size=16),
                                                                  rel=0.05)


@pytest.mark.parametrize("sick_step, kind", [([work("main task", 2, on_cpu=50)], "preempted"),
                                             ([work("main task", 2)], "unexplained")])
def test_a_sick_rank_that_takes_fewer_tasks(output, sick_step, kind):
    def step(rank):
        tasks = sick_step * 2 if rank == 3 else [work("main task", 1)] * 4
        return [do for task in tasks for do in (
            Do("begin", name="task"), task, Do("end", name="task"))] + [MEET]
    play(output, step)
    finding, = report(output)["findings"]
    assert (finding["kind"], finding["ranks"]) == (kind, [3])
    # 14 tasks on 4 healthy ranks.
    assert finding["saving_s"] == pytest.approx(STEPS * (0.004 - 0.0035), rel=0.05)


@pytest.mark.parametrize("spare_gpus", [(), (1, 2, 3)])
def test_all_ranks_on_one_gpu_is_a_finding_if_others_idle(output, spare_gpus):
    step = [Do("launch", name="solve", amount=MS, size=64), Do("gpu_wait")]
    simulate(output, [Rank(step, spare_gpus=spare_gpus) for _ in range(4)], [Clock()], STEPS)
    assert [(finding["kind"], finding["ranks"], finding["evidence"]["idle_devices"])
            for finding in report(output)["findings"]] == [
                ("shared_gpu", [0, 1, 2, 3], 3)] * bool(spare_gpus)


def test_a_healthy_job_is_told_where_its_time_goes(output):
    play(output, lambda rank: [work("main solve", 3), work("main update", 1), MEET])
    text = " ".join(run(RANKSKEW, "report", output).stdout.split())
    assert "No finding" in text and "75% of the sampled work is in solve and 25% in update" in text
    assert "rankskew itself" not in text


def test_time_inside_rankskew_is_stated_and_is_nobodys_work(output):
    play(output, lambda rank: [work("main solve librankskew.so", 1 if rank == 1 else 0.2),
                               *even(rank)])
    finding, = report(output)["findings"]
    assert (finding["kind"], finding["ranks"]) == ("tracer", [1])
    assert "rankskew itself took 13%" in run(RANKSKEW, "report", output).stdout
