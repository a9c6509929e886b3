"""What the other tests take for granted of the test cluster. Nothing is traced here."""
import sys

from support.product import run

LATE_RANK = """
import os, pathlib, sys, time
from mpi4py import MPI
mark = pathlib.Path(sys.argv[1])
if MPI.COMM_WORLD.rank == 0:
    time.sleep(0.5)
    mark.touch()
MPI.Finalize()
os.write(1, b"waited " if mark.exists() else b"early ")
"""


def test_a_fence_holds_across_nodes(cluster, tmp_path):
    """Open MPI's start and end rely on the same one, and the start can crash without it."""
    result = run(*cluster.srun(sys.executable, "-c", LATE_RANK, tmp_path / "mark"))
    assert result.stdout.split() == ["waited"] * 4
