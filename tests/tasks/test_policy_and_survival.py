"""What the policy and survival trees read, predict, show and refuse."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import (
    DL85Policy,
    DL85PolicyCV,
    DL85Regressor,
    DL85Survival,
    DL85SurvivalCV,
)
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

X = pd.DataFrame({"plan": ["$basic$", "$basic$", "plus", "plus"]})
REWARDS = {"wait": [0, 0, 0, 0], "call": [4.0, -2, -3, 1]}
LIFETIMES = {"left": [True, True, True, False], "weeks": [2, 2, 9, 9]}
each_frame = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


@each_frame
def test_actions_go_by_name(frame):
    model = DL85Policy().fit(X, frame(REWARDS))
    assert model.predict(X).tolist() == ["call", "call", "wait", "wait"]
    assert model.train_error_ == 3
    assert model.score(X, frame(dict(reversed(REWARDS.items())))) == 0.5
    assert model.score(X, frame(REWARDS), sample_weight=[1, 0, 0, 1]) == 2
    assert "call (2 rows = 50%; mean reward 1, 0 for wait)" in model.to_text()
    assert sorted(rule["reward_call"] for rule in model.to_rules()) == [-1, 1]
    with pytest.raises(ValueError, match=r"actions \['wait', 'mail'\]"):
        model.score(X, frame({"wait": [0] * 4, "mail": [1] * 4}))
    with pytest.raises(ValueError, match="y has 3 actions, but fit saw 2"):
        model.score(X, np.ones((4, 3)))


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (DL85Policy, [0, 1, 0, 1], "a column of rewards for each action"),
        (DL85Policy, [[1]] * 4, "put a column of zeros before it"),
        (DL85Policy, [[0, np.nan]] * 4, "NaN"),
        (DL85Policy, [[0, "a"]] * 4, "must hold numbers"),
        (DL85Policy, [[0, 1]] * 3, "inconsistent numbers of samples"),
        (DL85Policy, [[-1e308, 1e308]] * 4, "rewards overflows"),
        (DL85Policy, pd.DataFrame(np.eye(4), columns=list("aabc")), "different names"),
        (DL85Survival, [1, 2, 3, 4], "two columns or fields"),
        (DL85Survival, np.ones((4, 3)), "two columns or fields.*it has 3"),
        (DL85Survival, [[0, 5]] * 4, "no events"),
        (DL85Survival, [[5, 1]] * 4, "event, which comes first.*got 5"),
        (DL85Survival, [[1, -1]] * 4, "must not be negative"),
        (DL85Survival, [[1, np.inf]] * 4, "infinity"),
        (DL85Survival, [[None, 1]] * 4, "missing values"),
    ],
)
def test_bad_targets(estimator, y, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(X, y)


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame(LIFETIMES),
        pd.DataFrame(LIFETIMES).convert_dtypes(),
        pd.DataFrame(LIFETIMES).to_records(index=False),
        pl.DataFrame(LIFETIMES),
        pa.table(LIFETIMES),
        list(zip(*LIFETIMES.values(), strict=True)),
    ],
)
def test_survival_by_hand(y):
    model = DL85Survival().fit(X, y)
    assert_array_equal(model.unique_times_, [2, 9])
    assert_allclose(model.baseline_hazard_, [2 / 4, 2 / 4 + 1 / 2])
    assert_allclose(model.predict(X), [2, 2, 0.5, 0.5])
    assert model.train_error_ == pytest.approx(2 * np.log(2))
    chances = model.predict_survival_function(X, return_array=True)
    assert_allclose(chances[[0, 2]], np.exp([[-1, -2], [-0.25, -0.5]]))
    curve = model.predict_survival_function(X)[0]
    assert_allclose(curve([0, 2, 8, 99]), np.exp([0, -1, -1, -2]))
    # Four pairs are in order, and the last two rows have equal risks.
    assert model.score(X, y) == pytest.approx(4.5 / 5)


def draw_patients(n_rows):
    rng = np.random.default_rng(0)
    table = rng.integers(4, size=(n_rows, 3))
    times = np.ceil(rng.exponential(20 / (1 + 3 * table[:, 0])))
    return table, np.rec.fromarrays([rng.random(n_rows) < 0.7, times], names="e,t")


def test_concordance_counts_every_weighted_pair():
    table, y = draw_patients(60)
    weights = np.random.default_rng(1).random(60)
    model = DL85Survival(max_depth=2).fit(table, y)
    risks = model.predict(table)
    outlives = (y.t > y.t[:, None]) | ((y.t == y.t[:, None]) & ~y.e)
    pairs = np.outer(weights * y.e, weights) * outlives
    expected = np.average(np.sign(risks[:, None] - risks) / 2 + 0.5, weights=pairs)
    assert model.score(table, y, weights) == pytest.approx(expected)
    with pytest.raises(ValueError, match="outlives"):
        model.score(table[:2], [[0, 1], [1, 2]])


def test_survival_agrees_with_scikit_survival():
    metrics = pytest.importorskip("sksurv.metrics")
    from sksurv.nonparametric import nelson_aalen_estimator

    table, y = draw_patients(200)
    model = DL85Survival(max_depth=2).fit(table, y)
    times, hazards = nelson_aalen_estimator(y.e, y.t)
    assert_array_equal(model.unique_times_, times)
    assert_allclose(model.baseline_hazard_, hazards)
    expected = metrics.concordance_index_censored(y.e, y.t, model.predict(table))[0]
    assert model.score(table, y) == pytest.approx(expected)


def test_grid_search_scores_by_concordance():
    search = GridSearchCV(DL85Survival(), {"max_depth": [0, 1]}, cv=3)
    assert search.fit(*draw_patients(200)).best_params_ == {"max_depth": 1}
    assert search.cv_results_["mean_test_score"][0] == 0.5


@pytest.mark.parametrize(("effect", "n_leaves"), [(0, 1), (1.2, 3)])
def test_cross_validation_finds_the_true_risk_groups(effect, n_leaves):
    model, sizes = DL85SurvivalCV(max_depth=3, search="narrow"), []
    for rng in map(np.random.default_rng, range(5)):
        table = rng.normal(size=(500, 3))
        times = rng.exponential(np.exp(-effect * (table[:, :2] > 0).all(axis=1)))
        ends = rng.exponential(2, 500)
        y = np.column_stack([times < ends, np.minimum(times, ends)])
        sizes.append(model.fit(table, y).get_n_leaves())
    assert sizes.count(n_leaves) >= 4


def as_matrix(y, columns_of):
    y = None if y is None else np.asarray(y)
    if y is None or y.shape[1:] not in ((), (1,)) or y.dtype.kind == "c":
        return y
    return np.column_stack(columns_of(y.astype(float).ravel()))


class OfNumbers:
    """scikit-learn's checks give one number for each row. It becomes two columns."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, as_matrix(y, self._columns_of), sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, as_matrix(y, self._columns_of), sample_weight)


class PolicyOfNumbers(OfNumbers, DL85Policy):
    def _columns_of(self, y):
        return y, np.full(len(y), 0.7)


class SurvivalOfNumbers(OfNumbers, DL85Survival):
    def _columns_of(self, y):
        return np.ones(len(y)), np.abs(y)


class PolicyCVOfNumbers(OfNumbers, DL85PolicyCV):
    _columns_of = PolicyOfNumbers._columns_of


class SurvivalCVOfNumbers(OfNumbers, DL85SurvivalCV):
    _columns_of = SurvivalOfNumbers._columns_of


@parametrize_with_checks(
    [
        PolicyOfNumbers(max_depth=2),
        SurvivalOfNumbers(max_depth=2),
        PolicyOfNumbers(max_depth=2, max_share={0: 0.4}),
        PolicyCVOfNumbers(max_depth=1, cv=2),
        SurvivalCVOfNumbers(max_depth=1, cv=2),
        DL85Regressor(max_depth=2, criterion="absolute_error", max_thresholds=8),
        DL85Regressor(max_depth=2, criterion="poisson"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
