"""Thresholds that the user lists, and round ones."""

import itertools
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from skgrove import DL85Classifier, DL85Regressor, DL85RegressorCV
from skgrove.tree_search.splits import edges
from splitting import binned_of


def incomes(n_rows=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "Income": np.round(rng.lognormal(4.5, 0.7, n_rows), 2),
            "Age": rng.integers(18, 80, n_rows),
            "Job": rng.choice(["cook", "nurse"], n_rows),
            "Owner": rng.random(n_rows) < 0.5,
        }
    )
    return X, np.log(X["Income"]) + X["Age"] / 50 + rng.normal(0, 0.2, n_rows)


def thresholds_of(tree, column):
    return set(tree.threshold[tree.feature == column].tolist())


@pytest.mark.parametrize("n_rows", [400, 40_000])
@pytest.mark.parametrize("max_thresholds", [1, None])
def test_the_tree_is_the_best_over_the_listed_thresholds(max_thresholds, n_rows):
    X, y = incomes(n_rows)
    given = {"Income": [100, 50, 123.456, 50, 1e9], 1: np.array([30, 44.5])}
    model = DL85Regressor(max_thresholds=max_thresholds, thresholds=given).fit(X, y)
    coded = X.assign(
        Income=np.searchsorted([50, 100, 123.456], X["Income"]),
        Age=np.searchsorted([30, 44.5], X["Age"]),
    )
    best = DL85Regressor(max_thresholds=None).fit(coded, y)
    assert model.train_error_ == pytest.approx(best.train_error_)
    assert np.square(model.predict(X) - y).sum() == pytest.approx(model.train_error_)
    assert {50} <= thresholds_of(model.tree_, 0) <= {50, 100, 123.456}
    assert {44.5} <= thresholds_of(model.tree_, 1) <= {30, 44.5}
    assert "Income <= 50" in model.to_text(precision=0)
    assert model.status_ == "optimal" and not model.exhaustive_splits_


@pytest.mark.filterwarnings("ignore:The best size is the largest")
def test_other_kinds_of_tree_show_listed_thresholds_unchanged():
    X, y = incomes()
    options = {"max_depth": 2, "thresholds": {"Income": [50, 100]}}
    trees = [
        DL85Regressor(monotonic_cst={"Income": 1}, **options).fit(X, y).tree_,
        DL85Regressor(max_error=1e9, **options).fit(X, y).tree_,
        DL85RegressorCV(**options).fit(X, y).tree_,
    ]
    near = DL85Regressor(**options).near_optimal_trees(X, y)
    trees += [model.tree_ for model in itertools.islice(near, 20)]
    for tree in trees:
        assert set() < thresholds_of(tree, 0) <= {50, 100}


def test_a_column_of_two_values_and_an_empty_list():
    X, y = np.c_[[10, 10, 90, 90], [1, 2, 3, 4]], [0, 0, 1, 1]
    assert DL85Classifier(thresholds={0: 20}).fit(X, y).tree_.threshold[0] == 20
    assert DL85Classifier(thresholds={0: []}).fit(X, y).tree_.feature[0] == 1
    assert DL85Classifier(thresholds={0: [5], 1: []}).fit(X, y).get_n_leaves() == 1


def test_missing_values_still_take_either_side():
    X, y = np.c_[[1, 2, 8, 9, np.nan]], [0, 0, 1, 1, 0]
    model = DL85Classifier(thresholds={0: [3]}).fit(X, y)
    assert model.to_text().startswith("x0 <= 3 or missing")


@pytest.mark.parametrize("thresholds", ["round", {0: [0.2]}, {0: [np.float32(0.2)]}])
def test_a_float32_passes_the_threshold_that_it_prints_as(thresholds):
    X, y = np.float32([[0.1], [0.2], [0.21], [0.3]]), [0, 0, 1, 1]
    model = DL85Classifier(thresholds=thresholds).fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert model.to_text(precision=3).startswith("x0 <= 0.2:")


@pytest.mark.parametrize(
    "threshold", ["2023-02-21", date(2023, 2, 21), np.datetime64("2023-02-21")]
)
def test_a_listed_date(threshold):
    opened = pd.to_datetime(["2023-01-10", "2023-02-20", "2023-03-02", "2023-06-30"])
    model = DL85Classifier(thresholds={"opened": [threshold]})
    text = model.fit(pd.DataFrame({"opened": opened}), [0, 0, 1, 1]).to_text()
    assert text.startswith("opened <= 2023-02-21:")


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        ("rounded", "must be None, 'round', or a dict"),
        ([50, 100], "must be None, 'round', or a dict"),
        ({"Incme": [50]}, "'Incme', which X does not have"),
        ({"Income": [50], 0: [60]}, "twice"),
        ({"Job": ["cook"]}, "categorical column 'Job'"),
        ({"Owner": [0.5]}, "boolean column 'Owner'"),
        ({"Income": [50, np.nan]}, r"\['Income'\] has nan"),
        ({"Income": [np.inf]}, "has inf"),
        ({"Income": [10**400]}, "not a finite number"),
        ({"Income": ["50"]}, "has '50'"),
        ({"Income": [[50]]}, r"has \[50\]"),
        ({"Income": [True]}, "has True"),
        ({"Income": None}, "has None"),
        ({"Since": [50]}, r"\['Since'\] has 50, but the column holds dates"),
        ({"Since": ["01/02/2024"]}, "ISO 8601"),
        ({"Since": [pd.NaT]}, "has NaT"),
        ({"Since": [pd.NA]}, "has <NA>"),
        ({"Since": [timedelta(1)]}, "holds dates"),
    ],
)
def test_a_bad_request_is_named(thresholds, message):
    X, y = incomes(20)
    X["Since"] = pd.date_range("2024-01-01", periods=20)
    with pytest.raises(ValueError, match=message):
        DL85Regressor(thresholds=thresholds).fit(X, y)


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([923, 960], [950]),
        ([3, 4, 5], [3, 4]),
        ([-7, 12, 1234, 1236, 4000], [0, 1000, 3000]),
        ([1995, 1996, 1997, 2003], [1995, 1996, 2000]),
        ([0.013, 0.0172, 0.29, 0.31], [0.015, 0.2, 0.3]),
        ([941.53, 941.7], [941.6]),
        ([-1.7e308, 5e-324, 1e-30, 1.7e308], [0, 5e-31, 1e308]),
    ],
)
def test_the_round_number_of_each_gap(values, wanted):
    binned = binned_of(np.c_[[*values, np.nan]], thresholds="round")
    assert binned.edges(0)[:-1].tolist() == wanted


@pytest.mark.parametrize("n_rows", [400, 40_000])
def test_a_round_tree_has_two_digits_and_fits_almost_as_well(n_rows):
    X, y = incomes(n_rows)
    X["Pair"] = np.where(y > y.median(), 923, 960)
    model = DL85Regressor(thresholds="round").fit(X, y)
    for column in 0, 1:
        shown = thresholds_of(model.tree_, column)
        assert shown and all(float(f"{t:.2g}") == t for t in shown)
    assert thresholds_of(model.tree_, 4) == {950}
    assert np.square(model.predict(X) - y).sum() == pytest.approx(model.train_error_)
    assert model.score(X, y) > DL85Regressor().fit(X, y).score(X, y) - 0.01


def test_round_thresholds_of_a_large_sparse_table(monkeypatch):
    monkeypatch.setattr(edges, "LARGE_TABLE_CELLS", 1000)
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(1000, 5)) * (rng.random((1000, 5)) < 0.1)
    model = DL85Regressor(thresholds="round").fit(sparse.csr_array(X), X.sum(axis=1))
    shown = model.tree_.threshold[~model.tree_.is_leaf]
    assert len(shown) == 7 and all(float(f"{t:.2g}") == t for t in shown)
    errors = np.square(model.predict(X) - X.sum(axis=1))
    assert errors.sum() == pytest.approx(model.train_error_)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_round_times_over_years_are_midnights(zone):
    seconds = np.random.default_rng(0).integers(0, 3 * 365 * 86400, 3000)
    moments = pd.Timestamp("2020-01-01", tz=zone) + pd.to_timedelta(seconds, unit="s")
    X = pd.DataFrame({"at": moments})
    model = DL85Regressor(thresholds="round").fit(X, seconds)
    offset = 0 if zone is None else 5.5 * 3600e6
    assert all((t + offset) % 86400e6 == 0 for t in thresholds_of(model.tree_, 0))
    assert model.get_n_leaves() == 8


@pytest.mark.parametrize(
    ("thresholds", "last", "is_exhaustive"),
    [("round", 300, True), ("round", 124, False), ({0: [2, 9]}, 123, True)],
)
def test_fixed_thresholds_are_exhaustive_if_they_part_all_values(
    thresholds, last, is_exhaustive
):
    model = DL85Classifier(thresholds=thresholds)
    model.fit(np.c_[[1, 5, 123, last]], [0, 1, 0, 1])
    assert model.exhaustive_splits_ is is_exhaustive
