"""Limits on leaves, no limit on depth, and the path of all sizes."""

import warnings

import numpy as np
import pytest
from search.problems import (
    ADDITIVE,
    OBJECTIVES,
    RULES,
    close_to,
    draw_bits,
    draw_numbers,
    draw_problem,
    draw_rules,
    noise,
    pick,
    shape_of,
)
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor
from sklearn.exceptions import ConvergenceWarning


def draw_table(rng):
    if rng.random() < 0.7:
        return draw_bits(rng, rng.integers(6, 50), rng.integers(3, 7))
    return draw_numbers(rng, rng.integers(6, 18), 2, pick(rng, (3, 6)))


def draw_sized_problem(rng, objective):
    depth = pick(rng, (2, 3, 3, 4, 4, 5, None))
    leaves = int(rng.integers(1, min(2 ** (depth or 4), 9) + 1))
    X = draw_table(rng)
    return draw_problem(rng, objective, X, max_depth=depth, max_leaf_nodes=leaves)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_leaf_limit(objective, path, rng):
    for _ in range(40 if objective == "classes" else 10):
        draw_sized_problem(rng, objective).check_solved()


@pytest.mark.parametrize("objective", ADDITIVE)
def test_penalty_with_no_depth_limit(objective, path, rng):
    for _ in range(40 if objective == "classes" else 10):
        penalty = pick(rng, (0.3, 1.0, 2.0, 3.5))
        depth = pick(rng, (5, 6, None, None))
        draw_problem(
            rng, objective, draw_table(rng), max_depth=depth, leaf_penalty=penalty
        ).check_solved()


@pytest.mark.parametrize("rule", RULES)
def test_leaf_limit_with_a_rule(rule, rng):
    for _ in range(12):
        problem = draw_sized_problem(rng, pick(rng, OBJECTIVES))
        problem.check_solved(**draw_rules(rng, [rule]))


@pytest.mark.parametrize("objective", ADDITIVE)
def test_path_has_the_best_tree_of_each_size(objective, path, rng):
    for _ in range(5):
        problem = draw_sized_problem(rng, objective)
        found = problem.estimator().size_path(**problem.data)
        sizes = np.arange(1, problem.max_leaves + 1)
        best = [problem.oracle.optimum_with_leaves(problem.max_depth, k) for k in sizes]
        gains = np.diff(best, prepend=np.inf) < -1e-9
        assert found.n_leaves.tolist() == sizes[gains].tolist()
        assert set(found.status) == {"optimal"}
        for model, error in zip(found.estimators, found.errors, strict=True):
            assert problem.cost(model) == close_to(best[model.get_n_leaves() - 1])
            assert model.train_error_ == error


@pytest.mark.threads
@pytest.mark.parametrize(
    "limit", [{"leaf_penalty": 3}, {"max_leaf_nodes": 6}], ids=lambda x: next(iter(x))
)
def test_deep_search_gives_one_tree_whatever_the_clock_and_threads(limit):
    X, y = noise(120, 14)
    models = [
        DL85Classifier(max_depth=None, n_jobs=n_jobs, **limit).fit(X, y)
        for n_jobs in (1, 2, 3)
    ]
    resumed = DL85Classifier(max_depth=None, warm_start=True, max_time=0.003, **limit)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        resumed.fit(X, y)
    models.append(resumed.set_params(max_time=None).fit(X, y))
    assert {model.status_ for model in models} == {"optimal"}
    assert all(shape_of(model) == shape_of(models[0]) for model in models)


def test_limit_holds_when_time_runs_out():
    X, y = noise(2000, 60)
    model = DL85Classifier(max_depth=8, max_leaf_nodes=21, max_time=0.02)
    with pytest.warns(ConvergenceWarning, match=r"gap [\d.]+%"):
        assert model.fit(X, y).get_n_leaves() <= 21
    with pytest.warns(ConvergenceWarning):
        found = model.size_path(X, y)
    assert found.status[0] == "optimal"
    assert found.status[-1] == "time_limit"
    assert (np.diff(found.errors) < 0).all()


def test_path_leaves_the_estimator_unfitted_and_its_trees_refit():
    X, y = noise(60, 6)
    model = DL85Regressor(max_depth=2)
    found = model.size_path(X, y)
    assert not [name for name in vars(model) if name.endswith("_")]
    for tree, error in zip(found.estimators, found.errors, strict=True):
        assert tree.fit(X, y).train_error_ == close_to(error)


def test_path_ends_at_max_error():
    X, y = noise(60, 6)
    errors = DL85Classifier().size_path(X, y).errors
    assert DL85Classifier(max_error=errors[2]).size_path(X, y).errors[-1] == errors[2]


def test_path_plot_shows_each_size():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    found = DL85Classifier().size_path(*noise(60, 6))
    line = found.plot(Figure().subplots()).lines[0]
    assert line.get_xydata().T.tolist() == [list(found.n_leaves), list(found.errors)]


def test_limits_that_cannot_be_met():
    X, y = noise(20, 3)
    with pytest.raises(ValueError, match=r"n_clusters=9 .* max_depth=3"):
        DL85Cluster(n_clusters=9).fit(X)
    with pytest.raises(ValueError, match="max_leaf_nodes"):
        DL85Classifier(max_leaf_nodes=0).fit(X, y)
    with pytest.raises(ValueError, match=r"128 leaves\. Set max_leaf_nodes"):
        DL85Classifier(max_depth=None).size_path(X, y)
