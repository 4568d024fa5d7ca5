"""Pools by resampling."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from skgrove import ColumnSubset, DL85Classifier, DL85Regressor, greedy_selection
from skgrove import EnsembleSelectionClassifier as Classifier
from skgrove import EnsembleSelectionRegressor as Regressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(100, 5))
target = X.sum(axis=1) + rng.normal(size=100)
columns = {
    "age": rng.integers(80, size=100),
    "dose": np.where(X[:, 0] > 1, np.nan, X[:, 1]).astype("f4"),
    "pet": rng.choice(["cat", "dog", "eel"], 100),
    "smokes": X[:, 2] > 0,
    "zone": rng.integers(4, size=100),
}
frame = pd.DataFrame(columns).astype({"zone": "category", "age": "Int64"})
labels = np.where(X[:, 1] + X[:, 2] + (columns["pet"] == "dog") > 0, "yes", "no")


class Spy(RegressorMixin, BaseEstimator):
    """Keeps what it was fitted on, and predicts its mean target."""

    def __init__(
        self,
        categorical_features=None,
        monotonic_cst=None,
        thresholds=None,
        feature_costs=None,
        interaction_cst=None,
        forced_splits=None,
    ):
        self.categorical_features = categorical_features
        self.monotonic_cst = monotonic_cst
        self.thresholds = thresholds
        self.feature_costs = feature_costs
        self.interaction_cst = interaction_cst
        self.forced_splits = forced_splits

    def fit(self, X, y, sample_weight=None):
        self.seen_ = X, y, sample_weight
        return self

    def predict(self, X):
        return np.full(X.shape[0], self.seen_[1].mean())


def every_draw(estimator, X, y, n_draws=6, fit=None, **options):
    """``n_init`` keeps them all."""
    options |= {"n_draws": n_draws, "n_init": n_draws, "random_state": 0}
    model = Regressor(estimator, **options).fit(X, y, **(fit or {}))
    return model, model.ensemble_.models


@pytest.mark.parametrize(
    ("sizes", "shape"),
    [
        ({}, (60, 3)),
        ({"max_samples": 0.25, "max_features": 0.8}, (25, 4)),
        ({"max_samples": 7, "max_features": 1}, (7, 1)),
    ],
)
def test_a_draw_is_a_raw_part_of_the_table(sizes, shape):
    weight = np.arange(100.0)
    _, members = every_draw(
        Spy(), frame, target, fit={"sample_weight": weight}, **sizes
    )
    parts = [member.estimator_.seen_ for member in members]
    for part, y, part_weight in parts:
        assert (part.shape, part.index.is_unique) == (shape, True)
        pd.testing.assert_frame_equal(part, frame.loc[part.index, part.columns])
        assert_array_equal(y, target[part.index])
        assert_array_equal(part_weight, weight[part.index])
    assert len({tuple(part.index) for part, *_ in parts}) == 6
    assert len({tuple(part.columns) for part, *_ in parts}) > 1


def test_every_container_gives_the_same_ensemble():
    def fit(table):
        model = Classifier(DL85Classifier(max_depth=2), n_draws=5, random_state=0)
        return model.fit(table, labels).predict_proba(table)

    raw = pd.DataFrame(columns)
    expected = fit(raw)
    assert_array_equal(fit(raw.to_numpy().tolist()), expected)
    assert_array_equal(fit(pytest.importorskip("polars").DataFrame(columns)), expected)
    assert_array_equal(fit(pytest.importorskip("pyarrow").table(columns)), expected)
    assert_array_equal(fit(sparse.coo_array(X)), fit(X))


def test_each_class_keeps_its_share():
    rare = np.arange(100) % 50 == 7
    model = Classifier(
        DL85Classifier(max_depth=0), n_draws=9, n_init=9, max_samples=0.5
    )
    for member in model.fit(X, rare).ensemble_.models:
        assert_allclose(member.predict_proba(X[:1]), [[0.98, 0.02]])


def test_one_estimator_is_selected_on_all_rows():
    tree = DL85Regressor(max_depth=1)
    _, draws = every_draw(tree, X, target, 12)
    model = Regressor(tree, n_draws=12, max_members=3, random_state=0).fit(X, target)
    pool = [draw.predict(X) for draw in draws]
    weights, *_ = greedy_selection(pool, target, "r2", max_members=3)
    assert model.validation_ == "all_rows"
    assert_array_equal(model.weights_, weights)
    assert_allclose(model.predict(X), weights @ pool)
    assert model.candidates_["draw"] == list(range(12))
    assert repr(model.ensemble_).count("DL85Regressor") == 3
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize("validation", ["auto", "out_of_bag"])
def test_scores_use_no_model_that_saw_the_row(validation):
    model, spies = every_draw(
        Spy(), frame, target, 3, max_features=1.0, validation=validation
    )
    is_out = np.array([~frame.index.isin(spy.seen_[0].index) for spy in spies])
    own = np.array([spy.predict(X) for spy in spies])
    errors = np.average((own - target) ** 2, axis=1, weights=is_out)
    assert_allclose(model.candidates_["score"], -errors)
    rows, shares = is_out.any(axis=0), is_out * model.weights_[:, None]
    assert 0 < rows.sum() < 100
    mean = np.average(own[:, rows], axis=0, weights=shares[:, rows])
    assert_allclose(model.best_score_, -np.mean((mean - target[rows]) ** 2))


@pytest.mark.parametrize("options", [{}, {"max_samples": 1.0, "n_draws": 4}])
def test_noise_scores_no_better_than_chance(options):
    random = np.random.default_rng(0)
    rows, noise = random.normal(size=(400, 5)), random.integers(2, size=400)
    options = {"n_draws": 40, "scoring": "accuracy", "random_state": 0} | options
    model = Classifier(DL85Classifier(), **options).fit(rows, noise)
    scores = [model.best_score_, *model.candidates_["score"], *model.round_scores_[0]]
    assert_allclose(scores, 0.5, atol=0.12)


@pytest.mark.parametrize("validation", ["auto", "out_of_bag"])
def test_a_model_that_memorises_gains_nothing_among_several(validation):
    pool = [("memory", KNeighborsRegressor(1)), ("linear", Ridge())]
    options = {"n_draws": 4, "max_features": 1.0, "random_state": 0}
    model = Regressor(pool, validation=validation, **options).fit(X, target)
    assert model.weights_[:4].sum() < 0.3
    fooled = Regressor(pool, validation="all_rows", **options).fit(X, target)
    assert fooled.weights_[:4].sum() > 0.5


def test_a_splitter_cross_validates_each_draw():
    groups = np.arange(100) % 4
    model, spies = every_draw(
        Spy(), frame, target, 2, {"groups": groups}, max_features=1.0, cv=GroupKFold(4)
    )
    for spy, score in zip(spies, model.candidates_["score"], strict=True):
        drawn = frame.index.isin(spy.seen_[0].index)
        means = np.array([target[drawn & (groups != g)].mean() for g in range(4)])
        assert drawn.sum() == 60
        assert score == pytest.approx(-np.mean((means[groups] - target) ** 2))


@pytest.mark.parametrize(
    ("given", "options", "expected"),
    [
        ([32], {}, [21]),
        ([32], {"max_features": 1.0}, [12]),
        ([32], {"max_features": 1}, [32]),
        ([32], {"coarse_draws": False}, [32]),
        ([None], {}, [None]),
        ([16, 32], {}, [16, 32]),
    ],
)
def test_draws_are_coarse_unless_thresholds_were_chosen(given, options, expected):
    trees = [(str(n), DL85Regressor(max_depth=1, max_thresholds=n)) for n in given]
    model = Regressor(trees, n_draws=1, n_init=len(given), **options).fit(X, target)
    fitted = [getattr(m, "estimator_", m) for m in model.ensemble_.models]
    assert [tree.max_thresholds for tree in fitted] == expected
    assert [p["max_thresholds"] for p in model.candidates_["params"]] == expected
    assert [tree.max_thresholds for _, tree in trees] == given


def test_draws_of_a_grid():
    grid = GridSearchCV(DL85Classifier(), {"max_depth": [1, 2]})
    model = Classifier(grid, n_draws=3, random_state=0).fit(frame, labels)
    table = pd.DataFrame(model.candidates_)
    assert [p["max_depth"] for p in table["params"]] == [1, 1, 1, 2, 2, 2]
    assert (table["name"].is_unique, model.validation_) == (True, "folds")


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_change_nothing_and_show_progress(backend, capsys):
    def fit(**options):
        unseeded = DecisionTreeRegressor(max_depth=2, splitter="random")
        return Regressor(unseeded, n_draws=7, random_state=0, **options).fit(X, target)

    with joblib.parallel_config(backend):
        model = fit(n_jobs=2, verbose=1)
    assert "7/7" in capsys.readouterr().err
    assert_array_equal(model.predict(X), fit().predict(X))


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("categorical_features", [0, 4], [False, False, True]),
        ("categorical_features", ["age", "zone"], [False, False, True]),
        (
            "categorical_features",
            [True, False, True, False, False],
            [False, True, False],
        ),
        ("categorical_features", [], [False, False, False]),
        ("monotonic_cst", [1, -1, 0, 0, 1], [-1, 0, 1]),
        ("monotonic_cst", {"age": 1, "dose": -1}, [-1, 0, 0]),
        ("monotonic_cst", pd.Series([1, 0, 0, 0, -1], frame.columns[::-1]), [0, 0, 1]),
        (
            "categorical_features",
            pd.Series({"zone": True, "age": False}),
            [False, False, True],
        ),
        ("thresholds", {"age": [30], 2: [1]}, {1: [1]}),
        ("thresholds", "round", "round"),
        ("feature_costs", {"zone": 5, 0: 2}, {2: 5}),
        ("interaction_cst", [["age"], [1, "smokes", "zone"]], [[0, 2]]),
        (
            "forced_splits",
            {"column": 4, "left": {"column": "dose", "threshold": 1}},
            {"column": 2, "left": {"column": 0, "threshold": 1}},
        ),
    ],
)
def test_parameters_follow_their_columns(name, value, expected):
    subset = ColumnSubset(Spy(**{name: value}), [1, 2, 4]).fit(frame, target)
    assert getattr(subset.estimator_, name) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"categorical_features": ["aeg"]},
        {"categorical_features": [5]},
        {"monotonic_cst": [1, 0]},
    ],
)
def test_parameters_are_checked_against_the_whole_table(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Regressor(Spy(**options), n_draws=2).fit(frame, target)


def test_new_rows_need_the_same_columns():
    model = Regressor(Ridge(), n_draws=2)
    with pytest.raises(ValueError, match="6 features"):
        model.fit(X, target).predict(np.hstack([X, X[:, :1]]))
    named = pd.DataFrame(X, columns=list("abcde"))
    with pytest.raises(ValueError, match="same order"):
        model.fit(named, target).predict(named[list("bacde")])


@pytest.mark.parametrize(
    "options", [{}, {"n_draws": 3}, {"n_draws": 3, "max_features": 1.0}]
)
@pytest.mark.parametrize("container", ["numbered", "mixed", "polars", "batch"])
def test_swapped_columns_are_refused_in_every_container(container, options):
    member, table = Ridge(), pd.DataFrame(X[:, :2])
    if container == "mixed":
        member, table = DL85Regressor(max_depth=1), table.set_axis(["a", 2024], axis=1)
    tables = [table, table.iloc[:, ::-1]]
    if container == "polars":
        polars = pytest.importorskip("polars")
        tables = [polars.DataFrame(t.add_prefix("c").to_dict("list")) for t in tables]
    elif container == "batch":
        batch = pytest.importorskip("pyarrow").RecordBatch
        member = DL85Regressor(max_depth=1)
        tables = [batch.from_pandas(t.add_prefix("c")) for t in tables]
    model = Regressor(member, random_state=0, **options).fit(tables[0], target)
    model = pickle.loads(pickle.dumps(model))
    assert model.score(tables[0], target) > 0.05
    for checked in [model, model.ensemble_][: 1 + (options == {"n_draws": 3})]:
        with pytest.raises(ValueError, match="same order"):
            checked.predict(tables[1])


def test_members_that_pick_columns_by_name_take_any_order():
    named = pd.DataFrame(X, columns=list("abcde"))
    member = make_pipeline(make_column_transformer(("passthrough", ["a"])), Ridge())
    model = Regressor(member).fit(named, target)
    assert_array_equal(model.predict(named[["e", "a"]]), model.predict(named))


def test_texts_are_drawn_by_row():
    texts, y = ["good fine", "bad poor"] * 10, [True, False] * 10
    model = Classifier(make_pipeline(CountVectorizer(), MultinomialNB()), n_draws=2)
    with pytest.raises(ValueError, match=r"max_features=1\.0"):
        model.fit(texts, y)
    model.set_params(max_features=1.0).fit(texts, y)
    assert model.predict(["poor"]).tolist() == [False]


BY_POSITION = make_pipeline(make_column_transformer(("passthrough", [0, 1])), Ridge())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_draws": 0}, "n_draws"),
        ({"n_draws": None, "max_samples": 0.5}, "max_samples.*needs n_draws"),
        ({"max_samples": 1.5}, "max_samples"),
        ({"max_samples": 101}, "only 100 rows"),
        ({"max_features": 0}, "max_features"),
        ({"max_features": "sqrt"}, "max_features"),
        ({"max_features": 6}, "only 5 columns"),
        ({"cv": "prefit"}, "n_draws.*prefit"),
        ({"validation": "oob"}, "validation"),
        ({"validation": "all_rows", "cv": 3}, "no use for cv=3"),
        ({"validation": "all_rows", "n_draws": None}, "needs n_draws"),
        ({"validation": "out_of_bag", "max_samples": 1.0}, "leave rows out"),
        ({"estimators": KernelRidge(kernel="precomputed")}, "pairwise"),
        ({"estimators": BY_POSITION}, "columntransformer.*max_features=1.0"),
        ({"estimators": make_pipeline(Spy([0]))}, "spy__categorical_features"),
        (
            {"estimators": Spy(forced_splits={"column": 0})},
            "forced_splits.*max_features",
        ),
        (
            {
                "estimators": [
                    ("s", GridSearchCV(Spy(), {"categorical_features": [[0]]}))
                ]
            },
            "categorical_features.*max_features",
        ),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Regressor(**{"estimators": Ridge(), "n_draws": 2} | options).fit(X, target)


@pytest.mark.parametrize(
    "options", [{"n_draws": 2, "validation": "out_of_bag"}, {"cv": "prefit"}]
)
def test_groups_are_not_ignored(options):
    with pytest.raises(ValueError, match="groups"):
        Regressor(Ridge(), **options).fit(X, target, groups=np.arange(100) % 5)
