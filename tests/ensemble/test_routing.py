"""Metadata routing, and the labels that the trees take and refuse."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier, DL85RegressorCV, greedy_selection
from skgrove import EnsembleSelectionClassifier as Classifier
from skgrove import EnsembleSelectionRegressor as Regressor
from sklearn import config_context
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
y = X[:, 0] + rng.normal(size=60)
weight, groups = rng.random(60), np.arange(60) % 6
MSE = "neg_mean_squared_error"


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def ridge(request=True):
    return Ridge().set_fit_request(sample_weight=request)


class Recorder(Ridge):
    def fit(self, X, y, ids=None, note=None):
        self.seen_ = ids, note
        assert_array_equal(ids, y)
        return super().fit(X, y)


def test_members_get_the_weights_that_they_ask_for(routing):
    pool = [
        ("scorer", ridge()),
        ("no", ridge(False)),
        ("alias", ridge("other")),
        ("takes none", KNeighborsRegressor()),
    ]
    model = Regressor(pool, n_init=4).fit(X, y, sample_weight=weight, other=1 - weight)
    members = model.ensemble_.models
    for member, given in zip(members, [weight, None, 1 - weight], strict=False):
        assert_array_equal(member.coef_, Ridge().fit(X, y, given).coef_)
    assert model.candidates_["error"] == [None] * 4


@pytest.mark.parametrize("options", [{}, {"n_draws": 2}, {"n_draws": 2, "cv": 2}])
def test_metadata_is_cut_with_the_rows(routing, options):
    search = GridSearchCV(Recorder().set_fit_request(ids=True, note=True), {})
    model = Regressor(search, **options).fit(X, y, ids=list(y), note="whole")
    member = model.ensemble_.models[0]
    assert getattr(member, "estimator_", member).seen_[1] == "whole"


def test_what_nobody_asked_for_is_an_error(routing):
    # Unset by hand, as scikit-learn 1.10 requests weights by itself.
    with pytest.raises(UnsetMetadataPassedError, match="Ridge"):
        Regressor(ridge(None)).fit(X, y, sample_weight=weight)
    with pytest.raises(UnsetMetadataPassedError, match="Recorder"):
        Regressor(Recorder()).fit(X, y, ids=y)
    for name in ("groups", "typo"):
        with pytest.raises(TypeError, match=name):
            Regressor(Ridge(), cv=KFold()).fit(X, y, **{name: groups})


def test_further_arguments_need_routing():
    with pytest.raises(TypeError, match=r"ids.*enable_metadata_routing"):
        Regressor(Recorder()).fit(X, y, ids=y)


def test_routes_agree_with_plain_arguments():
    params = {"sample_weight": weight, "groups": groups}
    unweighted_scaler = make_pipeline(StandardScaler(), Ridge())
    plain = Regressor(unweighted_scaler, cv=GroupKFold(3)).fit(X, y, **params)
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = Regressor(make_pipeline(scaler, ridge()), cv=GroupKFold(3))
        assert model.fit(X, y, **params).best_score_ == plain.best_score_
        outer = make_pipeline("passthrough", model).fit(X, y, **params)
        assert outer[-1].best_score_ == plain.best_score_
        scoring = get_scorer(MSE).set_score_request(sample_weight=False)
        folds = cross_validate(
            model, X, y, params=params, cv=GroupKFold(2), scoring=scoring
        )
        assert np.isfinite(folds["test_score"]).all()


@pytest.mark.parametrize("is_routed", [False, True])
@pytest.mark.parametrize("options", [{}, {"cv": 4}, {"cv": None}, {"n_draws": 3}])
def test_a_number_of_folds_keeps_groups_together(options, is_routed):
    ids = np.tile(np.arange(20), 5)
    model = Regressor(DecisionTreeRegressor(), random_state=0, **options)
    with config_context(enable_metadata_routing=is_routed):
        model.fit(ids[:, None], ids % 2, groups=ids)
    assert model.best_score_ < -0.5


def test_members_that_make_folds_get_the_groups():
    class Tree(DL85RegressorCV):
        def fit(self, X, y, sample_weight=None, *, groups):
            assert len(groups) == len(y)
            return super().fit(X, y, groups=groups)

    pool = [
        ("tree", make_pipeline("passthrough", Tree(cv=2, max_depth=1))),
        ("search", GridSearchCV(Ridge(), {}, cv=GroupKFold(2))),
        ("ungrouped search", GridSearchCV(Ridge(), {}, cv=2)),
    ]
    model = Regressor(pool, cv=2).fit(X, y, groups=groups)
    assert model.candidates_["error"] == [None] * 3


def test_a_search_brings_its_splitter():
    def score(estimators, **options):
        return Regressor(estimators, **options).fit(X, y).best_score_

    search = GridSearchCV(Ridge(), {}, cv=TimeSeriesSplit(3))
    assert score(search) == score(Ridge(), cv=TimeSeriesSplit(3))
    assert score(search, cv=3) == score(Ridge(), cv=3)


def test_the_score_is_weighted_as_requested(routing):
    def score(scoring, request=True):
        model = Regressor(ridge(), scoring=scoring, n_rounds=1)
        model.set_fit_request(sample_weight=request)
        return model.fit(X, y, sample_weight=weight).best_score_

    params = {"sample_weight": weight}
    errors = (cross_val_predict(ridge(), X, y, params=params) - y) ** 2
    weighted, plain = -np.average(errors, weights=weight), -errors.mean()
    assert score(MSE) == pytest.approx(weighted)
    assert score(MSE, request=False) == pytest.approx(plain)
    for request, expected in [(True, weighted), (False, plain)]:
        scorer = get_scorer(MSE).set_score_request(sample_weight=request)
        assert score(scorer) == pytest.approx(expected)


def test_prefit_models_need_no_request(routing):
    model = Regressor(Ridge().fit(X, y), cv="prefit").fit(X, y, sample_weight=weight)
    errors = (model.predict(X) - y) ** 2
    assert model.best_score_ == pytest.approx(-np.average(errors, weights=weight))


def test_a_scorer_without_weights_is_named():
    with pytest.raises(ValueError, match="takes no weights"):
        Regressor(Ridge(), scoring=lambda model, X, y: 0).fit(X, y, weight)
    with pytest.raises(ValueError, match="takes no weights"):
        greedy_selection([y], y, lambda y, p: 0, sample_weight=weight)


def pool():
    return [("linear", LogisticRegression()), ("tree", DL85Classifier(max_depth=1))]


@pytest.mark.parametrize(
    "labels", [["a", np.nan], ["a", 1], ["a", None], [1, None], [0, np.nan], [0.5, 1]]
)
@pytest.mark.parametrize("container", ["list", "pandas", "polars"])
def test_bad_labels_get_the_trees_error(labels, container):
    labels = labels * 30
    if container == "pandas":
        labels = pd.Series(labels, dtype=object)
    elif container == "polars":
        first = labels[0]
        labels = pytest.importorskip("polars").Series([first, None] * 30)
    with pytest.raises(ValueError) as of_tree:
        DL85Classifier().fit(X, labels)
    with pytest.raises(ValueError) as of_ensemble:
        Classifier(pool()).fit(X, labels)
    assert str(of_ensemble.value) == str(of_tree.value)


@pytest.mark.parametrize("labels", [["a", np.nan], ["a", 1], ["a", None]])
def test_stored_predictions_refuse_such_labels_too(labels):
    with pytest.raises(ValueError, match=r"NaN|mixes"):
        greedy_selection([[0.2, 0.7]], labels, "accuracy")


@pytest.mark.parametrize("prefit", [False, True])
@pytest.mark.parametrize(
    ("dtype", "kind"),
    [
        ("boolean", "b"),
        ("Int64", "i"),
        ("bool[pyarrow]", "b"),
        ("int8[pyarrow]", "i"),
        (object, "b"),
    ],
)
def test_labels_keep_their_kind(dtype, kind, prefit):
    pytest.importorskip("pyarrow")
    plain = (y > 0).astype(bool if kind == "b" else int)
    labels, models = pd.Series(plain).astype(dtype), pool()
    if prefit:
        models = [(name, model.fit(X, plain.astype(float))) for name, model in models]
    model = Classifier(models, cv="prefit" if prefit else 2).fit(X, labels)
    assert model.predict(X).dtype.kind == model.classes_.dtype.kind == kind
    accuracy = np.mean(model.predict(X) == plain)
    assert model.score(X, labels) == model.ensemble_.score(X, labels) == accuracy


def test_importing_skgrove_does_not_import_tqdm():
    check = "import sys, skgrove; sys.exit('tqdm' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
