"""Held-out skill of ten optimal trees selected from 40 draws, on the raw tables.

    python benchmarks/ensemble_of_trees.py DATA_FOLDER

Skill is the Brier skill or R². The parts are:

peers       beside one tuned tree, a random forest of ten trees of depth 3, gradient
            boosting with as many leaves, and a forest of 100 full trees;
validation  the same draws scored on all rows, out of bag and in five folds;
mixed       the same question for draws of CART trees of three depths;
thresholds  with and without coarse_draws;
time        seconds for one fit on 5,000 x 30.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import skgrove
from harness.report import Table
from harness.tables import read_tables, split_table
from harness.timing import best_time
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

VALIDATIONS = ["all_rows", "out_of_bag", "folds"]


def selection(is_classification, candidates, seed, **options):
    kind = skgrove.EnsembleSelectionRegressor
    if is_classification:
        kind = skgrove.EnsembleSelectionClassifier
    options = {"n_draws": 40, "max_members": 10, "random_state": seed} | options
    return kind(candidates, **options)


def optimal_tree(is_classification):
    if is_classification:
        return skgrove.DL85Classifier(criterion="gini", min_sup=0.02)
    return skgrove.DL85Regressor(min_sup=0.02)


def cart_grid(is_classification, grid, seed):
    kind = DecisionTreeClassifier if is_classification else DecisionTreeRegressor
    scoring = squared_error if is_classification else "neg_mean_squared_error"
    return GridSearchCV(kind(random_state=seed), grid, scoring=scoring)


def squared_error(model, X, y):
    """The Brier score, negated, for any number of classes."""
    return -np.square(model.predict_proba(X) - (y[:, None] == model.classes_)).sum()


def peers(split, seed, args):
    classifies, encoded = split.is_classification, split.encoded()
    task = "Classifier" if classifies else "Regressor"
    ours = selection(classifies, optimal_tree(classifies), seed)
    skills = {"ours": split.fit_skill(ours)}
    if args.tree == "cv":
        skills["tree"] = split.fit_skill(getattr(skgrove, f"DL85{task}CV")())
    else:
        grid = {"max_depth": [2, 3, 4], "min_samples_leaf": [0.02, 0.05]}
        skills["tree"] = encoded.fit_skill(cart_grid(classifies, grid, seed))

    # Boosting grows a tree for each class in a round, if there are more than two.
    n_classes = len(set(split.y_train)) if classifies else 1
    leaves = sum(tree.estimator_.get_n_leaves() for tree in ours.ensemble_.models)
    n_rounds = max(round(leaves / 8 / (n_classes if n_classes > 2 else 1)), 1)
    boosting = getattr(ensemble, f"HistGradientBoosting{task}")
    boosting = GridSearchCV(
        boosting(max_iter=n_rounds, max_leaf_nodes=8, random_state=seed),
        {"learning_rate": [0.15, 0.3, 0.6]},
        scoring=squared_error if classifies else "neg_mean_squared_error",
        cv=3,
    )
    forest = getattr(ensemble, f"RandomForest{task}")
    return skills | {
        "forest of 10": encoded.fit_skill(forest(10, max_depth=3, random_state=seed)),
        "boosting": encoded.fit_skill(boosting),
        "full forest": encoded.fit_skill(forest(100, random_state=seed)),
    }


def validation(split, seed, args):
    return compare_validations(split, optimal_tree(split.is_classification), seed)


def thresholds(split, seed, args):
    classifies = split.is_classification
    model = selection(classifies, optimal_tree(classifies), seed)
    return {
        name: split.fit_skill(model.set_params(coarse_draws=name == "coarse"))
        for name in ("coarse", "32 a column")
    }


def mixed(split, seed, args):
    grid = cart_grid(split.is_classification, {"max_depth": [2, 4, 12]}, seed)
    return compare_validations(split.encoded(), grid, seed, n_draws=10)


def compare_validations(split, candidates, seed, **options):
    model = selection(split.is_classification, candidates, seed, **options)
    return {v: split.fit_skill(model.set_params(validation=v)) for v in VALIDATIONS}


def report(measure, args):
    table, rows = None, []
    for raw in read_tables(args.folder, args.only):
        runs = [
            measure(split_table(raw, seed, args.max_train), seed, args)
            for seed in range(args.repeats)
        ]
        names = list(runs[0])
        table = table or Table(f"Held-out skill: {measure.__name__}", *names)
        rows.append(np.mean([list(run.values()) for run in runs], axis=0))
        table.row(raw.name, *(f"{skill:.3f}" for skill in rows[-1]))
    skills = np.array(rows)
    table.row("mean", *(f"{skill:.4f}" for skill in skills.mean(axis=0)))
    table.row(f"{names[0]} ahead on", *(skills[:, :1] > skills).sum(axis=0))
    if measure is peers:
        ours, tree, *_, forest = skills.mean(axis=0)
        print(f"Gap closed, from tree to forest: {(ours - tree) / (forest - tree):.0%}")


def report_time():
    problems = {
        True: make_classification(5000, 30, n_informative=10, random_state=0),
        False: make_friedman1(5000, 30, noise=1, random_state=0),
    }
    for classifies, (X, y) in problems.items():
        model = selection(classifies, optimal_tree(classifies), 0)
        seconds, _ = best_time(partial(model.fit, X, y), repeats=1)
        print(f"{type(model).__name__}, 5,000 x 30: {seconds:.1f} s")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = {part.__name__: part for part in (peers, validation, mixed, thresholds)}
    add = parser.add_argument
    add("folder", type=Path, help="holds tables.csv")
    add("--parts", nargs="+", choices=[*parts, "time"], default=["peers"])
    add("--only", nargs="+", metavar="NAME", help="tables to run, such as OJ")
    add("--tree", choices=["cv", "cart"], default="cv", help="ours, or a tuned CART")
    add("--repeats", type=int, default=1, help="splits of each table")
    add("--max-train", type=int, default=2000, help="training rows")
    args = parser.parse_args()
    for name in args.parts:
        report_time() if name == "time" else report(parts[name], args)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
