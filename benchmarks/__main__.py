"""Run suites of benchmarks, and write their sections of the benchmarks page.

The exit status is 1 if one of our fits fails, or gives a wrong optimum.
"""

import argparse
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from time import monotonic

from . import page
from .jobs import OURS, RELEASE, Case, Results, Row, Suite
from .runner import ROOT, Runner
from .suites import SUITES
from .summaries import beside_release, by_group, compare, seconds


def parse_arguments() -> argparse.Namespace:
    def absolute(path: str) -> Path:
        return Path(path).absolute()  # Resolving a link would leave its environment.

    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="'all' is every suite of the page")
    add("--list", action="store_true", help="list the suites")
    add("--data", type=absolute, help="the folder of data sets")
    add("--peers", type=absolute, help="a Python that has benchmarks/requirements.txt")
    add("--release", type=absolute, help="a Python with an earlier skgrove, to compare")
    add("--full", action="store_true", help="more cases, longer limits, no time budget")
    add("--only", metavar="TEXT", help="the cases whose title has this; writes no page")
    add("--page", type=absolute, default=ROOT / "doc/benchmarks.rst")
    add(
        "--results",
        type=absolute,
        default=ROOT / "build/benchmarks",
        help="a folder for every case's figures, and the peers' cache",
    )
    args = parser.parse_args()
    if unknown := set(args.suites) - {"all", *SUITES}:
        parser.error(f"there is no suite {min(unknown)!r}; see --list")
    if not (args.list or args.suites):
        parser.error("name a suite; see --list")
    if not (args.list or (args.data and (args.data / "optima.csv").is_file())):
        parser.error("--data must be the folder that holds optima.csv")
    return args


def title(case: Case) -> str:
    return f"{case.group}: {case.name}"


def faults(case: Case, results: Results) -> list[str]:
    """A peer may be wrong too, but its better tree disproves our optimum."""
    found = [f"{label} {r.status}" for label, r in results.items() if r.has_failed]
    ours = results.get(OURS)
    if ours and case.optimum is not None:
        if (ours.status, ours["error"]) != ("done", case.optimum):
            found.append(f"{OURS} missed the optimum, {case.optimum}")
    elif ours and ours.status == "done":
        beaten = [label for label, r in results.items() if compare(ours, r) > 0]
        found += [f"{OURS} finished with a higher error than {n}" for n in beaten]
    return found


def show(case: Case, results: Results) -> None:
    parts = []
    for label, result in results.items():
        figures = (f", {k} {v:.7g}" for k, v in result.figures.items() if k != "peak")
        time = result.status if result.has_failed else f"{seconds(result)} s"
        parts.append(f"{label} {time}{''.join(figures)}")
    print(f"{title(case)} | {' | '.join(parts)}", flush=True)


def run_suite(suite: Suite, runner: Runner, args: argparse.Namespace) -> list[str]:
    """Run the cases, save each as it ends, and return the faults."""
    cases = [c for c in suite.cases(args.full) if (args.only or "") in title(c)]
    # The groups take turns, so that each has cases if the time runs out.
    groups = by_group([(case, {}) for case in cases]).values()
    turns = sorted(
        ((k, c) for group in groups for k, (c, _) in enumerate(group)),
        key=lambda turn: turn[0],
    )
    budget = float("inf") if args.full or suite.seconds is None else suite.seconds
    deadline, rows, found = monotonic() + budget, [], []
    try:
        with (args.results / f"{suite.name}.jsonl").open("w", buffering=1) as file:
            for _, case in turns:
                if monotonic() > deadline:
                    break
                rows.append((case, results := runner.run(case)))
                show(case, results)
                record = {label: asdict(result) for label, result in results.items()}
                print(json.dumps({"case": title(case)} | record), file=file)
                found += [f"{title(case)}: {fault}" for fault in faults(case, results)]
    finally:  # Ctrl-C keeps what has been measured.
        report(suite, rows, len(cases), args)
    return found if cases else [f"{suite.name}: {OURS} ran no case"]


def report(
    suite: Suite, rows: list[Row], n_cases: int, args: argparse.Namespace
) -> None:
    table = suite.summarise(rows)
    for shown in filter(None, (table, beside_release(rows))):
        print(page.as_text(shown), end="\n\n", flush=True)
    if not table or args.only or suite.seconds is None:
        return
    note = f"``python -m benchmarks {suite.name}{' --full' * args.full}``"
    note += f" ran {len(rows)} of its {n_cases} cases."
    failed = {n for _, found in rows for n, r in found.items() if r.has_failed}
    if failed := failed - {RELEASE}:
        note += f" Failed runs of {', '.join(sorted(failed))} are left out."
    text = page.section(suite, rows, note, args.page.parent / "images")
    page.write(args.page, suite.name, text, list(SUITES))


def main() -> int:
    args = parse_arguments()
    if args.list:
        for name, suite in SUITES.items():
            budget = f"{suite.seconds} s" if suite.seconds else ""
            print(f"{name:14}{budget:>6}  {suite.cases.__doc__.splitlines()[0]}")
        return 0
    runner = Runner(args.data, args.peers, args.release, args.results / "cache")
    os.chdir(args.data)
    on_page = [name for name, suite in SUITES.items() if suite.seconds]
    found = []
    for name in (n for s in args.suites for n in (on_page if s == "all" else [s])):
        print(f"# {name}", flush=True)
        found += run_suite(SUITES[name], runner, args)
    print(*found, sep="\n", end="\n" * bool(found), file=sys.stderr)
    return any(f": {OURS} " in fault for fault in found)


if __name__ == "__main__":
    sys.exit(main())
