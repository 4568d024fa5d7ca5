"""The benchmarks' data sets, by name.

The data folder holds ``binary/`` and ``numeric/``, with gzipped, space-separated files
whose first column is the label, and ``optima.csv``.
"""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits, make_classification

from .objectives import simulated_costs, simulated_lifetimes


class Optimum(NamedTuple):
    data: str
    depth: int
    min_sup: int
    errors: int


def read_optima(folder: Path) -> list[Optimum]:
    with open(folder / "optima.csv", newline="") as file:
        return [
            Optimum(
                f"{row['kind']}/{row['data']}",
                int(row["depth"]),
                int(row["min_sup"]),
                int(row["errors"]),
            )
            for row in csv.DictReader(file)
        ]


def load(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return X and y for one of these names.

    - ``binary/NAME``, ``numeric/NAME``: a file of the folder.
    - ``regression/NAME``: a numeric set's first column from the others, binarised.
    - ``costs/maxsat``, ``survival/acath``: files of the folder's ``objectives/``.
    - ``costs/NAME``, ``survival/NAME``: a binary set, with a simulated target.
    - ``binarised/digits``: scikit-learn's digits, 10 classes.
    - ``bits/ROWSxCOLUMNSxCLASSES``: random bits, labelled by a noisy hidden tree.
    - ``normal/ROWSxCOLUMNSxCLASSES``: normal columns; see `normal_table`.
    - ``reals/ROWSxCOLUMNS``: scikit-learn's `make_classification`.
    """
    kind, detail = name.split("/")
    if kind in ("binary", "numeric"):
        table = np.loadtxt(folder / f"{name}.txt.gz")
        X = table[:, 1:].astype(np.int32 if kind == "binary" else np.float64, order="C")
        return X, np.unique(table[:, 0], return_inverse=True)[1]
    if kind == "regression":
        X, _ = load(folder, f"numeric/{detail}")
        return _binarise(X[:, 1:]), (X[:, 0] - X[:, 0].mean()) / X[:, 0].std()
    if name in ("costs/maxsat", "survival/acath"):
        table = np.loadtxt(folder / "objectives" / f"{detail}.txt.gz")
        targets = list(range(1, 9)) if kind == "costs" else [1, 0]
        return table[:, max(targets) + 1 :].astype(np.int32), table[:, targets]
    if kind in ("costs", "survival"):
        X, y = load(folder, f"binary/{detail}")
        return X, (simulated_costs if kind == "costs" else simulated_lifetimes)(y)
    if name == "binarised/digits":
        X, y = load_digits(return_X_y=True)
        return (X > 7).astype(np.int32), y
    shape = [int(size) for size in detail.split("x")]
    if kind == "bits":
        return _hidden_tree(*shape)
    if kind == "normal":
        return normal_table(*shape)
    if kind == "reals":
        return make_classification(*shape, n_informative=10, flip_y=0.1, random_state=0)
    raise ValueError(f"Unknown data set {name!r}.")


def normal_table(
    n_rows: int, n_columns: int, n_classes: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Return normal columns, and equal classes cut from ``x0 + x1 * x2 + noise``."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    score = X[:, 0] + X[:, 1] * X[:, 2] + rng.standard_normal(n_rows)
    return X, np.digitize(
        score, np.quantile(score, np.arange(1, n_classes) / n_classes)
    )


def _binarise(X: np.ndarray, most_columns: int = 80) -> np.ndarray:
    levels = np.linspace(0, 1, most_columns // X.shape[1] + 2)[1:-1]
    tests = [x[:, None] <= np.unique(np.quantile(x, levels)) for x in X.T]
    return np.hstack(tests).astype(np.int32, order="C")


def _hidden_tree(
    n_rows: int, n_columns: int, n_classes: int, depth: int = 6, noise: float = 0.2
) -> tuple[np.ndarray, np.ndarray]:
    # Its own generator keeps the tree the same for every number of rows.
    tree_rng, row_rng = np.random.default_rng(0), np.random.default_rng(1)
    columns = tree_rng.integers(n_columns, size=2**depth)
    labels = tree_rng.integers(n_classes, size=2 ** (depth + 1))
    X = row_rng.integers(2, size=(n_rows, n_columns), dtype=np.uint8)
    node = np.ones(n_rows, dtype=np.intp)
    for _ in range(depth):
        node = 2 * node + X[np.arange(n_rows), columns[node]]
    noisy = row_rng.random(n_rows) < noise
    return X, np.where(noisy, row_rng.integers(n_classes, size=n_rows), labels[node])
