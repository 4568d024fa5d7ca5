"""From a simulated experiment to scores, and from those to a policy."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from skgrove import DL85Policy, DL85PolicyCV, doubly_robust_scores
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC


def confounded(n_rows, seed=0):
    """The first column raises both the outcome and the chance of treatment."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1.5, 1.5, (n_rows, 2))
    chance = expit(X[:, 0])
    took = (rng.random(n_rows) < chance).astype(int)
    truth = 2 * X[:, :1] + np.outer(1 + X[:, 1], [0, 1])
    outcome = truth[np.arange(n_rows), took] + rng.normal(size=n_rows)
    return X, outcome, took, chance, truth


@pytest.mark.parametrize(
    ("chances", "estimator", "is_unbiased"),
    [
        ("true", DummyRegressor(), True),
        ("estimated", DummyRegressor(), True),
        ("wrong", LinearRegression(), True),
        ("wrong", None, True),
        ("wrong", DummyRegressor(), False),
    ],
)
def test_one_right_model_is_enough(chances, estimator, is_unbiased):
    X, outcome, took, chance, truth = confounded(6000)
    propensity = {"true": chance, "estimated": None, "wrong": 0.5}[chances]
    scores = doubly_robust_scores(
        X, outcome, took, propensity=propensity, estimator=estimator, cv=3
    )
    for rows in X[:, 0] > 0, X[:, 1] > 0:
        errors = (scores - truth)[rows]
        biases = np.abs(errors.mean(axis=0)) / errors.std(axis=0) * rows.sum() ** 0.5
        assert (biases.max() < 3.5) == is_unbiased


def test_scores_by_hand():
    took, outcome = [0, 1, 0, 1], [1, 2, 3, 8]
    scores = doubly_robust_scores(
        [[0]] * 4,
        outcome,
        took,
        propensity=0.2,
        estimator=DummyRegressor(),
        cv=KFold(2),
    )
    assert_allclose(scores, [[0.5, 8], [3, -22], [3.5, 2], [1, 32]])


def raw_trial(n_rows=240):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "town": rng.choice(["Ayr", "Bath", None], n_rows),
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows)),
            "since": np.datetime64("2020-01-01") + rng.integers(900, size=n_rows),
        }
    )
    took = rng.choice(["wait", "call", "mail"], n_rows)
    best = np.where(X["town"] == "Ayr", "call", "mail")
    return X, (took == best) + rng.normal(0, 0.1, n_rows), took, best


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas, pa.table])
def test_raw_tables_and_named_actions(frame):
    X, outcome, took, best = raw_trial()
    scores = doubly_robust_scores(frame(X), outcome, took, cv=2)
    assert type(scores) is type(frame(X))
    assert_array_equal(scores, doubly_robust_scores(X, outcome, took, cv=2))
    policy = DL85Policy(max_depth=1).fit(X, scores)
    assert_array_equal(policy.predict(X), best)
    assert policy.score(X, scores) == pytest.approx(1, abs=0.05)


def test_names_and_index_are_kept():
    X, outcome, took, *_ = confounded(60)
    named = doubly_robust_scores(sparse.csr_array(X), outcome, took + 5, propensity=0.5)
    assert named.columns.tolist() == [5, 6]
    took = pd.Series(took == 1, index=np.arange(60)[::-1])
    scores = doubly_robust_scores(X, outcome, took, propensity=0.5)
    assert scores.index.equals(took.index)
    assert DL85Policy().fit(X, scores).predict(X).dtype == bool
    assert_array_equal(scores, named)


def test_every_form_of_propensity_agrees():
    X, outcome, took, chance, _ = confounded(60)
    names = np.array(["placebo", "drug"])[took]

    def scores(treatment, propensity):
        return doubly_robust_scores(
            X, outcome, treatment, propensity=propensity, estimator=DummyRegressor()
        )

    by_row = pd.DataFrame({"placebo": 1 - chance, "drug": chance})
    by_action = pd.Series({"placebo": 0.6, "drug": 0.4})
    for forms in (
        [{"drug": chance}, by_row, by_row[["drug", "placebo"]].to_numpy()],
        [{"placebo": 0.6}, by_action, [0.4, 0.6], {"drug": [0.4] * 60}],
    ):
        for form in forms[1:]:
            assert_allclose(scores(names, form), scores(names, forms[0]))
    assert_allclose(scores(took, chance), scores(took, {0: 1 - chance}))
    with pytest.warns(UserWarning, match="Check which action"):
        scores(took, 0.1)


def test_estimators_of_the_user():
    X, outcome, took, best = raw_trial()
    by_name = make_column_transformer((OneHotEncoder(), ["town"]))
    for estimator, y in (
        (make_pipeline(by_name, LinearRegression()), outcome),
        (RandomForestRegressor(3), outcome),
        (LogisticRegression(), outcome > 0.5),
    ):
        table = X if hasattr(estimator, "n_estimators") else X[["town", "age"]]
        first, second = (
            doubly_robust_scores(table, y, took, propensity=0.33, estimator=estimator)
            for _ in range(2)
        )
        assert first.equals(second)
        assert_array_equal(DL85Policy(max_depth=1).fit(X, first).predict(X), best)


X, OUTCOME, TOOK, *_ = confounded(200)
NAMES = np.array(["placebo", "drug"])[TOOK]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"propensity": 0.001}, "propensity of the action 1 is near 0"),
        ({"propensity": np.arange(200) > 0}, "action 0 is near 0 .* 199 of 200"),
        ({"propensity": None, "treatment": X[:, 0] > 0}, "estimated .* near 0"),
        ({"propensity": 50}, "from 0 to 1; got 50"),
        ({"propensity": np.nan}, "propensity cannot be used"),
        ({"propensity": "half"}, "propensity cannot be used"),
        ({"propensity": [0.5] * 7}, "propensity has 7"),
        ({"propensity": np.ones((200, 3))}, r"shape \(200, 3\)"),
        ({"propensity": [0.5, 0.6]}, "add up to 1; got 1.1"),
        ({"propensity": {2: 0.5}}, "propensity holds 2"),
        ({"propensity": {}}, r"lacks the actions \[0, 1\]"),
        ({"propensity": 0.4, "treatment": NAMES}, "does not say which"),
        ({"treatment": [1] * 200}, "two actions or more"),
        ({"treatment": X[:, 0]}, "Only one row took"),
        ({"treatment": [None, *NAMES[1:]]}, "treatment holds missing"),
        ({"treatment": TOOK[1:]}, "treatment has 199"),
        ({"outcome": OUTCOME[1:]}, "outcome has 199"),
        ({"outcome": None}, "outcome must be .* got None"),
        ({"outcome": NAMES}, "outcome must be one finite number"),
        ({"outcome": OUTCOME * np.nan}, "outcome must be one finite number"),
        ({"estimator": LinearRegression}, "estimator must be"),
        ({"estimator": LogisticRegression()}, "outcome is 0 or 1"),
        ({"estimator": SVC(), "outcome": TOOK}, "predict_proba"),
        ({"cv": 1}, "at least 2 folds"),
        ({"cv": TimeSeriesSplit()}, "each row exactly once"),
        ({"cv": KFold(2), "treatment": np.arange(200) // 100}, "no row of the action"),
    ],
)
def test_bad_input(arguments, message):
    usual = {"outcome": OUTCOME, "treatment": TOOK, "propensity": 0.5}
    with pytest.raises(ValueError, match=message):
        doubly_robust_scores(X, **usual | arguments)


def noisy_rewards(effect, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 3))
    gains = effect * np.where((X[:, :2] > -0.3).all(axis=1), 1, -1)
    return X, np.outer(gains, [0, 1]) + rng.normal(size=(600, 2))


@pytest.mark.parametrize(("effect", "n_leaves"), [(0, 1), (1, 3)])
def test_cross_validation_finds_the_true_size(effect, n_leaves):
    model = DL85PolicyCV(max_depth=3, search="narrow")
    sizes = [model.fit(*noisy_rewards(effect, x)).get_n_leaves() for x in range(5)]
    assert sizes.count(n_leaves) >= 4


def test_a_ruinous_action_hides_no_structure():
    X, rewards = noisy_rewards(1, 0)
    rewards = np.column_stack([rewards, -1e6 * np.abs(X[:, 2])])
    assert DL85PolicyCV(max_depth=3, search="narrow").fit(X, rewards).get_n_leaves() > 1
