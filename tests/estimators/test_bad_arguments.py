"""A bad parameter, target, weight or error function gets an error that names it."""

import numpy as np
import pandas as pd
import pytest
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor, TopKRule

X, Y = [[0], [1], [2]], [0, 1, 1]
nan, inf = np.nan, np.inf

BAD_VALUES = {
    "max_depth": [-1, 65, 2.5, True],
    "min_sup": [0, -1, 1.0, 2.5, nan, "1"],
    "leaf_penalty": [-1, nan, inf],
    "shrinkage": [-1, nan, inf, None],
    "max_time": [0, -1, nan, "long"],
    "max_error": [-1, nan],
    "max_memory": [0, nan, inf],
    "max_thresholds": [0, 1.5],
    "heuristic": ["entropy", None, ["gini"]],
    "always_sort": ["no"],
    "fast_d2": [None],
    "similarity_lb": [2],
    "dynamic_branching": ["False"],
    "warm_start": ["yes"],
    "n_jobs": [0, 1.5],
    "verbose": [-1, "yes"],
    "discrepancy": [TopKRule(), 3],
    "rules": [[3]],
    "error_function": ["mse"],
    "error_function_input": ["rows", "indices"],
    "class_weight": ["even", [1, 2], {0: -1}, {0: nan}, {7: 2}, {0: "heavy"}],
    "min_weight_fraction_leaf": [-0.1, 0.6, nan, None],
    "criterion": ["manhattan"],
}


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (estimator, name, value)
        for estimator in (DL85Classifier, DL85Regressor, DL85Cluster)
        for name in estimator().get_params()
        for value in BAD_VALUES.get(name, [])
    ],
)
def test_bad_parameters(estimator, name, value):
    model = estimator(**{name: value})
    with pytest.raises((ValueError, TypeError), match=name):
        model.fit(X, Y)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": np.int8(64), "max_time": inf, "min_sup": np.float32(0.25)},
        {"max_thresholds": 10**30, "max_memory": 1e30, "max_error": 0, "n_jobs": -1},
    ],
)
def test_extreme_but_valid_parameters(params):
    assert DL85Classifier(**params).fit(X, Y).train_error_ == 0


@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Regressor, DL85Cluster])
@pytest.mark.parametrize(
    "weights",
    [[1, -1, 1], [1, nan, 1], [1, inf, 1], [1, 1], [0, 0, 0], [1e308] * 3, "abc"],
)
def test_bad_weights(estimator, weights):
    with pytest.raises(ValueError, match="weight"):
        estimator().fit(X, Y, sample_weight=weights)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (DL85Classifier, ["a", None, "b"], "y holds missing"),
        (DL85Classifier, ["a", nan, "b"], "y holds missing"),
        (DL85Classifier, pd.array(["a", None, "b"], "string"), "y holds missing"),
        (DL85Classifier, pd.Series(["a", 1, "b"]), "y mixes"),
        (DL85Classifier, ["1", 1, "b"], "y mixes"),
        (DL85Classifier, [0.5, 1, 2], "continuous"),
        (DL85Classifier, pd.cut(Y, 2), "y holds Interval"),
        (DL85Classifier, np.ma.masked_equal(Y, 0), "y holds missing"),
        (DL85Regressor, np.ma.masked_equal(Y, 0), "y holds missing"),
        (DL85Regressor, [0, inf, 1], "y contains infinity"),
        (DL85Regressor, [0, 1e200, 1], "error of y overflows"),
        (DL85Regressor, np.ones((3, 2, 2)), "y"),
        (DL85Regressor, ["a", "b", "c"], "y must hold numbers"),
        (DL85Regressor, pd.date_range("2020", periods=3), "y must hold numbers"),
    ],
)
def test_bad_targets(estimator, y, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(X, y)


@pytest.mark.parametrize("points", [[1, 2], [1, nan, 2], [0, 1e200, 0], [*"abc"]])
def test_bad_x_error(points):
    with pytest.raises(ValueError, match="X_error"):
        DL85Cluster().fit(X, X_error=points)


@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Cluster])
@pytest.mark.parametrize(
    "result", [1.0, None, (1, 0, 0), (nan, 0), (inf, 0), (-1, 0), ("1", 0), ([1], 0)]
)
def test_bad_errors_end_the_fit_at_once(estimator, result):
    calls = []
    with pytest.raises(ValueError, match="error_function"):
        estimator(error_function=lambda data: calls.append(data) or result).fit(X, Y)
    assert len(calls) == 1


@pytest.mark.parametrize("prediction", [-1, 2, 0.5, nan, "0", None, np.zeros(2)])
def test_bad_predictions(prediction):
    with pytest.raises(ValueError, match="position in classes_"):
        DL85Classifier(error_function=lambda _: (1, prediction)).fit(X, Y)


@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Cluster])
@pytest.mark.parametrize("callback", [None, 3])
def test_bad_callback(estimator, callback):
    with pytest.raises(ValueError, match="callback"):
        estimator().fit_anytime(X, Y, callback)
