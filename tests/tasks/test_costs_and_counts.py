"""What the classifier's costs and the regressor's criteria predict, and refuse."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import DL85Classifier, DL85Regressor
from sklearn.tree import DecisionTreeRegressor

X = [[0]] * 5 + [[1]] * 5
LOANS = ["bad"] + ["good"] * 9
COSTS = np.array([[0.0, 5], [1, 0]])


@pytest.mark.parametrize(
    ("criterion", "error"), [("misclassification", 4), ("gini", 1.6)]
)
def test_predict_is_the_cheapest_class_and_proba_the_shares(criterion, error):
    model = DL85Classifier(cost_matrix=COSTS, criterion=criterion).fit(X, LOANS)
    assert model.predict([[0], [1]]).tolist() == ["bad", "good"]
    assert_allclose(model.predict_proba([[0], [1]]), [[0.2, 0.8], [0, 1]])
    assert model.train_error_ == pytest.approx(error)


def test_shrunk_shares_choose_the_class():
    model = DL85Classifier(cost_matrix=COSTS, shrinkage=10).fit(X, LOANS)
    assert_allclose(model.predict_proba([[0]]), [[0.15, 0.85]])
    assert model.predict([[0]]).tolist() == ["good"]


def test_least_weight_of_a_leaf_ignores_the_costs():
    model = DL85Classifier(
        cost_matrix=COSTS * [[20], [1]], min_weight_fraction_leaf=0.4
    )
    weights = np.array([1, 1, 1, 1, 0.1, 1, 1, 1, 1, 0.1])
    assert model.fit(X, LOANS, weights).get_n_leaves() == 2


def test_a_frame_of_costs_is_read_by_its_labels():
    frame = pd.DataFrame(COSTS, index=["bad", "good"], columns=["bad", "good"])
    for shuffled in frame.iloc[::-1], frame.iloc[::-1, ::-1], pd.DataFrame(COSTS):
        assert DL85Classifier(cost_matrix=shuffled).fit(X, LOANS).train_error_ == 4


def test_warm_start_sees_costs_changed_in_place():
    model = DL85Classifier(cost_matrix=COSTS.copy(), warm_start=True).fit(X, LOANS)
    assert model.fit(X, LOANS).get_n_leaves() == 2
    model.cost_matrix[0, 1] = 2
    assert model.fit(X, LOANS).get_n_leaves() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost_matrix": np.ones((3, 3))}, r"shape \(3, 3\).*2 classes"),
        ({"cost_matrix": [1, 5]}, "cost_matrix cannot be used"),
        ({"cost_matrix": "balanced"}, "cost_matrix cannot be used"),
        ({"cost_matrix": [[0, np.nan], [1, 0]]}, "cost_matrix contains NaN"),
        ({"cost_matrix": [[-1, 2], [1, 0]]}, "negative cost: -1"),
        ({"cost_matrix": [[0, 1e308], [1e308, 0]]}, "cost_matrix overflows"),
        ({"cost_matrix": pd.DataFrame(COSTS, columns=["a", "b"])}, "is labelled"),
        (
            {"cost_matrix": COSTS, "criterion": "f1", "pos_label": "bad"},
            "cannot be used with cost_matrix",
        ),
        ({"cost_matrix": COSTS, "error_function": len}, "cost_matrix cannot be used"),
    ],
)
def test_bad_costs(options, message):
    with pytest.raises(ValueError, match=message):
        DL85Classifier(**options).fit(X, LOANS)


@pytest.mark.parametrize("criterion", ["absolute_error", "poisson"])
def test_a_stump_is_that_of_scikit_learn(criterion):
    rng = np.random.default_rng(0)
    table, years = rng.integers(9, size=(200, 3)), rng.uniform(0.1, 2, 200)
    rates = rng.poisson(years * table[:, 1]) / years
    ours = DL85Regressor(criterion=criterion, max_depth=1).fit(table, rates, years)
    theirs = DecisionTreeRegressor(criterion=criterion, max_depth=1)
    assert_allclose(ours.predict(table), theirs.fit(table, rates, years).predict(table))


def test_a_range_of_medians_gives_its_middle():
    model = DL85Regressor(criterion="absolute_error").fit([[0]] * 4, [1, 2, 6, 100])
    assert_array_equal(model.predict([[0]]), [4])
    assert "mean absolute error 25.75" in model.to_text()


@pytest.mark.parametrize("n_values", [5, 2000])
def test_no_leaf_predicts_a_rate_of_zero(n_values):
    rng = np.random.default_rng(0)
    table = rng.integers(n_values, size=(300, 2))
    counts = rng.poisson(1, 300) * (table[:, 0] > n_values / 2)
    model = DL85Regressor(criterion="poisson", max_depth=2, max_thresholds=None)
    assert model.fit(table, counts).predict(table).min() > 0
    quick = model.train_error_
    model.set_params(fast_d2=False)
    assert model.fit(table, counts).train_error_ == pytest.approx(quick)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"criterion": "poisson"}, [1, -2], "negative value: -2"),
        ({"criterion": "poisson"}, [0, 0], "count above zero"),
        ({"criterion": "mae"}, [0, 1], "'criterion'.*'absolute_error'"),
        ({"criterion": "quantile", "quantile": 1}, [0, 1], "'quantile'.*between"),
        ({"quantile": 0.9}, [0, 1], "needs criterion='quantile'"),
        ({"criterion": "poisson", "error_function": len}, [0, 1], "cannot be used"),
        ({"error_function": lambda rows: (1, None)}, [0, 1], "finite number; got None"),
        ({"error_function": lambda rows: (1, np.nan)}, [0, 1], "finite number"),
    ],
)
def test_bad_regression(options, y, message):
    with pytest.raises(ValueError, match=message):
        DL85Regressor(**options).fit([[0], [1]], y)
