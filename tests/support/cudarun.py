"""Runs one process that uses CUDA, real or stood in for, and reads its rank file."""
from collections import Counter

from support.product import preloaded, run, wait_until, warnings_in
from support.rankfile import journals, rank_files
from support.record import ACTION_GPU_WAIT, KERNEL
from support.standin import Recording


class CudaRun(Recording):
    def __init__(self, output, *command, env=None, status=0, **options):
        self.result = run(*command, env={**preloaded(output, **options), **(env or {})},
                          status=status, timeout=60)
        self.warnings = warnings_in(self.result)
        wait_until(lambda: not journals(output), "the writer has finished")
        [path] = rank_files(output)
        super().__init__(path)

    def kernel_counts(self):
        symbols = self.symbols()
        return Counter(symbols[row["kernel"]] for row in self.operations(KERNEL))

    def transfers(self, *actions):
        """Each row's action, bytes, source and target, in the order of their launches."""
        rows = sorted(self.operations(*actions), key=lambda row: row["start_ns"] - row["queued_ns"])
        return [(row["action"], row["bytes"], self.address(row["source_device"]),
                 self.address(row["device"])) for row in rows]

    def code_object_of(self, row):
        """Its definition, or None."""
        [kernel] = [found for found in self.definitions("kernel") if found.id == row["kernel"]]
        return {found.id: found for found in self.definitions("code_object")}.get(kernel.values[0])

    def waits(self):
        return [call for call in self.calls() if call.signature["action"] == ACTION_GPU_WAIT]

    def check_clean(self):
        found = (self.warnings, self.notes(), self.lost())
        assert found == ([], [], 0), found
