"""Forced splits, interactions and costs of columns in a sum."""

import numpy as np
import pandas as pd
import pytest
from skgrove import TreeSumClassifier, TreeSumRegressor
from sklearn.exceptions import ConvergenceWarning


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd"))
    X["job"] = rng.choice(
        ["cook", "pilot", "vet", "judge"], 600, p=[0.5, 0.3, 0.197, 0.003]
    )
    y = 3 * ((X.a > 0) ^ (X.b > 0)) + 2 * (X.b > 0) * X.c + X.c + X.a
    return X, y + 0.3 * rng.normal(size=600)


def columns_on_paths(model):
    """The sets of columns that act together."""
    found = []
    for number, tree in enumerate(model.trees_):
        above = {0: frozenset()}
        for node in np.flatnonzero(~tree.is_leaf):
            used = above[node] | {tree.feature[node]}
            above[node + 1] = above[tree.children_right[node]] = used
        found += above.values()
        found += (above[s.node] | {s.column} for s in model.slopes_ if s.tree == number)
    return set(found)


@pytest.mark.parametrize("monotonic_cst", [None, {"d": 1}])
def test_only_allowed_columns_act_together(monotonic_cst):
    X, y = table()
    model = TreeSumRegressor(monotonic_cst=monotonic_cst)
    assert {frozenset({0, 1}), frozenset({1, 2})} <= columns_on_paths(model.fit(X, y))
    paths = columns_on_paths(model.set_params(interaction_cst=[["a", "b"]]).fit(X, y))
    assert {0, 1} in paths
    assert all(path <= {0, 1} or path <= {2, 3, 4} for path in paths)
    paths = columns_on_paths(
        model.set_params(interaction_cst="no_interactions").fit(X, y)
    )
    assert all(len(path) <= 1 for path in paths)


@pytest.mark.parametrize("kind", [TreeSumClassifier, TreeSumRegressor])
def test_forced_splits_top_the_first_tree_though_they_gain_nothing(kind):
    X, y = table()
    forced = {
        "column": "d",
        "threshold": 0.123,
        "left": {"column": "job", "levels": ["vet"]},
        "right": {"column": "c"},
    }
    model = kind(forced_splits=forced).fit(X, y > 1)
    tree = model.trees_[0]
    assert tree.feature[~tree.is_leaf].tolist() == [3, 4, 2]
    assert tree.threshold[0] == 0.123
    assert tree.n_node_samples[1] == (X.d <= 0.123).sum()
    assert "d <= 0.123 and job = 'vet'" in model.to_text()


def test_the_forced_tree_stays_first_when_it_is_solved_again():
    X, y = table()
    forced = {"column": "a", "left": {"column": "b"}}
    tree = TreeSumRegressor(forced_splits=forced).fit(X, y).trees_[0]
    assert tree.feature[:2].tolist() == [0, 1]


def test_a_forced_split_against_a_monotone_constraint_adds_nothing():
    X, y = table()
    forced = {"column": "c", "threshold": 0}
    model = TreeSumRegressor(forced_splits=forced, monotonic_cst={"c": -1}, max_terms=1)
    assert np.ptp(model.fit(X, y).predict(X)) < 1e-9
    assert model.n_terms_ == 1


def test_a_rare_forced_level_is_kept_even_with_no_time():
    X, y = table()
    X.loc[0, "job"] = "judge"
    model = TreeSumRegressor(forced_splits={"column": "job", "levels": ["judge"]})
    assert "job = 'judge'" in model.fit(X, y).to_text()
    with pytest.warns(ConvergenceWarning):
        model.set_params(max_time=1e-9).fit(X, y)
    assert model.n_terms_ == 1
    assert "job = 'judge'" in model.to_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"forced_splits": {"column": "e"}}, "'e'"),
        ({"forced_splits": {"column": "a", "threshold": 99}}, "forced_splits"),
        ({"forced_splits": {"column": "a"}, "max_terms": 0}, "max_terms of at least 1"),
        (
            {"forced_splits": {"column": "a", "left": {"column": "b"}}, "max_depth": 1},
            "max_depth of at least 2",
        ),
    ],
)
def test_a_request_that_cannot_be_met_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        TreeSumRegressor(**options).fit(*table())


@pytest.mark.parametrize(("cost", "is_used"), [(3.5, True), (4.5, False)])
def test_a_column_enters_if_it_saves_more_than_it_costs(cost, is_used):
    X, _ = table()
    X["b"] = np.resize([-1, 1], len(X))
    model = TreeSumRegressor(feature_costs={"b": cost}).fit(X, 5 * X.a + 2 * X.b)
    assert (model.feature_importances_[1] > 0) == is_used
