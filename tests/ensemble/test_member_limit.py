"""``max_members``, against trying every swap."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from skgrove import greedy_selection

MSE = "neg_mean_squared_error"
SCORES = {
    MSE: lambda y, p: -np.mean((y - p) ** 2),
    "neg_mean_absolute_error": lambda y, p: -np.mean(abs(y - p)),
    "neg_log_loss": lambda y, p: np.log(np.where(y, p, 1 - p)).mean(),
    "accuracy": lambda y, p: np.mean((p > 0.5) == y),
    "roc_auc": lambda y, p: np.mean(p[y == 1, None] > p[y == 0]),
}


def make_pool(seed, n_members=9):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % 2
    return expit(y - 0.5 + rng.normal(size=(n_members, 60)) + rng.normal(size=60)), y


@pytest.mark.parametrize("name", SCORES)
@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32), limit=st.integers(1, 4))
def test_no_swap_improves_the_result(name, seed, limit):
    (pool, y), score_of = make_pool(seed), SCORES[name]
    weights, score, order = greedy_selection(pool, y, name, max_members=limit)
    members = np.flatnonzero(weights)
    assert len(members) <= limit
    assert_array_equal(weights, np.bincount(order, minlength=9) / len(order))
    assert score == pytest.approx(score_of(y, weights @ pool))
    assert score >= max(score_of(y, p) for p in pool) - 1e-12
    if len(members) == limit:
        for leaving, newcomer in product(members, np.flatnonzero(weights == 0)):
            change = weights[leaving] * (pool[newcomer] - pool[leaving])
            assert score_of(y, weights @ pool + change) <= score + 1e-12
    by_function = greedy_selection(pool, y, score_of, max_members=limit)
    assert by_function[1:] == (pytest.approx(score), order)


def test_rounds_go_on_among_the_chosen():
    pool = [[1, 0], [-3, 0], [-1, 9]]
    assert greedy_selection(pool, [0, 0], MSE, max_members=2)[1:] == (0, [0, 0, 1, 0])


def test_a_swap_drops_the_best_single_model():
    pool = [[1, 0], [0.2, 1.2], [-0.2, -1.2]]
    weights, score, _ = greedy_selection(pool, [0, 0], MSE, max_members=2)
    assert (weights.tolist(), score) == ([0, 0.5, 0.5], 0)


def test_a_limit_that_is_not_reached_changes_nothing():
    pool, y = make_pool(0)
    for limit in (9, 1000):
        assert (
            greedy_selection(pool, y, MSE, max_members=limit)[1:]
            == greedy_selection(pool, y, MSE)[1:]
        )


@pytest.mark.parametrize(
    "options", [{"n_bags": 6}, {"n_init": 2}, {"n_init": 3, "n_bags": 4}]
)
def test_the_limit_holds_with_bags_and_initial_members(options):
    pool, y = make_pool(1, 20)
    weights, score, order = greedy_selection(
        pool, y, MSE, max_members=3, random_state=0, **options
    )
    assert np.count_nonzero(weights) == len(set(order)) == 3
    assert_allclose(score, SCORES[MSE](y, weights @ pool))
    if "n_bags" not in options:
        assert order[:2] == np.argsort([-SCORES[MSE](y, p) for p in pool])[:2].tolist()


def test_swaps_end_when_the_scorer_always_improves():
    calls = iter(range(10**6))
    order = greedy_selection(*make_pool(0), lambda y, p: next(calls), max_members=1)[2]
    assert len(set(order)) == 1


@pytest.mark.parametrize(
    "options",
    [{"max_members": 0}, {"max_members": 1.5}, {"max_members": 2, "n_init": 3}],
)
def test_bad_limits_are_named(options):
    with pytest.raises(ValueError, match="max_members"):
        greedy_selection(*make_pool(0), MSE, **options)
