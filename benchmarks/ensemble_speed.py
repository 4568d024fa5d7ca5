"""Time and memory of `greedy_selection` on one thread, beside tuiml and AutoGluon.

    python benchmarks/ensemble_speed.py --peers PYTHON

Times are of the whole call, input checks included: the least of a few runs, or one long
run. tuiml gets a plain NumPy scorer, and AutoGluon uses its own. Each package runs in a
process of its own, on the same seeded pools, and the NumPy scorer rates its weights.
"""

import argparse
import json
import os
import subprocess
import sys
import tracemalloc
from contextlib import redirect_stdout
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from harness.bench import ONE_THREAD
from harness.report import Table
from harness.timing import best_time

EPSILON = np.finfo(float).eps


def accuracy(y, p):
    return np.mean(p.argmax(axis=1) == y)


def log_loss(y, p):
    return np.log(p[np.arange(len(y)), y].clip(EPSILON, 1 - EPSILON)).mean()


def roc_auc(y, p):
    _, group, count = np.unique(p[:, 1], return_inverse=True, return_counts=True)
    rank, n_positive = (count.cumsum() - count / 2)[group], y.sum()
    return (rank @ y - n_positive**2 / 2) / (n_positive * (len(y) - n_positive))


def squared_error(y, p):
    return -np.mean((y - p) ** 2)


# By metric: scikit-learn's name, the NumPy scorer and AutoGluon's name. The peers take
# the Brier score as the squared error against one-hot targets, which ranks alike.
METRICS = {
    "accuracy": ("accuracy", accuracy, "accuracy"),
    "log_loss": ("neg_log_loss", log_loss, "log_loss"),
    "roc_auc": ("roc_auc", roc_auc, "roc_auc"),
    "squared": ("neg_mean_squared_error", squared_error, "mean_squared_error"),
    "brier": ("neg_brier_score", squared_error, "mean_squared_error"),
}


class Case(NamedTuple):
    metric: str
    n_classes: int  # 0 for regression
    style: str = "smooth"
    n_models: int = 0
    n_rows: int = 0

    def __str__(self):
        classes = f" {self.n_classes}" if self.n_classes else ""
        return f"{self.metric}{classes} {self.style}"


SMOOTH = [
    Case("squared", 0),
    *(Case(metric, 2) for metric in ("accuracy", "log_loss", "roc_auc", "brier")),
    *(Case(metric, 10) for metric in ("accuracy", "log_loss", "brier")),
]
TIED = [
    *(Case(metric, 2, "tenths") for metric in ("accuracy", "roc_auc")),
    *(Case(metric, 2, "votes") for metric in ("accuracy", "log_loss", "roc_auc")),
    Case("accuracy", 10, "votes"),
    Case("squared", 0, "constant"),
    Case("roc_auc", 2, "constant"),
    Case("accuracy", 10, "constant"),
]


@lru_cache(maxsize=1)
def make_pool(n_classes, style, n_models, n_rows):
    """Return members of unequal skill that share part of their error, and the truth."""
    rng = np.random.default_rng(0)
    if n_classes:
        y = rng.integers(n_classes, size=n_rows)
        signal = np.eye(n_classes)[y] * np.log(2 * n_classes)
    else:
        signal = y = rng.normal(size=n_rows)
    shared = signal + rng.normal(size=signal.shape)
    pool = []
    for noise in rng.uniform(0.5, 1.5, n_models):
        p = shared + noise * rng.normal(size=signal.shape)
        if style == "constant":
            p[:] = 0
        if n_classes:
            p = np.exp(p)
            p /= p.sum(axis=1, keepdims=True)
        if style == "tenths":
            p = p.round(1)
        elif style == "votes":
            p = np.eye(n_classes)[p.argmax(axis=1)]
        pool.append(p)
    return pool, y


def numpy_target(case, y):
    return np.eye(case.n_classes)[y] if case.metric == "brier" else y


# Each returns a function that selects, and gives the weights.


def skgrove(case, pool, y, args):
    from skgrove import greedy_selection

    name = METRICS[case.metric][0]
    return lambda: greedy_selection(pool, y, name, n_rounds=args.rounds)[0]


def tuiml(case, pool, y, args):
    from tuiml.automl.ensembling import greedy_selection

    scorer, y = METRICS[case.metric][1], numpy_target(case, y)
    return lambda: greedy_selection(pool, y, scorer, n_rounds=args.rounds)[0]


def autogluon(case, pool, y, args):
    from autogluon.core.metrics import get_metric
    from autogluon.core.models.greedy_ensemble import ensemble_selection

    name = METRICS[case.metric][2]
    if name == "mean_squared_error":
        kind = "regression"
        pool, y = [p.ravel() for p in pool], numpy_target(case, y).ravel()
    elif case.n_classes == 2:
        kind, pool = "binary", [p[:, 1].copy() for p in pool]
    else:
        kind = "multiclass"
    metric = get_metric(name, kind)

    def select():
        selector = ensemble_selection.EnsembleSelection(args.rounds, kind, metric)
        return selector.fit(pool, y, time_limit=args.time_limit).weights_

    return select


PACKAGES = {package.__name__: package for package in (skgrove, tuiml, autogluon)}


def measure(case, args):
    pool, y = make_pool(*case[1:])
    select = PACKAGES[args.serve](case, pool, y, args)
    seconds, weights = best_time(select)
    mean = sum(weights[j] * pool[j] for j in np.flatnonzero(weights))
    result = {
        "seconds": seconds,
        "score": METRICS[case.metric][1](numpy_target(case, y), mean),
        "stopped": args.serve == "autogluon" and seconds >= args.time_limit,
    }
    if args.serve == "skgrove":
        tracemalloc.start()
        select()
        result["memory"] = tracemalloc.get_traced_memory()[1] / len(pool) / mean.nbytes
        tracemalloc.stop()
    return result


def serve(args):
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):
            result = measure(Case(*json.loads(line)), args)
        print(json.dumps(result), flush=True)


def ask(worker, case):
    print(json.dumps(case), file=worker.stdin, flush=True)
    answer = worker.stdout.readline()
    if not answer:
        sys.exit(f"A worker ended on {case}; its error is above.")
    return json.loads(answer)


def race(title, cases, ours, peers):
    columns = ["skgrove ms", "score"]
    for name in peers:
        columns += [f"{name} ms", "speed-up", "score"]
    table = Table(title, *columns)
    for case in cases:
        own = ask(ours, case)
        cells = [f"{1000 * own['seconds']:.1f}", f"{own['score']:.5f}"]
        for worker in peers.values():
            peer = ask(worker, case)
            mark = ">" if peer["stopped"] else ""
            cells += [
                f"{mark}{1000 * peer['seconds']:.0f}",
                f"{mark}{peer['seconds'] / own['seconds']:.1f}x",
                f"{peer['score']:.5f}",
            ]
        table.row(str(case), *cells)


def growth(cases, ours):
    table = Table(
        "Time at ten times the size; memory is the peak above the pool, over its size",
        *("ms", "memory", "rows x 10", "memory", "models x 10", "memory"),
    )
    # Size by size, so that neighbouring cases share a pool.
    sizes = [
        [ask(ours, case._replace(**change(case))) for case in cases]
        for change in (
            lambda case: {},
            lambda case: {"n_rows": 10 * case.n_rows},
            lambda case: {"n_models": 10 * case.n_models},
        )
    ]
    for case, base, *larger in zip(cases, *sizes, strict=True):
        cells = [f"{1000 * base['seconds']:.1f}", f"{base['memory']:.2f}"]
        for result in larger:
            ratio = result["seconds"] / base["seconds"]
            cells += [f"{ratio:.1f}x", f"{result['memory']:.2f}"]
        table.row(str(case), *cells)


def start_worker(python, package):
    return subprocess.Popen(
        [python, __file__, *sys.argv[1:], "--serve", package],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | ONE_THREAD,
    )


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, parts = parser.add_argument, ["smooth", "tied", "growth"]
    who = parser.add_mutually_exclusive_group(required=True).add_argument
    who("--peers", metavar="PYTHON", help="a Python that has requirements.txt")
    who("--ours-only", action="store_true", help="run no peer")
    add("--parts", nargs="+", choices=parts, default=parts, help="tables to make")
    add("--only", nargs="+", choices=METRICS, default=METRICS, help="metrics to run")
    add("--models", type=int, default=200, help="default: %(default)s")
    add("--rows", type=int, default=10_000, help="default: %(default)s")
    add("--rounds", type=int, default=50, help="default: %(default)s")
    add(
        "--time-limit",
        type=float,
        default=5,
        help="seconds after which AutoGluon stops, shown as > (default: %(default)s)",
    )
    add("--serve", choices=PACKAGES, help=argparse.SUPPRESS)
    return parser.parse_args()


def compare(args):
    def chosen(cases):
        size = {"n_models": args.models, "n_rows": args.rows}
        return [case._replace(**size) for case in cases if case.metric in args.only]

    ours = start_worker(sys.executable, "skgrove")
    names = ["tuiml", "autogluon"] if args.peers else []
    peers = {name: start_worker(args.peers, name) for name in names}
    print(f"{args.models} models x {args.rows} rows x {args.rounds} rounds")
    if "smooth" in args.parts:
        race("Metric, classes and kind of prediction", chosen(SMOOTH), ours, peers)
    if "tied" in args.parts:
        race("Tied scores", chosen(TIED), ours, peers)
    if "growth" in args.parts:
        growth(chosen(SMOOTH), ours)
    for worker in (ours, *peers.values()):
        worker.communicate()


if __name__ == "__main__":
    arguments = parse_arguments()
    (serve if arguments.serve else compare)(arguments)
