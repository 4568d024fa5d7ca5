"""What a sum learns, and how its parameters bound it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from skgrove import TreeSumClassifier, TreeSumRegressor
from skgrove.ensemble.sums import base, growth, improving, training, values
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor


def table(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    score = X[:, 0] + np.abs(X[:, 1]) + 2 * (X[:, 2] > 0) * (X[:, 3] > 0)
    return X, score + 0.3 * rng.normal(size=n_rows)


def count_terms(model):
    return len(model.slopes_) + sum(tree.n_leaves - 1 for tree in model.trees_)


def test_a_line_and_a_step_are_recovered_exactly():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(size=300), rng.integers(5, size=(300, 2))])
    y = 1e6 + 3 * X[:, 0] + 2 * (X[:, 1] > 2)
    model = TreeSumRegressor().fit(X, y)
    np.testing.assert_allclose(model.predict(X) - y, 0, atol=1e-6)
    assert model.slopes_[0].rates == pytest.approx([3])
    assert model.n_terms_ <= 3


@pytest.mark.parametrize("link", ["identity", "log", "logit", "softmax"])
def test_without_shrinkage_the_values_are_those_of_a_linear_model(link):
    rng = np.random.default_rng(1)
    X = rng.integers(2, size=(500, 3)).astype(float)
    score = X @ [1, -1, 0.5] + rng.normal(size=500)
    options = {"max_terms": 3, "max_depth": 1, "cv": None, "shrinkage": 0}
    if link == "identity":
        y, ours, theirs = score, TreeSumRegressor(**options), LinearRegression()
    elif link == "log":
        y, ours = (
            rng.poisson(np.exp(score)),
            TreeSumRegressor(loss="poisson", **options),
        )
        theirs = PoissonRegressor(alpha=0, tol=1e-10)
    else:
        y = np.digitize(score, [0] if link == "logit" else [0, 1])
        ours, theirs = (
            TreeSumClassifier(**options),
            LogisticRegression(C=1e12, tol=1e-10),
        )
    method = "predict_proba" if hasattr(ours, "predict_proba") else "predict"
    found, wanted = (getattr(m.fit(X, y), method)(X) for m in (ours, theirs))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_many_classes_are_fitted_one_by_one_to_the_same_values(monkeypatch):
    X, score = table()
    y = np.digitize(score, np.quantile(score, [0.25, 0.5, 0.75]))
    model = TreeSumClassifier(max_terms=2, cv=None)
    together = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(values, "_MOST_COUPLED", 0)
    np.testing.assert_allclose(model.fit(X, y).predict_proba(X), together, atol=5e-3)


def test_limits_on_the_form():
    X, y = table()
    full = TreeSumRegressor(max_terms=9, cv=None).fit(X, y)
    assert full.n_terms_ == count_terms(full) == 9
    assert max(tree.max_depth for tree in full.trees_) == 2
    assert not TreeSumRegressor(slopes=False).fit(X, y).slopes_
    additive = TreeSumRegressor(max_depth=1).fit(X, y)
    assert all(tree.n_leaves == 2 for tree in additive.trees_)
    assert all(slope.tree == -1 for slope in additive.slopes_)
    assert len(TreeSumRegressor(max_trees=1, slopes=False).fit(X, y).trees_) == 1
    assert np.ptp(TreeSumRegressor(max_terms=0).fit(X, y).predict(X)) == 0


def test_one_tree_with_linear_leaves():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=400), rng.uniform(-1, 1, size=(400, 2))])
    y = np.where(X[:, 0], 5 + X[:, 1], 2 * X[:, 2])
    model = TreeSumRegressor(max_trees=1).fit(X, y)
    assert model.score(X, y) > 0.9999
    assert any(slope.tree == 0 for slope in model.slopes_)


def test_noise_gets_next_to_no_terms():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 5))).add_prefix("x")
    X["town"] = rng.integers(50, size=1000).astype(str).astype(object) + "t"
    X["id"] = [f"row {i}" for i in range(1000)]
    model = TreeSumRegressor().fit(X, rng.normal(size=1000))
    assert model.predict(X).std() < 0.1
    assert not model._columns.levels[6]


def test_slopes_ignore_outliers_and_stay_flat_beyond_their_range():
    X, _ = table()
    y = X[:, 0].copy()
    X[0, 0], y[0] = 1e12, y.max()
    model = TreeSumRegressor().fit(X, y)
    assert model.score(X, y) > 0.999
    far = X[[1, 1, 1]]
    far[:, 0] = X[1:, 0].max(), 1e3, 1e300
    assert np.ptp(model.predict(far)) == 0


def test_a_gap_counts_as_the_median_unless_it_tells_something():
    X, _ = table()
    y = X[:, 0].copy()
    gap = np.full((1, 5), np.nan)
    assert TreeSumRegressor().fit(X, y).predict(gap) == pytest.approx(
        np.median(y), abs=0.01
    )
    X[:100, 0], y[:100] = np.nan, 7
    assert TreeSumRegressor().fit(X, y).predict(gap) == pytest.approx(7, abs=0.01)


def test_dates_get_steps_and_no_slope():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=400)})
    model = TreeSumRegressor().fit(days, np.arange(400.0))
    assert not model.slopes_
    assert model.score(days, np.arange(400.0)) > 0.98
    assert "day <= 2020-" in model.to_text()


def test_given_thresholds_are_the_only_ones():
    X, y = table()
    model = TreeSumRegressor(thresholds={2: [0.123], 1: [-0.25, 0.25]}).fit(X, y)
    assert {t for tree in model.trees_ for t in tree.threshold[tree.feature == 2]} == {
        0.123
    }
    bends = {
        x
        for s in model.slopes_
        if s.column == 1
        for x in (s.low, s.high)
        if x not in s.span
    }
    assert bends
    assert bends <= {-0.25, 0.25}


@pytest.mark.parametrize("seed", range(12))
def test_monotone_on_any_input(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 4)).round(1)
    X[rng.random(X.shape) < 0.05 * (seed % 2)] = np.nan
    Z = np.nan_to_num(X)
    y = (
        np.sin(2 * Z[:, 0])
        + Z[:, 0] * Z[:, 2]
        - (Z[:, 1] > 0) * (Z[:, 3] + 1)
        + Z[:, 0]
    )
    signs = [1, -1, 0, 0]
    kind = TreeSumClassifier if seed % 3 == 0 else TreeSumRegressor
    model = kind(monotonic_cst=signs, cv=None, max_terms=12, slopes=seed % 4 > 0)
    y = y > 0 if kind is TreeSumClassifier else y
    assert model.fit(X, y).score(X, y) > 0.45
    score = getattr(model, "decision_function", model.predict)
    rows = 2 * rng.normal(size=(3000, 4))
    rows[rng.random(rows.shape) < 0.2] = np.nan
    for column in 0, 1:
        higher = rows.copy()
        higher[:, column] += rng.exponential(size=len(rows))
        assert (signs[column] * (score(higher) - score(rows)) >= 0).all()


def test_weights_are_repeats_in_any_unit():
    X, y = table(200)
    counts = np.random.default_rng(0).integers(4, size=200)
    model = TreeSumRegressor(max_terms=8, cv=None)
    wanted = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict(X)
    for unit in 1, 1e-6:
        np.testing.assert_allclose(
            model.fit(X, y, counts * unit).predict(X), wanted, atol=1e-7
        )


def test_balanced_classes_move_the_probabilities():
    X, score = table()
    y = score > 3
    plain, balanced = (
        TreeSumClassifier(class_weight=w).fit(X, y) for w in (None, "balanced")
    )
    assert plain.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=1e-4)
    chances = balanced.predict_proba(X)[:, 1]
    assert chances[y].mean() + chances[~y].mean() == pytest.approx(1, abs=1e-4)


def test_the_same_model_on_any_number_of_threads():
    X, y = table()
    one, two = (TreeSumClassifier(n_jobs=n).fit(X, y > 1) for n in (None, 2))
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert one.to_text() == two.to_text()


def test_a_long_table_is_sampled_but_its_values_come_from_every_row(monkeypatch):
    monkeypatch.setattr(training, "SEARCH_ROWS", 800)
    monkeypatch.setattr(training, "FOLD_ROWS", 400)
    X, score = table(4000)
    y = score > 4
    model = TreeSumClassifier().fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=1e-5)
    assert model.trees_[0].n_node_samples[0] == 4000
    assert model.predict_proba(X)[y, 1].mean() > 0.6


def test_a_table_beyond_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(training, "default_max_memory", lambda: 0.01)
    with pytest.raises(ValueError, match="GiB"):
        TreeSumRegressor().fit(*table())


def test_no_time_leaves_a_model_that_says_so():
    X, y = table()
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = TreeSumRegressor(max_time=1e-9).fit(X, y)
    assert model.status_ == "time_limit"
    assert "max_time ran out" in model.to_text()
    assert model.predict(X).mean() == pytest.approx(y.mean())


def test_ctrl_c_while_binning_leaves_a_constant(monkeypatch):
    def pressing(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(base, "bin_table", pressing)
    X, y = table()
    model = TreeSumRegressor()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert "interrupted" in model.to_text()
    assert model.predict(X[:1]) == pytest.approx(y.mean())


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize(
    ("owner", "method", "n_calls"),
    [
        (growth._Grower, "next_fits", 6),
        (growth._Grower, "next_fits", 70),
        (improving, "_improved", 1),
    ],
)
def test_ctrl_c_leaves_the_sum_so_far(monkeypatch, owner, method, n_calls, n_jobs):
    original, calls = getattr(owner, method), []

    def pressing(*arguments):
        calls.append(None)
        if len(calls) >= n_calls:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(owner, method, pressing)
    X, y = table()
    model = TreeSumRegressor(n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt), warnings.catch_warnings(action="error"):
        model.fit(X, y)
    assert model.status_ == "interrupted"
    assert model.n_terms_ == count_terms(model)
    assert model.score(X, y) > 0.7


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_terms": -1}, "max_terms"),
        ({"max_terms": None}, "max_terms"),
        ({"max_trees": 0}, "max_trees"),
        ({"max_depth": 0}, "max_depth"),
        ({"slopes": "no"}, "slopes"),
        ({"loss": "gini"}, "loss"),
        ({"loss": "poisson"}, "never negative"),
        ({"shrinkage": -1}, "shrinkage"),
        ({"cv": 1}, "cv"),
        ({"monotonic_cst": [1]}, "monotonic_cst"),
    ],
)
def test_a_bad_parameter_is_named_and_keeps_the_earlier_model(options, words):
    X, y = table(100)
    model = TreeSumRegressor(max_terms=2).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=words):
        model.set_params(**options).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), before)
