"""A table is binned once, and its bins stand for its values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from skgrove import DL85Classifier, DL85Regressor
from skgrove.tree_search.solver.jobs import LEAF, Settings
from skgrove.tree_search.splits import (
    Question,
    binning,
    choose_candidates,
    edges,
)
from sklearn.tree import DecisionTreeRegressor
from splitting import (
    awkward_columns,
    binned_of,
    candidates_of,
    goes_left,
    left_rows,
    mixed_table,
    questions_of,
    target_of,
)


@pytest.fixture(params=["short", "long"])
def any_length(request, monkeypatch):
    """A table of a few thousand rows is binned as a long one would be, too."""
    if request.param == "long":
        monkeypatch.setattr(edges, "SHORT_TABLE_ROWS", 600)
        monkeypatch.setattr(edges, "EDGE_SAMPLE_ROWS", 600)
        monkeypatch.setattr(binning, "_CELLS_PER_JOB", 5000)
    return request.param


@pytest.mark.parametrize("held_as", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_each_value_is_in_the_bin_of_its_edges(n_threads, held_as, any_length):
    rng = np.random.default_rng(0)
    X = np.hstack([awkward_columns(rng, 3000) for _ in range(5)])
    X[:, 0] = rng.geometric(0.02, 3000)
    X[:, 8] = np.where(np.arange(3000) == 77, 1.5, np.nan)
    binned = binned_of(held_as(X), n_threads=n_threads)
    for column, x in enumerate(X.T):
        own = binned.column(column)
        assert_array_equal(own.bins, own.edges.searchsorted(x))
        assert binned.has_missing[column] == np.isnan(x).any()
        values = np.unique(x[~np.isnan(x)])
        assert own.is_exact == (any_length == "short" or len(values) <= 255)
        if own.is_exact:
            assert_array_equal(own.edges, values)
        assert own.bins.itemsize == (2 if own.is_exact and len(values) > 255 else 1)


@pytest.mark.parametrize("held_as", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("limit", [5, None])
def test_a_subset_of_rows_has_the_candidates_of_its_own_table(limit, held_as):
    rng = np.random.default_rng(0)
    X, y = mixed_table(rng, 400), rng.integers(3, size=400)
    rows, again = np.flatnonzero(X[:, 4] == X[:, 4]), rng.permutation(250)
    subset = binned_of(held_as(X), limit).of_rows(rows).of_rows(again)
    X, y = X[rows][again], y[rows][again]
    shared = choose_candidates(subset, target_of(y), Settings())
    fresh = candidates_of(X, y, limit)
    assert questions_of(shared) == questions_of(fresh)
    assert_array_equal(left_rows(shared.splits), left_rows(fresh.splits))
    assert_array_equal(subset.values(7), X[:, 7])


@pytest.mark.parametrize("seed", range(3))
def test_splits_and_gaps_are_those_of_the_values(seed, any_length):
    rng = np.random.default_rng(seed)
    whole = np.c_[awkward_columns(rng, 3000), rng.integers(400, size=3000)]
    rows = np.sort(rng.permutation(3000)[:2500])
    binned, X = binned_of(whole, 8, [8]).of_rows(rows), whole[rows]
    y = np.c_[(X[:, 0] > 0.3) + (X[:, 1] > 1) + X[:, 8] % 3 + rng.normal(size=2500)]
    candidates = choose_candidates(binned, target_of(y), Settings(max_depth=5))
    for question, left in zip(
        questions_of(candidates), left_rows(candidates.splits), strict=True
    ):
        assert_array_equal(left, goes_left(whole, question)[rows])
    leaves, _ = candidates.route(candidates.start)
    waiting = [np.arange(2500, dtype=np.int32)]
    for node, question in enumerate(candidates.questions(candidates.start)):
        own = waiting.pop()
        if question is None:
            assert (leaves[own] == node).all()
            continue
        left, x = goes_left(whole, question)[rows][own], X[own, question.column]
        waiting += own[~left], own[left]
        threshold = question.threshold
        gap = (
            x[x <= threshold].max(initial=-np.inf),
            x[x > threshold].min(initial=np.inf),
        )
        placed, has_missing = binned.place(question.column, threshold, own)
        assert has_missing == np.isnan(x).any()
        if not question.levels:
            assert placed == binned.place_between(question.column, threshold, *gap)


@pytest.mark.parametrize("held_as", [np.asarray, sparse.csr_array])
def test_rows_that_are_left_out_have_no_say_in_the_bins(held_as, any_length):
    X = awkward_columns(np.random.default_rng(0), 3000)
    rows = np.flatnonzero(X[:, 4] % 3)
    some, fresh = binned_of(held_as(X), rows=rows), binned_of(X[rows])
    for column in range(X.shape[1]):
        assert_array_equal(some.edges(column), fresh.edges(column))
        assert_array_equal(some.bins(column), fresh.bins(column))


def test_a_long_table_is_cut_exactly_where_its_target_steps():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 6)).astype(np.float32)
    # The rare step gains most, though a sample has few of its rows.
    y = 30.0 * (X[:, 4] > 3.1) + (X[:, 1] > 0.123) + 0.1 * rng.normal(size=100_000)
    cart = DecisionTreeRegressor(max_depth=2).fit(X, y)
    first = DL85Regressor(max_depth=2, max_error=1e9).fit(X, y)
    assert first.tree_.feature[:2].tolist() == [4, 1]
    assert first.tree_.threshold[:2] == pytest.approx(
        cart.tree_.threshold[:2], abs=1e-6
    )
    assert not first.exhaustive_splits_


def test_a_long_table_with_few_values_is_searched_exhaustively():
    X = np.c_[np.arange(40_000) % 7, np.arange(40_000) % 3].astype(float)
    X[31_234, 0] = 2.5
    model = DL85Classifier(max_depth=2).fit(X, X[:, 0] == 2.5)
    assert model.train_error_ == 0 and model.exhaustive_splits_


def test_without_a_target_thresholds_follow_the_weights(any_length):
    x = np.arange(2000.0)
    binned, weights = binned_of(np.c_[x], 3), np.where(x < 500, 9.0, 1.0)
    coarse = binned.coarsened(weights)
    even = coarse.edges(0)[:-1].tolist()
    assert even == pytest.approx(
        [166, 333, 499], abs=0 if any_length == "short" else 12
    )
    assert_array_equal(coarse.bins(0), np.searchsorted(even, x))
    greedy = choose_candidates(coarse, target_of(np.c_[x > 1500] * 1.0), Settings())
    assert [q.threshold for q in questions_of(greedy)] == even


def test_required_tests_are_candidates_and_keep_their_thresholds(any_length):
    rng = np.random.default_rng(0)
    X = mixed_table(rng, 2000)
    X[:, 2] += rng.random(2000)
    required = [
        Question(2, 100.25),
        Question(7, 41.5, missing_left=True),
        Question(1, 0.75),
        Question(5, 0.0, False, (1, 4, 8)),
    ]
    candidates = choose_candidates(
        binned_of(X, 4, [0, 5]),
        target_of(rng.integers(2, size=2000)),
        Settings(),
        required=required,
        columns=[0, 2],
    )
    numbers = candidates.numbered([*required, None])
    assert candidates.questions(numbers) == [*required, None] and numbers[-1] == LEAF
    assert set(candidates.split_columns) == {0, 1, 2, 5, 7}
    for question, left in zip(
        required, left_rows(candidates.splits)[numbers[:-1]], strict=True
    ):
        assert_array_equal(left, goes_left(X, question))
    for column, threshold, *_ in required[:3]:
        assert candidates.binned.place(column, threshold)[0].value == threshold


def test_equal_columns_each_have_their_splits():
    X = np.repeat(mixed_table(np.random.default_rng(0), 50)[:, :2], 2, axis=1)
    candidates = candidates_of(X, np.arange(50) % 2, None)
    assert np.bincount(candidates.split_columns).tolist() == [3, 3, 1, 1]


def test_a_deep_tree_keeps_a_large_table_in_bytes(monkeypatch):
    monkeypatch.setattr(edges, "LARGE_TABLE_CELLS", 1000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 2))
    X[::9] = np.nan
    splits = candidates_of(X, rng.normal(size=(5000, 1)), 32, max_depth=30).splits
    assert splits.n_cuts.max() > 200
    assert [column.dtype for column in splits.columns] == [np.uint8] * 2
