import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import DL85Classifier, DL85Regressor
from skgrove.tree_search.fitting.shrinkage import shrink
from skgrove.tree_search.fitting.targets import Classes


@pytest.mark.parametrize("amount", [0.5, 30, 1e300])
@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Regressor])
def test_each_step_is_damped_by_the_weight_of_its_parent(estimator, amount):
    rng = np.random.default_rng(0)
    X, y, weights = rng.random((80, 3)), rng.integers(3, size=80), rng.random(80)
    plain = estimator().fit(X, y, weights)
    model = pickle.loads(pickle.dumps(estimator(shrinkage=amount).fit(X, y, weights)))

    is_classifier = estimator is DL85Classifier
    targets = np.eye(3)[y] if is_classifier else y
    reaches = plain.decision_path(X).toarray().astype(bool)
    expected = []
    for path in reaches:
        nodes = reaches.T[path]
        means = [np.average(targets[rows], 0, weights[rows]) for rows in nodes]
        damping = [1 + amount / weights[rows].sum() for rows in nodes[:-1]]
        expected.append(means[0] + (np.diff(means, axis=0).T / damping).T.sum(axis=0))
    if is_classifier:
        assert_allclose(model.predict_proba(X), expected, atol=1e-12)
        assert_array_equal(model.predict(X), np.argmax(expected, axis=1))
    else:
        assert_allclose(model.predict(X), expected)
    assert_allclose(model.to_sklearn().predict(X), model.predict(X))
    assert_array_equal(model.apply(X), plain.apply(X))
    assert_array_equal(model.feature_importances_, plain.feature_importances_)
    assert model.train_error_ == plain.train_error_


def test_a_new_amount_replaces_the_earlier_one():
    X, y = np.arange(6)[:, None], np.array([0, 0, 0, 0, 0, 1])
    target = Classes(y, 2, np.ones(6), "misclassification", None, True, 0.0)
    shrunk = DL85Classifier(shrinkage=100).fit(X, y).tree_
    assert shrunk.label.tolist() == [0, 0, 0]
    for amount in 0, 2:
        expected = DL85Classifier(shrinkage=amount).fit(X, y).tree_
        assert_array_equal(shrink(shrunk, amount, target).value, expected.value)
        assert shrink(shrunk, amount, target).label.tolist() == [0, 0, 1]


def test_a_warm_start_keeps_its_search_for_another_amount():
    X, y = [[0], [1]], [0, 4]
    model = DL85Regressor(warm_start=True).fit(X, y)
    search = model._paused.search
    assert model.set_params(shrinkage=2).fit(X, y).predict(X).tolist() == [1, 3]
    assert model._paused.search is search


def test_an_error_function_is_refused():
    model = DL85Classifier(shrinkage=1, error_function=lambda counts: (min(counts), 0))
    with pytest.raises(ValueError, match=r"shrinkage.*error_function"):
        model.fit([[0], [1]], [0, 1])
