"""Reads a table of job.h5 into a pandas frame, with its names resolved.

    python3 jobfile.py profile/job.h5 totals
"""
import sys

import h5py
import pandas as pd


def read_table(job: h5py.File, table: str, rows: slice = slice(None)) -> pd.DataFrame:
    names = job["names"].asstr()[:]
    return pd.DataFrame({
        title: names[column[rows]] if column.attrs.get("unit") == b"name" else column[rows]
        for title, column in job[table].items()})


if __name__ == "__main__":
    with h5py.File(sys.argv[1]) as file:
        print(read_table(file, sys.argv[2]).to_string(max_rows=60))
