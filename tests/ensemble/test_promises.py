"""An ensemble keeps what its members promise, or refuses them."""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import (
    ColumnSubset,
    DemographicParity,
    DL85Classifier,
    DL85ClassifierCV,
    DL85Regressor,
    GreedyEnsemble,
    MinRecall,
)
from skgrove import EnsembleSelectionClassifier as Classifier
from skgrove import EnsembleSelectionRegressor as Regressor
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, mean_pinball_loss, recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline

COSTS = [[0, 1], [5, 0]]
SMALL_X, SMALL_Y = [[0]] * 10 + [[1]] * 10, [0] * 16 + [1] * 4
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(200, 3)).round(1), columns=list("abc"))
target = X["a"].to_numpy() + rng.normal(size=200)
y = (target > 1).astype(int)

WRAPPERS = {
    "bare": lambda tree: tree,
    "pipeline": lambda tree: make_pipeline("passthrough", tree),
    "subset": lambda tree: ColumnSubset(tree, [0]),
    "search": lambda tree: GridSearchCV(tree, {"max_depth": [1, 2]}, cv=2),
    "grid over models": lambda tree: GridSearchCV(
        make_pipeline(DL85Classifier()), {"dl85classifier": [tree]}, cv=2
    ),
    "ensemble": lambda tree: Classifier([("inner", tree)], cv=2),
    "all": lambda tree: ColumnSubset(make_pipeline(Classifier(tree, cv=2)), [0]),
}
wrappers = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=list(WRAPPERS))


def from_sql(model, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("t", connection)
        query = f"SELECT {model.to_sql(dialect='sqlite')} FROM t"
        return [label for (label,) in connection.execute(query)]


@wrappers
def test_the_cheapest_class_is_predicted(wrap):
    member = wrap(DL85Classifier(cost_matrix=COSTS))
    fitted = clone(member).fit(SMALL_X, SMALL_Y)
    for model in (
        Classifier([("costed", member)], cv=4).fit(SMALL_X, SMALL_Y),
        Classifier([("costed", member)], n_draws=5, random_state=0).fit(
            SMALL_X, SMALL_Y
        ),
        GreedyEnsemble([FrozenEstimator(fitted)], [1], classes=[0, 1]),
        GreedyEnsemble([fitted], [1], classes=[1, 2, 0]),
    ):
        assert model.predict([[0], [1]]).tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore:The best size")
def test_a_cross_validated_tree_keeps_its_costs():
    tree = DL85ClassifierCV(max_depth=2, cv=2, cost_matrix=COSTS)
    model = Classifier(tree, cv=2).fit(X, y)
    assert from_sql(model, X) == model.predict(X).tolist()
    assert_array_equal(model.predict(X), tree.fit(X, y).predict(X))
    assert (model.predict(X) != model.predict_proba(X).argmax(axis=1)).any()


def test_costs_hold_in_the_exports():
    labels = np.array(["low", "mid", "top"])[np.digitize(target, [0, 1.5])]
    costs = np.array([[0, 1, 2], [3, 0, 1], [9, 4, 0]])
    tree = DL85Classifier(max_depth=2, criterion="gini", cost_matrix=costs)
    model = Classifier(tree, n_draws=8, random_state=0).fit(X, labels)
    proba = model.predict_proba(X)
    assert_array_equal(model.predict(X), model.classes_[(proba @ costs).argmin(axis=1)])
    assert (model.predict(X) != model.classes_[proba.argmax(axis=1)]).any()
    assert from_sql(model, X) == model.predict(X).tolist()
    assert "least expected cost" in model.to_text()


@pytest.mark.parametrize("ratio", range(2, 12))
def test_a_tie_in_cost_falls_as_in_the_tree(ratio):
    rows = pd.DataFrame({"a": [0] * (ratio + 1)})
    tree = DL85Classifier(cost_matrix=[[0, 0.1], [0.1 * ratio, 0]])
    model = GreedyEnsemble([tree.fit(rows, [0] * ratio + [1])], [1], classes=[0, 1])
    assert from_sql(model, rows) == model.predict(rows).tolist() == [0] * len(rows)


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "recall"])
def test_scores_are_those_of_the_cheapest_class(scoring):
    tree = DL85Classifier(max_depth=1, cost_matrix=COSTS)
    held_out = cross_val_predict(tree, X, y)
    expected = {
        "accuracy": np.mean(held_out == y),
        "balanced_accuracy": recall_score(y, held_out, average="macro"),
        "recall": recall_score(y, held_out),
    }
    model = Classifier(tree, scoring=scoring, n_rounds=2).fit(X, y)
    assert model.best_score_ == pytest.approx(expected[scoring])
    pool = [(str(d), clone(tree).set_params(max_depth=d).fit(X, y)) for d in (1, 2)]
    model = Classifier(pool, scoring=scoring, cv="prefit", n_init=2, n_rounds=2)
    assert model.fit(X, y).best_score_ == pytest.approx(
        get_scorer(scoring)(model, X, y)
    )


def test_costs_that_decide_alike_are_alike():
    by_label = pd.DataFrame([[1, 11], [2, 0]], index=[1, 0], columns=[1, 0])
    pool = [
        (str(k), DL85Classifier(cost_matrix=c)) for k, c in enumerate([COSTS, by_label])
    ]
    assert_array_equal(Classifier(pool, cv=2).fit(X, y).ensemble_.cost_matrix_, COSTS)


@wrappers
@pytest.mark.parametrize(
    "option",
    [
        {"constraint": MinRecall(0.9)},
        {"criterion": "f1"},
        {"error_function": lambda counts: (counts[0], 1)},
        {"cost_matrix": COSTS},
        {"monotonic_cst": {"a": 1}},
    ],
    ids=lambda option: next(iter(option)),
)
def test_a_promise_that_would_be_lost_is_named(wrap, option):
    tree, name = DL85Classifier(max_depth=1, **option), next(iter(option))
    pool = [("plain", LogisticRegression().fit(X, y)), ("special", wrap(tree))]
    with pytest.raises(ValueError, match=f"'special'.*{name}"):
        Classifier(pool).fit(X, y)
    models = [pool[0][1], tree.fit(X, y)]
    with pytest.raises(ValueError, match=rf"1 \(DL85Classifier\).*{name}"):
        GreedyEnsemble(models, [1, 1], classes=[0, 1])
    unused = GreedyEnsemble(models, [1, 0], classes=[0, 1])
    assert_array_equal(unused.predict(X), models[0].predict(X))


@pytest.mark.parametrize(
    ("estimators", "message"),
    [
        (DL85Classifier(constraint=DemographicParity(0.1)), "has constraint"),
        (DL85ClassifierCV(constraint=MinRecall(0.9)), "has constraint"),
        (DL85ClassifierCV(criterion="f1"), "has criterion='f1'"),
        (FixedThresholdClassifier(DL85Classifier(), threshold=0.2), "FixedThreshold"),
        (BaggingClassifier(DL85Classifier(cost_matrix=COSTS)), "inside Bagging"),
        (GridSearchCV(DL85Classifier(), {"cost_matrix": [None, COSTS]}), "cost_matrix"),
    ],
)
def test_other_ways_to_choose_labels_are_refused(estimators, message):
    with pytest.raises(ValueError, match=message):
        Classifier(estimators).fit(X, y)


def test_shared_directions_hold_for_the_mean():
    trees = [DL85Regressor(max_depth=2, monotonic_cst=c) for c in ({"b": 1}, [0, 1, 0])]
    model = Regressor(list(zip("pq", trees, strict=True)), n_draws=3, cv=2, n_init=6)
    model.fit(X, X["a"] + np.sin(3 * X["b"]))
    assert (model.predict(X.assign(b=X["b"] + 0.5)) >= model.predict(X)).all()
    with pytest.raises(ValueError, match="monotonic_cst"):
        Regressor([("tree", trees[0]), ("line", Ridge())]).fit(X, target)


def test_a_lone_member_keeps_its_class_weight():
    tree = DL85Classifier(max_depth=2, class_weight="balanced")
    assert_array_equal(Classifier(tree).fit(X, y).predict(X), tree.fit(X, y).predict(X))


def test_quantiles_are_selected_by_their_own_loss():
    tree = DL85Regressor(max_depth=1, criterion="quantile", quantile=0.9)
    model = Regressor(TransformedTargetRegressor(make_pipeline(tree)), n_rounds=2).fit(
        X, target
    )
    loss = mean_pinball_loss(target, cross_val_predict(tree, X, target), alpha=0.9)
    assert_allclose(model.best_score_, -loss)
    mixed = Regressor([("high", tree), ("mean", Ridge())])
    with pytest.raises(ValueError, match="'high' and 'mean' differ in quantile"):
        mixed.fit(X, target)
    assert mixed.set_params(scoring="r2").fit(X, target).weights_[1] > 0.5


def saved_without_costs(tree):
    model = GreedyEnsemble(
        [DL85Classifier().fit(SMALL_X, SMALL_Y)], [1], classes=[0, 1]
    )
    model.models[0] = tree.fit(SMALL_X, SMALL_Y)
    model.members_ = [(1.0, tree)]
    del model.cost_matrix_
    return pickle.dumps(model)


def test_an_older_pickle_warns_and_predicts_as_it_did():
    with pytest.warns(UserWarning, match="ignores its members' cost_matrix"):
        costed = pickle.loads(saved_without_costs(DL85Classifier(cost_matrix=COSTS)))
    assert costed.predict([[1]]).tolist() == [0]
    with pytest.warns(UserWarning, match="constraint"):
        model = pickle.loads(
            saved_without_costs(DL85Classifier(constraint=MinRecall(1)))
        )
    assert clone(model).predict([[1]]).tolist() == [0]
