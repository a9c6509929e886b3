"""What the preload costs a process that uses neither MPI nor a GPU."""
import os
import statistics
import tempfile
import time

from figures import Figure
from support.product import preloaded

STARTS = 1000


def start_ms(environment):
    before_ns = time.monotonic_ns()
    _, status = os.waitpid(os.posix_spawn("/bin/true", ["true"], environment), 0)
    assert status == 0
    return (time.monotonic_ns() - before_ns) / 1e6


def measure():
    with tempfile.TemporaryDirectory() as output:
        plain = dict(os.environ)
        ours = plain | {name: str(value) for name, value in preloaded(output).items()}
        added_ms = [start_ms(ours) - start_ms(plain) for _ in range(STARTS)]
        assert not os.listdir(output)
    yield Figure("The preload, in a process without MPI or a GPU", "ms",
                 statistics.median(added_ms), most=1)
