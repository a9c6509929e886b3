"""The terminal report, --fail-below, the counters' summary and the JSON keys."""
import re
import unicodedata

import h5py
import pytest

from support.jobfile import table
from support.product import RANKSKEW, SOURCE, report, run
from support.simulator import Clock, Do, Rank, simulate
from support.stepping import Stepper
from support.synthetic import generate
from support.terminal import on_terminal
from support.training import standin_job

MS = 1_000_000
REGION, ALLOCATION = 3, 6  # kinds of totals
WIDE = "\u6f22\u5b57e\u0301" * 30 + "\x1b]0;title\x07"
ESCAPE = re.compile(r"\x1b\[[\d;]*m")


def columns_of(line):
    return sum(0 if unicodedata.combining(sign) else 1 + (unicodedata.east_asian_width(sign) == "W")
               for sign in line)


def text_of(path, *options, **environment):
    return run(RANKSKEW, "report", path, *options, env={"COLUMNS": None, **environment}).stdout


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """All that a screen can be asked to hold. Rank 77 is slow, and some ranks are lost."""
    def step(rank):
        calls = [Do("sample", name=name, amount=300 + rank) for name in ("gpu_power", "gpu_clock")]
        for stage in range(6):
            slow = 1 + 3 * ((rank, stage) in ((77, 0), (77, 1), (77, 2), (140, 3), (20, 4)))
            calls += [Do("begin", name=f"{stage}{WIDE}"), Do("work", amount=slow * MS, size=100),
                      Do("end", name=f"{stage}{WIDE}"),
                      Do("launch", name=f"kernel{stage}{WIDE}", amount=MS + rank, size=64),
                      Do("gpu_wait"),
                      Do(("MPI_Barrier", "MPI_Allreduce")[stage % 2], 1 + stage, size=8)]
        return calls + [Do("MPI_Bcast", 7, 0, 0, size=8), Do("MPI_Isend", 8, 0, (rank + 1) % 200),
                        Do("MPI_Recv", 9, 0, (rank - 1) % 200), Do("MPI_Waitall", 10)]
    path = tmp_path_factory.mktemp("crowded")
    ranks = [Rank(step(rank), rank // 8, str(rank % 8), rank, finishes=rank % 50 != 3)
             for rank in range(200)]
    simulate(path, ranks, [Clock()] * 25, 5, sample_period_ns=MS // 2)
    next(path.glob("*/*/rank-199.*")).unlink()
    next(path.glob("*/*/rank-198.*")).write_bytes(b"not HDF5")
    run(RANKSKEW, "merge", path)
    return path


@pytest.mark.parametrize("options", [[], ["--ranks", "0-180", "--from", "30ms"]])
def test_one_screen_keeps_what_matters(crowded, options):
    text = text_of(crowded, *options)
    assert len(text.splitlines()) <= 40 and "\x1b" not in text
    assert text.index("PARTIAL") < text.index("\n 1. ") < text.index("\nEfficiency ")
    for pattern in (r"\nDevices +load balance", r"\nSlowest +rank 77 on node9,", r"\nFastest +rank",
                    r"\nMPI calls.* min +mean +max +at rank\nMPI_", r"\nKernels.*\nkernel\d",
                    r"\nLast seen ", r"\nNote: No data from ranks 198-199", r"\n +77 [.:+*# ]{40}"):
        assert re.search(pattern, text), pattern


@pytest.mark.parametrize("columns", [60, 81, 140])
def test_lines_fit_the_terminal_and_figures_line_up(crowded, columns):
    lines = ESCAPE.sub("", on_terminal("report", crowded, "--all", columns=columns)).splitlines()
    assert max(map(columns_of, lines)) == columns
    assert {columns_of(line) for line in lines if line.startswith("kernel")} == {columns}
    assert not any("\x1b" in line or "\x07" in line for line in lines)


def test_no_line_ends_between_a_figure_and_its_unit(crowded):
    for columns in range(60, 72):
        text = text_of(crowded, COLUMNS=columns)
        assert len(text.splitlines()) <= 40
        assert not re.search(r"\d\n +[mu]?s\b", text), text


def test_colour_is_for_terminals_that_want_it(tmp_path):
    generate(tmp_path, cause="more_work")
    piped = text_of(tmp_path, TERM="xterm", LC_ALL="C.UTF-8")
    assert piped.isascii() and "\x1b" not in piped
    assert on_terminal("report", tmp_path, NO_COLOR="1") == piped
    assert on_terminal("report", tmp_path, TERM="dumb") == piped
    assert "\u2588" in on_terminal("report", tmp_path)
    coloured = on_terminal("report", tmp_path, LC_ALL="C")
    assert coloured != piped and ESCAPE.sub("", coloured) == piped


def test_progress_shows_on_a_terminal_and_is_wiped(tmp_path):
    generate(tmp_path)
    *meter, wiped, shown = on_terminal("report", tmp_path, "--to", "9ms", NO_COLOR="1").split("\r")
    for stage in ("reading the ranks' files", "writing the timeline", "reading the selection"):
        assert any(stage in line for line in meter)
    assert wiped == " " * len(meter[-1])
    piped = run(RANKSKEW, "report", tmp_path, "--to", "9ms", env={"COLUMNS": None})
    assert (piped.stdout, piped.stderr) == (shown, "")


def test_the_heat_map_shows_who_waited_when(tmp_path):
    generate(tmp_path, ranks=4, steps=100, cause="one_phase", phase=(0.8, 1), guilty=[2], excess=3,
             noise=0)
    rows = dict(re.findall(r"^ +(\d) ([.:+*#]{40,})", text_of(tmp_path), re.MULTILINE))
    # The first 80 ms are even. In the other 80 ms, three ranks wait for 3 ms in every 4.
    half = len(rows["2"]) // 2
    assert set(rows["2"]) == {"."} == set(rows["0"][:half - 1])
    assert sum(".:+*#".index(sign) for sign in rows["0"][half:]) / half == pytest.approx(3, abs=0.3)


def test_the_stored_map_adds_up_and_keeps_outliers_apart(crowded):
    cells, ranks = table(crowded, "heat_map"), table(crowded, "ranks")
    runs = set(zip(cells["first_rank"], cells["last_rank"]))
    assert len(runs) <= 32 and {(20, 20), (77, 77), (140, 140)} <= runs
    assert cells["waited_ns"].sum() == pytest.approx(ranks["waited_ns"].sum())
    assert cells["gpu_wait_ns"].sum() == pytest.approx(ranks["gpu_wait_ns"].sum())
    outside_mpi_ns = cells["useful_ns"] + cells["gpu_wait_ns"]
    assert outside_mpi_ns.sum() == pytest.approx(ranks["useful_ns"].sum())
    assert cells["gpu_busy_ns"].sum() == pytest.approx(198 * 30 * MS, rel=1e-3)


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """Its load balance is 5/8."""
    path = tmp_path_factory.mktemp("uneven")
    generate(path, ranks=4, cause="more_work", excess=1, noise=0)
    return path


@pytest.mark.parametrize("floors, status, sentence", [
    (["load_balance=0.6"], 0, ""),
    (["load_balance=60%, communication=0.9"], 0, ""),
    (["load_balance=0.9"], 1, "load_balance is 0.625, below 0.9"),
    (["parallel=90%", "communication=0.5"], 1, "parallel is 0.62"),
    (["load_balance=0.7,parallel=0.7"], 1, "below 0.7; load_balance is 0.625"),
    (["device_load_balance=0"], 1, "device_load_balance is not known"),
    (["load_balance=90"], 2, "write one such as 0.9 or 90%"),
    (["load_balance=0,9"], 2, "the comma in '0,9' is ambiguous"),
    (["balance=0.9"], 2, "there is no efficiency 'balance'; there are parallel, load_balance"),
    (["0.9"], 2, "such as load_balance=0.9"),
])
def test_fail_below(uneven, floors, status, sentence):
    result = run(RANKSKEW, "report", uneven, *(f"--fail-below={floor}" for floor in floors),
                 status=status)
    assert sentence in result.stderr and result.stderr.count("\n") == (status != 0)
    assert ("Efficiency" in result.stdout) == (status != 2)


def test_fail_below_judges_the_selection(uneven):
    run(RANKSKEW, "report", uneven, "--ranks", "0,2-3", "--fail-below", "load_balance=0.99")


def metering(rank, first_step, last_step, watts):
    """Ten steps of 100 ms. The node uses 10 J in each, and the meter starts anew on each rank."""
    steps = range(first_step, last_step + 1)
    readings = [("gpu_power", lambda step: watts),
                ("cpu_energy", lambda step: 10 * step + 7 * rank)]
    readings += [(f"gpu_WAVES[XCC=0,SE={engine}]", lambda step: 1000 * rank) for engine in range(9)]
    return [Do("sample", name=name, amount=value(step), first_step=step, last_step=step)
            for name, value in readings for step in steps] + [
        Do("launch", name="kernel", amount=MS, size=64), Do("work", amount=100 * MS, size=100)]


def test_counters_are_joined_over_a_takeover(tmp_path):
    simulate(tmp_path, [Rank(metering(0, 0, 2, 100)), Rank(metering(1, 3, 9, 300))], [Clock()], 10)
    result = report(tmp_path)
    assert result["nodes"][0]["energy_j"] == pytest.approx(20 + 60)
    assert result["devices"][0]["energy_j"] == pytest.approx(0.2 * 100 + 0.6 * 300, rel=1e-3)
    assert result["energy_j"] == pytest.approx(280, rel=1e-3)
    text = text_of(tmp_path)
    assert re.search(r"\ngpu_power \(device-wide\) +W +250 +250 +250 +1\n", text)
    assert "Energy      280 J" in text and "XCC" not in text
    assert text_of(tmp_path, "--all").count("XCC") == 9
    assert report(tmp_path, "--from", "450ms", "--to", "750ms")["energy_j"] == pytest.approx(
        0.3 * (100 + 300), rel=1e-3)
    assert report(tmp_path, "--ranks", "0")["energy_j"] is None


def test_a_meter_that_two_ranks_read_at_once_counts_once(tmp_path):
    simulate(tmp_path, [Rank(metering(0, 0, 6, 200)), Rank(metering(1, 2, 9, 200))], [Clock()], 10)
    assert report(tmp_path)["energy_j"] == pytest.approx(0.9 * (100 + 200), rel=1e-3)


def test_device_efficiencies(tmp_path):
    def rank(gpu, kernel_ms):
        return Rank([Do("launch", name="kernel", amount=kernel_ms * MS, size=64), Do("gpu_wait"),
                     Do("work", amount=(10 - kernel_ms) * MS, size=100), Do("MPI_Barrier", 1)],
                    gpu=gpu)
    simulate(tmp_path, [rank(0, 8), rank(1, 4), rank(2, 3)], [Clock()], 10)
    assert report(tmp_path)["device_efficiency"] == pytest.approx(
        {"load_balance": 5 / 8, "communication": 1, "orchestration": 0.8}, rel=5e-3)


def keys_of(value, place, found):
    """Adds each object's keys under its place. The keys of a rank's tables are names, not keys."""
    for item in value if isinstance(value, list) else [value]:
        for key, member in item.items() if isinstance(item, dict) else ():
            found.setdefault(place, set()).add(key)
            if place != "ranks" or not isinstance(member, dict):
                keys_of(member, key, found)
            else:
                keys_of(list(member.values()), "counters" if key == "counters" else "totals", found)


def test_every_json_key_is_described(crowded, tmp_path):
    step = [*metering(0, 0, 9, 100), Do("MPI_Barrier", ("main", "solve"))]
    simulate(tmp_path, [Rank(step)], [Clock()], 10)
    found = {}
    paused = Stepper(tmp_path / "paused", steps=4, pausing=1, pause_at=1, resume_at=2).end()
    keys_of([report(crowded), report(tmp_path, "--from", "1ms"), report(paused)], "top", found)
    run(*standin_job(tmp_path / "training", "even", "steps=1"))
    keys_of({"bandwidths": report(tmp_path / "training")["bandwidths"]}, "top", found)
    # A finding's evidence depends on its rule, and has a page of its own.
    on_findings = (SOURCE / "docs" / "findings.md").read_text()
    assert [key for key in found.pop("evidence")
            if f"`{key.removeprefix('others_')}`" not in on_findings] == []
    section = (SOURCE / "docs" / "report.md").read_text().split("## JSON\n")[1]
    described = {}
    for place, keys in re.findall(r"^\| (\w+) \| (`.*?) \|", section, re.MULTILINE):
        described.setdefault(place, set()).update(re.findall(r"`(\w+)`", keys))
    assert found == described


def test_the_clocks_bound_is_not_claimed_for_a_node_that_has_none(tmp_path):
    def exchange(peer):
        return [Do("MPI_Send", 1, 0, peer, size=8), Do("MPI_Recv", 2, 0, peer)]
    ranks = [Rank(exchange(1), 0), Rank(exchange(0), 1), Rank([Do("work", amount=MS, size=100)], 2)]
    simulate(tmp_path, ranks, [Clock()] * 3, 10)
    assert [node["clock_bound_ns"] is None for node in report(tmp_path)["nodes"]] == [
        False, False, True]
    assert "at the start on 2 of 3 nodes" in text_of(tmp_path)


def test_ranks_that_share_a_state_are_not_all_given_its_longest_time(tmp_path):
    generate(tmp_path, killed=(2, 3), steps=2)
    assert re.search(r"\nLast seen +ranks 2-3: .*, for up to \d", text_of(tmp_path))


def test_a_call_without_a_frame_of_the_program_says_so(tmp_path):
    step = [Do("MPI_Barrier", ("main:2", "solve:7")), Do("MPI_Allreduce", ("libtorch.so",), size=8)]
    simulate(tmp_path, [Rank(step)] * 2, [Clock()], 2)
    assert "\nMPI_Allreduce < (libraries only) " in text_of(tmp_path, "--all")


def test_all_shows_the_allocations_too(tmp_path):
    generate(tmp_path, steps=2)
    report(tmp_path)
    with h5py.File(tmp_path / "job.h5", "r+") as file:
        kinds = file["totals/kind"]
        kinds[:] = [ALLOCATION if kind == REGION else kind for kind in kinds[:]]
    assert re.search(r"\nAllocations .*\nforces +16 ", text_of(tmp_path / "job.h5", "--all"))
