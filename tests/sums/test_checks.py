"""scikit-learn's own checks, and the sums among its meta-estimators."""

import pickle

import numpy as np
import pytest
import sklearn
from skgrove import (
    DL85Classifier,
    EnsembleSelectionClassifier,
    TreeSumClassifier,
    TreeSumRegressor,
)
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks

QUICK = {"max_terms": 4, "cv": 2}


@parametrize_with_checks(
    [
        TreeSumClassifier(**QUICK),
        TreeSumRegressor(**QUICK),
        TreeSumRegressor(loss="poisson", **QUICK),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def memorable_groups():
    """The target can be learnt for a group that was seen, and for no other."""
    groups = np.tile(np.arange(20), 10)
    return groups[:, None].astype(float), (groups % 2).astype(float), groups


def test_groups_stay_together():
    X, y, groups = memorable_groups()
    assert TreeSumRegressor().fit(X, y).n_terms_ > 10
    assert TreeSumRegressor().fit(X, y, groups=groups).n_terms_ == 0


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_groups_are_routed(cv):
    X, y, groups = memorable_groups()
    with sklearn.config_context(enable_metadata_routing=True):
        model = TreeSumRegressor(cv=cv)
        found = cross_validate(
            model, X, y, cv=2, params={"groups": groups}, return_estimator=True
        )
    for fitted in found["estimator"]:
        assert fitted.cv_results_["mean_test_score"].max() < 0.1


def test_ensemble_selection_prefers_a_sum_on_an_additive_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = X.sum(axis=1) > 0
    members = [
        ("tree", DL85Classifier(max_depth=2)),
        ("sum", TreeSumClassifier(**QUICK)),
    ]
    model = EnsembleSelectionClassifier(members, cv=3).fit(X, y)
    assert isinstance(model.ensemble_.members_[0][1], TreeSumClassifier)
    assert model.score(X, y) > 0.95


def test_a_pickle_is_plain_and_holds_no_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    model = TreeSumRegressor(**QUICK).fit(X, X[:, 0] + (X[:, 1] > 0))
    saved = pickle.dumps(model)
    assert len(saved) < 10_000
    assert model.__getstate__()["format_version"] >= 3
    np.testing.assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))
    model.trees_[0].feature[0] = 99
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(model))
