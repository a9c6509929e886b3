"""Every evidence button of every kind of finding, held against the JSON report."""
import re
import sys

import pytest

from support import waiting
from support.browser import running_browser
from support.budget import thin
from support.product import RANKSKEW, SOURCE, mpirun, program, report, run, traced, wait_until
from support.simulator import COLLECTOR, EXCLUSIVE, Clock, Do, Rank, simulate
from support.synthetic import generate
from test_causes_kinds import MEET, even, play, work
from test_hangs import has_settled, running, status_once
from test_html import amount, open_report

LATE_THEN_DEADLOCKED = """
import signal, time
from mpi4py import MPI
for step in range(10):
    time.sleep(0.05 * MPI.COMM_WORLD.rank)
    MPI.COMM_WORLD.Barrier()
signal.alarm(2)
MPI.COMM_WORLD.Recv(bytearray(1), 1 - MPI.COMM_WORLD.rank)
"""
TIME = r"([\d.]+ [mµ]?s)\b"
# What each of a finding's buttons brings up.
PRESS_ALL = """
const texts = (root, selector) => [...root.querySelectorAll(selector)].map((at) => at.textContent);
return [...document.querySelectorAll(`#finding-${arguments[0]} [data-place]`)].map((button) => {
    button.click();
    const proof = document.querySelector('.proof');
    const host = proof.parentElement;
    const {top} = proof.getBoundingClientRect();
    return [button.dataset.place, {
        proof: proof.textContent, host: host.id, suspects: texts(host, '.suspect'),
        is_met: document.activeElement === proof && top > 0 && top < innerHeight,
        rows: [...host.querySelectorAll('tr.evidence')].map((row) => texts(row, 'td')),
        charts: texts(host, '.chart.evidence h3'), caption: texts(host, '.caption').join(' ')}];
});"""


@pytest.fixture(scope="module")
def browser():
    """A small window takes less time to paint."""
    with running_browser("500,600") as driver:
        yield driver


def planted(cause, **options):
    return lambda output: generate(output, ranks=4, ranks_per_node=2, steps=20, cause=cause,
                                   **{"excess": 1, **options})


def played(step, **options):
    return lambda output: play(output, step, **{"steps": 20, **options})


def delayed(*delay):
    return played(lambda rank: [*delay] * (rank == 2) + even(rank))


def transfers(calls, size_bytes):
    return played(lambda rank: [work("main solve", 0.3), *[
        Do("MPI_Allreduce", ("main", "exchange:4"), size=size_bytes)] * calls],
        latency_ns=300_000 // calls)


def locking(rank):
    tile = [work("main tile", 2)]
    locked = [Do("MPI_Win_lock", 2, EXCLUSIVE, 0, blocks=True), Do("MPI_Put", 4, peer=0, size=64),
              *tile * rank, Do("MPI_Win_unlock", 3, peer=0)]
    return [*(Do(verb, 1, last_step=0) for verb in waiting.WINDOW), MEET,
            *(locked if rank else [work("main prepare", 0.1), *locked, *tile])]


def in_role(rank):
    role, ms = ("pairs", 1.5) if rank else ("mesh", 6)
    return [work(f"main {role}_loop {role}", ms),
            Do("MPI_Barrier", ("main", f"{role}_loop", f"{role}_exchange"))]


def in_stages(rank):
    return [do for stage in range(3) for do in (
        work(f"main stage_{stage}", 1), Do("MPI_Barrier", (f"main:{stage + 1}",)))]


def with_idle_team(rank):
    return [work("main serial", 10), work("libgomp.so.1 loop", 0.5, peer=1),
            work("libgomp.so.1", 3, peer=1, sleeps=True), MEET]


def hanging(scene):
    def stage(output):
        with running(output, 3, program("hanging.openmpi"), scene, output.parent):
            wait_until(lambda: len(list(output.parent.glob("[0-9]*"))) == 3, "the scene has begun")
            status_once(output, has_settled)
    return stage


# For each kind: how to stage it, and the button that must come first.
SCENES = {
    "more_work": (delayed(work("main solve", 2)), "totals"),
    "one_phase": (planted("one_phase", excess=3), "heat"),
    "moving_straggler": (planted("moving_straggler"), "heat"),
    "serialisation": (planted("serialisation"), "timeline"),
    "shared_core": (planted("shared_core"), "ranks"),
    "slower_node": (planted("slower_node", counters=True), "counters"),
    "slower_device": (planted("slower_device", style="kernel", counters=True), "totals"),
    "shared_gpu": (planted("shared_gpu", style="kernel"), "devices"),
    "different_code": (planted("different_code", style="kernel"), "code"),
    "unexplained": (planted("more_work", states=False), "timeline"),
    "blocked": (delayed(work("main load", 1, sleeps=True)), "timeline"),
    "io": (delayed(work("main save libc.so.fsync", 1, sleeps=True)), "timeline"),
    "preempted": (delayed(work("main solve", 1, on_cpu=1)), "ranks"),
    "garbage_collection": (delayed(work(("main", "solve", COLLECTOR), 1)), "flame"),
    "tracer": (delayed(work("main solve librankskew.so", 1)), "timeline"),
    "noise": (played(in_stages, size=16, noise=0.12), "heat"),
    "thread_imbalance": (played(with_idle_team, size=2), "flame"),
    "roles": (played(in_role, size=8), "flame"),
    "lock": (played(locking, size=2), "timeline"),
    "no_progress": (lambda output: waiting.stage(output, "stalled send", waiting.Layout(2, 2)),
                    "timeline"),
    "latency_bound": (transfers(100, 8), "totals"),
    "bandwidth_bound": (transfers(2, 2**22), "totals"),
    "deadlock": (hanging("send_cycle"), "hang"),
    "possible_deadlock": (hanging("polling"), "hang"),
    "never_arrived": (hanging("asleep"), "hang"),
}


def figure_after(words, text):
    return amount(re.search(f"{re.escape(words)} {TIME}", text)[1])


def mean(values):
    return sum(values) / len(values)


def check_row(shown, finding, own):
    table = shown["host"].replace("-", "_")
    name = "MPI_Allreduce" if finding["kind"].endswith("_bound") else finding["cause"]
    assert [row[0] for row in shown["rows"]] == [name]
    totals = [rank[table][name] for rank in own]
    assert mean([total.get("covered_s", total["total_s"]) for total in totals]) == \
        figure_after(f"row of {name} has", shown["proof"])
    told = [finding["evidence"].get(f"{key}time_s")
            for key in ("", "sampled_", "transfer_", "main_thread_")]
    assert any(amount(words) == time_s
               for words in re.findall(TIME, shown["proof"])[1:] for time_s in told)


def check_place(place, shown, finding, own, cost_s):
    proof, rows = shown["proof"], shown["rows"]
    if place == "totals":
        check_row(shown, finding, own)
    elif place == "waits":
        [(name, _, cost)] = rows
        assert name.endswith(f". {finding['cause']}") and amount(cost) == cost_s
    elif place == "flame":
        [(name, time, *_)] = rows
        assert name == finding["path"][-1] and f"{name} has {time}" in proof
        assert amount(time) == finding["evidence"].get("sampled_time_s", amount(time).expected)
    elif place == "ranks":
        assert shown["suspects"] == [f"rank {rank}" for rank in finding["ranks"]]
        assert sum(rank["caused_wait_s"] for rank in own) == figure_after("caused", proof)
    elif place == "timeline" and "end of the record" not in proof:
        assert int(re.search(r"for rank (\d+) in", shown["caption"])[1]) in finding["ranks"]
    elif place == "hang":
        assert rows and all(rank in finding["ranks"] for row in rows
                            for rank in map(int, re.findall(r"\d+", row[0])))
    elif place == "counters":
        assert shown["charts"] and all(any(key.startswith(title.split()[0])
                                           for key in finding["evidence"])
                                       for title in shown["charts"])
    elif place in ("devices", "code"):
        assert rows and all(f"rank {finding['ranks'][0]}" in row or f"ranks {finding['ranks'][0]}-"
                            in " ".join(row) for row in rows)


def check_buttons(page, truth, index):
    """Returns what each button brought up."""
    finding = truth["findings"][index]
    own = [rank for rank in truth["ranks"] if rank["rank"] in finding["ranks"]]
    cost_s = finding["evidence"].get("cost_in_windows_s", finding["cost_s"])
    places = dict(page.script(PRESS_ALL, index + 1))
    for place, shown in places.items():
        assert shown["is_met"], place
        assert re.match(rf"Finding {index + 1}, [^:]*: {re.escape(finding['cause'])}\. It cost ",
                        shown["proof"])
        assert cost_s == figure_after("It cost", shown["proof"])
        check_place(place, shown, finding, own, cost_s)
    page.check_quiet()
    return places


def test_every_kind_has_a_scene():
    source = (SOURCE / "aggregator/summary/findings.c").read_text()
    assert set(re.findall(r'\[FINDING_\w+\] = "(\w+)"', source)) == set(SCENES)


@pytest.mark.parametrize("kind", SCENES)
def test_each_button_shows_the_findings_own_name_and_figure(browser, output, kind):
    stage, first_place = SCENES[kind]
    stage(output)
    page, truth = open_report(browser, output), report(output)
    index = [finding["kind"] for finding in truth["findings"]].index(kind)
    assert next(iter(check_buttons(page, truth, index))) == first_place
    is_waiting = kind not in ("thread_imbalance", "latency_bound", "bandwidth_bound")
    for words in (truth["findings"][index]["text"], page.text(f"#finding-{index + 1} aside")):
        assert ("of waiting" in words) == is_waiting, words
    if first_place == "hang":
        check_hang(page, truth["findings"][index], truth)


def check_hang(page, finding, truth):
    """Only the finding's ranks are red, and the waiting in an open call counts once."""
    assert page.texts(".rank .suspect") == [f"rank {rank}" for rank in finding["ranks"]]
    assert page.script("return [...document.querySelectorAll('.rank:has([style*=caused])')]"
                       ".map((line) => line.children[1].textContent)") == page.texts(".suspect")
    assert page.red_bands("#timeline canvas") == len(finding["ranks"])
    assert "Finding 1 against the rest" not in page.texts("#flame button")
    assert page.texts(".branch.blamed") or not page.texts(".branch")
    [lines] = page.tooltips(".node .rank", [[0.5, 0.5]])
    parts_s = [amount(line.split(": ")[1]).expected for line in lines[1:]
               if not line.startswith(("Made", "Ending"))]
    assert sum(parts_s) == pytest.approx(truth["ranks"][0]["window_s"], rel=0.02)


def test_two_findings_on_one_rank_open_two_timelines(browser, output):
    play(output, lambda rank: [work("main load", 2, sleeps=True)] * (rank == 0) + even(rank) + [
        work("main mesh", 1 + 1.5 * (rank == 0)), Do("MPI_Barrier", ("main:11",))])
    page, truth = open_report(browser, output), report(output)
    assert [finding["cause"] for finding in truth["findings"]] == ["load", "mesh"]
    first, second = (check_buttons(page, truth, index) for index in (0, 1))
    assert first["timeline"]["proof"].endswith("in red: load, blocked.")
    assert second["timeline"]["proof"].endswith("in red: mesh.")
    assert first["timeline"]["caption"] != second["timeline"]["caption"]
    assert truth["findings"][1]["cost_s"] == figure_after("and", first["ranks"]["proof"])
    left_s = [truth["window_s"] - saving_s for saving_s in (
        0, *(finding["saving_s"] for finding in truth["findings"]), truth["joint_saving_s"])]
    assert left_s == [amount(words) for words in page.texts("#gains b")]


def test_a_findings_blocked_time_is_told_from_that_of_the_whole_rank(browser, output):
    play(output, lambda rank: [work("main load", 4, sleeps=True)] * (rank == 2) + even(rank) + [
        work("main log", 1, sleeps=True), Do("MPI_Barrier", ("main:11",))])
    page, truth = open_report(browser, output), report(output)
    part_s = truth["findings"][0]["evidence"]["off_cpu_time_s"]
    all_s = truth["ranks"][2]["blocked_s"]
    assert part_s < 0.9 * all_s
    proof = dict(page.script(PRESS_ALL, 1))["ranks"]["proof"]
    assert (all_s, part_s) == (figure_after("was blocked for", proof),
                               figure_after("The finding’s", proof))
    assert all_s == amount(page.table("#ranks details")[2]["Main thread blocked, in all"])
    text = " ".join(run(RANKSKEW, "report", output).stdout.split())
    assert f"({1e3 * all_s:.0f} ms in all, of which finding 1 has {1e3 * part_s:.0f} ms)" in text


def test_a_budget_tells_the_estimate_from_what_the_tables_hold(browser, tmp_path):
    generate(tmp_path / "full", ranks=2, steps=30000, cause="more_work")
    thin(tmp_path / "full", tmp_path / "thin", 256 * 1024)
    page, truth = open_report(browser, tmp_path / "thin"), report(tmp_path / "thin")
    [finding] = truth["findings"]
    estimate, measured, _ = page.texts(".finding aside b")
    assert finding["cost_s"] == figure_after("about", estimate) and estimate in page.text("h1")
    assert finding["evidence"]["cost_in_windows_s"] == amount(measured)
    assert f"{measured} of waiting in the windows, and {estimate} over the whole run" in \
        check_buttons(page, truth, 0)["waits"]["proof"]
    assert amount(page.table("#ranks details")[1]["Caused, in the windows"]) == \
        truth["ranks"][1]["caused_wait_s"]
    assert "only what was recorded" not in page.text("header")


def test_a_caveat_is_above_the_findings(browser, output):
    simulate(output, [Rank([work("main solve", 4, on_cpu=50), MEET], affinity="3")] * 2, [Clock()],
             20, states=True)
    page, truth = open_report(browser, output), report(output)
    assert "compete for CPUs" in page.texts("header .notes p")[0] in truth["notes"]
    assert page.is_in_view("header .notes")


def test_a_gain_before_a_hang_is_a_part_of_the_examined_time(browser, output):
    run(*mpirun(2, *traced(output, sys.executable, "-c", LATE_THEN_DEADLOCKED)), status=None)
    page, truth = open_report(browser, output), report(output)
    hang, late = truth["findings"][:2]
    assert hang["kind"] == "deadlock" and late["ranks"] == [1]
    examined_s = figure_after("of the examined", late["text"])
    measured, cured, *_ = (amount(words).expected for words in page.texts("#gains b"))
    assert measured == examined_s and "The examined time" in page.text("#gains")
    assert measured - cured == pytest.approx(late["saving_s"], abs=0.01 * measured)


def test_a_cost_that_other_ranks_passed_on_is_told_from_the_direct_waits(browser, output):
    """Rank 0 delays rank 1 alone, for which all others then wait."""
    play(output, lambda rank: [
        work("main solve", 4 if rank == 0 else 1),
        *{0: [Do("MPI_Send", 1, 0, 1, size=8)],
          1: [Do("MPI_Recv", 2, 0, 0, size=8), work("main unpack", 0.05)]}.get(rank, []),
        MEET], size=8, steps=10)
    page, truth = open_report(browser, output), report(output)
    assert sum(wait["waited_s"] for wait in truth["waits"] if wait["late"] == 0) < \
        truth["findings"][0]["cost_s"] / 4
    assert "passed the delay on" in check_buttons(page, truth, 0)["waits"]["proof"]


def test_the_flame_graph_leads_with_the_cause_and_accounts_for_a_lost_cpu(browser, output):
    sliver = work(("main", *(f"import_{depth}" for depth in range(12))), 1, last_step=0)
    play(output, lambda rank: [sliver, work("main pack", 1, on_cpu=50), MEET, work(
        "main a b c d e solve", 4 if rank == 2 else 2), MEET], steps=20)
    page, truth = open_report(browser, output), report(output)
    assert [row["Function, with all that it calls"] for row in page.table("#flame")][:2] in (
        ["solve", "main"], ["main", "solve"])
    assert truth["ranks"][2]["preempted_s"] == figure_after("No frame has the", page.text("#flame"))
    rows = {tip[0] for tip in page.tooltips("#flame canvas", [[0.1, y / 40] for y in range(35)])}
    assert rows == {"All", "main", *"abcde", "solve"}


def test_a_clock_error_as_long_as_the_waits_is_said_at_the_timeline(browser, output):
    planted("more_work", latency_ns=500_000)(output)
    page = open_report(browser, output)
    bound = page.texts("#quality .tile b")[3].removeprefix("≤ ")
    assert f"clocks are aligned only to within {bound}" in page.text("#timeline")
