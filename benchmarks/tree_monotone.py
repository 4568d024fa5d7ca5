"""Monotone trees of depth 3 on raw tables: proofs, and the tree at 1 s beside CART.

The three numeric columns most correlated with the target are constrained, each in the
direction of its correlation. Labels are reduced to the commonest against the rest.
Errors are on the training rows, as a share of those of one leaf.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness.tables import RawTable, read_tables
from skgrove import DL85Classifier, DL85Regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

N_CONSTRAINED = 3
EARLY_SECONDS = 1.0


def compare(table: RawTable, max_time: float) -> tuple[bool, bool] | None:
    """Whether there was a proof, and whether the early tree was no worse."""
    X, y = table.X, table.y
    if table.is_classification:
        y = (y == pd.Series(y).mode()[0]).astype(int)
    # scikit-learn 1.6 takes no missing values in a monotone tree.
    X = X.fillna(X.select_dtypes("number").median())
    correlations = X.select_dtypes("number").corrwith(pd.Series(y)).dropna()
    if len(correlations) < N_CONSTRAINED:
        return None
    strongest = correlations.abs().nlargest(N_CONSTRAINED).index
    signs = {name: 1 if correlations[name] > 0 else -1 for name in strongest}

    ours = DL85Classifier if table.is_classification else DL85Regressor
    model = ours(max_depth=3, monotonic_cst=signs, max_time=max_time).fit(X, y)
    history = model.history_
    early = history["error"][history["seconds"] <= EARLY_SECONDS]
    early, leaf = early.min(initial=history["error"][0]), history["error"][0]

    one_hot = pd.get_dummies(X)
    theirs = (
        DecisionTreeClassifier if table.is_classification else DecisionTreeRegressor
    )
    cart = theirs(
        max_depth=3,
        monotonic_cst=[signs.get(name, 0) for name in one_hot],
        random_state=0,
    )
    greedy = np.square(cart.fit(one_hot, y).predict(one_hot) - y).sum()
    print(
        f"{table.name:22}{len(y):7}{model.status_:>12}"
        f"{model.statistics_['duration']:8.2f}{model.lower_bound_ / leaf:8.4f}"
        f"{model.train_error_ / leaf:8.4f}{early / leaf:8.4f}{greedy / leaf:8.4f}",
        flush=True,
    )
    return model.status_ == "optimal", early <= greedy * (1 + 1e-9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables.csv")
    parser.add_argument("--only", nargs="+", help="names of tables")
    parser.add_argument("--max-time", type=float, default=10.0)
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    titles = "".join(f"{t:>8}" for t in ("s", "bound", "final", "at 1 s", "CART"))
    print(f"{'table':22}{'rows':>7}{'status':>12}{titles}")
    tables = read_tables(args.data, args.only)
    results = list(filter(None, (compare(table, args.max_time) for table in tables)))
    n_proofs, n_no_worse = np.sum(results, axis=0)
    print(f"Of {len(results)} tables: {n_proofs} proofs; {n_no_worse} no worse at 1 s")


if __name__ == "__main__":
    main()
