"""Costs, counts, quantiles, policies and survival, against exhaustive search."""

import pickle
import sqlite3
from typing import NamedTuple

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import (
    DiscrepancyRule,
    DL85Classifier,
    DL85Policy,
    DL85Regressor,
    DL85Survival,
    GainRule,
    PurityRule,
)
from sklearn.base import clone
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance


class Task(NamedTuple):
    """``error`` is the oracle's for a leaf; ``total`` is that of some predictions."""

    model: object
    y: np.ndarray
    error: object
    total: object


def costs(rng, weights):
    k = rng.integers(2, 5)
    y = rng.permutation(np.arange(len(weights)) % k)
    matrix = [
        (1 - np.eye(k)) * rng.integers(1, 9, size=(k, 1)),
        (1 - np.eye(k)) * rng.integers(9, size=(k, k)),
        rng.lognormal(size=(k, k)),
    ][rng.integers(3)]
    return Task(
        DL85Classifier(cost_matrix=matrix),
        y,
        oracle.least_cost(matrix[y], weights),
        lambda predicted: weights @ matrix[y, predicted],
    )


def policy(rng, weights):
    rewards = rng.normal(size=(len(weights), rng.integers(2, 5)))
    rewards = rewards.round(rng.choice([0, 9]))
    regrets = rewards.max(axis=1, keepdims=True) - rewards
    return Task(
        DL85Policy(),
        rewards,
        oracle.least_cost(regrets, weights),
        lambda actions: weights @ regrets[np.arange(len(weights)), actions],
    )


def absolute(rng, weights):
    y = rng.standard_t(2, size=len(weights)).round(rng.choice([0, 9]))
    return Task(
        DL85Regressor(criterion="absolute_error"),
        y,
        oracle.pinball(y, 2 * weights, 0.5),
        lambda predicted: weights @ np.abs(y - predicted),
    )


def quantile(rng, weights):
    y, level = rng.lognormal(size=len(weights)), rng.choice([0.1, 0.8])
    return Task(
        DL85Regressor(criterion="quantile", quantile=level),
        y,
        oracle.pinball(y, weights, level),
        lambda predicted: (
            weights.sum()
            * mean_pinball_loss(y, predicted, sample_weight=weights, alpha=level)
        ),
    )


def poisson(rng, weights):
    y = rng.poisson(rng.choice([0.3, 4]), len(weights)) / rng.choice([1, 0.7])
    y[0] += 1
    return Task(
        DL85Regressor(criterion="poisson"),
        y,
        oracle.poisson(y, np.ones(len(y)), weights, needs_count=True),
        # This refuses a prediction of zero.
        lambda rates: (
            weights.sum() * mean_poisson_deviance(y, rates, sample_weight=weights)
        ),
    )


def function(rng, weights):
    y = rng.normal(size=len(weights))

    def shortfall(rows):
        return float(weights[rows] @ (y[rows].max() - y[rows])), y[rows].max()

    return Task(
        DL85Regressor(error_function=shortfall),
        y,
        lambda rows: shortfall(rows)[0],
        lambda predicted: weights @ (predicted - y),
    )


def survival(rng, weights):
    events, times = rng.random(len(weights)) < 0.6, rng.integers(9, size=len(weights))
    events[0] = True
    hazards = np.zeros(len(times))
    for time in np.unique(times[weights > 0]):
        happened = weights[events & (times == time)].sum()
        hazards[times >= time] += happened / weights[times >= time].sum()

    def total(risks):
        expected, seen = risks * hazards, events & (weights > 0)
        surprise = -weights[seen] @ np.log(expected[seen])
        return 2 * (surprise + weights @ (expected - events))

    return Task(
        DL85Survival(),
        np.column_stack([events, times]),
        oracle.poisson(events.astype(float), hazards, weights, needs_count=False),
        total,
    )


each_task = pytest.mark.parametrize(
    "draw", [costs, policy, absolute, quantile, poisson, function, survival]
)
OPTIONS = {
    "plain": {},
    "min_sup": {"min_sup": 3},
    "penalty": {"leaf_penalty": 0.8, "max_depth": None},
    "leaves": {"max_leaf_nodes": 3},
    "slow": {"fast_d2": False, "max_depth": 2},
    "rules": {
        "discrepancy": DiscrepancyRule(),
        "gain": GainRule(),
        "purity": PurityRule(),
    },
}


def draw_table(rng, n_rows):
    X = rng.integers(4, size=(n_rows, 3)).astype(float)
    X[rng.random(n_rows) < 0.2, 0] = np.nan
    weights = [
        np.ones(n_rows),
        rng.integers(3, size=n_rows),
        rng.lognormal(size=n_rows),
    ]
    weights = weights[rng.integers(3)].astype(float)
    weights[0] = 1
    return X, weights


@each_task
@pytest.mark.parametrize("option", OPTIONS)
def test_optimum_is_that_of_exhaustive_search(draw, option):
    rng = np.random.default_rng(list(OPTIONS).index(option))
    for _ in range(4):
        X, weights = draw_table(rng, rng.integers(8, 15))
        task = draw(rng, weights)
        model = task.model.set_params(**OPTIONS[option]).fit(X, task.y, weights)
        search = oracle.Oracle(
            X, task.error, weights, model.min_sup, model.leaf_penalty
        )
        depth = model.max_depth or len(X)
        expected = (
            search.optimum_with_leaves(depth, model.max_leaf_nodes)
            if model.max_leaf_nodes
            else search.optimum(depth)
        )
        assert model.status_ == "optimal"
        assert_allclose(model.lower_bound_, expected, rtol=1e-7, atol=1e-11)
        assert_allclose(model.train_error_, task.total(model.predict(X)), atol=1e-9)
        assert_allclose(model.history_["error"][-1], model.train_error_, atol=1e-7)


@pytest.mark.parametrize("draw", [policy, absolute, poisson, survival])
def test_one_heavy_row_hides_no_better_tree(draw):
    rng = np.random.default_rng(0)
    for _ in range(4):
        X, weights = draw_table(rng, 12)
        weights[0] = 1e9
        task = draw(rng, weights)
        model = task.model.fit(X, task.y, weights)
        expected = oracle.Oracle(X, task.error, weights).optimum(3)
        assert model.status_ == "optimal"
        assert_allclose(model.train_error_, expected, rtol=1e-5, atol=1e-9)


@each_task
def test_threads_give_the_same_tree(draw):
    rng = np.random.default_rng(1)
    X = rng.integers(2, size=(150, 4 if draw is function else 14))
    task = draw(rng, np.ones(len(X)))
    one, two = (
        clone(task.model).set_params(max_depth=4, n_jobs=n).fit(X, task.y)
        for n in (1, 2)
    )
    assert_array_equal(one.tree_.feature, two.tree_.feature)


@each_task
@pytest.mark.parametrize("shrinkage", [0, 5])
def test_exports_and_pickles_predict_alike(draw, shrinkage):
    rng = np.random.default_rng(2)
    X, weights = draw_table(rng, 40)
    task = draw(rng, weights)
    model = task.model.set_params(max_depth=2, shrinkage=shrinkage)
    if shrinkage and draw is function:
        with pytest.raises(ValueError, match="shrinkage cannot be used"):
            model.fit(X, task.y)
        return
    predicted = model.fit(X, task.y, weights).predict(X)
    assert (model.tree_.unshrunk_value is not None) == bool(shrinkage)

    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (x0, x1, x2)")
    database.executemany("INSERT INTO t VALUES (?, ?, ?)", X.tolist())
    answers = database.execute(f"SELECT {model.to_sql(dialect='sqlite')} FROM t")
    assert_allclose([row[0] for row in answers], predicted, rtol=1e-14)
    database.close()
    by_leaf = {rule["leaf"]: rule["prediction"] for rule in model.to_rules()}
    assert_array_equal([by_leaf[leaf] for leaf in model.apply(X)], predicted)
    assert model.to_text().count(" = ") >= model.get_n_leaves()
    assert model.to_dot().count("->") == model.tree_.node_count - 1
    if draw is costs:
        shares = model.to_sklearn(output="proba").predict(X)
        assert_allclose(shares, model.predict_proba(X))
    else:
        assert_array_equal(model.to_sklearn().predict(X), predicted)
    if draw is not function:
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), predicted)


@each_task
def test_size_path_gives_each_optimum(draw):
    rng = np.random.default_rng(3)
    X, weights = draw_table(rng, 12)
    task = draw(rng, weights)
    path = task.model.set_params(max_leaf_nodes=4).size_path(X, task.y, weights)
    search = oracle.Oracle(X, task.error, weights)
    expected = [search.optimum_with_leaves(3, n) for n in path.n_leaves]
    assert_allclose(path.errors, expected, atol=1e-9)


@each_task
def test_near_optimal_trees_make_the_errors_that_they_claim(draw):
    rng = np.random.default_rng(4)
    X, weights = draw_table(rng, 16)
    task = draw(rng, weights)
    model = task.model.set_params(max_depth=2)
    trees = model.near_optimal_trees(X, task.y, tolerance=0.3, sample_weight=weights)
    members = [trees[k] for k in (0, len(trees) // 2, len(trees) - 1)]
    errors = [member.train_error_ for member in members]
    assert_allclose(errors, [task.total(m.predict(X)) for m in members], atol=1e-9)
    assert_allclose(errors[0], oracle.Oracle(X, task.error, weights).optimum(2))


@pytest.mark.parametrize("draw", [policy, absolute, poisson])
def test_errors_too_small_for_float64_are_refused(draw):
    task = draw(np.random.default_rng(5), np.ones(9))
    with pytest.raises(ValueError, match="underflows"):
        task.model.fit(np.eye(9), task.y * 1e-200, np.full(9, 1e-200))
