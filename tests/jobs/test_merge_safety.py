"""Merging never costs data, and says which files it could not use."""
import hashlib
import itertools
import json
import os
import random
import shutil
import struct

import h5py
import pytest

from support.caller import BLOCKED, notes_of
from support.mounts import small_disk
from support.product import RANKSKEW, WRITER, finish, need, report, run, start
from support.rankfile import RankFile, journals, rank_files
from support.synthetic import generate


def hashes(directory):
    return {path: hashlib.sha256(path.read_bytes()).hexdigest()
            for path in directory.rglob("*") if path.is_file() and not path.is_symlink()}


def file_of(output, rank):
    path, = output.rglob(f"rank-{rank}.*.h5")
    return path


def leftovers(output):
    return list(output.rglob(".rankskew-*"))


@pytest.fixture
def job(output):
    generate(output, ranks=4, steps=20)
    return output


@pytest.fixture
def killed(caller):
    process = caller.start("rounds=100", "flush", "rounds=100", "block")
    caller.await_gate(BLOCKED)
    caller.kill(process)
    return caller


def test_no_input_is_altered(killed):
    before = hashes(killed.output)
    assert len(before) == 2
    for command in ("merge", "report", "status", "merge"):
        run(RANKSKEW, command, killed.output)
    for path in before:
        assert str(path) in run(RANKSKEW, "merge", killed.output, "-o", path, status=1).stderr
    assert before.items() <= hashes(killed.output).items() and not leftovers(killed.output)
    killed.assert_exact(report(killed.output))


def test_a_job_file_with_more_in_it_is_kept(job):
    run(RANKSKEW, "merge", job)
    whole = (job / "job.h5").read_bytes()
    file_of(job, 2).unlink()
    assert "is kept as" in run(RANKSKEW, "merge", job).stdout
    kept, = job.rglob("job.h5.kept-*")
    assert kept.read_bytes() == whole
    for path in rank_files(job):
        path.unlink()
    assert report(job)["missing_ranks"] == [2]


def test_a_job_file_of_another_job_with_the_same_name_is_kept(tmp_path, caller):
    target = tmp_path / "job.h5"
    for rounds in (1, 2):
        finish(caller.start(f"rounds={rounds}", options=("--step", "trial")))
        run(RANKSKEW, "merge", caller.output, "-o", target)
        shutil.rmtree(caller.output)
    assert report(tmp_path / "job.h5.kept-1")["ranks"][0]["calls"]["MPI_Send"]["count"] == 1


@pytest.mark.parametrize("fault", ["signal=KILL", "signal=TERM", "error=ENOSPC"])
def test_an_interrupted_merge_leaves_the_old_job_file(job, fault):
    need(shutil.which("strace"), "strace is missing")
    run(RANKSKEW, "merge", job)
    before = hashes(job)
    for number in (3**power for power in itertools.count()):
        ended = run("strace", "-o", os.devnull, "-e", "trace=pwrite64", "-e",
                    f"inject=pwrite64:{fault}:when={number}+", RANKSKEW, "merge", job, status=None)
        if ended.returncode == 0:
            break
        assert fault != "error=ENOSPC" or "No space left on device" in ended.stderr
        assert fault == "signal=KILL" or not leftovers(job)
        assert before.items() <= hashes(job).items()
    assert number > 27 and report(job / "job.h5")["complete"] and not leftovers(job)


def test_a_closed_pipe_leaves_nothing_behind(job):
    process = start(RANKSKEW, "report", job, "--json")
    process.stdout.close()
    process.wait(timeout=100)
    process.stderr.close()
    assert not leftovers(job)


@pytest.mark.parametrize("state", ["full", "read-only"])
def test_a_directory_that_cannot_be_written(killed, tmp_path, state):
    disk = tmp_path / "disk"
    with small_disk(disk, "8m"):
        shutil.copytree(killed.output, disk / "out")
        if state == "full":
            run("dd", "if=/dev/zero", f"of={disk}/filler", "bs=64k", status=1)
        else:
            run("mount", "-o", "remount,ro", disk)
        before = sorted(disk.rglob("*"))
        refusal = run(RANKSKEW, "merge", disk / "out", status=1).stderr
        assert {"full": "No space left", "read-only": "Read-only"}[state] in refusal
        killed.assert_exact(report(disk / "out"))
        run(RANKSKEW, "merge", disk / "out", "-o", tmp_path / "job.h5")
        killed.assert_exact(report(tmp_path / "job.h5"))
        assert sorted(disk.rglob("*")) == before


def write_other_hdf5(path):
    with h5py.File(path, "w") as file:
        file["temperature"] = [1.0, 2.0]


def make_pipe(path):
    path.unlink()
    os.mkfifo(path)


def name_other_step(path):
    with h5py.File(path, "r+") as file:
        file.attrs.modify("step", b"x")


@pytest.mark.parametrize("spoil", [
    lambda path: path.write_bytes(b""), lambda path: path.write_text("not HDF5"),
    lambda path: os.truncate(path, 700), write_other_hdf5, make_pipe, name_other_step],
    ids=["empty", "text", "stump", "other HDF5", "pipe", "other step"])
def test_an_unusable_rank_file_is_named_and_skipped(job, spoil):
    path = file_of(job, 1)
    spoil(path)
    result = report(job)
    assert result["missing_ranks"] == [1] and not result["complete"]
    assert path.name in notes_of(result)


def test_damage_anywhere_gives_true_counts_or_a_note(job):
    truth = report(job)["ranks"][1]["calls"]
    path = file_of(job, 1)
    whole = path.read_bytes()
    chance = random.Random(1)
    noticed = 0
    for attempt in range(int(os.environ.get("TEST_DAMAGES", 60))):
        place = chance.randrange(len(whole))
        rest = chance.randbytes(4) + whole[place + 4:] if attempt % 3 else b""
        path.write_bytes(whole[:place] + rest)
        result = report(job)
        if result["complete"]:
            assert result["ranks"][1]["calls"] == truth, place
        else:
            assert path.stem in notes_of(result), place
            noticed += 1
    assert noticed > 20


def test_a_newer_rank_file_is_refused(job):
    with h5py.File(file_of(job, 3), "r+") as file:
        file.attrs.modify("format", 99)
    refusal = run(RANKSKEW, "merge", job, status=1).stderr
    assert file_of(job, 3).name in refusal and "format 99" in refusal
    assert not list(job.rglob("job.h5"))


def test_a_newer_journal_is_refused(killed):
    journal, = journals(killed.output)
    with journal.open("r+b") as file:
        os.pwrite(file.fileno(), struct.pack("I", 99), 16)
    refusal = run(RANKSKEW, "merge", killed.output, status=1).stderr
    assert journal.name in refusal and "format 99" in refusal


def test_a_damaged_journal_is_named_and_its_rank_file_used(killed):
    journal, = journals(killed.output)
    os.truncate(journal, 5000)
    result = report(killed.output)
    assert f"{journal.name}: it is cut short" in notes_of(result)
    assert result["ranks"][0]["calls"]["MPI_Send"]["count"] >= 100


def test_a_killed_recovery_spoils_no_other(killed, tmp_path):
    journal, = journals(killed.output)
    (tmp_path / "tail.h5.new").write_text("left by a killed recovery")
    run(WRITER, "--recover", journal, journal.with_suffix(".h5"), tmp_path / "tail.h5")
    assert RankFile(tmp_path / "tail.h5").commits[-1]["ending"]


def test_1024_ranks_with_few_descriptors(output):
    generate(output, ranks=1024, ranks_per_node=64, steps=5)
    file_of(output, 17).unlink()
    cut = file_of(output, 900)
    os.truncate(cut, cut.stat().st_size // 2)
    result = json.loads(run("prlimit", "--nofile=256", RANKSKEW, "report", output, "--json").stdout)
    assert result["missing_ranks"] == [17, 900] and len(result["ranks"]) == 1022
    assert cut.name in notes_of(result)


def under_a_memory_cap(*command, status=0):
    return run("prlimit", f"--as={300 << 20}", "--cpu=10", RANKSKEW, *command, status=status)


@pytest.mark.parametrize("name, value", [("size", 2**23 + 1), ("size", 2**62), ("rank", 2**31),
                                         ("rank", -1)])
def test_a_rank_past_the_limit_is_refused(job, name, value):
    with h5py.File(file_of(job, 1), "r+") as file:
        file.attrs.modify(name, value)
    result = json.loads(under_a_memory_cap("report", job, "--json").stdout)
    assert result["missing_ranks"] == [1] and "up to 8388608 ranks" in notes_of(result)


@pytest.mark.parametrize("name", ["commits", "calls", "text", "definitions"])
def test_a_rank_file_is_not_believed_on_its_length(job, name):
    truth = report(job)["ranks"][1]["calls"]
    with h5py.File(file_of(job, 1), "r+") as file:
        file[name].resize((2**40,))
    assert json.loads(under_a_memory_cap("report", job, "--json").stdout)["ranks"][1][
        "calls"] == truth


@pytest.mark.parametrize("name", ["ranks", "totals", "messages", "calls"])
def test_a_job_file_is_not_believed_on_its_length(job, tmp_path, name):
    run(RANKSKEW, "merge", job, "-o", tmp_path / "job.h5")
    with h5py.File(tmp_path / "job.h5", "r+") as file:
        for column in file[name].values():
            column.resize((2**26,))
    refusal = under_a_memory_cap("report", tmp_path / "job.h5", "--html", tmp_path / "page.html",
                                 status=1).stderr
    assert "damaged" in refusal and "job.h5" in refusal
