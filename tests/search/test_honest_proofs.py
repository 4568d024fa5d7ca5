"""Inputs on which a proof is easily false, or a good tree lost."""

import threading
import warnings

import numpy as np
import pytest
from search.problems import Problem, close_to, draw_bits, noise
from skgrove import DiscrepancyRule, DL85Classifier, DL85Regressor
from skgrove.rules import Rule
from skgrove.tree_search.solver import costs
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.strategies.additive import strategy
from sklearn.exceptions import ConvergenceWarning


def smaller_count(counts):
    return min(counts), int(np.argmax(counts))


@pytest.mark.parametrize("error_function", [None, smaller_count])
def test_light_rows_count_beside_a_heavy_one(error_function):
    model = DL85Classifier(max_depth=1, error_function=error_function)
    X = [[0, 0], [0, 1], [1, 0], [1, 0]]
    model.fit(X, [0, 1, 1, 1], sample_weight=[1e16, 3, 1, 1])
    assert (model.status_, model.train_error_) == ("optimal", 2)


@pytest.mark.parametrize("objective", ["classes", "gini", "log_loss", "regression"])
def test_weights_of_any_spread(objective, rng):
    for _ in range(15):
        X, y = draw_bits(rng, 14, 4), rng.integers(2, size=14)
        weights = 10.0 ** rng.choice([0, 0, 0.5, 17, -17], 14)
        params = {"max_depth": int(rng.integers(1, 4))}
        Problem(objective, X, y, weights, params).check_solved()


def test_warm_start_hears_of_an_error_function_that_changed():
    def error(counts):
        losses = prices[1] * counts[1], prices[0] * counts[0]
        return min(losses), int(np.argmin(losses))

    X, y = noise(60, 6)
    prices = [1, 1]
    model = DL85Classifier(max_depth=2, error_function=error, warm_start=True).fit(X, y)
    prices[1] = 7
    fresh = DL85Classifier(max_depth=2, error_function=error).fit(X, y)
    assert model.fit(X, y).to_text() == fresh.to_text()
    assert model.train_error_ == fresh.train_error_


class PriceList(Rule):
    def __init__(self, prices=None):
        self.prices = prices

    def price(self, node, split):
        return self.prices[min(split.rank, len(self.prices) - 1)]


def test_a_rule_with_an_array_parameter():
    assert PriceList(np.arange(3)) == PriceList(np.arange(3))
    assert PriceList(np.arange(3)) != PriceList(np.arange(4))
    model = DL85Classifier(rules=[PriceList(np.arange(3))], warm_start=True)
    X, y = noise(40, 5)
    nodes = model.fit(X, y).statistics_["nodes"]
    assert model.fit(X, y).statistics_["nodes"] == nodes


@pytest.mark.parametrize("penalty", [0, 1e-12])
@pytest.mark.parametrize("n_rows", [2, 3000])
def test_a_perfect_fit_takes_at_most_two_passes(n_rows, penalty):
    X = np.random.default_rng(0).normal(size=(n_rows, 5))
    y = 0.1 * (X[:, 0] > np.median(X[:, 0]))
    model = DL85Regressor(max_depth=2, leaf_penalty=penalty).fit(X, y)
    assert (model.status_, model.train_error_) == ("optimal", 0)
    assert model.get_n_leaves() == 2
    assert model.statistics_["passes"] <= 2


def test_a_finer_grid_that_does_not_fit_leaves_the_best_tree(monkeypatch):
    def first_engine_only(*arguments):
        monkeypatch.setattr(strategy, "Engine", refuse)
        return engine(*arguments)

    def refuse(*arguments):
        raise OverBudget(0)

    engine = strategy.Engine
    monkeypatch.setattr(strategy, "Engine", first_engine_only)
    X, y = [[0], [1], [2], [3]], [0, 1, 2, 1e15]
    with pytest.warns(ConvergenceWarning, match="max_memory"):
        model = DL85Regressor(max_depth=1).fit(X, y)
    assert (model.status_, model.train_error_) == ("budget_exhausted", close_to(2))
    assert model.lower_bound_ == 0


@pytest.mark.threads
def test_no_thread_outlives_a_fit_that_ran_out_of_time():
    before = set(threading.enumerate())
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = DL85Classifier(max_depth=7, max_time=0.1, n_jobs=2).fit(*noise(900, 40))
    assert model.status_ == "time_limit"
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("max_depth", [5, None])
def test_equal_rows_and_penalties_bound_an_unfinished_search(max_depth):
    X, y = noise(400, 40)
    X, y = np.vstack([X, X[:50]]), np.append(y, 1 - y[:50])
    model = DL85Classifier(max_depth=max_depth, leaf_penalty=2, max_time=1e-9)
    with pytest.warns(ConvergenceWarning, match="gap"):
        assert model.fit(X, y).lower_bound_ >= 50 + 2 * 2


@pytest.mark.parametrize("patience", [0, 1e30])
def test_the_bound_after_a_rule_does_not_depend_on_the_clock(patience, monkeypatch):
    monkeypatch.setattr(costs, "SEARCH_PER_GROUPING", patience)
    X, y = noise(400, 40)
    X, y = np.vstack([X, X[:50]]), np.append(y, 1 - y[:50])
    model = DL85Classifier(discrepancy=DiscrepancyRule(limit=0)).fit(X, y)
    assert (model.status_, model.lower_bound_) == ("budget_exhausted", 50)


@pytest.mark.parametrize("objective", ["classes", "gini", "log_loss"])
def test_least_weight_of_a_leaf(objective, path, rng):
    for _ in range(12):
        X, y = draw_bits(rng, 40, 5), rng.integers(rng.integers(2, 4), size=40)
        weights = rng.choice([rng.lognormal(size=40), 1.0 + rng.integers(4, size=40)])
        params = {"max_depth": 3, "min_sup": int(rng.choice([1, 3]))}
        problem = Problem(objective, X, y, weights, params)
        plain = problem.error
        problem.error = lambda rows, plain=plain, w=weights: (
            plain(rows) if w[rows].sum() >= 0.11 * w.sum() * (1 - 1e-9) else np.inf
        )
        problem.check_solved(min_weight_fraction_leaf=0.11)
