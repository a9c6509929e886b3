"""`rankskew fleet`, held against what the simulator planted and what real jobs did."""
import os
import pwd
import shutil
import sys
from collections import Counter
from dataclasses import replace

import h5py
import pytest

from support.browser import Page, running_browser
from support.fleet import (HOUR_S, MONDAY_S, START_S, Submission, busy_month, fault_of, fleet,
                           gpu_address, submit, suspects_in)
from support.formats import unpack
from support.product import RANKSKEW, mpirun, need, report, run, traced
from support.simulator import Clock, Do, Origin, Rank, simulate
from test_html import DEADLOCK, HOSTILE

DAY_S = 24 * HOUR_S
NODES = [f"n{number}" for number in range(8)]
KERNELS_GAP = 1 << 1
SLOW_GPU = ("n003", 1)
# By the node hours that they lose, which is not the order of their lengths, sizes or shares.
QUEUE = [
    Submission(1, NODES, "/opt/climate in", "nobody", step_s=300, excess=0.4, heavy_ranks=[5]),
    Submission(2, NODES[:2], "python3 -u train.py", "daemon", uses_gpus=True, step_s=400,
               excess=0.8, slow_gpus=[("n1", 0)], start_s=START_S + DAY_S),
    Submission(3, NODES[:4], "./climate", "daemon", step_s=100, excess=1, heavy_ranks=[2],
               killed=True, start_s=START_S + DAY_S + HOUR_S),
    Submission(4, NODES[:3], "./solver", "nobody", step_s=100, excess=0.3, slow_hosts=["n2"],
               start_s=START_S + 3 * DAY_S),
    Submission(5, NODES, "./solver", "nobody", step_s=2000, start_s=START_S + 3 * DAY_S),
]


def node_hours(truth, seconds):
    return len(truth.submission.hosts) * seconds / HOUR_S


def lost_hours(truths):
    return pytest.approx(sum(node_hours(truth, truth.lost_s) for truth in truths), rel=0.05)


def snapshot(root):
    return {path: (status.st_size, status.st_mtime_ns)
            for path in [root, *root.rglob("*")] for status in [path.lstat()]}


def figures(found):
    return [{**job, "path": None, "user": None} for job in found["jobs"]]


@pytest.fixture(scope="module")
def browser():
    with running_browser() as driver:
        yield driver


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    root = tmp_path_factory.mktemp("queue")
    return root, [submit(root, submission) for submission in QUEUE]


@pytest.fixture
def copied(queue, tmp_path):
    """A root of the test's own, and its steps."""
    root = shutil.copytree(queue[0], tmp_path / "root", symlinks=True)
    return root, [root / truth.path.relative_to(queue[0]) for truth in queue[1]]


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    """The same jobs on healthy hardware, and with one slow GPU."""
    root = tmp_path_factory.mktemp("month")
    slowed = 0
    for submission in busy_month(3, 60, nodes=8, per_node=2, sizes=(3, 4)):
        planted = replace(submission, slow_gpus=[SLOW_GPU])
        is_slowed = fault_of(planted)[0] == "slower_device"
        submit(root / ("healthy" if is_slowed else "both"), submission, merges=False)
        if is_slowed:
            submit(root / "slowed", planted, merges=False)
        slowed += is_slowed
    return root, slowed


def test_jobs_are_ranked_by_what_their_cures_truly_save(queue):
    root, truths = queue
    found = fleet(root)
    assert [job["path"] for job in found["jobs"]] == [str(truth.path) for truth in truths]
    for job, truth in zip(found["jobs"], truths):
        gpus_per_node = truth.submission.per_node * truth.submission.uses_gpus
        assert job["lost_node_hours"] == lost_hours([truth])
        assert job["lost_gpu_hours"] == pytest.approx(job["lost_node_hours"] * gpus_per_node)
        assert job["node_hours"] == pytest.approx(node_hours(truth, truth.run_s), rel=0.001)
        assert job["state"] == ("partial" if truth.submission.killed else "complete")
        assert job["finding"] == (report(truth.path)["findings"][0] if truth.kind else None)
        assert [loss["kind"] for loss in job["losses"]] == [truth.kind] * bool(truth.kind)
    assert (found["suspects"], found["skipped"], found["unmerged_jobs"]) == ([], [], 0)


def test_findings_that_hide_each_other_lose_what_their_cures_save_together(tmp_path):
    """Each of the two late ranks would keep the job nearly as long without the other."""
    def run_s(output, extra_work_s, sleeps_s):
        ranks = [Rank([Do("work", name="compute_forces", amount=(4 + work_s) * 1e9, size=100),
                       Do("work", name=("load",), amount=sleep_s * 1e9, sleeps=True),
                       Do("MPI_Barrier", 1)], affinity=str(number))
                 for number, (work_s, sleep_s) in enumerate(zip(extra_work_s, sleeps_s))]
        outcomes, _ = simulate(output, ranks, [Clock()], 20, sample_period_ns=61_803_400,
                               noise=0.01, states=True)
        return outcomes[0].end_ns / 1e9

    saved_s = (run_s(tmp_path, [0, 4] + [0] * 6, [0.01] * 7 + [4])
               - run_s(None, [0.5] * 8, [0.01] * 8))
    [job] = fleet(tmp_path)["jobs"]
    assert {loss["kind"] for loss in job["losses"]} == {"more_work", "blocked"}
    assert job["lost_node_hours"] * HOUR_S == pytest.approx(saved_s, rel=0.05)
    assert sum(finding["saving_s"] for finding in report(tmp_path)["findings"]) < saved_s / 2


def test_programs_kinds_and_days_add_up_their_jobs(queue):
    root, truths = queue
    found = fleet(root)
    assert found["total"]["lost_node_hours"] == lost_hours(truths)
    assert [(row["name"], row["jobs"], row["lost_node_hours"]) for row in found["programs"]] == [
        ("climate", 2, lost_hours(truths[0:3:2])), ("train.py", 1, lost_hours(truths[1:2])),
        ("solver", 2, lost_hours(truths[3:]))]
    assert [(row["kind"], row["lost_node_hours"]) for row in found["total"]["kinds"]] == [
        (kind, lost_hours([truth for truth in truths if truth.kind == kind]))
        for kind in ("more_work", "slower_device", "slower_node")]
    assert found["period_s"] == DAY_S
    assert [(row["start_realtime_s"], row["lost_node_hours"]) for row in found["trend"]] == [
        (MONDAY_S, lost_hours(truths[:1])), (MONDAY_S + DAY_S, lost_hours(truths[1:3])),
        (MONDAY_S + 3 * DAY_S, lost_hours(truths[3:]))]


def test_a_user_is_the_owner_of_the_directory(queue, copied):
    need(os.geteuid() == 0, "giving a directory away needs root")
    root, steps = copied
    for step, submission in zip(steps, QUEUE):
        os.chown(step, pwd.getpwnam(submission.user).pw_uid, -1)
    os.chown(steps[4], 54321, -1)
    truths = queue[1]
    assert [(row["name"], row["lost_node_hours"]) for row in fleet(root)["users"]] == [
        ("daemon", lost_hours(truths[1:3])), ("nobody", lost_hours(truths[0:4:3])), ("54321", 0)]


def test_real_jobs_that_hung_failed_or_had_no_mpi(tmp_path):
    run(*mpirun(2, *traced(tmp_path / "hung", sys.executable, "-c", DEADLOCK)), status=None)
    run(*traced(tmp_path / "plain", "sleep", 0.1))
    run(*traced(tmp_path / "failed", "perl", "-e", "exit 1"), status=1)
    before = snapshot(tmp_path)
    hung, failed, plain = fleet(tmp_path)["jobs"]
    assert snapshot(tmp_path) == before
    assert (hung["finding"]["kind"], hung["state"]) == ("deadlock", "partial")
    assert hung["losses"][0]["basis"] == "stuck"
    # Its ranks wait for two seconds, and are last seen a little before they end.
    assert 0.5 < hung["lost_node_hours"] * HOUR_S <= hung["run_s"]
    assert (failed["program"], failed["state"], failed["ending"]) == (
        "perl", "failed", "exit status 1")
    assert (plain["program"], plain["state"], plain["lost_node_hours"], plain["finding"]) == (
        "sleep", "complete", 0, None)


@pytest.mark.parametrize("left_out", ["node1", "job.h5.xz"])
def test_files_of_format_1(tmp_path, left_out):
    """Rank 1 works 0.76 s longer than rank 0. The killed job then hangs for two seconds."""
    for step in ("clean", "killed"):
        unpack(step, tmp_path, left_out)
    before = snapshot(tmp_path)
    killed, clean = fleet(tmp_path)["jobs"]
    assert snapshot(tmp_path) == before
    assert (killed["finding"]["kind"], clean["finding"]["ranks"]) == ("never_arrived", [1])
    assert killed["losses"][0]["lost_node_hours"] * HOUR_S == pytest.approx(2.1, abs=0.1)
    assert 0.3 < clean["lost_node_hours"] * HOUR_S < 0.76
    assert clean["losses"][0]["basis"] == ("waiting" if left_out == "node1" else "saving")


def test_every_way_to_a_job_gives_the_same_figures(queue, copied):
    root, steps = copied
    (steps[0] / "job.h5").unlink()
    (steps[1] / "job.h5").write_bytes(b"damaged")
    for step in steps[2:]:
        for host in step.glob("n*"):
            shutil.rmtree(host)
    with h5py.File(steps[2] / "job.h5", "r+") as file:
        del file["digest"]
    with h5py.File(steps[3] / "job.h5", "r+") as file:
        file["digest"].attrs["version"] = 1000
        file["digest"][0] = 0
    with h5py.File(steps[4] / "job.h5") as file:
        chunk = file["digest"].id.get_chunk_info(0)
    with open(steps[4] / "job.h5", "r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"damage")
    found = fleet(root)
    assert figures(found) == figures(fleet(queue[0]))
    assert (found["unmerged_jobs"], found["skipped"]) == (2, [])


def test_a_merged_job_is_read_from_its_digest_alone(queue, copied):
    root, steps = copied
    for step in steps:
        with h5py.File(step / "job.h5", "r+") as file:
            del file["ranks"]
    for path in steps[0].glob("*/rank-*"):
        path.touch()
    found = fleet(root)
    assert (figures(found), found["unmerged_jobs"]) == (figures(fleet(queue[0])), 0)


def test_rank_files_count_if_they_hold_more_than_the_job_file(queue, copied, tmp_path):
    root, steps = copied
    (steps[0] / "n7").rename(tmp_path / "late")
    (steps[0] / "job.h5").unlink()
    run(RANKSKEW, "merge", steps[0])
    (tmp_path / "late").rename(steps[0] / "n7")
    shutil.rmtree(steps[2] / "n1")
    assert figures(fleet(root)) == figures(fleet(queue[0]))


def test_what_is_not_known_is_null(copied):
    root, steps = copied
    (steps[4] / "job.h5").unlink()
    shutil.rmtree(steps[4] / "n7")
    found = fleet(steps[4])
    assert found["jobs"][0]["lost_node_hours"] is found["total"]["lost_node_hours"] is None
    assert found["total"]["lost_share"] is found["programs"][0]["lost_gpu_hours"] is None
    assert run(RANKSKEW, "fleet", steps[4]).stdout.startswith("What 1 job lost is not known\n")
    assert fleet(root)["total"]["lost_share"] == fleet(*steps[:4])["total"]["lost_share"]


def test_gpu_hours_are_null_where_gpu_work_may_have_gone_unrecorded(copied):
    _, steps = copied
    with h5py.File(steps[0] / "job.h5", "r+") as file:
        del file["digest"]
        file["ranks/gaps"][0] = KERNELS_GAP
    found = fleet(*steps[:2])
    unrecorded, recorded = found["jobs"]
    assert unrecorded["gpus"] is unrecorded["gpu_hours"] is unrecorded["lost_gpu_hours"] is None
    assert found["total"]["lost_gpu_hours"] == recorded["lost_gpu_hours"] > 0
    assert "GPU hours leave out 1 job" in " ".join(found["notes"])


def test_a_step_counts_once_and_links_are_not_followed(queue, copied, tmp_path):
    root, steps = copied
    submit(tmp_path / "outside", replace(QUEUE[3], number=6))
    (root / "link").symlink_to(tmp_path / "outside")
    (root / "loop").symlink_to(root)
    shutil.copytree(steps[0].parent, root / "backup")
    shutil.copytree(tmp_path / "outside", root / ".snapshot")
    found = fleet(root, steps[1], root / "daemon")
    assert (figures(found), found["duplicates"]) == (figures(fleet(queue[0])), 2)
    assert len(fleet(root / "link")["jobs"]) == 1


def test_the_earlier_runs_of_a_step_count_once_they_are_merged(tmp_path):
    for number in range(3):
        run(*traced(tmp_path, "sleep", 0, options=["--step", "again"]))
        if number == 0:
            run(RANKSKEW, "merge", tmp_path)
    found = fleet(tmp_path)
    assert (len(found["jobs"]), found["earlier_runs"]) == (1, 2)
    for number in (1, 3):
        run(RANKSKEW, "merge", tmp_path, "--run", number)
    found = fleet(tmp_path)
    assert (len(found["jobs"]), found["earlier_runs"]) == (2, 1)


def test_what_cannot_be_read_is_counted_with_its_reason(copied):
    root, steps = copied
    whole = (steps[0] / "job.h5").read_bytes()
    for name in ("cut", "newer", "pipe", "ranks/host", "wrong", "closed"):
        (root / name).mkdir(parents=True)
    (root / "cut" / "job.h5").write_bytes(whole[:3000])
    os.mkfifo(root / "pipe" / "job.h5")
    (root / "ranks" / "host" / "rank-0.1.1.h5").write_text("words")
    for name in ("newer", "wrong"):
        (root / name / "job.h5").write_bytes(whole)
    with h5py.File(root / "newer" / "job.h5", "r+") as file:
        file.attrs["format"] = 99
    with h5py.File(root / "wrong" / "job.h5", "r+") as file:
        file["digest"][:] = list(file["digest"][:].tobytes().replace(b'"nodes":8', b'"nodes":0'))
    (root / "closed").chmod(0)
    # Without these capabilities, root obeys a directory's mode too.
    plainly = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    text = " ".join(run(*plainly, RANKSKEW, "fleet", root, "--all").stdout.split())
    assert text.startswith("5 jobs lost") and "Skipped 6 paths" in text
    for name, reason in (("cut", "job.h5: it is"), ("newer", "job.h5: it has format 99"),
                         ("pipe", "job.h5: it is not an HDF5 file"), ("ranks", ""),
                         ("wrong", "its figures are damaged"),
                         ("closed", "cannot read it: Permission denied")):
        assert f"{name}: {reason}" in text


def test_a_step_that_ends_its_reader_costs_only_that_step(copied, tmp_path):
    root, steps = copied
    log = tmp_path / "log"
    killing = ["strace", "-f", "-o", log, "-e", "inject=openat:signal=KILL",
               *(f"-P{step}/job.h5" for step in steps[:3])]
    text = " ".join(run(*killing, RANKSKEW, "fleet", root).stdout.split())
    assert text.startswith("2 jobs lost") and text.count("crashed or was killed") == 3


@pytest.mark.parametrize("words, status, complaint", [
    (["absent"], 1, "cannot read absent: No such file or directory"),
    (["file"], 1, "file is a file; give a directory"),
    (["empty"], 1, "there is no job in empty"),
    (["."], 1, "no job can be read; skipped 1, such as ./damaged: job.h5: it is not an HDF5 file"),
    ([".", "--json", "--html", "page"], 2, "--html and --json exclude each other"),
])
def test_bad_input_is_named(tmp_path, words, status, complaint):
    for name in ("empty", "damaged"):
        (tmp_path / name).mkdir()
    for name in ("file", "damaged/job.h5"):
        (tmp_path / name).touch()
    result = run(RANKSKEW, "fleet", *words, cwd=tmp_path, status=status)
    assert complaint in result.stderr and result.stdout == ""


def test_a_slow_gpu_is_the_only_suspect_and_healthy_hardware_has_none(month):
    root, slowed = month
    healthy = fleet(root / "both", root / "healthy")
    assert healthy["suspects"] == [] and healthy["total"]["kinds"][0]["jobs"] > 15
    found = fleet(root / "both", root / "slowed")
    assert suspects_in(found) == [(SLOW_GPU[0], gpu_address(SLOW_GPU[1]))]
    [suspect] = found["suspects"]
    assert suspect["jobs"] == suspect["compared_jobs"] == slowed
    assert sorted(suspect["paths"]) == sorted(map(str, root.glob("slowed/*/*/*")))


@pytest.mark.parametrize("fault, is_suspect", [("slow CPU", True), ("larger kernels", False)])
def test_a_node_is_a_suspect_unless_it_provably_had_more_work(tmp_path, fault, is_suspect):
    for number in range(8):
        hosts = NODES[number:] + NODES[:number]
        submit(tmp_path, Submission(number, hosts, f"app{number}", per_node=1,
                                    uses_gpus=fault == "larger kernels",
                                    heavy_ranks=[hosts.index("n6")]), merges=False)
    found = fleet(tmp_path)
    assert Counter(job["finding"]["kind"] for job in found["jobs"]) == {"more_work": 8}
    assert suspects_in(found) == [("n6", None)] * is_suspect


def test_names_stay_text_in_every_view(browser, tmp_path):
    root = tmp_path / os.fsdecode(b"\xff\x1b[2J\n")
    names = [name.replace("/", "|").replace(" ", "_") for name in HOSTILE]
    for number, name in enumerate(names):
        hosts = NODES[:7]
        hosts[number] = names[-1] + "<b>"
        ranks = [Rank([Do("begin", name=HOSTILE[0]),
                       Do("work", amount=10**9 * (1 + (node == number)), size=100),
                       Do("end", name=HOSTILE[0]), Do("MPI_Barrier")], node) for node in range(7)]
        simulate(root / name, ranks, [Clock(host=host) for host in hosts], 10, number, states=True,
                 origin=Origin(START_S + number * DAY_S, number, name))
    found = fleet(root)
    assert {row["name"] for row in found["programs"]} == set(names)
    assert suspects_in(found) == [(names[-1] + "<b>", None)]
    text = run(RANKSKEW, "fleet", root, "--all").stdout
    assert text.replace("\n", "").isprintable() and "Node \\x1b[2J\\x07\\u202eevil" in text
    run(RANKSKEW, "fleet", root, "--html", tmp_path / "page.html")
    page = Page(browser, tmp_path / "page.html")
    assert page.script("return window.broken") is None
    assert page.texts("#suspects h3") == ["\\u{1b}[2J\\u{7}\\u{202e}evil\\u{2028}<b>"]
    assert set(names[:-1]) < {row["Program"] for row in page.table("#programs")}
    assert all(HOSTILE[0] in row["Job"] for row in page.table("#jobs"))


def test_the_text_and_the_page_show_the_figures_of_the_json(browser, queue, tmp_path):
    root, truths = queue
    found = fleet(root)
    lost = [f"{job['lost_node_hours']:.3g}" for job in found["jobs"]]
    text = run(RANKSKEW, "fleet", root).stdout
    assert text.startswith(f"5 jobs lost {found['total']['lost_node_hours']:.3g} of ")
    assert [line.split(" lost ")[1].split()[0] for line in text.splitlines()
            if ", lost " in line] == lost[:4]
    narrow = run(RANKSKEW, "fleet", root, env={"COLUMNS": 60}).stdout
    assert max(len(line) for line in narrow.splitlines() if str(root) not in line) <= 60
    run(RANKSKEW, "fleet", root, "--html", tmp_path / "page.html")
    page = Page(browser, tmp_path / "page.html", "dark")
    assert page.text("h1") == text.splitlines()[0]
    assert [(row["Lost node hours"], row["Mostly"]) for row in page.table("#jobs")] == [
        (hours, truth.kind or "") for hours, truth in zip(lost, truths)]
    first, _, gap, _ = page.tooltips("#trend canvas", [(x, 0.5) for x in (0.2, 0.4, 0.65, 0.9)])
    assert (first[0], first[2], gap) == ("2026-01-05: 1 job", f"more_work: {lost[0]}", None)
