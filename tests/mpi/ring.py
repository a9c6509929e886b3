"""The exchange of ring.c, pickled objects, and a file that h5py writes: serial or parallel."""
import sys

import numpy
from mpi4py import MPI

comm = MPI.COMM_WORLD
right = (comm.rank + 1) % comm.size
total = numpy.zeros(1, "i")
MPI.Request.Waitall([comm.Irecv(total, MPI.ANY_SOURCE, 1),
                     comm.Isend(numpy.array([comm.rank], "i"), right, 1)])
comm.Allreduce(MPI.IN_PLACE, total)
comm.Barrier()
if len(sys.argv) > 1:
    import h5py
    received = comm.sendrecv({"values": [comm.rank] * 10}, right)
    if sys.argv[1] == "parallel":
        with h5py.File("all.h5", "w", driver="mpio", comm=comm) as file:
            file.create_dataset("values", (comm.size, 10), "i")[comm.rank] = received["values"]
    else:
        with h5py.File(f"part{comm.rank}.h5", "w") as file:
            file["values"] = received["values"]
if comm.rank == 0:
    print("sum", total[0])
