"""Reads one rank's MPI calls, or those within a time window, and none of the rest.

    python3 window.py profile/job.h5 RANK [FROM_S TO_S]
"""
import sys
from bisect import bisect_left

import h5py
import pandas as pd

from jobfile import read_table


def read_calls(job: h5py.File, rank: int, from_ns: int = 0, to_ns: int = 2**62) -> pd.DataFrame:
    index = read_table(job, "index").set_index("rank")
    first, count, longest_ns = (int(index.at[rank, column])
                                for column in ("calls_first", "calls_count", "longest_call_ns"))
    rows = range(first, first + count)
    starts, durations = job["calls/start_ns"], job["calls/duration_ns"]

    def first_ending_from(time_ns: int) -> int:
        return bisect_left(rows, time_ns, key=lambda row: int(starts[row] + durations[row]))

    # Calls are in the order of their ends, unless the rank has several processes.
    if longest_ns >= 0:
        rows = rows[first_ending_from(from_ns):first_ending_from(to_ns + longest_ns)]
    calls = read_table(job, "calls", slice(rows.start, rows.stop))
    return calls[(calls.start_ns < to_ns) & (calls.start_ns + calls.duration_ns >= from_ns)]


if __name__ == "__main__":
    with h5py.File(sys.argv[1]) as file:
        found = read_calls(file, int(sys.argv[2]), *(round(float(s) * 1e9) for s in sys.argv[3:]))
    print(found.groupby("name")[["count", "mpi_ns", "wait_ns"]].sum().to_string())
