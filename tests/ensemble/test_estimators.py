import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform
from skgrove import DL85Classifier
from skgrove.ensemble import EnsembleSelectionClassifier as Classifier
from skgrove.ensemble import EnsembleSelectionRegressor as Regressor
from skgrove.ensemble import GreedyEnsemble, greedy_selection
from skgrove.tree_search import _format
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, log_loss, make_scorer, mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

X, y = make_classification(120, 6, n_informative=4, n_classes=3, random_state=0)
_, target = make_regression(120, 6, random_state=0)
target = target / 100 + X[:, 0] + (X[:, 1] > 0)


def classifiers():
    return [
        ("linear", LogisticRegression()),
        ("bayes", GaussianNB()),
        ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
    ]


def regressors():
    return [
        ("linear", Ridge()),
        ("tree", DecisionTreeRegressor(max_depth=2, random_state=0)),
    ]


NOT_FOR_DRAWS = {
    "check_sample_weight_equivalence_on_dense_data": "repeated rows are drawn apart",
    "check_sample_weight_equivalence_on_sparse_data": "repeated rows are drawn apart",
}


@parametrize_with_checks(
    [
        Classifier(
            [
                ("a", LogisticRegression(tol=1e-10)),
                ("b", LogisticRegression(C=0.1, tol=1e-10)),
            ],
            cv=2,
        ),
        Regressor([("a", Ridge(tol=1e-12)), ("b", Ridge(10, tol=1e-12))], cv=2),
        # Pools in which only some take missing values, or sparse matrices.
        Classifier(classifiers()[::2], cv=2),
        Regressor(regressors(), cv=2),
        Classifier([classifiers()[0], ("dense", LinearDiscriminantAnalysis())], cv=2),
        Classifier([classifiers()[0], ("grove", DL85Classifier(max_depth=1))], cv=2),
        Classifier(
            DL85Classifier(max_depth=2), n_draws=3, max_members=2, random_state=0
        ),
    ],
    expected_failed_checks=lambda model: NOT_FOR_DRAWS if model.n_draws else {},
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_selection_is_on_out_of_fold_predictions():
    model = Classifier(classifiers()).fit(X, y)
    pool = [
        cross_val_predict(e, X, y, method="predict_proba") for _, e in classifiers()
    ]
    weights, score, _ = greedy_selection(
        pool, y, "neg_log_loss", n_rounds=model.n_rounds
    )
    assert_allclose(model.weights_, weights)
    assert model.best_score_ == pytest.approx(score)
    table = pd.DataFrame(model.candidates_)
    assert list(table["name"]) == ["linear", "bayes", "tree"]
    assert table["params"][2]["max_depth"] == 3
    assert_allclose(table["score"], [-log_loss(y, p) for p in pool])
    assert_allclose(table["weight"], weights)
    refitted = [e.fit(X, y).predict_proba(X) for _, e in classifiers()]
    assert_allclose(model.predict_proba(X), np.tensordot(weights, refitted, 1))


class Counted(Ridge):
    fits = ()

    def fit(self, X, y):
        Counted.fits += ((self.alpha, len(y)),)
        return super().fit(X, y)


def test_only_the_chosen_are_refitted(monkeypatch):
    monkeypatch.setattr(Counted, "fits", ())
    Regressor([("a", Counted(1e-9)), ("b", Counted(1e9))], cv=2).fit(X, X[:, 0])
    assert [alpha for alpha, n_rows in Counted.fits if n_rows == len(X)] == [1e-9]


@pytest.mark.parametrize("fitted", [False, True])
def test_a_search_gives_its_candidates(fitted):
    grid = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()),
        [{"ridge__alpha": [1, 50]}, {"ridge": [DecisionTreeRegressor(random_state=0)]}],
    )
    draws = RandomizedSearchCV(
        Ridge(),
        {"alpha": loguniform(1, 99)},
        n_iter=3,
        random_state=None if fitted else 0,
    )
    for search in (grid, draws):
        model = Regressor(search.fit(X, target) if fitted else search).fit(X, target)
        assert hasattr(search, "cv_results_") == fitted
        ran = search if fitted else search.fit(X, target)
        assert model.candidates_["params"] == ran.cv_results_["params"]
        assert len(set(model.candidates_["score"])) == 3


@pytest.mark.parametrize(
    "cv",
    [
        GroupKFold(3),
        TimeSeriesSplit(3),
        ShuffleSplit(3, random_state=0),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_any_splitter_with_groups_and_weights(cv):
    groups, weight = np.arange(120) % 7, np.linspace(0, 3, 120)
    splits = list(cv.split(X, target, groups))
    rows = np.concatenate([test for _, test in splits])
    predicted = np.concatenate(
        [Ridge().fit(X[a], target[a], weight[a]).predict(X[b]) for a, b in splits]
    )
    expected = -mean_squared_error(target[rows], predicted, sample_weight=weight[rows])
    for splitter in (cv, iter(splits)):
        model = Regressor([("ridge", make_pipeline(Ridge()))], cv=splitter)
        model.fit(X, target, sample_weight=weight, groups=groups)
        assert model.best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_reach_the_members_untouched(library):
    frame = pytest.importorskip(library).DataFrame(
        {"pet": ["cat", "dog", "eel"] * 10, "age": np.arange(30.0)}
    )
    labels = np.array(["no", "yes", "no"] * 10)
    encode = make_column_transformer((OneHotEncoder(), ["pet"]))
    model = Classifier([("pets", make_pipeline(encode, LogisticRegression()))])
    assert_array_equal(model.fit(frame, labels).predict(frame), labels)
    assert list(model.feature_names_in_) == ["pet", "age"]


def test_raw_text():
    texts, labels = ["good fine", "bad poor"] * 10, [True, False] * 10
    model = Classifier([("words", make_pipeline(CountVectorizer(), MultinomialNB()))])
    assert model.fit(texts, labels).predict(["poor"]).tolist() == [False]


def test_precomputed_kernels():
    direct = Regressor([("k", KernelRidge())]).fit(X, target)
    kernel = Regressor([("k", KernelRidge(kernel="precomputed"))]).fit(X @ X.T, target)
    assert kernel.best_score_ == pytest.approx(direct.best_score_)


def test_a_class_absent_from_a_fold():
    labels = np.where(np.arange(120) < 3, -1, y)
    model = Classifier(classifiers(), cv=KFold(3)).fit(X, labels)
    assert model.classes_.tolist() == [-1, 0, 1, 2]
    assert model.predict_proba(X)[:3, 0].min() > 0


def test_prefit_models_are_used_as_they_are():
    fitted = [(name, e.fit(X, y)) for name, e in classifiers()]
    rows = y < 2
    model = Classifier(fitted, cv="prefit").fit(X[rows], y[rows])
    assert model.classes_.tolist() == [0, 1, 2]
    assert all(m in dict(fitted).values() for _, m in model.ensemble_.members_)
    loss = log_loss(y[rows], model.predict_proba(X[rows]), labels=[0, 1, 2])
    assert model.best_score_ == pytest.approx(-loss)
    frozen = Classifier([(n, FrozenEstimator(e)) for n, e in fitted], cv="prefit")
    assert_array_equal(clone(frozen).fit(X[rows], y[rows]).weights_, model.weights_)


class GivesNan(Ridge):
    def predict(self, X):
        return np.full(len(X), np.nan)


class FailsToRefit(Ridge):
    def fit(self, X, y):
        if len(y) == 120:
            raise MemoryError("too many rows")
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(Ridge(alpha=-1), "alpha"), (GivesNan(), "NaN"), (FailsToRefit(), "too many")],
)
def test_a_failing_candidate_is_reported_and_left_out(bad, cause):
    with pytest.warns(FitFailedWarning, match=f"bad: .*{cause}"):
        model = Regressor([("bad", bad), *regressors()]).fit(X, target)
    without = Regressor(regressors()).fit(X, target)
    assert_array_equal(model.weights_, [0, *without.weights_])
    assert_array_equal(model.predict(X), without.predict(X))
    assert np.isnan(model.candidates_["score"][0])
    assert cause in model.candidates_["error"][0]
    assert model.candidates_["error"][1:] == [None, None]
    with pytest.raises(ValueError, match=f"Every candidate failed:\nbad: .*{cause}"):
        Regressor([("bad", bad)]).fit(X, target)


def test_scorer_objects_and_functions():
    def own(estimator, rows, labels):
        assert rows.shape == X.shape
        return f1_score(labels, estimator.predict(rows), average="macro")

    by_name, *others = (
        Classifier(classifiers(), scoring=scoring, n_rounds=4).fit(X, y)
        for scoring in ("f1_macro", make_scorer(f1_score, average="macro"), own)
    )
    for model in others:
        assert model.best_score_ == by_name.best_score_
        assert_array_equal(model.weights_, by_name.weights_)


def test_inside_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), Regressor(regressors(), cv=2))
    grid = {"ensembleselectionregressor__linear__alpha": [1e9, 1.0]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, target)
    assert search.best_estimator_[-1].estimators[0][1].alpha == 1.0
    model = Regressor(regressors()).set_params(tree=Ridge(), tree__alpha=7)
    assert model.estimators[1][1].alpha == 7


def fit_bagged(**options):
    return Classifier(classifiers(), n_bags=3, random_state=0, **options).fit(X, y)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_change_nothing(backend):
    with joblib.parallel_config(backend):
        model = fit_bagged(n_jobs=2)
    assert_array_equal(model.predict_proba(X), fit_bagged().predict_proba(X))


def test_progress_is_shown_only_when_asked(capsys):
    fit_bagged()
    assert capsys.readouterr() == ("", "")
    fit_bagged(verbose=1)
    assert "15/15" in capsys.readouterr().err


def test_plots():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    left, right = figure.subplots(1, 2)
    name = r"<b>$\x$"
    model = Regressor([(name, Ridge()), regressors()[1]], n_rounds=6)
    with pytest.raises(NotFittedError):
        model.plot_weights()
    model.fit(X, target)
    scores = model.plot_history(left).lines[0].get_ydata()
    assert (len(scores), max(scores)) == (6, pytest.approx(model.best_score_))
    bars = [bar.get_width() for bar in model.plot_weights(right).patches]
    assert bars == sorted(model.weights_[model.weights_ > 0], reverse=True)
    assert name in [label.get_text() for label in right.get_yticklabels()]
    figure.draw_without_rendering()


@pytest.mark.parametrize(
    "model",
    [
        Classifier(classifiers()),
        Regressor(regressors()),
        GreedyEnsemble([Ridge().fit(X, y)], [1], "regression"),
    ],
)
def test_pickles_from_a_later_format_are_refused(model, monkeypatch):
    model = clone(model).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with monkeypatch.context() as patch:
        patch.setattr(_format, "FORMAT_VERSION", 99)
        later = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade"):
        pickle.loads(later)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": []}, "estimators"),
        ({"estimators": [Ridge()]}, "pairs"),
        ({"estimators": [("a", Ridge()), ("a", Ridge())]}, "unique"),
        ({"estimators": [("cv", Ridge())]}, "'cv'"),
        ({"estimators": [("a", "drop")]}, "cannot predict"),
        ({"estimators": GridSearchCV(Ridge(), {}), "cv": "prefit"}, "prefit"),
        ({"cv": "prefit"}, "not fitted"),
        ({"cv": []}, "cv"),
        ({"scoring": "nonsense"}, "nonsense"),
        ({"scoring": "accuracy"}, "accuracy"),
        ({"scoring": ["r2"]}, "scoring"),
        ({"scoring": mean_squared_error}, "make_scorer"),
        ({"n_rounds": 0}, "n_rounds"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Regressor(**{"estimators": regressors()} | options).fit(X, target)
