"""Which splits the search is given, and what their numbers stand for."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier, DL85Regressor
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from splitting import candidates_of, left_rows, mixed_table, questions_of


@pytest.mark.parametrize("limit", [1, 4, None])
@pytest.mark.parametrize("n_rows", [40, 129, 300])
def test_each_split_sends_left_the_rows_that_its_test_names(limit, n_rows):
    rng = np.random.default_rng(n_rows)
    X = mixed_table(rng, n_rows)
    candidates = candidates_of(X, rng.integers(3, size=n_rows), limit, None, [0, 5])
    tests = candidates.tests()
    assert_array_equal(tests.feature, candidates.split_columns)
    assert_array_equal(tests.feature, np.sort(tests.feature))
    assert set(tests.feature) == set(range(9)) - {3}
    for split, left in enumerate(left_rows(candidates.splits)):
        column, (start, stop) = tests.feature[split], tests.level_offsets[split:][:2]
        x = X[:, column]
        if start == stop:
            present = x <= tests.threshold[split]
        else:
            present = tests.level_goes_left[start + np.unique(x).searchsorted(x)]
        missing_left = tests.missing_go_to_left[split]
        assert_array_equal(left, np.where(np.isnan(x), missing_left, present))
        assert 0 < left.sum() < n_rows


@pytest.mark.parametrize("row", [0, 1, 127, 128, 299])
@pytest.mark.parametrize("third", [-1, 0.5, 2, np.nan])
def test_a_third_value_is_noticed_wherever_it_is(row, third):
    X = np.arange(300.0)[:, None] % 2
    X[row] = third
    splits = candidates_of(X, np.zeros(300, np.intp), None).splits
    assert splits.n_cuts.tolist() == ([2, 1] if np.isnan(third) else [2])


@pytest.mark.parametrize("n_levels", range(2, 7))
def test_few_levels_give_each_partition_once(n_levels):
    X = np.append(np.arange(n_levels), np.nan)[:, None]
    y = np.zeros(len(X), np.intp)
    left = left_rows(candidates_of(X, y, None, categorical=[0]).splits)
    assert len({tuple(row ^ row[0]) for row in left}) == len(left) == 2**n_levels - 1


def thresholds_of(x, y, limit, weights=None):
    """The thresholds that are kept when there is no greedy tree to add its own."""
    candidates = candidates_of(np.c_[x], y, limit, weights, max_depth=0)
    return [question.threshold for question in questions_of(candidates)]


def test_thresholds_follow_the_weights():
    x, y = np.arange(100), np.arange(100) % 2
    assert thresholds_of(x, y, 3) == [24, 49, 74]
    assert thresholds_of(x, y, 3, np.where(x < 25, 9, 1)) == [8, 16, 24]


def test_thresholds_follow_the_target():
    x = np.arange(100)
    assert thresholds_of(x, ((x > 2) & (x <= 91)).astype(np.intp), 2) == [2, 91]


def test_a_very_common_value_does_not_use_up_the_thresholds():
    x = np.maximum(np.arange(1000) - 909, 0)
    assert thresholds_of(x, np.arange(1000) % 2, 3) == [0, 30, 60]


def test_exhaustive_only_if_no_threshold_is_dropped():
    X, y = np.c_[:6], np.arange(6) % 2
    for limit, expected in (None, True), (5, True), (2, False):
        model = DL85Classifier(max_depth=1, max_thresholds=limit).fit(X, y)
        assert model.exhaustive_splits_ is expected


def test_coarse_splits_are_those_of_the_default_limit():
    rng = np.random.default_rng(0)
    X, y = mixed_table(rng, 200), rng.integers(2, size=200)
    every = candidates_of(X, y, None, categorical=[0, 5])
    default = candidates_of(X, y, DEFAULT_MAX_THRESHOLDS, categorical=[0, 5])
    assert len(every.coarse) < every.splits.n_cuts.sum()
    assert_array_equal(left_rows(every.splits)[every.coarse], left_rows(default.splits))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(6))
def test_candidates_include_the_splits_of_cart(criterion, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [1000, 2, 1000, 1000], (500, 4)).astype(float)
    if seed % 2:
        X[rng.random(500) < 0.2, 2] = np.nan
    y = (np.nansum(X * [1, 400, 1, 1], axis=1) + rng.normal(0, 300, 500)) // 900
    y, weights = np.clip(y, 0, 2).astype(np.intp), rng.uniform(0.5, 2, 500)
    is_regression = criterion == "squared_error"
    cart = (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(
        criterion=criterion, max_depth=3, min_samples_leaf=10, random_state=0
    ).fit(X, y, weights)
    targets = np.c_[y] + 1e9 if is_regression else y
    left = left_rows(candidates_of(X, targets, 1, weights, min_sup=10).splits)
    # From the leaves up: older versions' decision_path misroutes missing values.
    reaches = cart.apply(X) == np.arange(cart.tree_.node_count)[:, None]
    for node in np.flatnonzero(cart.tree_.feature >= 0)[::-1]:
        goes_left = reaches[cart.tree_.children_left[node]]
        reaches[node] = goes_left | reaches[cart.tree_.children_right[node]]
        wanted = goes_left[reaches[node]]
        assert (left[:, reaches[node]] == wanted).all(axis=1).any()


@pytest.mark.parametrize("seed", range(5))
def test_even_one_threshold_a_column_is_no_worse_than_cart(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2]
    for ours, cart, target in (
        (DL85Regressor, DecisionTreeRegressor, y),
        (DL85Classifier, DecisionTreeClassifier, y > 0),
    ):
        score = ours(max_thresholds=1).fit(X, target).score(X, target)
        greedy = cart(max_depth=3, random_state=0).fit(X, target)
        assert score >= greedy.score(X, target) - 1e-9


@pytest.mark.parametrize("has_classes", [True, False])
@pytest.mark.parametrize("seed", range(20))
def test_integer_weights_give_the_candidates_of_repeated_rows(has_classes, seed):
    rng = np.random.default_rng(seed)
    X, weights = mixed_table(rng, 100), rng.integers(1, 4, 100)
    y = rng.integers(3, size=100)
    y = y if has_classes else np.c_[y] * 0.1
    copies = rng.permutation(np.arange(100).repeat(weights))
    options = {"categorical": [0, 5], "max_depth": 5}
    weighted = candidates_of(X, y, 5, weights, **options).splits
    repeated = candidates_of(X[copies], y[copies], 5, **options).splits
    assert_array_equal(left_rows(weighted)[:, copies], left_rows(repeated))
