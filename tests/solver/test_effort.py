"""The work of fixed searches. A count that moves shows a change in pruning or order."""

import numpy as np
import pytest
from skgrove import DL85Classifier


def table(n_levels):
    """Correlated columns, as bounds need, from a generator that never changes."""
    rng = np.random.RandomState(0)
    X = rng.randint(n_levels, size=(400, 1)) + rng.randint(n_levels, size=(400, 6))
    return X, (X[:, 0] > X[:, 1]) ^ (rng.randint(10, size=400) == 0)


def solves(n_levels, **params):
    model = DL85Classifier(max_thresholds=None, heuristic="gini", **params)
    return model.fit(*table(n_levels)).statistics_["depth_two_solves"]


@pytest.mark.parametrize(
    ("n_levels", "depth", "expected"),
    [(5, 3, 64), (5, 4, 1153), (5, 5, 14944), (100, 3, 266)],
)
def test_counts_of_depth_two_solves(n_levels, depth, expected):
    assert solves(n_levels, max_depth=depth) == expected


def test_similarity_bounds_save_work():
    assert solves(5, max_depth=5) < solves(5, max_depth=5, similarity_lb=False)
