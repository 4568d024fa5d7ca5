"""Rows that are the same to the solver are merged, which must change no result."""

import math

import numpy as np
import pytest
from chains import splits_of_codes
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from skgrove import (
    DL85Classifier,
    DL85Cluster,
    DL85Policy,
    DL85Regressor,
    DL85Survival,
    TopKRule,
)
from skgrove.tree_search.fitting import merging
from skgrove.tree_search.solver import costs
from skgrove.tree_search.solver.runtime.equal_rows import number_equal_rows
from sklearn.base import clone

N_ROWS = 6000
rng = np.random.default_rng(0)
# The last column makes rare groups, on which a least size binds.
X = np.c_[rng.integers(3, size=(N_ROWS, 3)), rng.random(N_ROWS) < 0.02]
COUNTS = (X[:, 0] > X[:, 1]) + 2 * X[:, 3] ^ (rng.random(N_ROWS) < 0.2)
PAIRS = np.c_[COUNTS % 2, 1 + COUNTS // 2]
WEIGHTS = rng.uniform(0.5, 2, N_ROWS)
COSTS = [[0, 1, 4, 2], [3, 0, 1, 1], [1, 2, 0, 5], [2, 2, 1, 0]]

MERGED = {
    "errors": (DL85Classifier(), COUNTS),
    "leaves": (DL85Classifier(max_depth=4, max_leaf_nodes=6), COUNTS),
    "gini": (DL85Classifier(criterion="gini", leaf_penalty=5), COUNTS),
    "log_loss": (DL85Classifier(criterion="log_loss"), COUNTS),
    "costs": (DL85Classifier(cost_matrix=COSTS), COUNTS),
    "squared": (DL85Regressor(), COUNTS),
    "absolute": (DL85Regressor(criterion="absolute_error"), COUNTS),
    "poisson": (DL85Regressor(criterion="poisson"), COUNTS),
    "policy": (DL85Policy(), PAIRS),
    "survival": (DL85Survival(), PAIRS),
    "distance": (DL85Cluster(), None),
    "centroids": (DL85Cluster(criterion="squared"), None),
    "noisy": (DL85Regressor(leaf_penalty=3), COUNTS + WEIGHTS),
    "far from zero": (DL85Regressor(), 1e9 + COUNTS + WEIGHTS),
    "noisy rewards": (DL85Policy(), PAIRS + np.c_[WEIGHTS, WEIGHTS[::-1]]),
    "noisy times": (DL85Survival(), PAIRS + np.outer(WEIGHTS, [0, 1])),
    "perfect": (DL85Regressor(), 0.1 * X[:, 0] + (X[:, 1] > 0)),
    "outliers": (DL85Regressor(), COUNTS + 1e13 * X[:, 3]),
}


@pytest.fixture
def fit_both_ways(monkeypatch):
    """Returns whether rows were merged, once the two fits are found equal."""
    found = []

    def spy(*arguments):
        found.append(number_equal_rows(*arguments))
        return found[-1]

    def fit(model, y, weights=None):
        monkeypatch.setattr(merging, "number_equal_rows", spy)
        model.fit(X, y, sample_weight=weights)
        objective, sizes = model.lower_bound_, model.tree_.n_node_samples
        assert (model.status_, sizes[0]) == ("optimal", N_ROWS)
        assert sizes.min() >= model.min_sup
        assert model.history_["error"][-1] == pytest.approx(model.train_error_)
        assert model.history_["lower_bound"].max() <= objective * (1 + 1e-10)
        monkeypatch.setattr(costs, "_LEAST_ROWS_TO_MERGE", math.inf)
        model.fit(X, y, sample_weight=weights)
        assert objective == pytest.approx(model.lower_bound_, rel=1e-9)
        return any(groups is not None for groups in found)

    return fit


@pytest.mark.parametrize("name", MERGED)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_merged_rows_give_the_same_optimum(name, weights, fit_both_ways):
    assert fit_both_ways(*MERGED[name], weights)


@pytest.mark.parametrize("name", sorted(MERGED.keys() - {"survival", "noisy times"}))
@pytest.mark.parametrize(("weight", "extra"), [(1, 0), (1, 1), (0.3, 0)])
def test_min_sup_counts_the_merged_rows(name, weight, extra, fit_both_ways):
    min_sup = int(X[X[:, 0] <= 1, 3].sum()) + extra
    model, y = MERGED[name]
    model = clone(model).set_params(min_sup=min_sup)
    assert fit_both_ways(model, y, np.full(N_ROWS, weight))


@pytest.mark.parametrize(
    "model",
    [
        DL85Classifier(min_sup=50, class_weight="balanced"),
        DL85Classifier(min_sup=50, cost_matrix=(1 - np.eye(4)) * [[1], [2], [3], [4]]),
        DL85Survival(min_sup=50),
        DL85Classifier(topk=TopKRule()),
        DL85Classifier(error_function=lambda counts: (sum(counts) - max(counts), 0)),
    ],
    ids=["weights", "costs", "survival", "rule", "error_function"],
)
def test_rows_stay_apart_where_their_number_matters(model, fit_both_ways):
    assert not fit_both_ways(model, PAIRS if type(model) is DL85Survival else COUNTS)


def test_max_error_counts_what_pooling_leaves_out():
    y = COUNTS + WEIGHTS
    least = DL85Regressor().fit(X, y).train_error_
    assert DL85Regressor(max_error=0.99 * least).fit(X, y).status_ == "optimal"
    model = DL85Regressor(max_depth=4, max_error=1.5 * least).fit(X, y)
    assert model.status_ == "error_bound_reached"
    assert 0 < model.lower_bound_ <= model.train_error_ <= 1.5 * least


@settings(max_examples=60, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), widths=st.tuples(*[st.integers(0, 10)] * 3))
def test_groups_are_those_of_numpy(seed, widths):
    rng = np.random.default_rng(seed)
    parts = [(rng.random((50, width)) < 0.06).astype(np.uint8) for width in widths]
    bits, codes, further = parts
    splits = splits_of_codes(np.full(widths[1], 2, np.int32), bits, codes.T)
    table = np.hstack([*parts, np.zeros((50, 1))])
    expected = np.sort(np.unique(table, axis=0, return_index=True)[1])
    groups, firsts = number_equal_rows(splits, further, len(expected))
    assert_array_equal(firsts, expected)
    assert_array_equal(table[firsts[groups]], table)
    assert number_equal_rows(splits, further, len(expected) - 1) is None
