"""Runs the command on a terminal."""
import fcntl
import os
import struct
import subprocess
import termios

import pytest

from support.product import RANKSKEW


def on_terminal(*words, columns=100, **settings):
    """What the command writes, on both outputs, to a terminal of that width."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, columns, 0, 0))
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("COLUMNS", "NO_COLOR")}
    environment.update({"TERM": "xterm", "LC_ALL": "C.UTF-8", **settings})
    with subprocess.Popen([RANKSKEW, *words], stdout=theirs, stderr=theirs, env=environment) as job:
        os.close(theirs)
        written = b""
        with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
            while True:
                written += screen.read(65536)
    assert job.returncode == 0
    return written.decode().replace("\r\n", "\n")
