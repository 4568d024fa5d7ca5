"""The cross-validated trees score what they say, and choose sensibly."""

import pickle
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import (
    DL85Classifier,
    DL85ClassifierCV,
    DL85Policy,
    DL85PolicyCV,
    DL85Regressor,
    DL85RegressorCV,
    DL85SurvivalCV,
)
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import make_scorer, mean_pinball_loss, zero_one_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate

pytestmark = pytest.mark.filterwarnings("ignore:The best size is the largest")

SMALL = {"max_depth": 2, "cv": 3}


@pytest.fixture
def table():
    """Three groups of rows, which ``job`` and ``age`` tell apart."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "job": rng.choice(["cook", "nurse", "pilot", None], 400),
            "age": rng.integers(2, 8, 400) * 10,
            "noise": rng.normal(size=400),
        }
    )
    mean = np.where(X["job"] == "nurse", np.where(X["age"] < 45, 0.4, 0.98), 0.02)
    labels = np.where(rng.random(400) < mean, "yes", "no")
    return X, labels, mean + rng.normal(0, 0.1, 400)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_regression_scores_are_those_of_a_grid_search(table, scoring):
    X, _, y = table
    options = {"max_depth": 2, "min_sup": 5, "max_thresholds": None}
    model = DL85RegressorCV(
        cv=KFold(2), search="exact", scoring=scoring, **options
    ).fit(X, y)
    check_against_grid(
        model, DL85Regressor(**options), scoring or "neg_mean_squared_error", X, y
    )


@pytest.mark.parametrize(
    ("options", "scoring"),
    [
        ({"criterion": "poisson"}, "neg_mean_poisson_deviance"),
        (
            {"criterion": "quantile", "quantile": 0.8},
            make_scorer(mean_pinball_loss, greater_is_better=False, alpha=0.8),
        ),
    ],
)
def test_a_criterion_brings_its_own_score(table, options, scoring):
    X, y = table[0][["job", "age"]], np.exp(table[2])
    options = options | {"max_depth": 1, "min_sup": 5}
    model = DL85RegressorCV(cv=KFold(2), search="exact", **options).fit(X, y)
    check_against_grid(model, DL85Regressor(**options), scoring, X, y)


def test_the_default_score_of_classes_is_the_brier_score(table):
    X, y = table[0][["job", "age"]], table[1] == "yes"
    options = {"max_depth": 2, "min_sup": 5, "criterion": "gini"}
    model = DL85ClassifierCV(cv=KFold(2), search="exact", **options).fit(X, y)
    check_against_grid(model, DL85Classifier(**options), "neg_brier_score", X, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("options", "scoring", "expected"),
    [
        ({}, "f1_macro", "f1_macro"),
        ({}, lambda model, X, y: model.score(X, y), "accuracy"),
        (
            {"cost_matrix": 1 - np.eye(3)},
            None,
            make_scorer(zero_one_loss, greater_is_better=False),
        ),
    ],
)
def test_scores_when_a_fold_lacks_a_rare_class(table, options, scoring, expected):
    X, y = (
        table[0][["age"]],
        np.where(table[0]["age"] > 40, table[1], "no").astype("U5"),
    )
    y[:2] = "rare"
    options = options | {"max_depth": 2, "min_sup": 5, "criterion": "gini"}
    model = DL85ClassifierCV(cv=KFold(2), search="exact", scoring=scoring, **options)
    if "cost_matrix" in options:
        y[-1] = "rare"
    check_against_grid(model.fit(X, y), DL85Classifier(**options), expected, X, y)


def test_the_brier_score_of_text_labels(table):
    X, y, _ = table
    named = DL85ClassifierCV(scoring="neg_brier_score", search="narrow", **SMALL)
    scores = named.fit(X, y).cv_results_["mean_test_score"]
    default = named.set_params(scoring=None).fit(X, y)
    assert_allclose(scores, default.cv_results_["mean_test_score"])


def test_f1_policies_and_several_targets_have_their_own_scores(table):
    X, y = table[0][["age", "noise"]].round(), table[2]
    options = {"max_depth": 1, "min_sup": 5, "max_thresholds": None}
    for kind, tree, target, scoring in (
        (
            partial(DL85ClassifierCV, criterion="f1"),
            DL85Classifier(criterion="f1"),
            y > 0.1,
            "f1",
        ),
        (DL85PolicyCV, DL85Policy(), np.c_[y - 0.2, 0 * y, X["noise"] / 9], None),
        (
            DL85RegressorCV,
            DL85Regressor(),
            np.c_[y, X["noise"]],
            "neg_mean_squared_error",
        ),
    ):
        model = kind(cv=KFold(2), search="exact", **options).fit(X, target)
        check_against_grid(model, tree.set_params(**options), scoring, X, target)


def test_survival_finds_the_groups_at_risk(table):
    X, rng = table[0], np.random.default_rng(0)
    times = rng.exponential(np.where(X["job"] == "nurse", 1, 5))
    model = DL85SurvivalCV().fit(X, np.c_[times < 6, times.clip(max=6)])
    assert model.tree_.feature.tolist() == [0, -2, -2]


def test_metadata_reaches_the_scorer_and_the_splitter_that_ask_for_it():
    groups = np.repeat(np.arange(6), 20)
    X, y, weights = groups[:, None], groups * 1.0, np.arange(120) % 3 + 1.0
    heard = []

    def error(y, predicted, sample_weight=None):
        heard.append(sample_weight is not None)
        return np.square(y - predicted).mean()

    with sklearn.config_context(enable_metadata_routing=True):
        for cv in 3, GroupKFold(3):
            results = cross_validate(
                DL85RegressorCV(cv=cv),
                X,
                y,
                cv=GroupKFold(2),
                params={"groups": groups},
                return_estimator=True,
            )
            assert all(model.best_score_ < -0.1 for model in results["estimator"])
        for is_asked in False, True:
            scorer = make_scorer(error, greater_is_better=False)
            scorer.set_score_request(sample_weight=is_asked)
            DL85RegressorCV(scoring=scorer, **SMALL).fit(X, y, weights)
            assert set(heard) == {is_asked}
            heard.clear()


def test_it_says_when_the_best_size_is_the_largest():
    X = np.arange(200.0)[:, None]
    with pytest.warns(
        UserWarning, match="largest that was tried, 4 .* raise max_depth"
    ):
        DL85RegressorCV(**SMALL).fit(X, X[:, 0])


def check_against_grid(model, tree, scoring, X, y):
    results = model.cv_results_
    grid = [{k: [v] for k, v in params.items()} for params in results["params"][::5]]
    tree.set_params(thresholds=model.thresholds, level_sets=model.level_sets)
    search = GridSearchCV(tree, grid, scoring=scoring, cv=KFold(2), refit=False)
    expected = search.fit(X, y).cv_results_
    for key in "split1_test_score", "mean_test_score", "std_test_score":
        assert_allclose(results[key][::5], expected[key])
    assert results["params"][model.best_index_] == model.best_params_
    assert results["mean_test_score"][model.best_index_] == model.best_score_


def test_the_true_size_is_found_and_noise_gets_one_leaf(table):
    X, labels, y = table
    assert DL85RegressorCV().fit(X, y).get_n_leaves() == 3
    assert DL85ClassifierCV(max_depth=3).fit(X, labels).get_n_leaves() in (3, 4)
    shuffled = np.random.default_rng(0).permutation(y)
    assert DL85RegressorCV(max_depth=3).fit(X, shuffled).get_n_leaves() == 1


def test_the_noise_among_a_rare_class_gets_no_leaves():
    """One column sets the risk. The risky rows vary most, and tempt further tests."""
    sizes = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(4000, 12))
        y = rng.random(4000) < np.where(X[:, 0] > 1.5, 0.3, 0.01)
        sizes.append(DL85ClassifierCV(search="narrow").fit(X, y).get_n_leaves())
    assert max(sizes) <= 3


def test_an_interaction_without_main_effects_is_found():
    X = np.random.default_rng(0).integers(0, 2, (300, 12))
    y = X[:, 3] ^ X[:, 8]
    model = DL85ClassifierCV().fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (4, 1)


@pytest.mark.threads
def test_clones_threads_and_pickles_give_the_same_tree(table):
    X, y, _ = table
    model = DL85ClassifierCV(max_depth=3, cv=2).fit(X, y)
    for other in (
        clone(model).set_params(n_jobs=2).fit(X, y),
        clone(model.best_estimator_).fit(X, y),
        pickle.loads(pickle.dumps(model)),
    ):
        assert other.to_text() == model.to_text()
        assert_array_equal(other.predict_proba(X), model.predict_proba(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc", "accuracy"])
def test_a_class_with_fewer_rows_than_folds(scoring):
    X, y = np.arange(20.0)[:, None], ["common"] * 18 + ["rare"] * 2
    model = DL85ClassifierCV(scoring=scoring, max_depth=1, cv=3).fit(X, y)
    assert model.classes_.tolist() == ["common", "rare"]
    assert np.isfinite(model.cv_results_["mean_test_score"]).all()


def test_the_unit_of_the_weights_and_of_the_target_is_immaterial(table):
    X, _, y = table
    weights = np.random.default_rng(0).random(len(y))
    weights[::7] = 0
    model = DL85RegressorCV(**SMALL).fit(X, y, weights)
    scaled = DL85RegressorCV(**SMALL).fit(X, 1e6 * y, 1e-4 * weights)
    assert_allclose(scaled.predict(X), 1e6 * model.predict(X))


def test_groups_stay_whole():
    groups = np.repeat(np.arange(4), 30)
    X, y = groups[:, None], groups % 2 * 1.0
    assert DL85RegressorCV(cv=4).fit(X, y).best_score_ > -0.01
    assert DL85RegressorCV(cv=4).fit(X, y, groups=groups).best_score_ < -0.2


def test_a_warning_about_the_table_comes_once(table):
    X, _, y = table
    X.loc[:9, "job"] = "Cook"
    with pytest.warns(UserWarning, match="Cook") as caught:
        DL85RegressorCV(**SMALL).fit(X, y)
    assert len(caught) == 1


def test_running_out_of_time_warns_and_leaves_a_tree(table):
    X, y, _ = table
    with pytest.warns(ConvergenceWarning, match="max_time=1e-06"):
        model = DL85ClassifierCV(max_time=1e-6).fit(X, y)
    assert model.n_splits_ <= 1
    assert model.best_params_["max_leaf_nodes"] == model.get_n_leaves() > 1
    assert model.best_estimator_.max_time == 1e-6
    assert set(model.predict(X)) <= {"yes", "no"}


def test_status_claims_only_what_was_proved():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = X.sum(axis=1)
    options = {"max_depth": 3, "cv": 2}
    narrow = DL85RegressorCV(search="narrow", **options).fit(X, y)
    proven = DL85RegressorCV(search="exact", **options).fit(X, y)
    assert (narrow.status_, proven.status_) == ("narrow_by_design", "optimal")


def test_no_depth_limit(table):
    X, _, y = table
    model = DL85RegressorCV(max_depth=None, max_leaf_nodes=6, cv=2).fit(X, y)
    assert model.cv_results_["param_max_leaf_nodes"].max() == 6
    assert model.get_n_leaves() == 3


def test_plot_and_progress(table, capsys):
    figure = pytest.importorskip("matplotlib.figure")
    model = DL85RegressorCV(verbose=1, **SMALL)
    with pytest.raises(NotFittedError):
        model.plot_validation()
    model.fit(table[0], table[2])
    assert "100%" in capsys.readouterr().err
    lines = model.plot_validation(ax=figure.Figure().subplots()).lines
    assert lines[0].get_xdata().tolist() == [1, 2, 3, 4]
    assert lines[-1].get_xydata().tolist() == [[3, model.best_score_]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "at least 2 folds"),
        ({"cv": []}, "no fold"),
        ({"cv": "five"}, "cv"),
        ({"scoring": "nonsense"}, "scoring"),
        ({"scoring": ["r2", "max_error"]}, "'scoring' parameter of DL85RegressorCV"),
        ({"scoring": lambda *_: np.nan}, "NaN or infinity in every fold"),
        ({"search": "all"}, "'search' parameter of DL85RegressorCV"),
        ({"criterion": "gini"}, "'criterion' parameter of DL85RegressorCV"),
        ({"max_depth": None, "max_leaf_nodes": 500}, "up to 128 leaves"),
    ],
)
def test_bad_arguments(table, options, message):
    model = DL85RegressorCV(**SMALL | options)
    with pytest.raises(ValueError, match=message):
        model.fit(table[0], table[2])
    assert not hasattr(model, "best_estimator_")


def test_a_long_table_scores_fewer_folds_unless_they_are_asked_for():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(30_000, 5))
    y = X[:, 0] ^ X[:, 1] ^ (rng.random(len(X)) < 0.2)
    model = DL85ClassifierCV(max_depth=3)
    assert (model.fit(X, y).n_splits_, model.get_n_leaves()) == (2, 4)
    assert model.fit(X, y & (rng.random(len(X)) < 0.01)).n_splits_ == 5
    assert model.set_params(cv=5).fit(X, y).n_splits_ == 5


@pytest.mark.parametrize("seed", range(3))
def test_held_out_rows_do_not_decide_a_folds_round_thresholds(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 2))
    y = X.sum(axis=1) + rng.normal(size=60)
    options = {"max_depth": 1, "min_sup": 1, "max_thresholds": 8, "thresholds": "round"}
    model = DL85RegressorCV(cv=KFold(2), search="exact", **options).fit(X, y)
    check_against_grid(model, DL85Regressor(**options), "neg_mean_squared_error", X, y)


@pytest.mark.parametrize("criterion", ["gini", "f1"])
@pytest.mark.parametrize("scoring", ["recall", "average_precision"])
def test_a_named_scorer_scores_the_positive_class(table, criterion, scoring):
    X, y = table[0][["job", "age"]], table[1]
    model = DL85ClassifierCV(
        max_depth=1, cv=KFold(2), criterion=criterion, scoring=scoring
    )
    with pytest.raises(ValueError, match="pos_label='no'"):
        model.fit(X, y)
    expected = model.fit(X, y == "no").best_score_
    assert model.set_params(pos_label="no").fit(X, y).best_score_ == expected
    assert model.set_params(pos_label=0).fit(X, 1 * (y != "no")).best_score_ == expected


def test_a_policy_refuses_a_scorer_of_predictions():
    with pytest.raises(ValueError, match="does not predict y"):
        DL85PolicyCV(scoring="r2").fit([[0], [1]], [[0, 1], [1, 0]])


def test_by_default_a_few_groups_get_a_fold_each(table):
    X, _, y = table
    model = DL85RegressorCV(max_depth=1).fit(X, y, groups=np.arange(400) % 3)
    assert model.n_splits_ == 3


@pytest.mark.parametrize("kind", [DL85Regressor, DL85RegressorCV])
def test_several_targets_are_scored_by_name(table, kind):
    X, y = table[0], pd.DataFrame({"u": table[2], "v": -table[2]})
    model = kind(max_depth=1).fit(X, y)
    assert model.score(X, y[["v", "u"]]) == model.score(X, y) > 0


def test_a_slow_scorer_is_stopped_at_the_time_limit(table, monkeypatch):
    X, _, y = table
    calls, clock = [], time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 1000 * len(calls))
    model = DL85RegressorCV(scoring=lambda *_: calls.append(1) or 0.0, **SMALL)
    with pytest.warns(ConvergenceWarning, match="scored 0 of the folds"):
        model.fit(X, y)
    assert len(calls) == len(set(model.cv_results_["param_shrinkage"]))
    assert model.get_n_leaves() > 1


def test_a_fold_that_trains_on_no_event_is_left_out(table):
    X, is_first = table[0], np.arange(400) == 0
    for model, y in (
        (DL85SurvivalCV(**SMALL), np.c_[is_first, np.exp(table[2])]),
        (DL85RegressorCV(criterion="poisson", **SMALL), 2.0 * is_first),
        (DL85ClassifierCV(criterion="f1", **SMALL), is_first),
    ):
        assert model.fit(X, y).n_splits_ == 2
        with pytest.raises(ValueError, match="No fold of cv"):
            model.set_params(cv=[(np.arange(9, 400), np.arange(9))]).fit(X, y)
