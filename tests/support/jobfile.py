"""Reads the tables of job.h5 with h5py alone."""
from pathlib import Path

import h5py
import pandas

NAME_COLUMNS = ("name", "unit", "module", "function", "file", "wait_pattern")


def table(output, name):
    """A table of the job that was merged in `output`, with its names resolved."""
    with h5py.File(Path(output) / "job.h5") as file:
        names = file["names"].asstr()[:]
        return pandas.DataFrame({
            column: names[values[:]] if column in NAME_COLUMNS else values[:]
            for column, values in file[name].items()})
