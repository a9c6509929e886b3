"""The names that scripts and programs depend on. interface.txt lists them, and only ever grows."""
import inspect
import json
import re
import shutil
from pathlib import Path

import h5py
import numpy
import pytest

import rankskew
from support.fleet import Submission, fleet, submit
from support.product import LIBRARY, RANKSKEW, SOURCE, report, run
from support.simulator import Clock, Do, Rank, simulate
from support.training import standin_job

MS = 1_000_000
TOTAL_KINDS = 8


def listed():
    text = re.sub(r"#.*", "", Path(__file__).with_name("interface.txt").read_text())
    entries = (line.split(":") for line in re.sub(r"\n +", " ", text).splitlines() if line)
    return {(place, name) for place, names in entries for name in names.split()}


def eventful_job(path, version):
    """A job that leaves no list of the report empty. Its versions differ in code and in time."""
    def step(rank):
        return [Do("sample", name="gpu_power", amount=300),
                Do("sample", name="cpu_energy", amount=1),
                Do("work", name=("solve",), amount=(1 + 2 * rank) * MS, size=100, peer=1),
                Do("work", name=("solve",), amount=(1 + 2 * rank) * version * MS, size=100),
                Do("work", name=("solve",), amount=MS, sleeps=True),
                Do("work", amount=version * MS),
                Do("launch", name="kernel", amount=MS, size=64), Do("gpu_wait"),
                Do("MPI_Send", ("main", "give"), 0, 1 - rank, size=8),
                Do("MPI_Recv", 2, 0, 1 - rank)]
    simulate(path, [Rank(step(rank), gpu=rank, code_hash=version, finishes=not rank)
                    for rank in (0, 1)], [Clock()], 20, sample_period_ns=MS // 7)
    run(RANKSKEW, "merge", path)
    return path / "job.h5"


def job_with_gap(job, path):
    """A copy with a drop, and with totals of every kind, of which a part is not covered."""
    shutil.copy(job, path)
    with h5py.File(path, "r+") as file:
        totals = file["totals"]
        totals["kind"][:] = numpy.arange(len(totals["kind"])) % TOTAL_KINDS
        totals["covered_ns"][:] = totals["total_ns"][:] // 2
        for title, value in {"rank": 1, "reason": 2, "start_ns": MS, "end_ns": 2**61}.items():
            kind = file["blind_spans"].pop(title).dtype
            file["blind_spans"][title] = numpy.array([value], kind)
    return path


def eventful_fleet(path):
    """No list of it is empty. A finding is left out, since it has the keys of a report's."""
    for number in range(7):
        hosts = [f"n{(number + place) % 7}" for place in range(7)]
        submit(path, Submission(number, hosts, f"app{number}", per_node=1, slow_hosts=["n6"]))
    (path / "damaged").mkdir()
    (path / "damaged" / "job.h5").touch()
    found = fleet(path)
    return {**found, "jobs": [{**job, "finding": None} for job in found["jobs"]]}


def json_keys(value, place):
    """The objects inside a rank are keyed by the program's own names, which "*" stands for."""
    for item in value if isinstance(value, list) else [value]:
        for key, member in item.items() if isinstance(item, dict) else ():
            yield place, key
            if place == "report.ranks" and isinstance(member, dict):
                yield from json_keys(list(member.values()), f"{place}.{key}.*")
            else:
                yield from json_keys(member, f"{place}.{key}")


def command_names():
    usage = run(RANKSKEW, "--help").stdout
    yield from (("rankskew", flag) for flag in re.findall(r"rankskew (--[a-z]+)", usage))
    for command in re.findall(r"^  ([a-z]+) +[A-Z]", usage, re.MULTILINE):
        options = run(RANKSKEW, command, "--help").stdout.split("options:")[1]
        for flags in re.findall(r"^ {2,6}(?:(-\w), )?(--[a-z-]+)", options, re.MULTILINE):
            yield from ((f"rankskew {command}", flag) for flag in flags if flag)
        for flag, choices in re.findall(r"^ {6}(--[a-z-]+) ([a-z][\w|]*)", options, re.MULTILINE):
            yield from ((f"rankskew {command} {flag}", choice) for choice in choices.split("|"))
    refusal = run(RANKSKEW, "report", ".", "--fail-below", "none=1", status=2).stderr
    for name in re.findall(r"\w+", refusal.split("there are")[1]):
        yield "rankskew report --fail-below", name


# Names that only a Slurm cluster or a rare job would show, as their place, file and pattern.
IN_SOURCE = [
    ("variables", "common/config/options.c", r'"(RANKSKEW_\w+)"'),
    ("variables", "common/config/site.h", r'SITE_SWITCH_VARIABLE "(RANKSKEW_\w+)"'),
    ("variables", "common/symbols/binary.h", r'"(RANKSKEW_\w+)"'),
    ("variables", "slurm/modulefile.in", r"setenv (\w+)"),
    ("rankskew.h", "include/rankskew/rankskew.h", r"(?:inline \w+|class) (rankskew_\w+[a-z])\b"),
    ("rankskew.f90", "include/rankskew/rankskew.f90", r"subroutine (rankskew_\w+)"),
    ("srun", "slurm/spank.c", r'\.name = "(\w+)"'),
    ("plugstack.conf", "slurm/line.c", r'\{"([a-z-]+)", "[A-Z]+"'),
    ("site-reports", "slurm/examples/site-reports", r"\n#   (--[a-z-]+)"),
    ("kinds of finding", "aggregator/summary/findings.c", r'\[FINDING_\w+\] = "(\w+)"'),
]


def evidence_names():
    """Each with its stored unit, from which the ending of its key in the JSON follows."""
    source = (SOURCE / "aggregator" / "summary" / "findings.c").read_text()
    names, units = (dict(re.findall(r'\[(QUANTITY_\w+)\] = "(.*)"', part))
                    for part in source.split("quantity_units[QUANTITY_COUNT]"))
    for quantity, name in names.items():
        yield "evidence", f"{name}[{units[quantity]}]" if quantity in units else name


def library_names():
    for place, path, pattern in IN_SOURCE:
        yield from ((place, name) for name in re.findall(pattern, (SOURCE / path).read_text()))
    # Programs that were built with an earlier header look these up.
    for name in re.findall(r" T (rankskew_hook_\w+)", run("nm", "-D", LIBRARY).stdout):
        yield "librankskew.so", name


def member_names(place, owner, names):
    """The public ones among those attributes, and the parameters of those that are functions."""
    for name in (name for name in names if not name.startswith("_")):
        yield place, name
        if inspect.isfunction(member := getattr(owner, name)):
            yield from ((f"{place}.{name}()", parameter)
                        for parameter in inspect.signature(member).parameters
                        if parameter != "self")


def package_names(path):
    job = rankskew.open(path, command=RANKSKEW)
    jobs = rankskew.open_many([path], command=RANKSKEW)
    yield from member_names("python", rankskew, rankskew.__all__)
    for place, value in {"job": job, "jobs": jobs, "job.plot": job.plot}.items():
        yield from member_names(f"python {place}", type(value), vars(type(value)))
    frames = {f"job.{name}": getattr(job, name) for name in
              ("info", "gaps", "findings", "ranks", "totals", "paths", "counters", "waits")}
    frames |= {f"job.{name}": getattr(job, name)()
               for name in ("calls", "kernels", "regions", "samples")}
    for place, frame in {**frames, "jobs.summary": jobs.summary}.items():
        yield from ((f"python {place}[]", column) for column in frame)


def output_names(directory):
    first, second = eventful_job(directory / "a", 1), eventful_job(directory / "b", 2)
    with h5py.File(second, "r+") as file:
        file["symbols/vector_registers"][0] += 8
        yield from (("job.h5 attributes", name) for name in file.attrs)
        for table, item in file.items():
            if isinstance(item, h5py.Group):
                yield from ((f"job.h5/{table}", column) for column in item)
            else:
                yield "job.h5", table
    yield from json_keys([report(first), report(first, "--from", "2ms")], "report")
    yield from json_keys(report(job_with_gap(first, directory / "gap.h5")), "report")
    status = run(RANKSKEW, "status", directory / "a", "--json").stdout
    yield from json_keys(json.loads(status), "report")
    yield from package_names(first)
    run(*standin_job(directory / "c", "even", "steps=1"))
    yield from json_keys({"bandwidths": report(directory / "c")["bandwidths"]}, "report")
    comparison = run(RANKSKEW, "compare", first, second, "--json").stdout
    yield from json_keys(json.loads(comparison), "compare")
    answer = run(RANKSKEW, "whatif", first, "--even", "all", "--json").stdout
    yield from json_keys(json.loads(answer), "whatif")
    yield from json_keys(eventful_fleet(directory / "d"), "fleet")
    events = run(RANKSKEW, "export", first, "--format", "csv", "-o", "-").stdout
    # Scripts may take a column of CSV by its place.
    for place, name in enumerate(events.splitlines()[0].split(",")):
        yield "csv", f"{place + 1}={name}"


@pytest.fixture(scope="module")
def present(tmp_path_factory):
    return {*command_names(), *library_names(), *evidence_names(),
            *output_names(tmp_path_factory.mktemp("names"))}


def test_no_name_is_gone(present):
    assert sorted(listed() - present) == [], "users depend on these; bring them back"


def test_every_name_is_listed(present):
    assert sorted(present - listed()) == [], "add these to interface.txt; a release fixes them"
