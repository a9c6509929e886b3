"""Runs programs on the simulated GPU driver, and reads its log; see tests/simgpu/simgpu.h."""
import os
from collections import namedtuple
from pathlib import Path

from support.product import BUILD, need

# `amount` is a kernel's work-items or a copy's bytes. `gpu` ignores visibility masks.
Operation = namedtuple("Operation", "pid gpu amount start_ns end_ns")


def environment(log=None, **settings):
    """The variables that put a program on the driver. `count=1` sets SIMGPU_COUNT, and so on.

    The runtime is the installed one, unless TEST_ROCM7_LIBRARY_PATH names the libraries of ROCm 7.
    """
    rocm7 = os.environ.get("TEST_ROCM7_LIBRARY_PATH")
    driver = BUILD / "tests" / ("simgpu7/libdtif.so" if rocm7 else "simgpu/libhsakmt.so.1")
    need(driver.exists(), "the simulated GPU driver was not built: ROCm's headers are missing")
    search = [str(driver.parent), rocm7, os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, search)),
            "HSA_ENABLE_DTIF": 1 if rocm7 else None,
            "SIMGPU_LOG": log,
            **{f"SIMGPU_{name.upper()}": value for name, value in settings.items()}}


def pci_address(gpu):
    return f"0000:{0x11 + gpu:02x}:00.0"


def logged(log, kind):
    """The finished operations of one kind, "kernel" or "copy", in the order of their starts."""
    lines = Path(log).read_text().splitlines()
    found = [Operation(*map(int, words[1:])) for words in map(str.split, lines) if words[0] == kind]
    return sorted(found, key=lambda operation: operation.start_ns)
