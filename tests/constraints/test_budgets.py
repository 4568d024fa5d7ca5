"""A policy's ``max_share`` with the other options."""

import pickle

import numpy as np
import pandas as pd
import pytest
from skgrove import DL85Policy, DL85PolicyCV
from skgrove.tree_search.solver import costs
from sklearn.exceptions import ConvergenceWarning

BUDGET = {"treat": 0.2}


def trial(n_rows=300, n_columns=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(n_rows, n_columns))
    gains = X[:, :3].prod(axis=1) * 3 + X[:, 3] + rng.normal(size=n_rows)
    return X, pd.DataFrame({"treat": gains, "wait": 0.0})


def check_budget_and_regret(model, X, rewards):
    assert 0 < np.mean(model.predict(X) == "treat") <= 0.2
    regret = rewards.max(axis=1).sum() - model.score(X, rewards) * len(X)
    assert model.train_error_ == pytest.approx(regret)


@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 6, "n_jobs": 2}], ids=str)
def test_bounds_lose_no_tree(options, monkeypatch):
    """On tables too large to list, where the weighted searches leave a gap."""
    for seed in range(3):
        data, optima = trial(150, 6, seed), []
        for few_cells in -1, np.inf:
            monkeypatch.setattr(costs, "FEW_FRONT_CELLS", few_cells)
            model = DL85Policy(max_depth=4, max_share=BUDGET, **options).fit(*data)
            assert model.status_ == "optimal"
            check_budget_and_regret(model, *data)
            optima.append(model.train_error_)
        assert optima[0] == pytest.approx(optima[1])


def test_out_of_time():
    data = trial(1000, 60)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = DL85Policy(max_depth=7, max_time=0.05, max_share=BUDGET).fit(*data)
    assert model.lower_bound_ < model.train_error_
    check_budget_and_regret(model, *data)


def test_new_rows_and_pickles():
    model = DL85Policy(max_share=BUDGET, shrinkage=500).fit(*trial())
    data = trial(80, seed=1)
    refitted = pickle.loads(pickle.dumps(model)).refit_leaves(*data)
    check_budget_and_regret(refitted, *data)


def test_warm_start_notices_a_changed_budget():
    data, shares = trial(), {"treat": 0.9}
    model = DL85Policy(max_share=shares, warm_start=True).fit(*data)
    shares["treat"] = 0.2
    check_budget_and_regret(model.fit(*data), *data)


def test_cross_validation_serves_those_who_gain_most():
    X, rewards = trial(1000)
    model = DL85PolicyCV(max_share=BUDGET).fit(X, rewards)
    check_budget_and_regret(model.best_estimator_, X, rewards)
    assert set(model.predict(X[X[:, :3].all(axis=1)])) == {"treat"}


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        *((x, "max_share must be") for x in (0.2, {0: 20}, {0: np.nan}, {0: "0.2"})),
        ({7: 0.2}, "max_share holds 7, which is not one of"),
        ({0: 0.9, 1: 0.2}, "only one of the two actions"),
    ],
)
def test_bad_budgets(shares, message):
    with pytest.raises(ValueError, match=message):
        DL85Policy(max_share=shares).fit([[0], [1]], np.eye(2))


def test_refused_pairs():
    model = DL85Policy(max_share={1: 0.2})
    with pytest.raises(
        ValueError, match="max_share works with two actions, but y has 3"
    ):
        model.fit(np.eye(3), np.eye(3))
    with pytest.raises(
        ValueError, match="near_optimal_trees cannot be used with max_sh"
    ):
        model.near_optimal_trees(np.eye(2), np.eye(2))
