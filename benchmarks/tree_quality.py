"""The default cross-validated trees beside tuned CART, on new rows of the raw tables.

CART has the same depth limit, and its size and least leaf are chosen by five-fold
squared error. Skill is R² or Brier skill. The defaults were chosen on the "tuning" half
of the tables. With --time, it times default fits of 5,000 rows and 30 columns instead.
"""

import argparse
from pathlib import Path

import numpy as np
from harness import report
from harness.tables import Split, read_tables, split_table
from harness.timing import best_time
from skgrove import DL85ClassifierCV, DL85RegressorCV
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

DEPTH = 4
LEAF_MINIMA = (1, 5, 20, 50)
FIGURES = ("skill", "AUC", "accuracy", "leaves")


def errors_by_size(cart, X, truth):
    """The squared error of the trees of 2 to 16 leaves that CART passed through.

    It grows best first and numbers nodes as it goes, so one fit holds them all.
    """
    path, errors = cart.decision_path(X).toarray(), []
    values = cart.tree_.value.reshape(cart.tree_.node_count, -1)
    for size in range(2, 2**DEPTH + 1):
        nodes = (path * np.arange(len(values)))[:, : 2 * size - 1].max(axis=1)
        errors.append(np.square(truth - values[nodes]).sum())
    return errors


def tuned_cart(split: Split):
    """As a grid search over ``max_leaf_nodes`` and ``min_samples_leaf``, but sooner."""
    X, y = np.asarray(split.X_train), split.y_train
    if split.is_classification:
        kind, folds = DecisionTreeClassifier, StratifiedKFold
        truth = y[:, None] == np.unique(y)
    else:
        kind, folds, truth = DecisionTreeRegressor, KFold, y[:, None]
    cart = kind(max_depth=DEPTH, max_leaf_nodes=2**DEPTH, random_state=0)
    errors = np.zeros((2**DEPTH - 1, len(LEAF_MINIMA)))
    for train, test in folds(5, shuffle=True, random_state=0).split(X, y):
        for i, least in enumerate(LEAF_MINIMA):
            cart.set_params(min_samples_leaf=least).fit(X[train], y[train])
            errors[:, i] += errors_by_size(cart, X[test], truth[test])
    size, i = np.unravel_index(errors.argmin(), errors.shape)
    cart.set_params(max_leaf_nodes=size + 2, min_samples_leaf=LEAF_MINIMA[i])
    return cart.fit(X, y)


def figures(split: Split, model):
    auc = accuracy = np.nan
    if split.is_classification:
        shares = model.predict_proba(split.X_test)
        auc = roc_auc_score(split.y_test[:, None] == model.classes_, shares)
        accuracy = model.score(split.X_test, split.y_test)
    return split.skill(model), auc, accuracy, model.get_n_leaves()


def compare(split: Split):
    ours = DL85ClassifierCV() if split.is_classification else DL85RegressorCV()
    ours.fit(split.X_train, split.y_train)
    encoded = split.encoded()
    return figures(split, ours), figures(encoded, tuned_cart(encoded))


def measure_quality(args):
    titles = [f"{who} {figure}" for figure in FIGURES for who in ("our", "CART")]
    table = report.Table(f"Means over {args.repeats} splits", *titles)
    halves = {"tuning": [], "other": []}
    for number, raw in enumerate(read_tables(args.data)):
        half = list(halves)[number % 2]
        if args.half in (None, half):
            seeds = range(args.first_seed, args.first_seed + args.repeats)
            means = np.mean([compare(split_table(raw, s)) for s in seeds], axis=0)
            halves[half].append(means)
            table.row(raw.name, *(f"{x:.3f}" for x in means.T.ravel()))
    halves["all"] = halves["tuning"] + halves["other"]
    for half, rows in halves.items():
        if rows:
            pairs = zip(FIGURES, *np.nanmean(rows, axis=0), strict=True)
            means = "; ".join(f"{name} {a:.4f} against {b:.4f}" for name, a, b in pairs)
            ahead = sum(ours[0] > cart[0] for ours, cart in rows)
            print(f"{half}: ahead in skill on {ahead} of {len(rows)}; {means}")


def measure_time():
    def classes(n):
        return make_classification(5000, 30, n_informative=10, n_classes=n, **seed)

    seed = {"random_state": 0}
    cases = {
        "2 classes": (DL85ClassifierCV(), *classes(2)),
        "10 classes": (DL85ClassifierCV(), *classes(10)),
        "regression": (DL85RegressorCV(), *make_friedman1(5000, 30, noise=1, **seed)),
    }
    table = report.Table("Default fit, 5,000 x 30", "seconds", "leaves", "status")
    for name, (model, X, y) in cases.items():
        seconds, _ = best_time(lambda m=model, X=X, y=y: m.fit(X, y), repeats=1)
        table.row(name, f"{seconds:.1f}", str(model.get_n_leaves()), model.status_)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="holds tables.csv")
    parser.add_argument("--repeats", type=int, default=1, help="splits of each table")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--half", choices=["tuning", "other"])
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    if arguments.time:
        measure_time()
    elif arguments.data is None:
        parser.error("give the data folder, or --time")
    else:
        measure_quality(arguments)
