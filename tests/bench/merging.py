"""How fast a merge is."""
import tempfile
import time

from support.product import RANKSKEW, mpirun, program, report, run, traced


def measure():
    with tempfile.TemporaryDirectory() as output:
        run(*mpirun(2, *traced(output, program("callcost.openmpi"), "pingpong", 2000, 200)))
        start = time.monotonic()
        run(RANKSKEW, "merge", output)
        seconds = time.monotonic() - start
        summary = report(output)
    assert summary["complete"]
    calls = sum(total["count"] for rank in summary["ranks"] for total in rank["calls"].values())
    print(f"merge: {calls / 1e6:.1f}M ping-pong calls at {calls / seconds / 1e6:.1f}M a second")
