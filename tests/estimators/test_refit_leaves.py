"""``refit_leaves``: the same tests, with values from other rows."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import (
    DL85Classifier,
    DL85ClassifierCV,
    DL85Cluster,
    DL85Policy,
    DL85Regressor,
    DL85Survival,
)
from sklearn.isotonic import IsotonicRegression

TASKS = {
    "classes": (DL85Classifier(criterion="gini", shrinkage=5), lambda y: y > 0),
    "costs": (DL85Classifier(cost_matrix=[[0, 1], [3, 0]]), lambda y: y > 0),
    "mean": (DL85Regressor(), lambda y: y),
    "several": (DL85Regressor(), lambda y: np.c_[y, y**2]),
    "median": (DL85Regressor(criterion="absolute_error", max_depth=2), lambda y: y),
    "counts": (DL85Regressor(criterion="poisson"), lambda y: np.rint(y).clip(0)),
    "policy": (DL85Policy(), lambda y: np.c_[y, -y]),
    "survival": (DL85Survival(), lambda y: np.c_[y > -1, np.exp(y)]),
    "clusters": (DL85Cluster(criterion="squared"), lambda y: None),
    "cross-validated": (DL85ClassifierCV(cv=2), lambda y: y > 0),
}


def draw(seed, n_rows=120):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3)).round(1)
    return X, X[:, 0] + X[:, 1] + rng.normal(size=n_rows), rng.random(n_rows) + 0.5


@pytest.mark.parametrize("task", TASKS)
def test_the_training_rows_give_the_same_model(task):
    (model, as_target), (X, y, weights) = TASKS[task], draw(0)
    model.fit(X, as_target(y), sample_weight=weights)
    again = model.refit_leaves(X, as_target(y), weights)
    assert again.status_ == "refitted" != model.status_
    assert again.to_text() == model.to_text()
    assert_allclose(again.tree_.error, model.tree_.error, atol=1e-9)


@pytest.mark.parametrize("task", TASKS)
def test_leaves_that_no_row_reaches_still_predict(task):
    (model, as_target), (X, y, _) = TASKS[task], draw(0)
    before = model.fit(X, as_target(y)).to_text()
    rows = np.flatnonzero(model.apply(X) == model.apply(X)[y.argmax()])
    refitted = pickle.loads(
        pickle.dumps(model.refit_leaves(X[rows], as_target(y[rows])))
    )
    assert model.to_text() == before
    assert_array_equal(refitted.apply(X), model.apply(X))
    assert_allclose(
        refitted.tree_.value, refitted.tree_.value[[0] * len(model.tree_.value)]
    )
    assert refitted.tree_.n_node_samples[refitted.tree_.is_leaf].sum() == len(rows)
    assert "nan" not in refitted.to_text()
    assert np.isfinite(refitted.feature_importances_).all()


def test_values_and_counts_are_those_of_the_new_rows():
    model, (X, y, weights) = DL85Regressor().fit(*draw(0)), draw(1, 15)
    weights[0] = 0
    tree, passes = model.refit_leaves(X, y, weights).tree_, model.decision_path(X)
    passes = passes.toarray().T * weights
    assert_array_equal(tree.n_node_samples, (passes > 0).sum(axis=1))
    has_rows = tree.n_node_samples > 0
    means = passes[has_rows] @ y / passes[has_rows].sum(axis=1)
    assert_allclose(tree.value[has_rows, 0, 0], means)


def test_leaves_out_of_order_are_pooled():
    X, y = np.arange(8.0).repeat(5)[:, None], np.arange(8.0).repeat(5)
    model = DL85Regressor(monotonic_cst=[1]).fit(X, y)
    rng = np.random.default_rng(0)
    y, weights = y / 4 + rng.normal(size=40), rng.lognormal(size=40)
    expected = IsotonicRegression().fit(X, y, weights).predict(X)
    predicted = model.refit_leaves(X, y, weights).predict(X)
    assert_allclose(predicted, expected)
    assert (np.diff(predicted) >= 0).all() and len(set(predicted.round(9))) < 8


def test_bad_arguments():
    X, y, _ = draw(0)
    with pytest.raises(ValueError, match="maybe"):
        DL85Classifier().fit(X, np.where(y > 0, "a", "b")).refit_leaves(
            X, ["maybe"] * 120
        )
    model = DL85Regressor(max_depth=0, error_function=lambda rows: (1, 0)).fit(X, y)
    with pytest.raises(ValueError, match="refit_leaves cannot be used with an error_f"):
        model.refit_leaves(X, y)
