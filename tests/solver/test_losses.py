"""One suite for every loss: its laws, its formula against its error, and its optimum.

To add a loss, add a line to LOSSES.
"""

import math
from typing import NamedTuple

import numpy as np
import oracle
import pytest
from chains import splits_of_codes
from hypothesis import given, settings
from hypothesis import strategies as st
from skgrove.tree_search.solver import Additive, Problem, Settings, solve
from skgrove.tree_search.solver.objectives.leaf_losses import (
    Gini,
    LeastCost,
    LogLoss,
    Misclassification,
    Pinball,
    Poisson,
    Scatter,
    SquaredError,
)
from skgrove.tree_search.solver.objectives.statistics import ClassWeights, Moments


class Case(NamedTuple):
    """A new loss each time that ``make`` is called, and the oracle's error for it."""

    make: object
    error: object
    weights: np.ndarray


def of_classes(loss_type, error_type):
    def draw(rng, weights):
        n_classes = int(rng.choice([2, 2, 3, 5]))
        labels = rng.integers(n_classes, size=len(weights)).astype(np.intp)
        return Case(
            lambda: loss_type(ClassWeights(labels, n_classes, weights)),
            error_type(labels, weights),
            weights,
        )

    return draw


def of_points(make_loss, power):
    def draw(rng, weights):
        points = rng.standard_t(3, size=(len(weights), rng.choice([1, 1, 3])))
        return Case(
            lambda: make_loss(Moments(points, weights)),
            oracle.scatter(points, weights, power),
            weights,
        )

    return draw


def of_costs(is_matrix):
    def draw(rng, weights):
        shape = len(weights), rng.choice([2, 2, 3, 5])
        costs = rng.lognormal(size=shape)
        if is_matrix:
            costs = rng.integers(6, size=(3, shape[1]))[rng.integers(3, size=shape[0])]
        if rng.random() < 0.7:
            costs -= costs.min(axis=1, keepdims=True)
        return Case(
            lambda: LeastCost(costs * weights[:, None], weights),
            oracle.least_cost(costs, weights),
            weights,
        )

    return draw


def of_counts(has_exposures, needs_count):
    def draw(rng, weights):
        counts = rng.poisson(rng.choice([0.2, 1, 30]), len(weights)).astype(float)
        counts[0] += 1
        exposures = np.ones(len(weights))
        if has_exposures:
            counts = np.minimum(counts, 1)
            exposures = rng.integers(counts, 9) * rng.lognormal(size=len(weights))
        return Case(
            lambda: Poisson(
                counts * weights, exposures * weights, weights, needs_count
            ),
            oracle.poisson(counts, exposures, weights, needs_count),
            weights,
        )

    return draw


def of_quantiles(rng, weights):
    y = rng.standard_t(2, size=len(weights)).round(rng.choice([0, 9]))
    quantile = rng.choice([0.5, 0.1, 0.75])
    return Case(
        lambda: Pinball(y, weights, quantile),
        oracle.pinball(y, weights, quantile),
        weights,
    )


LOSSES = {
    "misclassification": of_classes(Misclassification, oracle.misclassification),
    "gini": of_classes(Gini, oracle.gini),
    "log_loss": of_classes(LogLoss, oracle.log_loss),
    "squared_error": of_points(SquaredError, 2),
    "distance": of_points(lambda moments: Scatter(moments, False), 1),
    "cost_matrix": of_costs(is_matrix=True),
    "cost_by_row": of_costs(is_matrix=False),
    "poisson": of_counts(has_exposures=False, needs_count=True),
    "survival": of_counts(has_exposures=True, needs_count=False),
    "pinball": of_quantiles,
}
each_loss = pytest.mark.parametrize("name", LOSSES)


def draw_case(name, rng, n_rows):
    weights = [
        np.ones(n_rows),
        rng.integers(1, 4, n_rows).astype(float),
        rng.integers(1, 3, n_rows) * 20_001.0,
        rng.lognormal(size=n_rows),
    ]
    return LOSSES[name](rng, weights[rng.integers(len(weights))])


def draw_splits(rng, n_rows, n_chains, n_cuts):
    """The solver's splits, and a table that has the same ones."""
    codes = rng.integers(n_cuts + 1, size=(n_chains, n_rows), dtype=np.int32)
    no_bits = np.zeros((n_rows, 0), dtype=np.uint8)
    return splits_of_codes(np.full(n_chains, n_cuts, np.int32), no_bits, codes), codes.T


def proven(splits, loss, **options):
    solution = solve(Problem(splits, lambda: loss, Settings(**options), Additive))
    assert solution.status == "optimal"
    return solution


def least_cost(splits, loss, **options):
    return proven(splits, loss, **options).objective


@each_loss
@settings(max_examples=40, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), n_rows=st.integers(2, 25), data=st.data())
def test_declared_laws_hold(name, seed, n_rows, data):
    case = draw_case(name, np.random.default_rng(seed), n_rows)
    loss, rows = case.make(), np.arange(n_rows)
    parts = np.split(rows, [data.draw(st.integers(1, n_rows - 1))])
    whole, first, second = (loss.measure(part) for part in (rows, *parts))
    assert whole == pytest.approx(case.error(rows), rel=1e-9, abs=1e-12)
    assert min(first, second) >= 0
    if max(first, second) == math.inf:  # No law is claimed of a forbidden leaf.
        return
    noise = 1e-9 * whole + 1e-12
    if loss.laws["is_monotone"]:
        assert max(first, second) <= whole + noise
    if loss.laws["is_superadditive"]:
        assert first + second <= whole + noise
    if loss.laws["slope"] < math.inf:
        slope = loss.laws["slope"] * loss.unit / loss.statistics.weight_unit
        assert whole <= first + slope * case.weights[parts[1]].sum() + noise


# Three cuts are held as bits; 300 are held sorted, whatever the loss.
@each_loss
@pytest.mark.parametrize(("n_chains", "n_cuts"), [(2, 300), (14, 3)])
@pytest.mark.parametrize("seed", range(6))
def test_formula_agrees_with_error(name, n_chains, n_cuts, seed):
    rng = np.random.default_rng(seed)
    splits, _ = draw_splits(rng, 150, n_chains, n_cuts)
    case = draw_case(name, rng, 150)
    tuned, generic = case.make(), case.make()
    if not tuned.laws["from_sums"]:
        pytest.skip("It has no depth-two tables.")
    generic.is_tuned = False
    options = {
        "max_depth": 2 + (n_cuts == 3 and seed == 0),
        "min_sup": [1, 1, 9][seed % 3],
        "max_leaves": [None, 3][seed == 4],
        "leaf_penalty": [0.0, 0.7][seed % 2],
    }
    expected = least_cost(splits, generic, **options)
    assert least_cost(splits, tuned, **options) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("seed", range(8))
def test_quantile_bounds_hide_no_stump(seed):
    rng = np.random.default_rng(seed)
    splits, X = draw_splits(rng, 70, 2, [40, 300][seed % 2])
    case = draw_case("pinball", rng, 70)
    expected = oracle.Oracle(X, case.error, case.weights).optimum(1)
    solution = proven(splits, case.make(), max_depth=1)
    assert solution.objective == pytest.approx(expected, rel=1e-9)
    # The bounds are close enough to spare nearly every leaf from being measured.
    assert solution.statistics["nodes"] < 15


@each_loss
@pytest.mark.parametrize("n_cuts", [2, 300])
@pytest.mark.parametrize("is_tuned", [True, False])
def test_optimum_is_that_of_exhaustive_search(name, n_cuts, is_tuned):
    rng = np.random.default_rng(n_cuts + is_tuned)
    for _ in range(6):
        n_rows, depth = rng.integers(5, 15), int(rng.integers(1, 4))
        splits, X = draw_splits(rng, n_rows, 2, n_cuts)
        case, min_sup = draw_case(name, rng, n_rows), int(rng.choice([1, 1, 2]))
        loss = case.make()
        loss.is_tuned = is_tuned
        expected = oracle.Oracle(X, case.error, case.weights, min_sup).optimum(depth)
        found = least_cost(splits, loss, max_depth=depth, min_sup=min_sup)
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-12)


@each_loss
@pytest.mark.parametrize(
    "limits",
    [{}, {"min_sup": 4}, {"max_leaves": 7}, {"max_depth": 7, "leaf_penalty": 0.04}],
    ids=str,
)
@pytest.mark.parametrize("seed", [0, 1, 10])
def test_bounds_between_similar_nodes_change_no_tree(name, limits, seed):
    """On a table too large for exhaustive search, whose columns are much alike."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=90) + rng.integers(3, size=(4, 90))
    no_bits = np.zeros((90, 0), dtype=np.uint8)
    splits = splits_of_codes(np.full(4, 4, np.int32), no_bits, codes.astype(np.int32))
    case = draw_case(name, rng, 90)
    limits = {"max_depth": 4 + seed} | limits
    limits["leaf_penalty"] = limits.get("leaf_penalty", 0) * case.error(np.arange(90))
    trees = []
    for similarity_lb in True, False:
        solution = proven(splits, case.make(), similarity_lb=similarity_lb, **limits)
        trees.append(solution.tree.tolist())
    assert trees[0] == trees[1]


@each_loss
@pytest.mark.parametrize("seed", range(4))
def test_a_least_weight_of_a_leaf_counts_weights(name, seed):
    """Not exposures, which a table of rates holds in their place."""
    rng = np.random.default_rng(seed)
    splits, _ = draw_splits(rng, 60, 4, 5)
    case = draw_case(name, rng, 60)
    options = {"max_depth": 2, "min_weight": 0.15 * case.weights.sum()}
    expected = least_cost(splits, case.make(), fast_d2=False, **options)
    assert least_cost(splits, case.make(), **options) == pytest.approx(expected)
