"""The MPI libraries under test: how to launch, and how to compile for, each."""
import os
import re
from pathlib import Path

from support.product import BUILD, SOURCE, mpirun, need, program, run

MPIS = ("openmpi", "openmpi5", "mpich")
PROGRAMS = SOURCE / "tests" / "mpi"
FORTRAN_BINDINGS = {"mpif.h": 77, "mpi": 90, "mpi_f08": 8}


def openmpi5_prefix():
    cached = re.search(r"^TEST_OPENMPI5:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)
    prefix = os.environ.get("TEST_OPENMPI5") or (cached and cached[1])
    need(prefix and (Path(prefix) / "bin/mpirun").exists(), "TEST_OPENMPI5 names no Open MPI 5")
    return Path(prefix)


def launch(mpi, ranks, *command):
    if mpi == "openmpi":
        return mpirun(ranks, *command)
    if mpi == "openmpi5":
        return ["env", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,sm", "OMPI_MCA_coll=^ucc,hcoll",
                openmpi5_prefix() / "bin/mpirun", "--map-by", ":oversubscribe", "--bind-to", "none",
                "-n", ranks, *command]
    return ["mpiexec.mpich", "-launcher", "fork", "-genv", "UCX_TLS", "self,sm", "-genv",
            "LD_PRELOAD", program("libmpich_yield.so"), "-n", ranks, *command]


def compiler(mpi, wrapper="mpicc"):
    if mpi == "openmpi5":
        return ["env", "OMPI_CC=gcc", "OMPI_CXX=g++", "OMPI_FC=gfortran",
                openmpi5_prefix() / "bin" / wrapper]
    return [f"{wrapper}.{mpi}"]


def compile_ring(mpi, language, directory):
    """The exchange of ring.c, in C++ or through a Fortran binding."""
    target = directory / "ring"
    if language == "c++":
        command = [*compiler(mpi, "mpicxx"), PROGRAMS / "ring.cpp"]
    else:
        command = [*compiler(mpi, "mpif90"), PROGRAMS / "ring.F90", "-ffree-line-length-none",
                   f"-DBINDING={FORTRAN_BINDINGS[language]}"]
    run(*command, "-g", "-O0", "-o", target)
    return target
