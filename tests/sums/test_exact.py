"""What the exact search promises for a sum, checked by exhaustive search."""

import numpy as np
import pytest
from skgrove import TreeSumClassifier, TreeSumRegressor
from skgrove.ensemble.sums import exact


def least_error(tests, residuals, weights, rows, n_splits, depth, least):
    """Of all trees within these limits whose leaves weigh at least ``least``."""
    own, w = residuals[rows], weights[rows]
    best = np.square(own - np.average(own, weights=w)) @ w
    for test in tests if n_splits and depth else ():
        sides = rows & test, rows & ~test
        if min(weights[side].sum() for side in sides) < least:
            continue
        for n_left in range(n_splits):
            counts = n_left, n_splits - 1 - n_left
            errors = (
                least_error(tests, residuals, weights, side, count, depth - 1, least)
                for side, count in zip(sides, counts, strict=True)
            )
            best = min(best, sum(errors))
    return best


@pytest.mark.parametrize("seed", range(24))
def test_no_tree_improves_when_solved_again(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(300, 3)).astype(float)
    X[rng.random(300) < 0.1, 0] = np.nan
    cells = np.nan_to_num(X, nan=4).astype(int)
    y = rng.normal(size=(5, 4, 4))[tuple(cells.T)] + rng.normal(size=300) + X[:, 1]
    weights = rng.integers(1, 4, size=300).astype(float) ** (seed % 2)
    depth = 3 if seed % 8 == 0 else 2
    model = TreeSumRegressor(
        max_terms=7, max_depth=depth, cv=None, slopes=seed % 3 == 0
    )
    model.fit(X, y, weights)
    assert model.status_ == "converged"

    tests = [X[:, c] <= t for c in range(3) for t in range(4)]
    tests += [~(X[:, 0] > t) for t in range(3)]
    carriers = {slope.tree for slope in model.slopes_}
    for k, (tree, leaves) in enumerate(
        zip(model.trees_, model.apply(X).T, strict=True)
    ):
        residuals = y - model.predict(X) + tree.value[leaves, 0, 0]
        own = sum(
            least_error([], residuals, weights, leaves == leaf, 0, 0, 0)
            for leaf in np.unique(leaves)
        )
        everything = np.ones(len(y), dtype=bool)
        size = tree.n_leaves - 1
        if k not in carriers and size <= 4:
            best = least_error(tests, residuals, weights, everything, size, depth, 5)
            assert own <= best * (1 + 1e-8)


def parity_table(n_parts, n_rows=1000):
    rng = np.random.default_rng(n_parts)
    X = rng.choice([-2.0, -1, 1, 2], size=(n_rows, 12))
    return X, X[:, :n_parts].prod(axis=1) > 0


@pytest.mark.parametrize("kind", [TreeSumClassifier, TreeSumRegressor])
@pytest.mark.parametrize("n_parts", [2, 3])
def test_parity_is_one_tree(kind, n_parts):
    X, y = parity_table(n_parts)
    model = kind(max_depth=n_parts).fit(X[:700], y[:700])
    assert model.score(X[700:], y[700:]) > 0.99
    tree = max(model.trees_, key=lambda tree: tree.n_leaves)
    assert set(tree.feature[~tree.is_leaf]) == set(range(n_parts))
    assert model.n_terms_ <= 2**n_parts + 1


def test_xor_is_found_beside_main_effects_that_fill_the_sum():
    X, xor = parity_table(2, 3000)
    y = 1.5 * xor + X[:, 2:].sum(axis=1) * 0.3
    searched, greedy = (
        TreeSumRegressor(max_terms=13, exact=x).fit(X, y) for x in (True, False)
    )
    assert searched.score(X, y) > 0.999
    assert greedy.score(X, y) < 0.85
    assert greedy.status_ == "grown"


def test_a_wide_table_is_searched_on_its_best_columns(monkeypatch):
    monkeypatch.setattr(exact, "_MOST_SPLITS", 9)
    X, xor = parity_table(2)
    y = xor + 0.5 * (X[:, 0] > 0) + 0.5 * (X[:, 1] > 0)
    model = TreeSumRegressor(max_terms=3, slopes=False).fit(X[:, ::-1], y)
    assert model.score(X[:, ::-1], y) > 0.9999


def test_xor_of_four_rows():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert TreeSumClassifier(cv=None).fit(X, y).predict(X).tolist() == y
