"""Proofs for F1 and under fairness constraints, beside STreeD.

Both are scored from `predict`. A peer that is stopped counts with its time limit.
"""

import argparse
import pickle
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from harness import report
from harness.data import load
from harness.timing import best_time
from skgrove import DemographicParity, DL85Classifier, EqualOpportunity
from sklearn.metrics import f1_score

LIMIT = 0.01
F1_CASES = [("german-credit", 3), ("anneal", 3), ("heart-cleveland", 4)]
CONSTRAINTS = {
    "group-fairness": DemographicParity,
    "equality-of-opportunity": EqualOpportunity,
}

# Runs under the peers' Python. STreeD takes the groups as a column that it never tests.
STREED = """
import os, pickle, sys
import numpy as np, pystreed
from harness.timing import best_time
answer = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
task, X, y, groups, depth, gap, seconds = pickle.load(sys.stdin.buffer)
options = dict(max_depth=depth, time_limit=seconds)
if groups is None:
    new = lambda: pystreed.STreeDClassifier(task, cost_complexity=0.0, **options)
else:
    X = np.column_stack([groups, X])
    new = lambda: pystreed.STreeDGroupFairnessClassifier(
        task, sensitive_feature=0, discrimination_limit=gap, **options
    )
taken, model = best_time(lambda: new().fit(X, y))
pickle.dump((taken, model.predict(X).tolist() if taken < seconds else None), answer)
answer.close()
"""


class Case(NamedTuple):
    name: str
    task: str
    """STreeD's name for it."""
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    depth: int

    def score(self, predicted: np.ndarray | None) -> str:
        """F1, or the errors with the gap between the groups."""
        if predicted is None:
            return "-"
        if self.groups is None:
            return f"{f1_score(self.y, predicted):.6f}"
        counted = (self.y == 1) | (self.task == "group-fairness")
        first, second = (predicted[counted & (self.groups == g)].mean() for g in (0, 1))
        return f"{np.sum(predicted != self.y)} ({abs(first - second):.4f})"


def f1_cases(folder: Path) -> Iterator[Case]:
    for name, depth in F1_CASES:
        X, y = load(folder, f"binary/{name}")
        yield Case(f"{name} d{depth}", "f1-score", X, y, None, depth)


def fairness_cases(folder: Path, depths: list[int]) -> Iterator[Case]:
    table = np.loadtxt(folder / "objectives/adult.txt.gz", dtype=np.int32)
    y, groups, X = map(np.ascontiguousarray, (table[:, 0], table[:, 1], table[:, 2:]))
    for task, constraint in CONSTRAINTS.items():
        for depth in depths:
            yield Case(f"{constraint.__name__} d{depth}", task, X, y, groups, depth)


def run_ours(case: Case, seconds: float) -> tuple[float, np.ndarray | None]:
    model = DL85Classifier(max_depth=case.depth, max_time=seconds)
    if case.groups is None:
        model.set_params(criterion="f1")
    else:
        model.set_params(constraint=CONSTRAINTS[case.task](LIMIT))
    fit = partial(model.fit, case.X, case.y, sensitive_features=case.groups)
    taken, _ = best_time(fit)
    return taken, model.predict(case.X) if model.status_ == "optimal" else None


def run_peer(
    case: Case, seconds: float, python: str
) -> tuple[float, np.ndarray | None]:
    try:
        answer = subprocess.check_output(
            [python, "-c", STREED],
            input=pickle.dumps((*case[1:], LIMIT, seconds)),
            cwd=Path(__file__).parent,
            timeout=seconds + 10,
        )
    except subprocess.TimeoutExpired:
        return seconds, None
    taken, predicted = pickle.loads(answer)
    return min(taken, seconds), None if predicted is None else np.array(predicted)


def race(title: str, cases: Iterator[Case], args: argparse.Namespace) -> None:
    columns = (
        "skgrove s",
        "STreeD s",
        "speed-up",
        "   skgrove's tree",
        "    STreeD's tree",
    )
    table, ratios = report.Table(title, *columns), []
    for case in cases:
        ours, predicted = run_ours(case, args.time_limit)
        if args.peers is None:
            table.row(case.name, f"{ours:.4f}", "-", "-", case.score(predicted), "-")
            continue
        theirs, their_predicted = run_peer(case, args.time_limit, args.peers)
        over = ">" if their_predicted is None else ""
        ratios.append(theirs / ours)
        table.row(
            case.name,
            f"{ours:.4f}",
            f"{over}{theirs:.3f}",
            f"{over}{ratios[-1]:.1f}",
            case.score(predicted),
            case.score(their_predicted),
        )
    if ratios:
        print(f"Geometric mean of the speed-ups: {geometric_mean(ratios):.1f}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds binary/ and objectives/")
parser.add_argument("--peers", metavar="PYTHON", help="a Python that has pystreed")
parser.add_argument("--time-limit", type=float, default=10, help="seconds for each fit")
parser.add_argument("--depths", nargs="+", type=int, default=[2, 3], help="on adult")
args = parser.parse_args()
race("F1", f1_cases(args.folder), args)
race(
    f"adult: errors (gap), for a gap of at most {LIMIT}",
    fairness_cases(args.folder, args.depths),
    args,
)
