"""Monotone trees against exhaustive search, and on inputs that training never saw."""

import pickle

import numpy as np
import pandas as pd
import pytest
from goals import check_monotone, predicts_monotonely
from skgrove import DL85Classifier, DL85ClassifierCV, DL85Regressor, TopKRule
from sklearn.exceptions import ConvergenceWarning


@pytest.mark.parametrize("seed", range(40))
def test_the_tree_is_the_best_monotone_one(seed):
    check_monotone(np.random.default_rng(seed))


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "amount": rng.normal(size=300).round(2),
            "grade": pd.Categorical(rng.choice(list("CBAD"), 300), list("DCBA"), True),
            "home": rng.choice(["own", "rent", "other"], 300),
            "age": np.where(rng.random(300) < 0.2, np.nan, rng.integers(20, 70, 300)),
        }
    )
    risk = np.sin(2 * X["amount"]) - X["grade"].cat.codes % 3 + (X["home"] == "rent")
    axes = [
        np.append(np.linspace(-3, 3, 61), np.nan),
        np.array([*"DCBA", None]),
        np.array(["own", "rent", "other", "boat", None]),
        np.append(np.arange(18.0, 72, 3), np.nan),
    ]
    return X, (risk + rng.normal(size=300)).to_numpy(), axes


SIGNS = {"amount": 1, "grade": -1, "home": 0, "age": 1}


@pytest.mark.parametrize("shrinkage", [0, 40])
@pytest.mark.parametrize("max_time", [1e-9, 0.2])
def test_a_stopped_tree_is_monotone_on_a_raw_table(loans, shrinkage, max_time):
    X, y, axes = loans
    model = DL85Regressor(
        max_depth=7, monotonic_cst=SIGNS, shrinkage=shrinkage, max_time=max_time
    )
    with pytest.warns(ConvergenceWarning):
        model.fit(X, y)
    assert model.status_ == "time_limit" and model.lower_bound_ < model.train_error_
    model = pickle.loads(pickle.dumps(model))
    assert predicts_monotonely(model, axes, SIGNS.values(), X)


def test_a_rule_with_a_limit_ends_the_search_with_a_monotone_tree(loans):
    X, y, axes = loans
    model = DL85Regressor(max_depth=5, monotonic_cst=SIGNS, topk=TopKRule(limit=1))
    assert model.fit(X, y).status_ == "budget_exhausted"
    assert model.get_n_leaves() > 4
    assert predicts_monotonely(model, axes, SIGNS.values(), X)


def test_a_series_of_signs_is_read_by_its_labels():
    X, y = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}), [0, 0, 1, 1]
    model = DL85Regressor(monotonic_cst=pd.Series({"b": 0, "a": -1})).fit(X, y)
    assert model.predict(X).tolist() == [0.5] * 4


def test_pos_label_says_whose_probability_rises():
    X, y = [[0], [1]], ["good", "bad"]
    model = DL85Classifier(monotonic_cst=[1])
    assert model.fit(X, y).get_n_leaves() == 1
    assert model.set_params(pos_label="bad").fit(X, y).get_n_leaves() == 2


def test_shrinkage_that_breaks_the_order_is_mended():
    # The two rare leaves are in order, but are drawn to parents that are not.
    cells = [[0, 0], [0, 1], [1, 1], [1, 0]]
    X, y, weights = np.array(cells), np.array([0, 10, 11, 1]), np.array([1, 30, 1, 30])
    model = DL85Regressor(max_depth=2, shrinkage=100, heuristic="none")
    axes = [np.arange(2), np.arange(2)]
    assert not predicts_monotonely(model.fit(X, y, weights), axes, [1, 0])
    model.set_params(monotonic_cst=[1, 0]).fit(X, y, weights)
    assert model.train_error_ == 0
    assert predicts_monotonely(model, axes, [1, 0])


def test_each_size_of_a_path_is_that_of_a_fit(loans):
    X, y, _ = loans
    X = X.assign(amount=X["amount"].round(), age=X["age"] // 20)
    model = DL85Regressor(max_leaf_nodes=5, max_thresholds=None, monotonic_cst=SIGNS)
    path = model.size_path(X, y)
    assert set(path.status) == {"optimal"} and len(path.n_leaves) > 3
    for size, error in zip(path.n_leaves, path.errors, strict=True):
        model.set_params(max_leaf_nodes=size).fit(X, y)
        assert model.train_error_ == pytest.approx(error)


def test_cross_validation_takes_the_constraint(loans):
    X, y, axes = loans
    model = DL85ClassifierCV(cv=2, max_leaf_nodes=6, monotonic_cst=SIGNS).fit(
        X, y > -0.5
    )
    assert model.best_estimator_.get_n_leaves() > 1
    assert predicts_monotonely(model, axes, SIGNS.values(), X)


def test_an_outlier_does_not_blur_the_proof():
    X, y = np.arange(8.0)[:, None], np.array([0, 0.2, 3, 1, 1.1, 5, 5.2, 1e12])
    model = DL85Regressor(monotonic_cst=[1]).fit(X, y)
    assert model.status_ == "optimal"
    assert model.train_error_ == pytest.approx(3 * np.var([3, 1, 1.1]))


def test_a_warm_start_resumes_and_reports(loans):
    X, y, _ = loans
    model = DL85Regressor(max_depth=2, monotonic_cst=np.array([1, -1, 0, 1]))
    expected, heard = model.fit(X, y).train_error_, []
    model.set_params(warm_start=True, max_error=0.9 * y.var() * 300).fit(X, y)
    assert model.status_ == "error_bound_reached"
    model.set_params(max_error=None).fit_anytime(X, y, lambda e, *_: heard.append(e))
    assert model.train_error_ == expected == pytest.approx(heard[-1])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"monotonic_cst": {"home": 1}}, "'home', a category with no order"),
        ({"monotonic_cst": {"salary": 1}}, "'salary', which X does not have"),
        ({"monotonic_cst": [1, 0]}, "each of the 4 columns"),
        ({"monotonic_cst": [2, 0, 0, 0]}, "only -1, 0 and 1"),
        ({"monotonic_cst": SIGNS, "error_function": min}, "with error_function"),
        ({"monotonic_cst": SIGNS}, "two classes, but y has 3"),
    ],
)
def test_bad_constraints_are_refused(loans, options, words):
    y = np.arange(300) % (3 if "classes" in words else 2)
    with pytest.raises(ValueError, match=words):
        DL85Classifier(**options).fit(loans[0], y)
