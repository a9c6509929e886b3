"""A job that finishes, but whose trace the size cap ends."""
from support.product import SOURCE, run, traced

PROGRAM = """
#include <rankskew/rankskew.h>
#include <unistd.h>
int main(void)
{
    rankskew_region_begin("outer");
    usleep(200000);
    for (int round = 0; round < 500000; round++) {
        rankskew_region_begin("inner");
        rankskew_region_end();
    }
    rankskew_region_end();
}
"""


def record_past_cap(output):
    """The cap is reached inside the region "outer", which takes up most of the run."""
    app = output.parent / "capped"
    app.with_suffix(".c").write_text(PROGRAM)
    run("cc", f"-I{SOURCE}/include", app.with_suffix(".c"), "-o", app, "-ldl")
    run(*traced(output, app, options=["--max-size", "64k", "--buffer-size", "64k"]))
