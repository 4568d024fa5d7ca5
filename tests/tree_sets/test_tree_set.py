"""Sets of near-optimal trees at their limits, and as users handle them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from skgrove import DL85Classifier, DL85Regressor, TopKRule
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.tree_sets.building import SetBuilder
from sklearn.exceptions import ConvergenceWarning


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(200) < 0.1, np.nan, rng.normal(size=200)),
            "colour": rng.choice(["red", "green", "blue"], 200),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 9, 200), "D"),
            "flag": rng.random(200) < 0.5,
        }
    )
    return X, (X["size"] > 0) + 1.0 * (X["colour"] == "red") + rng.poisson(1, 200)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_the_first_tree_of_a_raw_table_is_a_fit(table, criterion):
    X, y = table
    model = DL85Regressor(
        max_depth=2, max_thresholds=3, criterion=criterion, shrinkage=9
    )
    trees = pickle.loads(pickle.dumps(model.near_optimal_trees(X, y, tolerance=0.04)))
    assert not hasattr(model, "tree_") and trees.count > 1
    assert trees[0].objective_ == pytest.approx(model.fit(X, y).train_error_)
    predictions = [tree.predict(X) for tree in trees]
    expected = np.min(predictions, axis=0), np.max(predictions, axis=0)
    np.testing.assert_allclose(trees.prediction_range(X), expected)
    assert trees[-1].to_text() == list(trees)[-1].to_text()
    assert trees[::-1][0].to_text() == trees[-1].to_text()
    assert all("colour" not in tree.to_text() for tree in trees.without("colour"))


def test_a_pickle_holds_nothing_by_row():
    sizes = []
    for n_rows in 400, 4000:
        X = np.arange(n_rows)[:, None] % [2, 4] // [1, 2]
        model = DL85Classifier(shrinkage=1, cost_matrix=[[0, 2], [1, 0]])
        sizes.append(len(pickle.dumps(model.near_optimal_trees(X, X[:, 0]))))
    assert sizes[1] < sizes[0] + 200


def test_a_count_beyond_doubles_is_exact():
    # Parity needs every bit on every path, and each bit has five equal columns.
    bits = np.arange(32)[:, None] >> np.arange(5) & 1
    X, y = np.tile(bits, 5), bits.sum(axis=1) % 2
    trees, expected = DL85Classifier(max_depth=5).near_optimal_trees(X, y), 1
    for depth in range(1, 6):
        expected = 5 * depth * expected**2
    assert trees.count == expected > 2**64
    for tree in trees[0], trees[expected // 3], trees[-1], *trees.sample(2, 0):
        assert tree.status_ == "optimal" and tree.score(X, y) == 1
    with pytest.raises(IndexError):
        trees[expected]


def test_short_memory_gives_a_narrower_set(table):
    X, y = table
    model = DL85Regressor(max_thresholds=8, max_memory=4)
    with pytest.warns(ConvergenceWarning, match="max_memory=4"):
        trees = model.near_optimal_trees(X, y, tolerance=0.5)
    assert not trees.complete and trees.max_objective < 1.5 * trees.optimum
    model.set_params(max_memory=500)
    whole = model.near_optimal_trees(X, y, max_objective=trees.max_objective)
    assert whole.complete and whole.count == trees.count > 0


def test_short_time_gives_a_narrower_set(table, monkeypatch):
    def collect_if_narrow(self, explored, check_clock, collect=SetBuilder.collect):
        if explored.bound > 0.95 * 1.3 * optimum:
            raise OutOfTime()
        collect(self, explored, check_clock)

    optimum = DL85Regressor(max_depth=1).fit(*table).train_error_
    monkeypatch.setattr(SetBuilder, "collect", collect_if_narrow)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        trees = DL85Regressor(max_depth=1).near_optimal_trees(*table, tolerance=0.3)
    assert not trees.complete
    assert trees.max_objective == pytest.approx((1 + 0.3 * 3 / 4) * trees.optimum)


def test_no_time_gives_one_unproven_tree(table):
    with pytest.warns(ConvergenceWarning, match="best tree that was found"):
        trees = DL85Regressor(max_depth=5, max_time=1e-9).near_optimal_trees(*table)
    assert (trees.count, trees.complete, trees.optimum) == (1, False, None)
    tree = pickle.loads(pickle.dumps(trees))[0]
    assert tree.status_ == "time_limit"
    errors = tree.predict(table[0]) - table[1]
    assert tree.objective_ == pytest.approx(np.square(errors).sum())


def test_a_bound_below_the_optimum_gives_an_empty_set(table):
    trees = DL85Regressor(max_depth=1).near_optimal_trees(*table, max_objective=1)
    assert trees.complete and trees.count == 0 and list(trees) == list(trees[:3]) == []
    assert repr(trees) == "TreeSet(0 trees, bound 1, complete)"
    with pytest.raises(ValueError, match="empty"):
        trees.sample(1)


def test_an_outlier_does_not_blur_the_set():
    X, y = np.arange(4.0)[:, None], [0, 1, 1.5, 1e12]
    trees = DL85Regressor(max_depth=2).near_optimal_trees(X, y, max_objective=0.6)
    assert [tree.objective_ for tree in trees] == pytest.approx(
        [0, 0.125, 0.125, 0.5, 0.5]
    )


@pytest.mark.parametrize("scale", [1e-30, 1])
def test_extreme_bounds(scale):
    X, y = [[0], [1], [2]], scale * np.array([0, 1, 3])
    model = DL85Regressor(max_depth=None)
    trees = model.near_optimal_trees(X, y, max_objective=1e300)
    objectives = [tree.objective_ / scale**2 for tree in trees]
    assert objectives == pytest.approx([0, 0, 0.5, 2, 14 / 3])
    assert model.near_optimal_trees(X, y).count == 2


def test_the_plot_shows_the_usage(table):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    trees = DL85Regressor(max_depth=1).near_optimal_trees(*table, tolerance=0.2)
    widths = [bar.get_width() for bar in trees.plot(axes).patches]
    assert widths == pytest.approx(sorted(100 * trees.feature_usage())[::-1])


def test_a_damaged_pickle_is_refused(table):
    trees = DL85Regressor(max_depth=1).near_optimal_trees(*table)
    trees._contents.graph.left[-1] = 10**6
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(trees))


@pytest.mark.parametrize(
    ("parameters", "arguments", "words"),
    [
        ({"topk": TopKRule()}, {}, "with topk"),
        ({"max_error": 3}, {}, "with max_error"),
        ({"monotonic_cst": {"size": 1}}, {}, "with monotonic_cst"),
        ({}, {"tolerance": -1}, "tolerance must"),
        ({}, {"max_objective": np.inf}, "max_objective must"),
        ({}, {"redundant": "no"}, "redundant must"),
    ],
)
def test_bad_arguments_are_refused(table, parameters, arguments, words):
    with pytest.raises(ValueError, match=words):
        DL85Regressor(**parameters).near_optimal_trees(*table, **arguments)
