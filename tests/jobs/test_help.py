"""--help, the man pages and the completion: each is held against the others, and the parser."""
import re

import pytest

from support.product import BUILD, RANKSKEW, run, traced

MAN = BUILD / "share" / "man" / "man1"
COMPLETION = BUILD / "share" / "bash-completion" / "completions" / "rankskew"
COMMANDS = re.findall(r"^  ([a-z]+) +[A-Z]", run(RANKSKEW, "--help").stdout, re.MULTILINE)


def flags_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", text, re.MULTILINE))


def man(name):
    shown = run("man", "--warnings=w", "-l", MAN / f"{name}.1", env={"MANWIDTH": 1000})
    assert shown.stderr == ""
    return shown.stdout


def complete(*words, cwd=None):
    """The offers for the last word."""
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _rankskew; '
              'for word in "${COMPREPLY[@]}"; do echo "$word"; done')
    said = run("bash", "-uc", script, COMPLETION, "rankskew", *words, cwd=cwd)
    assert said.stderr == ""
    return set(said.stdout.splitlines())


def test_every_command_has_a_page_and_is_offered():
    assert {"run", "merge", "report", "status", "doctor"} <= set(COMMANDS)
    assert {path.stem for path in MAN.iterdir()} == \
        {"rankskew", *(f"rankskew-{name}" for name in COMMANDS)}
    assert re.findall(r"^ +rankskew-(\w+)\(1\)$", man("rankskew"), re.MULTILINE) == COMMANDS
    assert complete("") == {*COMMANDS, "help", "--help", "--version"}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_page_and_completion_agree(name):
    text = run(RANKSKEW, name, "--help", env={"COLUMNS": 80}).stdout
    assert text == run(RANKSKEW, "help", name, env={"COLUMNS": 80}).stdout
    assert max(map(len, text.splitlines())) <= 80
    page = man(f"rankskew-{name}")
    assert flags_in(text.split("options:")[1]) == flags_in(page) == complete(name, "--")
    example = re.search(rf"example:\n +(.*rankskew {name}\b.*)", text)[1]
    assert example in page
    # Every word of the example is parsed before this one is refused.
    words = example.split(f"rankskew {name}")[1].split(" -- ")[0].split()
    assert "unknown option '--last'" in run(RANKSKEW, name, *words, "--last", status=2).stderr


def test_the_version_is_that_of_the_build():
    version = re.search(r"^CMAKE_PROJECT_VERSION:\w+=(.+)$", (BUILD / "CMakeCache.txt").read_text(),
                        re.MULTILINE)[1]
    assert run(RANKSKEW, "--version").stdout == f"rankskew {version}\n"
    assert f"rankskew {version}" in man("rankskew")


def test_the_offered_formats_are_those_that_export_knows():
    said = run(RANKSKEW, "export", ".", status=2).stderr.split("--format: ")[1]
    assert complete("export", "--format", "") == set(re.split(r", | or ", said.strip()))


@pytest.mark.parametrize("words, offers", [
    (["re"], {"report"}),
    (["help", "ex"], {"export"}),
    (["run", "--policy", ""], {"lossless", "discard"}),
    (["run", "--policy", "="], {"lossless", "discard"}),
    (["run", "--policy", "=", "d"], {"discard"}),
    (["run", "--policy", "=", "discard", "--sp"], {"--spool"}),
    (["run", "--watermark", ""], set()),
    (["run", "-o", ""], {"my profile"}),
    (["run", "--clock-probe", "--", "mpichv"], {"mpichversion"}),
    (["run", "--", "./app", "--"], set()),
    (["run", "./app", "no"], {"notes"}),
    (["report", ""], {"my profile", "job.h5"}),
    (["report", "--html", "no"], {"notes"}),
    (["report", "my profile", "--step", ""], {"first"}),
    (["status", ""], {"my profile"}),
    (["counters", ""], set()),
    (["zebra", "--"], set()),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_completion_offers_what_fits_there(tmp_path, words, offers):
    run(*traced(tmp_path / "my profile", "sleep", 0, options=["--step", "first"]))
    (tmp_path / "my profile" / "no step").mkdir()
    (tmp_path / "job.h5").touch()
    (tmp_path / "notes").touch()
    assert complete(*words, cwd=tmp_path) == offers
