"""./dev accuracy: records the cases, scores the findings, and prints a table for each set."""
import argparse
import fnmatch
import sys
from collections.abc import Sequence
from pathlib import Path

from accuracy import budgeting, held_out, recording, scoring, tuning
from accuracy.model import BUILD, Case

SETS = {"tuning": tuning.cases, "held-out": held_out.cases}
MOST_CORES = 16
# A cure that gains less by the program's own timer is lost in the noise between runs.
LEAST_GAIN = 0.05


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev accuracy", description=(
        "Score rankskew's findings on real programs. The status is 1 if a target is missed, "
        "and 2 if a case could not run."))
    add = parser.add_argument
    add("patterns", nargs="*", metavar="CASE", help="names or patterns such as 'lammps-*'")
    add("--set", choices=SETS, help="only this set")
    add("--cores", type=int, help=f"how many to use (default: all, up to {MOST_CORES})")
    add("--repeats", type=int, default=3, help="runs of each job and its cure (default: 3)")
    add("--output", type=Path, default=BUILD / "accuracy", metavar="DIR",
        help="where the recordings are kept (default: build/accuracy)")
    add("--reuse", action="store_true", help="analyse kept recordings anew; run only the rest")
    add("--plants", action="store_true", help="show only the programs' own times, and no verdict")
    add("--budget", metavar="SIZE", help="score the same records under this budget against all")
    add("--max-events", metavar="N", help="with --budget: give this flag to the merge")
    add("--verbose", action="store_true", help="show each case's findings and recording")
    arguments = parser.parse_args()
    available = len(recording.usable_cores())
    if arguments.cores is None:
        arguments.cores = min(available, MOST_CORES)
    if arguments.cores < 2 or (arguments.cores > available and not arguments.reuse):
        parser.error(f"the cases need at least 2 cores, and there are {available}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def describe_plant(case: Case, directory: Path) -> str:
    job_s = min(recording.own_times_s(directory, "job").values())
    if not case.cured:
        return f"{job_s:5.2f}{'':7}"
    cured_s = min(recording.own_times_s(directory, "cured").values())
    return f"{job_s:5.2f} {cured_s:5.2f}{'?' if cured_s > job_s * (1 - LEAST_GAIN) else ' '}"


def score(case: Case, directory: Path, is_verbose: bool) -> scoring.Verdict:
    run = recording.best_run(directory, "job")
    findings = run.report["findings"]
    if case.cured:
        cured_s = recording.best_run(directory, "cured").window_s
        verdict = scoring.judge_planted(case, run.report, cured_s)
        times = f"{run.window_s:6.2f} {cured_s:5.2f} {verdict.prediction_error:+7.1%}"
    else:
        verdict = scoring.judge_healthy(findings)
        times = f"{run.window_s:6.2f}"
    first = f"{findings[0]['kind']}, {findings[0].get('confidence')}" if findings else "none"
    outcome = f"WRONG: {', '.join(verdict.faults)}" if verdict.faults else "right"
    if not run.report["complete"]:
        outcome += " (partial recording)"
    print(f"{case.name:28} {describe_plant(case, directory)} {times:20}  {first:28} {outcome}")
    if is_verbose:
        print(f"    {run.profile}")
        for cause in case.causes:
            print(f"    planted: {cause.kinds} {sorted(cause.ranks)} {cause.functions}")
        for finding in findings:
            print(f"    found: {finding['kind']} {finding['ranks']} {finding['text']}")
    return verdict


def run_set(name: str, cases: Sequence[Case], arguments: argparse.Namespace) -> int:
    print(f"\nThe {name} set: {len(cases)} cases on {arguments.cores} cores\n")
    print(f"{'case':28} covers  first finding and its cost" if arguments.budget else
          f"{'':28} own timer, s window, s\n{'case':28}   job cured     job cured   error"
          "  first finding")
    status, verdicts, agreements = 0, [], []
    for case in cases:
        directory = arguments.output.resolve() / f"{arguments.cores}-cores" / case.name
        try:
            if not (arguments.reuse and recording.is_recorded(directory)):
                recording.record(case, directory, recording.usable_cores(), arguments.repeats)
            if arguments.plants:
                print(f"{case.name:28} {describe_plant(case, directory)}")
            elif arguments.budget:
                run = recording.best_run(directory, "job")
                agreements.append(budgeting.compare(run, arguments.budget, arguments.max_events))
                print(f"{case.name:28} {budgeting.describe(agreements[-1])}")
            else:
                verdicts.append(score(case, directory, arguments.verbose))
        except (recording.RunError, OSError) as error:
            print(f"{case.name:28} NOT RUN, and in no figure: {error}")
            status = 2
        sys.stdout.flush()
    if verdicts or agreements:
        print()
        for figure in scoring.figures(verdicts) if verdicts else budgeting.figures(agreements):
            target = figure.target and f"{'meets' if figure.is_met else 'MISSES'} {figure.target}"
            print(f"{figure.name:38} {figure.value:>9}  {target}".rstrip())
            status = max(status, int(not figure.is_met))
    return status


def main() -> int:
    arguments = parse_arguments()
    statuses = []
    for name in [arguments.set] if arguments.set else SETS:
        cases = [case for case in SETS[name](arguments.cores) if any(
            fnmatch.fnmatch(case.name, pattern) for pattern in arguments.patterns or ["*"])]
        if cases:
            statuses.append(run_set(name, cases, arguments))
    if not statuses:
        print("accuracy: no case has such a name", file=sys.stderr)
    return max(statuses, default=2)


sys.exit(main())
