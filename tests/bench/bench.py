"""./dev bench [PART...]: runs the named benchmarks, or all of them."""
import os
import sys

import calls
import launches
import merging

PARTS = {
    "calls": calls.measure,
    "launches": launches.measure,
    "merging": merging.measure,
}


def main(names):
    unknown = [name for name in names if name not in PARTS]
    if unknown:
        print(f"bench: there is no part '{unknown[0]}'; choose from {', '.join(PARTS)}",
              file=sys.stderr)
        return 2
    print(f"load average {os.getloadavg()[0]:.1f}")
    for name in names or PARTS:
        print(flush=True)
        PARTS[name]()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
