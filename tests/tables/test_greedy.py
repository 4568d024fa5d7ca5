"""The greedy tree takes the best of all splits at each node, however it finds it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import xlogy
from skgrove import DL85Classifier
from skgrove.tree_search.fitting.targets import Values
from skgrove.tree_search.solver.jobs import LEAF
from skgrove.tree_search.splits import choosing, edges
from sklearn.tree import DecisionTreeClassifier
from splitting import awkward_columns, candidates_of, goes_left, questions_of


def nodes_of(X, candidates):
    """Each node's rows, depth, and which of the rows go left; None at a leaf."""
    waiting = [(np.arange(len(X)), 0)]
    for split in candidates.greedy:
        rows, depth = waiting.pop()
        left = None
        if split != LEAF:
            left = goes_left(X, *candidates.questions(np.array([split])))[rows]
            waiting += (rows[~left], depth + 1), (rows[left], depth + 1)
        yield rows, depth, left
    assert not waiting


def row_sums(y, weights):
    """For each row: 1, its weight, and its weighted class or point."""
    points = np.eye(y.max() + 1)[y] if y.ndim == 1 else y - y.mean(axis=0)
    return np.c_[np.ones(len(y)), weights, points * weights[:, None]]


def score(left, total, entropy, min_sup):
    """The higher, the better the splits whose left sides have these sums."""
    left = left[(left[:, 0] >= min_sup) & (total[0] - left[:, 0] >= min_sup)]
    result = 0
    for side in left, total - left:
        if entropy:
            sums = np.maximum(side[:, 2:], 0)
            result += xlogy(sums, sums / side[:, 1:2]).sum(axis=1)
        else:
            result += np.square(side[:, 2:]).sum(axis=1) / side[:, 1]
    return result


def sums_left_of_thresholds(x, sums):
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    is_last = np.diff(x[order], append=np.inf) > 0
    below = sums[order].cumsum(axis=0)[is_last]
    return np.vstack([below, below + sums[np.isnan(x)].sum(axis=0)])


def sums_left_of_sets(x, sums):
    groups = np.unique(x, return_inverse=True)[1]
    by_level = np.eye(groups.max() + 1)[groups].T @ sums
    sets = np.arange(2 ** len(by_level))[:, None] >> np.arange(len(by_level)) & 1
    return sets @ by_level


def check_greedy(X, y, weights, held_as=np.asarray, categorical=(), **settings):
    candidates = candidates_of(held_as(X), y, 2, weights, list(categorical), **settings)
    entropy = y.ndim == 1 and settings["heuristic"] != "gini"
    all_sums, min_sup = row_sums(y, weights), settings["min_sup"]
    for rows, depth, left in nodes_of(X, candidates):
        sums = all_sums[rows]
        sides = [
            (sums_left_of_sets if c in categorical else sums_left_of_thresholds)(
                x, sums
            )
            for c, x in enumerate(X[rows].T)
        ]
        scores = score(np.vstack(sides), sums.sum(axis=0), entropy, min_sup)
        if left is None:
            is_pure = (y[rows] == y[rows[0]]).all()
            assert depth == settings["max_depth"] or is_pure or not len(scores)
        else:
            (ours,) = score(sums[left].sum(axis=0)[None], sums.sum(0), entropy, min_sup)
            assert ours == pytest.approx(scores.max(), abs=1e-7, rel=1e-10)


def draw_target(rng, X, kind):
    """From pure noise to a strong signal, in columns drawn at random."""
    ranks = np.argsort(np.argsort(X, axis=0), axis=0) / len(X)
    signal = np.sin(5 * ranks) @ (rng.normal(size=X.shape[1]) ** 3)
    z = signal * rng.choice([0, 0.03, 1]) + rng.normal(size=len(X))
    if kind in ("values", "points"):
        return np.c_[z] if kind == "values" else np.c_[z, rng.normal(size=len(X))]
    return np.digitize(z, np.sort(np.quantile(z, rng.random(kind - 1))))


@pytest.mark.parametrize("held_as", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", [2, 3, 12, "values", "points"])
@pytest.mark.parametrize("n_rows", [60, 2500])
def test_each_node_takes_the_best_of_all_thresholds(n_rows, kind, held_as):
    rng = np.random.default_rng([n_rows, len(str(kind))])
    for k in range(4):
        X = awkward_columns(rng, n_rows)
        check_greedy(
            X,
            draw_target(rng, X, kind),
            rng.uniform(0.1, 3, n_rows) if k // 2 else np.ones(n_rows),
            held_as,
            heuristic=["gini", "information_gain"][k % 2],
            max_depth=3,
            min_sup=int(rng.choice([1, 1, 7])),
        )


@pytest.mark.parametrize("kind", [2, "values"])
@pytest.mark.parametrize("seed", range(6))
def test_each_node_takes_the_best_of_all_sets_of_levels(seed, kind):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [4, 9, 6, 50], (150, 4)).astype(float)
    X[:, 1:3][rng.random((150, 2)) < 0.1] = np.nan
    heuristic = ["gini", "information_gain"][seed % 2]
    y, weights = draw_target(rng, X, kind), rng.uniform(0.1, 3, 150)
    options = {"heuristic": heuristic, "max_depth": 5, "min_sup": 1}
    check_greedy(X, y, weights, categorical=(0, 1, 2), **options)


@pytest.mark.parametrize("kind", [3, "values"])
def test_a_deep_tree_on_bits(kind, monkeypatch):
    monkeypatch.setattr(choosing, "_TINY_BIT_TABLE", 0)
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (200, 19)) * 3.0 - 1
    options = {"heuristic": "information_gain", "max_depth": 6, "min_sup": 2}
    check_greedy(X, draw_target(rng, X, kind), np.ones(200), **options)


@pytest.mark.parametrize("factor", [1e-300, 1e300])
@pytest.mark.parametrize("heuristic", ["gini", "information_gain"])
def test_the_scale_of_the_weights_does_not_matter(heuristic, factor):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = draw_target(rng, X, 3)
    plain, scaled = (
        candidates_of(X, y, 2, np.full(2000, weight), heuristic=heuristic)
        for weight in (1.0, factor)
    )
    assert plain.questions(plain.greedy[:3]) == scaled.questions(scaled.greedy[:3])


def test_a_leaf_budget_is_spent_where_it_gains_most():
    x = np.arange(8.0)
    y = np.array([0, 0, 1, 1, 100, 100, 120, 120.0])
    candidates = candidates_of(np.c_[x], np.c_[y], 2, max_leaves=3)
    tests = candidates.questions(candidates.start[candidates.start != LEAF])
    assert [test.threshold for test in tests] == [3, 5]


def test_tests_that_a_penalty_prunes_are_no_candidates():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = np.c_[5.0 * (X[:, 0] > 0) + 5 * (X[:, 1] > 1) + rng.normal(size=3000)]
    errors = Values(y, np.ones(3000), "y").node_errors
    free = candidates_of(X, y, 2, errors=errors, max_depth=12)
    charged = candidates_of(X, y, 2, errors=errors, max_depth=64, leaf_penalty=30)
    assert free.splits.n_splits > 300
    assert 7 <= len(charged.start) < 15
    assert charged.splits.n_splits < 30


def test_a_sample_loses_no_value_of_a_column_with_few(monkeypatch):
    monkeypatch.setattr(edges, "SHORT_TABLE_ROWS", 50)
    monkeypatch.setattr(edges, "EDGE_SAMPLE_ROWS", 50)
    X = np.zeros((5000, 2))
    X[:, 0], X[[7, 1234], 0] = np.arange(5000) % 3, [-1, 0.5]
    X[:400, 1] = np.arange(400)
    y = np.arange(5000) % 2
    few = candidates_of(X[:, :1], y, limit=4, max_depth=0)
    assert [test.threshold for test in questions_of(few)] == [-1, 0, 0.5, 1]
    assert few.exhaustive
    many = candidates_of(X[:, 1:], y, limit=8, max_depth=0)
    assert many.splits.n_splits == 8
    assert not many.exhaustive


def test_mostly_zero_columns_of_a_large_table_take_a_few_bits_a_row(monkeypatch):
    monkeypatch.setattr(edges, "LARGE_TABLE_CELLS", 1000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 30)) * (rng.random((1000, 30)) < 0.03)
    X[:5, 0] = np.nan
    y = rng.integers(2, size=1000)
    dense, stored = (candidates_of(t, y, limit=32) for t in (X, sparse.csr_array(X)))
    assert not stored.splits.columns and not stored.exhaustive
    assert 30 <= stored.splits.n_splits <= 4 * 30
    assert questions_of(stored) == questions_of(dense)
    wanted = np.transpose([goes_left(X, test) for test in questions_of(stored)])
    assert_array_equal(stored.splits.unpacked_bits(), wanted)
    assert_array_equal(dense.splits.unpacked_bits(), wanted)


@pytest.mark.parametrize("n_values", [2, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_the_first_tree_is_no_worse_than_either_of_carts(seed, n_values):
    rng = np.random.default_rng(seed)
    X = rng.integers(n_values, size=(1500, 10))
    y = X[:, :5].sum(axis=1) / n_values + rng.normal(size=1500) > 2
    weights = rng.uniform(0.5, 2, 1500)  # So that no splits tie.
    first = DL85Classifier(max_depth=6, min_sup=10, max_error=1e9).fit(X, y, weights)
    assert len(first.history_["error"]) == 1
    for criterion in "gini", "entropy":
        cart = DecisionTreeClassifier(
            criterion=criterion, max_depth=6, min_samples_leaf=10, random_state=0
        )
        error = weights @ (cart.fit(X, y, weights).predict(X) != y)
        assert first.train_error_ <= error + 1e-9
