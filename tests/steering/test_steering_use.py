"""Steering as its users meet it: errors, limits, and the other options."""

import pickle

import numpy as np
import pandas as pd
import pytest
from skgrove import (
    DiscrepancyRule,
    DL85Classifier,
    DL85ClassifierCV,
    DL85Regressor,
    DL85RegressorCV,
    DL85Survival,
    MinRecall,
)
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from solver.plans import force_plan
from steered import Request

TOP = {"column": "town", "levels": ["b"], "left": {"column": "age", "threshold": 40.25}}
ALL = {
    "forced_splits": TOP,
    "interaction_cst": [["town", "age", "pay"], ["town", "age", "debt", "owns"]],
    "feature_costs": {"pay": 0.02, "debt": 0.005},
}


@pytest.fixture(scope="module")
def loans():
    rng, n = np.random.default_rng(0), 400
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 70, n),
            "pay": np.where(rng.random(n) < 0.1, np.nan, rng.integers(20, 90, n)),
            "debt": rng.integers(0, 30, n),
            "town": pd.Categorical(rng.choice(list("abc"), n)),
            "owns": rng.random(n) < 0.4,
        }
    )
    risk = X["debt"] / 10 - X["pay"].fillna(30) / 20 - X["owns"] + rng.normal(size=n)
    return X, (risk > risk.median()).astype(int)


def fees_of(model, X):
    """It also checks that the tree obeys."""
    return Request(X, np.ones(len(X)), *ALL.values()).fees_of(model)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"forced_splits": {"column": "Age"}}, "forced_splits refers to .*'Age'"),
        ({"forced_splits": {"column": "town", "levels": ["z"]}}, "'town'.*'z'"),
        (
            {"forced_splits": {"column": "town", "levels": list("abc")}},
            "'town', cannot",
        ),
        ({"forced_splits": {"column": "town", "levels": []}}, "no 'levels'"),
        ({"forced_splits": {"column": "town", "threshold": 1}}, "no order"),
        ({"forced_splits": {"column": "age", "levels": [20]}}, "not categorical"),
        ({"forced_splits": {"column": "owns", "levels": [True, False]}}, "both"),
        (
            {"forced_splits": {"column": "pay", "threshold": 500}},
            "'pay', cannot be met",
        ),
        ({"forced_splits": {"column": "age", "treshold": 5}}, "'treshold'"),
        (
            {"forced_splits": {"column": "age", "missing": "left"}},
            "needs a 'threshold'",
        ),
        ({"forced_splits": ["age"]}, "must be a dict"),
        ({"forced_splits": TOP, "max_depth": 1}, "max_depth of at least 2"),
        ({"forced_splits": TOP, "max_leaf_nodes": 2}, "max_leaf_nodes of at least 3"),
        (
            {"forced_splits": TOP, "min_sup": 100},
            r"\['left'\], on column 'age'.*min_sup",
        ),
        (
            {"forced_splits": TOP, "interaction_cst": [["age"]]},
            "'age'.*interaction_cst",
        ),
        (
            {
                "forced_splits": {"column": "debt", "threshold": 15},
                "monotonic_cst": {"debt": -1},
            },
            "forced_splits cannot be met with monotonic_cst",
        ),
        ({"interaction_cst": ["age", "pay"]}, "list of lists"),
        ({"interaction_cst": [["age", 7]]}, "interaction_cst refers to the column 7"),
        ({"feature_costs": {"pay": -1}}, "'pay' the cost -1"),
        ({"feature_costs": {"pay": np.nan}}, "'pay' the cost nan"),
        ({"feature_costs": [1, 2]}, "each of the 5 columns"),
        ({"feature_costs": {"pay": 1}, "criterion": "f1"}, "used with feature_costs"),
        (
            {"interaction_cst": "pairwise", "constraint": MinRecall(0.9)},
            "used with interaction_cst",
        ),
    ],
)
def test_a_bad_request_is_named(loans, params, message):
    with pytest.raises(ValueError, match=message):
        DL85Classifier(**params).fit(*loans)


def test_near_optimal_trees_are_refused(loans):
    with pytest.raises(ValueError, match=r"near_optimal_trees .* forced_splits"):
        DL85Classifier(forced_splits=TOP).near_optimal_trees(*loans)


@pytest.mark.parametrize("thresholds", ["round", {"age": [30], "debt": [7.75, 20]}])
def test_a_forced_threshold_is_shown_beside_the_given_ones(loans, thresholds):
    model = DL85Classifier(thresholds=thresholds, **ALL).fit(*loans)
    assert "age <= 40.25" in model.to_text()
    assert model.lower_bound_ == pytest.approx(
        model.train_error_ + fees_of(model, loans[0])
    )
    if thresholds != "round":
        assert set(model.tree_.threshold[model.tree_.feature == 2]) <= {7.75, 20}


@pytest.mark.parametrize("side", ["left", "right"])
def test_missing_values_go_where_they_are_told(loans, side):
    forced = {"column": "pay", "threshold": 50, "missing": side}
    model = DL85Classifier(max_depth=1, forced_splits=forced).fit(*loans)
    assert model.tree_.missing_go_to_left[0] == (side == "left")


def test_left_means_the_listed_side_of_a_boolean(loans):
    forced = {"column": "owns", "levels": [True], "left": {"column": "age"}}
    model = DL85Classifier(max_leaf_nodes=3, forced_splits=forced).fit(*loans)
    X = loans[0]
    assert len(set(model.apply(X[X["owns"]]))) == 2


@pytest.mark.parametrize("params", [{}, {"monotonic_cst": {"debt": 1}}, {"n_jobs": 2}])
@pytest.mark.parametrize("seconds", [1e-9, 0.05])
def test_obeys_when_time_runs_out(loans, seconds, params):
    model = DL85Classifier(
        max_depth=7, criterion="gini", max_time=seconds, **ALL | params
    )
    with pytest.warns(ConvergenceWarning):
        model.fit(*loans)
    assert model.lower_bound_ < model.train_error_ + fees_of(model, loans[0])


def test_obeys_after_ctrl_c(loans):
    def interrupt(error, seconds, status):
        errors.append(error)
        if len(errors) == 2:
            raise KeyboardInterrupt

    errors, model = [], DL85Classifier(max_depth=5, **ALL)
    with pytest.raises(KeyboardInterrupt):
        model.fit_anytime(*loans, interrupt)
    assert model.status_ == "interrupted"
    assert fees_of(model, loans[0]) > 0


def test_a_limited_rule_confines_the_search(loans):
    params = {"max_depth": 4, "fast_d2": False, **ALL}
    narrow = DL85Classifier(discrepancy=DiscrepancyRule(limit=0), **params).fit(*loans)
    best = DL85Classifier(**params).fit(*loans)
    assert narrow.status_ == "budget_exhausted"
    objective = narrow.train_error_ + fees_of(narrow, loans[0])
    assert narrow.lower_bound_ <= best.lower_bound_ < objective


def test_a_warm_start_resumes_only_the_same_request(loans):
    model = DL85Classifier(warm_start=True, **ALL).fit(*loans)
    search = model._paused.search
    assert model.fit(*loans)._paused.search is search
    for name in ALL:
        model.set_params(**{name: None}).fit(*loans)
        assert model._paused.search is not search
        assert model.lower_bound_ == clone(model).fit(*loans).lower_bound_
        search = model._paused.search


@pytest.mark.parametrize("criterion", ["misclassification", "gini", "log_loss"])
@pytest.mark.parametrize("name", ["interaction_cst", "feature_costs"])
@pytest.mark.parametrize("limits", [{}, {"min_sup": 20, "max_leaf_nodes": 6}])
def test_the_screen_keeps_the_optimum(monkeypatch, loans, criterion, name, limits):
    model = DL85Classifier(
        criterion=criterion, max_thresholds=12, **{name: ALL[name]} | limits
    )
    weights, objectives = np.random.default_rng(1).lognormal(size=400), []
    for plan in ("bits", None), ("histogram", 0):
        force_plan(monkeypatch, *plan)
        objectives.append(model.fit(*loans, weights).lower_bound_)
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-9)


@pytest.mark.parametrize("kind", [DL85ClassifierCV, DL85RegressorCV])
@pytest.mark.parametrize("search", ["auto", "exact"])
def test_cross_validation_starts_at_the_forced_size(loans, kind, search):
    model = kind(max_depth=3, search=search, **ALL).fit(*loans)
    assert model.cv_results_["param_max_leaf_nodes"].min() == 3
    assert fees_of(model, loans[0]) > 0
    again = clone(model.best_estimator_).fit(*loans)
    assert again.to_text() == pickle.loads(pickle.dumps(model)).to_text()


def test_cross_validation_charges_the_held_out_rows(loans):
    params = {"max_depth": 1, "forced_splits": {"column": "debt", "threshold": 15}}
    free = DL85RegressorCV(**params).fit(*loans)
    paying = DL85RegressorCV(feature_costs={"debt": 0.5}, **params).fit(*loans)
    assert paying.best_score_ == pytest.approx(free.best_score_ - 0.5)


def test_a_fold_without_the_forced_level_is_left_out(loans):
    X = loans[0].assign(rare=np.arange(400) == 0)
    model = DL85ClassifierCV(min_sup=1, max_depth=3, forced_splits={"column": "rare"})
    assert model.fit(X, loans[1]).n_splits_ == 4


def test_refitted_leaves_and_survival_trees_obey(loans):
    X, y = loans
    assert fees_of(DL85Regressor(**ALL).fit(X, y).refit_leaves(X, 1 - y), X) > 0
    outcome = pd.DataFrame({"event": y == 1, "time": 1.0 + X["age"] % 7})
    assert fees_of(DL85Survival(**ALL).fit(X, outcome), X) > 0
