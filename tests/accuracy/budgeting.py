"""Holds the report on a recording against the one on the same records, kept under a budget."""
import shutil
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from accuracy import recording
from accuracy.model import BUILD
from accuracy.scoring import Figure, Finding

COST_TOLERANCE = 0.15


@dataclass(frozen=True)
class Agreement:
    share: float
    is_same: bool
    # Both are shares of the full trace's cost; None unless both have that finding.
    cost_error: float | None
    stated_error: float | None

    @property
    def holds(self) -> bool:
        return self.is_same and abs(self.cost_error or 0) <= COST_TOLERANCE


def identity(findings: Sequence[Finding]) -> object:
    return [(finding["kind"], finding["ranks"], finding["cause"]) for finding in findings[:1]]


def compare(run: recording.Run, size: str, max_events: str | None) -> Agreement:
    thinned = run.profile.with_name("thinned")
    shutil.rmtree(thinned, ignore_errors=True)
    for path in run.profile.rglob("rank-*.h5"):
        output = thinned / path.relative_to(run.profile)
        output.parent.mkdir(parents=True, exist_ok=True)
        command = [str(BUILD / "tests" / "thin"), size, str(path), str(output)]
        recording.execute(command, thinned, {})
    report = recording.analyse(thinned, ["--max-events", max_events] if max_events else [])
    full, kept = run.report["findings"], report["findings"]
    if not full or identity(full) != identity(kept):
        return Agreement(report["coverage"]["share"], identity(full) == identity(kept), None, None)
    return Agreement(report["coverage"]["share"], True, kept[0]["cost_s"] / full[0]["cost_s"] - 1,
                     kept[0]["evidence"].get("cost_error_s", 0) / full[0]["cost_s"])


def describe(agreement: Agreement) -> str:
    cost = ("" if agreement.cost_error is None
            else f"{agreement.cost_error:+7.1%}, stated as {agreement.stated_error:.1%}")
    return f"{agreement.share:6.1%}  {'the same' if agreement.is_same else 'ANOTHER':8} {cost}"


def figures(agreements: Sequence[Agreement]) -> list[Figure]:
    """A run that fits whole says nothing of the windows, so those that do not are counted apart."""
    thinned = [agreement for agreement in agreements if agreement.share < 0.99]
    rows = []
    for name, some in (("All cases", agreements), ("Those that did not fit", thinned)):
        held = sum(agreement.holds for agreement in some)
        rows += [Figure(f"{name}: it holds", f"{held} of {len(some)}", "95%",
                        held * 100 >= len(some) * 95)] * bool(some)
    if errors := [abs(one.cost_error) for one in thinned if one.cost_error is not None]:
        within = sum(abs(one.cost_error or 0) <= one.stated_error for one in thinned
                     if one.stated_error is not None)
        rows += [Figure("Their error of the cost, median", f"{statistics.median(errors):.1%}"),
                 Figure("It lies within the stated one", f"{within} of {len(errors)}")]
    return rows
