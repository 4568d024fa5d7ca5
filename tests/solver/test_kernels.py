"""Every kernel that this CPU runs, on every kind of table, against NumPy."""

import numpy as np
import pytest
from chains import splits_of_codes
from skgrove.tree_search import solver
from skgrove.tree_search.solver import kernels
from skgrove.tree_search.solver.objectives.leaf_losses import (
    Misclassification,
    Scatter,
    SquaredError,
)
from skgrove.tree_search.solver.objectives.statistics import ClassWeights, Moments


def make_splits(rng, n_rows, n_bits, n_chains, n_cuts):
    """The solver's splits, and whether each row goes left at each."""
    bits = rng.random((n_rows, n_bits)) < rng.uniform(0.05, 0.95, n_bits)
    codes = rng.integers(n_cuts + 1, size=(n_chains, n_rows), dtype=np.int32)
    splits = splits_of_codes(
        np.array([1] * n_bits + [n_cuts] * n_chains, dtype=np.int32),
        np.packbits(bits, axis=1, bitorder="little"),
        codes,
    )
    return splits, np.hstack([bits, *(c[:, None] <= np.arange(n_cuts) for c in codes)])


def best_cost(left, values, error, depth, min_sup):
    """From matrix products. The last column of ``values`` counts the rows."""

    def allowed(sums):
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(sums[..., -1] >= min_sup, error(sums[..., :-1]), np.inf)

    total = values.sum(axis=0)
    if total[-1] < 2 * min_sup:
        return float(allowed(total))
    if depth > 2:
        costs = [
            sum(
                best_cost(left[s], values[s], error, depth - 1, min_sup)
                for s in (x, ~x)
            )
            for x in left.T
        ]
        return min(float(allowed(total)), *costs)
    ones = left.astype(float)
    margins = ones.T @ values
    pairs = np.stack([(ones.T * v) @ ones for v in values.T], axis=-1)
    cost = 0
    for side, cells in ((margins, pairs), (total - margins, margins - pairs)):
        stumps = allowed(cells) + allowed(side[:, None] - cells)
        cost = cost + np.minimum(allowed(side), stumps.min(axis=1))
    return min(float(allowed(total)), cost.min())


def solve(splits, make_objective, **settings):
    """The error on which all the kernels agree, to the bit and with the same tree."""
    before, results = kernels.active_kernel(), set()
    try:
        for name in kernels.available_kernels():
            kernels.use_kernel(name)
            limits = solver.Settings(**settings)
            found = solver.solve(
                solver.Problem(splits, make_objective, limits, solver.Additive)
            )
            assert (found.status, found.statistics["kernel"]) == ("optimal", name)
            results.add((found.error, found.tree.tobytes()))
    finally:
        kernels.use_kernel(before)
    assert len(results) == 1
    return results.pop()[0]


# Rows, one-cut chains, longer chains, their cuts, depth. The rows pass the 31 words
# that a byte can count and the 256 of a batch; the last two shapes are swept.
SHAPES = [
    (15, 9, 0, 2, 3),
    (300, 33, 1, 3, 3),
    (1100, 70, 0, 2, 2),
    (9000, 31, 1, 4, 2),
    (700, 1, 2, 450, 2),
    (60, 0, 2, 55, 3),
]
WEIGHTS = {
    "int16": lambda rng, y: np.ones(len(y)),
    "int16 strata": lambda rng, y: rng.integers(1, 3, len(y)).astype(float),
    "int32": lambda rng, y: 3001.0 + 500 * y,
    "float64 strata": lambda rng, y: np.sqrt(2.0 + y),
    "float64": lambda rng, y: rng.uniform(0.1, 2, len(y)),
}


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("cells", WEIGHTS)
@pytest.mark.parametrize(("n_classes", "min_sup"), [(2, 1), (3, 1), (2, 7)])
def test_class_tables(shape, cells, n_classes, min_sup):
    rng = np.random.default_rng(shape[0])
    splits, left = make_splits(rng, *shape[:4])
    y = rng.integers(n_classes, size=len(left)).astype(np.intp)
    weights = WEIGHTS[cells](rng, y)
    values = np.c_[np.eye(n_classes)[y] * weights[:, None], np.ones(len(y))]
    expected = best_cost(
        left, values, lambda s: s.sum(-1) - s.max(-1), shape[4], min_sup
    )

    def objective():
        return Misclassification(ClassWeights(y, n_classes, weights))

    found = solve(splits, objective, max_depth=shape[4], min_sup=min_sup)
    assert found == pytest.approx(expected, rel=1e-10, abs=1e-9)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(
    ("n_axes", "min_sup", "spread"), [(1, 1, 0), (3, 1, 1), (1, 7, 1)]
)
def test_squared_tables(shape, n_axes, min_sup, spread):
    def error(sums):
        return sums[..., 1] - np.square(sums[..., 2:]).sum(-1) / sums[..., 0]

    rng = np.random.default_rng(shape[0])
    splits, left = make_splits(rng, *shape[:4])
    points = rng.normal(size=(len(left), n_axes))
    weights = 1 + spread * rng.random(len(left))
    moments = np.c_[np.ones(len(left)), np.square(points).sum(1), points]
    values = np.c_[moments * weights[:, None], np.ones(len(left))]
    expected = best_cost(left, values, error, shape[4], min_sup)

    def objective():
        return SquaredError(Moments(points, weights))

    found = solve(splits, objective, max_depth=shape[4], min_sup=min_sup)
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("n_axes", [1, 7, 8, 9, 40])
@pytest.mark.parametrize("squared", [False, True])
def test_scatter(n_axes, squared):
    def error(rows):
        centroid = np.average(points[rows], axis=0, weights=weights[rows])
        distances = np.linalg.norm(points[rows] - centroid, axis=1)
        return weights[rows] @ distances ** (1 + squared)

    rng = np.random.default_rng(n_axes)
    splits, left = make_splits(rng, 203, 6, 0, 2)
    points, weights = rng.normal(1e3, size=(203, n_axes)), rng.uniform(0.1, 2, 203)

    def objective():
        return Scatter(Moments(points, weights), squared)

    expected = min(error(x) + error(~x) for x in left.T)
    assert solve(splits, objective, max_depth=1) == pytest.approx(expected, rel=1e-10)
