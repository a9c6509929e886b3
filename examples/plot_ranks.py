"""Draws where each rank's time went.

    python3 plot_ranks.py profile/job.h5 ranks.png
"""
import sys

import h5py
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jobfile import read_table


def plot(job: h5py.File) -> Figure:
    ranks = read_table(job, "ranks")
    parts = [("outside MPI", ranks.useful_ns, "#0072b2"),
             ("waiting for another rank", ranks.waited_ns, "#e69f00"),
             ("the rest of MPI", ranks.mpi_ns - ranks.waited_ns, "#999999")]
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    bottom_s = 0
    for label, time_ns, colour in parts:
        axes.bar(ranks["rank"], time_ns / 1e9, bottom=bottom_s, label=label, color=colour)
        bottom_s += time_ns / 1e9
    partial = "" if job.attrs["complete"] else " (partial job)"
    axes.set(xlabel="rank", ylabel="time (s)",
             title=f"Load balance {job.attrs['load_balance']:.0%}{partial}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncol=len(parts), frameon=False)
    return figure


if __name__ == "__main__":
    with h5py.File(sys.argv[1]) as file:
        plot(file).savefig(sys.argv[2], dpi=120)
