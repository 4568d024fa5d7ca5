"""How large tables keep max_time and max_memory, and how soon they hear Ctrl-C.

Also the greedy tree beside CART, and the choice of thresholds beside the binning and
first tree of histogram gradient boosting. Set OMP_NUM_THREADS=1. POSIX only.
"""

import argparse
import signal
import warnings
from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np
from harness import report
from harness.data import normal_table
from scipy import sparse
from skgrove import DL85Classifier
from skgrove.tree_search.solver.problem import Settings
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS, Guide, find_candidates
from skgrove.tree_search.table import read_table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
scale = parser.parse_args().scale
warnings.simplefilter("ignore")


def timed(run: Callable[[], object]) -> tuple[float, float]:
    """Return the seconds, and the longest wait for a signal's handler to be run."""
    moments = [perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: moments.append(perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        run()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    moments.append(perf_counter())
    return moments[-1] - moments[0], np.diff(moments).max()


def normal(n_rows: int, n_columns: int, n_classes: int = 2) -> tuple:
    return normal_table(int(scale * n_rows), n_columns, n_classes)


def sparse_reals(n_rows: int, n_columns: int) -> tuple:
    """One cell in a hundred is stored."""
    rng, n_rows = np.random.default_rng(0), int(scale * n_rows)
    n_entries = n_rows * n_columns // 100
    places = (
        rng.integers(n_rows, size=n_entries),
        rng.integers(n_columns, size=n_entries),
    )
    X = sparse.csr_array((rng.random(n_entries), places), (n_rows, n_columns))
    return X, X[:, :50].sum(axis=1) > 0.2


def fit(name: str, X, y, **params) -> None:
    model, outcome = DL85Classifier(**params), []

    def run() -> None:
        try:
            outcome.extend([model.fit(X, y).status_, f"{model.train_error_:.0f}"])
        except ValueError as error:
            outcome.extend(["refused", str(error)])

    seconds, deaf = timed(run)
    limit = f"{params.get('max_time', 600):.2f}"
    table.row(name, limit, f"{seconds:.2f}", f"{deaf:.2f}", *outcome)


def choose_thresholds(X, y) -> None:
    table, columns = read_table(DL85Classifier(), X, None)
    guide = Guide(y, np.ones(len(y)))
    find_candidates(table, columns, guide, Settings(), DEFAULT_MAX_THRESHOLDS)


table = report.Table(
    "Depth 3 unless named", "max_time", "seconds", "deaf for", "status", "errors"
)
X, y = normal(100_000, 20)
cart = DecisionTreeClassifier(max_depth=20, random_state=0)
seconds, _ = timed(partial(cart.fit, X, y))
table.row(
    "CART, 100k x 20, depth 20",
    "-",
    f"{seconds:.2f}",
    "-",
    "-",
    sum(cart.predict(X) != y),
)
fit("100k x 20, depth 20", X, y, max_depth=20, max_time=seconds)
fit("100k x 20, depth 20", X, y, max_depth=20, max_time=1)
fit("2000 x 10,000", *normal(2000, 10_000), max_time=2)
fit("100k x 20, 1000 classes", *normal(100_000, 20, 1000), max_time=2)
fit("sparse 20,000 x 10,000", *sparse_reals(20_000, 10_000), max_time=5)
X, y = normal(1_000_000, 20)
fit("1M x 20", X, y, max_time=2)
fit("1M x 20, max_memory=100", X, y, max_memory=100)

boosting = HistGradientBoostingClassifier(max_iter=1, early_stopping=False)
ours, theirs = (
    min(timed(partial(run, X, y))[0] for _ in range(2))
    for run in (choose_thresholds, boosting.fit)
)
print(f"\n1M x 20: thresholds {ours:.2f} s, one tree of boosting {theirs:.2f} s")
fit("10M x 20, depth 2", *normal(10_000_000, 20), max_depth=2, max_time=10)
