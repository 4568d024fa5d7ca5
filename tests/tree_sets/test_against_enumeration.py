"""Sets of near-optimal trees against a plain list of every tree."""

import itertools
from collections import Counter
from functools import cache

import numpy as np
import oracle
import pytest
from skgrove import DL85Classifier, DL85Regressor
from skgrove.tree_search.fitting.base import objective_of as objective
from skgrove.tree_search.solver.strategies.listing import counting
from skgrove.tree_search.tree_sets import tree_set


def every_tree(X, error, predict, depth, min_sup, penalty, bound, redundant):
    """Each tree as (objective, leaves, shape); a shape is in preorder."""
    splits = [
        (column, split)
        for column in range(X.shape[1])
        for split in oracle.every_split(X[:, [column]])
    ]

    @cache
    def trees(rows, depth):
        numbers = oracle.as_numbers(rows)
        found = [(error(numbers) + penalty, 1, ((None, rows),))]
        seen = set()
        for column, split in splits if depth else ():
            left, right = rows & split, rows & ~split
            key = column, min(left, right)
            if min(left.bit_count(), right.bit_count()) < min_sup or key in seen:
                continue
            seen.add(key)
            first, second = (predict(oracle.as_numbers(s)) for s in (left, right))
            is_barred = not redundant and np.allclose(first, second, 0, 1e-12)
            for a, b in itertools.product(
                trees(left, depth - 1), trees(right, depth - 1)
            ):
                if a[0] + b[0] <= bound and not (is_barred and a[1] == b[1] == 1):
                    found.append(
                        (a[0] + b[0], a[1] + b[1], ((column, rows), *a[2], *b[2]))
                    )
        return [tree for tree in found if tree[0] <= bound]

    return trees((1 << len(X)) - 1, depth)


def shape_of(model, X):
    paths = model.decision_path(X).toarray().T.astype(bool)
    columns = [
        None if column < 0 else column for column in model.tree_.feature.tolist()
    ]
    return frozenset(zip(columns, map(oracle.as_set, paths), strict=True))


def make_case(seed):
    rng = np.random.default_rng(seed)
    kind = ("errors", "gini", "squares", "function", "log_loss")[seed % 5]
    n_rows, depth = int(rng.integers(8, 90)), int(rng.integers(1, 4))
    X = rng.integers(0, 2, (n_rows, 4)).astype(float)
    X[:, 3] = 1 - X[:, 0]
    X[:, 1] = rng.integers(0, 3 if depth == 3 else rng.choice([4, 40]), n_rows)
    if seed % 3 == 0:
        X[rng.random(n_rows) < 0.2, 2] = np.nan
    weights = (
        np.ones(n_rows),
        rng.integers(1, 4, n_rows) / 1,
        rng.random(n_rows) + 0.1,
    )[rng.integers(3)]
    options = {
        "max_depth": depth,
        "min_sup": int(rng.choice([1, 1, 3])),
        "leaf_penalty": float(rng.choice([0, 0.3, 1, 2])),
        "max_leaf_nodes": (None, None, 3, 5)[rng.integers(4)],
        "max_thresholds": None,
        "fast_d2": bool(rng.random() < 0.8),
    }
    if kind == "squares":
        y = (X[:, 0] + rng.normal(size=n_rows)).round(int(rng.choice([0, 3])))
        error = oracle.scatter(y, weights, 2)
        model = DL85Regressor(**options, shrinkage=seed % 2 * 5)
        return (
            model,
            X,
            y,
            weights,
            error,
            lambda r: np.average(y[r], weights=weights[r]),
        )
    y = (X[:, 0] + rng.integers(0, 2, n_rows)).astype(int)

    def shares(rows):
        return np.bincount(y[rows], weights[rows], 3) / weights[rows].sum()

    if kind in ("gini", "log_loss"):
        model = DL85Classifier(**options, criterion=kind, shrinkage=seed % 2 * 5)
        return model, X, y, weights, getattr(oracle, kind)(y, weights), shares
    if kind == "function":
        options["error_function"] = lambda c: (sum(sorted(c)[:-1]), int(np.argmax(c)))
    error = oracle.misclassification(y, weights)
    return DL85Classifier(**options), X, y, weights, error, lambda r: shares(r).argmax()


def expected_and_found(seed):
    model, X, y, weights, error, predict = make_case(seed)
    redundant, tolerance = seed % 4 == 0, (0.03, 0.12)[model.max_depth < 3]
    found = model.near_optimal_trees(
        X, y, tolerance=tolerance, redundant=redundant, sample_weight=weights
    )
    bound = found.max_objective * (1 + 1e-12)
    limits = model.max_depth, model.min_sup, model.leaf_penalty, bound, redundant
    expected = [
        (objective, frozenset(shape))
        for objective, n_leaves, shape in every_tree(X, error, predict, *limits)
        if n_leaves <= (model.max_leaf_nodes or n_leaves)
    ]
    expected.sort(key=lambda tree: tree[0])
    assert found.complete
    assert found.max_objective == pytest.approx((1 + tolerance) * expected[0][0])
    return expected, found, X


def columns_of(shape):
    return {column for column, _ in shape}


@pytest.mark.parametrize("seed", range(40))
def test_counts_order_and_summaries(seed):
    expected, found, X = expected_and_found(seed)
    assert found.count == len(found) == len(expected)
    usage = [np.mean([c in columns_of(s) for _, s in expected]) for c in range(4)]
    assert found.feature_usage() == pytest.approx(usage)
    for columns in [0], [1], [0, 3]:
        kept = [o for o, shape in expected if columns_of(shape).isdisjoint(columns)]
        subset = found.without(columns)
        assert subset.count == len(kept)
        assert [tree.objective_ for tree in subset[:3]] == pytest.approx(kept[:3])

    models = list(itertools.islice(found, 80))
    objectives = [model.objective_ for model in models]
    assert objectives == sorted(objectives)
    assert objectives == pytest.approx([objective for objective, _ in expected[:80]])
    shapes = [shape_of(model, X) for model in models]
    objective_of = {shape: objective for objective, shape in expected}
    assert len(set(shapes)) == len(shapes)
    for model, shape in zip(models, shapes, strict=True):
        assert objective_of[shape] == pytest.approx(objective(model))
        is_best = objective_of[shape] <= expected[0][0] * (1 + 1e-12)
        assert (model.status_ == "optimal") == is_best

    if len(expected) == len(models):
        rows = np.vstack([X, X + 0.4, np.full((1, 4), np.nan)])
        outputs = [getattr(m, "predict_proba", m.predict)(rows) for m in models]
        low, high = found.prediction_range(rows)
        np.testing.assert_allclose(low, np.min(outputs, axis=0), atol=1e-12)
        np.testing.assert_allclose(high, np.max(outputs, axis=0), atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_an_index_found_by_counting_is_the_listed_tree(seed, monkeypatch):
    _, found, X = expected_and_found(seed)
    listed = [shape_of(model, X) for model in itertools.islice(found, 25)]
    monkeypatch.setattr(tree_set, "_MOST_RANKS_TO_LIST", -1)
    assert [shape_of(found[rank], X) for rank in range(len(listed))] == listed


@pytest.mark.parametrize("is_exact", [True, False])
def test_samples_are_uniform_and_bounds_are_honest(is_exact, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (60, 4)), rng.normal(size=60)
    model = DL85Regressor(max_depth=2)
    found = model.near_optimal_trees(X, y, tolerance=0.03)
    shapes = {tuple(tree.tree_.feature) for tree in found}
    if not is_exact:
        monkeypatch.setattr(counting, "_MOST_ENTRIES", 1)
        monkeypatch.setattr(counting, "_ROUNDED_STEPS", (1,))
    low, high = found.count_bounds
    assert low <= len(shapes) <= high and len(shapes) > 5
    assert found.count == (len(shapes) if is_exact else None)
    drawn = Counter(tuple(t.tree_.feature) for t in found.sample(40 * len(shapes), 0))
    assert set(drawn) == shapes
    chi_square = sum((n - 40) ** 2 / 40 for n in drawn.values())
    assert chi_square < len(shapes) + 4 * (2 * len(shapes)) ** 0.5
