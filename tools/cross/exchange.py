"""Carry fitted models between platforms.

exchange.py --write FILE    fit models here, and save them with their data
exchange.py --check FILE    open them here; they must predict and refit as there
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
import skgrove
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor
from sklearn.base import clone


def fitted_models():
    """Yield each model with its data. Between them they use every kind of table."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 5))
    X[:, 4] = rng.integers(5, size=len(X))
    target = X[:, 0] * X[:, 1] + X[:, 4] % 2 + rng.normal(0, 0.5, len(X))
    two, three = target > 0, np.digitize(target, [0, 1])
    weights = rng.uniform(0.1, 2, len(X))
    bits = rng.normal(size=(len(X), 40)) + target[:, None] / 4 > 0
    gaps = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    few = {"max_thresholds": 8}
    pool = [(f"depth {d}", DL85Classifier(max_depth=d, **few)) for d in (1, 2, 3)]
    for model, data in [
        (DL85Classifier(max_depth=4, n_jobs=2), (bits, two)),
        (DL85Classifier(min_sup=7), (bits, three, weights)),
        (DL85Classifier(discrepancy=skgrove.DiscrepancyRule()), (bits, three)),
        (DL85Classifier(max_depth=2, max_thresholds=None), (X, three)),
        (DL85Classifier(categorical_features=[4], **few), (gaps, two)),
        (DL85Classifier(criterion="gini"), (bits, three)),
        (DL85Classifier(criterion="log_loss"), (bits, two)),
        (DL85Regressor(**few), (X, target, weights)),
        (DL85Regressor(max_depth=2, max_thresholds=None), (X, target)),
        (DL85Cluster(max_depth=2, **few), (X,)),
        (skgrove.EnsembleSelectionClassifier(pool, cv=2), (X, three)),
    ]:
        yield model.fit(*data), data


def tests_of(model):
    """The tests of a tree, or of each member of an ensemble with its weight."""
    if hasattr(model, "ensemble_"):
        return [(w, tests_of(member)) for w, member in model.ensemble_.members_]
    tree = model.tree_
    # As text, in which NaN equals itself.
    return repr(
        [a.tolist() for a in (tree.children_left, tree.feature, tree.threshold)]
    )


def check(saved):
    for model, data, predictions in saved:
        assert_array_equal(model.predict(data[0]), predictions, err_msg=repr(model))
        again = clone(model).fit(*data)
        assert tests_of(again) == tests_of(model), model
        assert_allclose(again.predict(data[0]), predictions, rtol=1e-12)
    print(f"{len(saved)} models predict and refit alike")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", type=Path)
    parser.add_argument("--write", type=Path)
    args = parser.parse_args()
    if args.check:
        check(pickle.loads(args.check.read_bytes()))
    if args.write:
        saved = [(m, data, m.predict(data[0])) for m, data in fitted_models()]
        args.write.write_bytes(pickle.dumps(saved))
