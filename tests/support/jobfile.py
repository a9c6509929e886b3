"""Reads the tables of job.h5, and compares whole files as they are stored."""
import tempfile
from pathlib import Path

import h5py
import numpy

import rankskew
from support.product import RANKSKEW, run


def table(output, name):
    """A table of the job that was last merged in `output`."""
    return rankskew.open(Path(output) / "job.h5").table(name)


def contents(path):
    found = {}
    with h5py.File(path, "r") as file:
        found.update({f"@{name}": numpy.asarray(value) for name, value in file.attrs.items()})
        file.visititems(lambda name, item: found.update({name: item[()]})
                        if isinstance(item, h5py.Dataset) else None)
    return found


def differences(first_path, second_path):
    """The names of the datasets and attributes that are not the same in both, bit for bit."""
    first, second = contents(first_path), contents(second_path)
    return sorted(name for name in first.keys() | second.keys()
                  if name not in first or name not in second
                  or not numpy.array_equal(first[name], second[name],
                                           equal_nan=first[name].dtype.kind == "f"))


def assert_workers_agree(output, *counts, flags=()):
    """Each of those numbers of workers writes the job.h5 that one does."""
    with tempfile.TemporaryDirectory() as directory:
        paths = {count: Path(directory) / f"{count}.h5" for count in (1, *counts)}
        for count, path in paths.items():
            run(RANKSKEW, "merge", output, *flags, "--workers", count, "-o", path)
        assert {count: differences(paths[1], paths[count]) for count in counts} == {
            count: [] for count in counts}
