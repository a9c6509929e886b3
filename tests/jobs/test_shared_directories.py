"""The user's umask, and directories in which another user can make symbolic links."""
import os
import stat

import pytest

from support.product import report, run, warnings_in
from support.rankfile import journals, rank_files
from support.site import KEEP_JOURNAL, STRANGER, USER, as_user

REFUSED = f"is a symbolic link of another user (uid {STRANGER.pw_uid}), and is not followed"


@pytest.fixture
def shared(site):
    """Not sticky, so the kernel itself would follow anybody's link."""
    directory = site.new_home()
    os.chown(directory, 0, USER.pw_gid)
    directory.chmod(0o2777)
    return directory


def link(path, target, owner=STRANGER.pw_uid):
    path.symlink_to(target)
    os.lchown(path, owner, -1)
    return path


def record(site, output, *options):
    result = run(*as_user(site.rankskew, "run", "-o", output, "--step", "step", *options, "--",
                          "perl", "-e", "print 'ran'"), cwd="/")
    assert result.stdout == "ran"
    return warnings_in(result)


@pytest.mark.parametrize("umask", ["077", "027", "002"])
def test_everything_follows_the_umask_that_srun_had(cluster, site, home, umask):
    def do(*command):
        run(*cluster.on_head(*as_user(*command, umask=umask)), cwd=home)

    do("srun", "-N2", site.rankskew, "run", "-o", "new/out", "--spool", "spool", "--",
       "perl", "-e", KEEP_JOURNAL)
    do(site.rankskew, "report", "new/out", "--html", "page.html")
    do(site.rankskew, "export", "new/out", "--format", "csv", "-o", "job.csv")
    do(site.rankskew, "export", "new/out", "--format", "otf2", "-o", "otf2")
    made = [path for path in home.rglob("*") if not path.is_symlink()]
    assert {".journal", ".h5", ".html", ".csv", ".otf2"} <= {path.suffix for path in made}
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in made} == \
        {path: (0o777 if path.is_dir() else 0o666) & ~int(umask, 8) for path in made}


@pytest.mark.parametrize("below", ["", "deeper/out"])
def test_a_planted_output_directory_is_not_followed(site, home, shared, below):
    [warning] = record(site, link(shared / "out", home) / below)
    assert f"'out' {REFUSED}; running untraced" in warning and list(home.iterdir()) == []


def test_a_planted_link_is_found_behind_ones_own(site, home, shared):
    own = link(shared / "own", link(shared / "planted", home).name, owner=USER.pw_uid)
    assert f"'planted' {REFUSED}" in record(site, own)[0] and list(home.iterdir()) == []


@pytest.mark.parametrize("level", ["step", "host"])
def test_no_link_inside_the_output_is_followed(site, home, shared, level):
    if level == "host":
        (shared / "step").mkdir()
    link(shared / "step" / (os.uname().nodename if level == "host" else ""), home)
    assert "is a file or a symbolic link; running untraced" in record(site, shared)[0]
    assert list(home.iterdir()) == []


def test_a_planted_spool_is_not_followed_and_the_job_is_still_recorded(site, home, shared):
    before = home.stat().st_mtime_ns
    [warning] = record(site, shared / "out", "--spool", link(shared / "spool", home))
    assert f"{REFUSED}; keeping it in memory" in warning
    assert home.stat().st_mtime_ns == before and report(shared / "out")["complete"]


@pytest.mark.parametrize("owner", [USER.pw_uid, 0, STRANGER.pw_uid],
                         ids=["user", "root", "owner of the directory"])
def test_links_that_can_be_trusted_are_followed(site, home, shared, owner):
    os.chown(shared, STRANGER.pw_uid, -1)
    assert record(site, link(shared / "scratch", home, owner) / "out") == []
    assert len(rank_files(home)) == 1 and journals(home) == []


@pytest.mark.parametrize("words", [["report", "--html"], ["export", "--format", "csv", "-o"],
                                   ["export", "--format", "otf2", "-o"], ["merge", "-o"]],
                         ids=["html", "csv", "otf2", "merge"])
@pytest.mark.parametrize("leads_to", ["file", "directory"])
def test_readers_write_through_no_planted_link(site, home, shared, words, leads_to):
    record(site, shared / "out")
    run(*as_user("sh", "-c", "echo mine >thesis"), cwd=home)
    planted = link(shared / "result", home / "thesis" if leads_to == "file" else home)
    result = run(*as_user(site.rankskew, words[0], shared / "out", *words[1:],
                          planted if leads_to == "file" else planted / "thesis"), cwd="/", status=1)
    assert REFUSED in result.stderr
    assert [path.read_text() for path in home.iterdir()] == ["mine\n"]


def test_the_merge_writes_through_no_planted_step_or_job_file(site, home, shared):
    record(site, shared)
    record(site, home / "other")
    run(*as_user("sh", "-c", "echo mine >thesis"), cwd=home)
    link(shared / "later", home / "other" / "step")
    link(shared / "step" / "job.h5", home / "thesis")
    link(shared / "job.h5", home / "thesis")
    run(*as_user(site.rankskew, "merge", shared), cwd="/")
    assert (home / "thesis").read_text() == "mine\n" and list(home.rglob("job.h5")) == []
    assert report(shared / "job.h5")["complete"]
