"""Sets of levels, ordered categories and identifiers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier, DL85Regressor


def names(codes):
    return pd.DataFrame({"x": [None if code < 0 else f"n{code}" for code in codes]})


def leaf_error(y, weights, is_regression):
    if is_regression:
        return weights @ np.square(y - np.average(y, weights=weights))
    return min(weights @ y, weights @ (1 - y))


def least_error(masks, y, weights, is_regression):
    return min(
        sum(leaf_error(y[side], weights[side], is_regression) for side in (m, ~m))
        for m in masks
        if m.any() and not m.all()
    )


@pytest.mark.parametrize("is_regression", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_depth_one_finds_the_best_of_all_sets(seed, is_regression):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-(seed % 2), 8, 60)
    y = rng.normal(size=60) if is_regression else rng.integers(2, size=60)
    weights = rng.uniform(0.1, 2, 60)
    model = (DL85Regressor if is_regression else DL85Classifier)(
        max_depth=1, max_thresholds=2
    ).fit(names(codes), y, weights)
    masks = (bits >> (codes + 1) & 1 == 1 for bits in range(2**8))
    assert model.train_error_ == pytest.approx(
        least_error(masks, y, weights, is_regression)
    )
    assert not model.exhaustive_splits_


@pytest.mark.parametrize("max_depth", [1, 2])
def test_hundreds_of_levels_each_go_with_their_majority(max_depth):
    rng = np.random.default_rng(0)
    codes = rng.integers(300, size=4000)
    y = (rng.random(4000) < rng.random(300)[codes] ** 2).astype(int)
    ones, counts = np.bincount(codes, y), np.bincount(codes)
    model = DL85Classifier(max_depth=max_depth).fit(names(codes), y)
    assert model.train_error_ == np.minimum(ones, counts - ones).sum()
    assert (model.predict(names(codes)) != y).sum() == model.train_error_


def greedy_error(X, y, depth):
    """Of the tree that sorts each column's levels by their means at each node."""
    weights = np.ones(len(y))
    masks = []
    for x in X.T if depth else ():
        order = sorted(set(x), key=lambda level: y[x == level].mean())
        masks += [np.isin(x, order[:size]) for size in range(1, len(order))]
    if not masks:
        return leaf_error(y, weights, True)
    best = min(masks, key=lambda mask: least_error([mask], y, weights, True))
    return sum(greedy_error(X[side], y[side], depth - 1) for side in (best, ~best))


@pytest.mark.parametrize("seed", range(3))
def test_a_search_is_no_worse_than_sorting_the_levels_at_each_node(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [12, 20], (400, 2))
    y = rng.normal(size=(12, 20))[X[:, 0], X[:, 1]] + rng.normal(size=400)
    model = DL85Regressor(categorical_features=[0, 1]).fit(X, y)
    assert model.train_error_ <= greedy_error(X, y, 3) * (1 + 1e-9)


def test_three_classes_get_sets_too():
    codes = np.arange(300) % 30
    model = DL85Classifier(max_depth=2).fit(names(codes), codes % 3)
    assert model.train_error_ == 0


def test_a_set_names_its_smaller_side_and_unseen_levels_go_with_the_rest():
    codes = np.arange(100) % 10
    for special in 0, 1:
        y = np.where(np.isin(codes, [2, 5, 7]), special, 1 - special)
        model = DL85Classifier(max_depth=1).fit(names(codes), y)
        assert_array_equal(np.flatnonzero(model.tree_.level_goes_left), [2, 5, 7])
        assert model.predict(names([99])) == [1 - special]


@pytest.mark.parametrize("n_levels", [4, 40])
@pytest.mark.parametrize("missing_side", [0, 1])
def test_an_ordered_category_is_cut_by_its_order(n_levels, missing_side):
    levels = [f"g{k}" for k in np.random.default_rng(0).permutation(n_levels)]
    codes = np.repeat(np.arange(-1, n_levels), 3)
    codes = codes[codes != 0]  # The lowest level is declared, but never seen.
    y = np.where(codes < 0, missing_side, codes >= n_levels - 1)

    def frame(codes):
        return pd.DataFrame({"grade": pd.Categorical.from_codes(codes, levels, True)})

    model = DL85Classifier(max_depth=1).fit(frame(codes), y)
    assert_array_equal(model.predict(frame(codes)), y)
    assert_array_equal(
        model.tree_.level_goes_left, np.arange(n_levels + 1) < n_levels - 1
    )
    assert f"grade <= '{levels[-2]}'" in model.to_text()
    assert model.exhaustive_splits_ is (n_levels == 4)


def test_an_ordered_category_gets_sets_too():
    codes = np.arange(100) % 10
    X = pd.DataFrame({"x": pd.Categorical(codes, ordered=True)})
    assert DL85Classifier(max_depth=1).fit(X, codes % 2).train_error_ == 0


@pytest.mark.parametrize("rows_each", [1, 2, 4])
@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Regressor])
def test_identifiers_do_not_change_the_tree(estimator, rows_each):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    y = X["a"] + rng.normal(size=600) > 0
    plain = estimator(max_depth=2).fit(X, y)
    X["id"] = names(rng.permutation(600) // rows_each)
    model = estimator(max_depth=2).fit(X, y)
    assert model.to_text() == plain.to_text()
    assert not model.exhaustive_splits_


def test_common_levels_among_identifiers_still_form_sets():
    codes = np.append(np.arange(600) % 10, np.arange(10, 400))
    y = np.isin(codes, [0, 1, 2, 3, 4, 5, 6])
    model = DL85Classifier(max_depth=1).fit(names(codes), y)
    assert model.train_error_ == 0
    assert not model.predict(names([999]))


def test_a_few_rare_levels_are_no_identifiers():
    codes = np.append(np.arange(24) % 12, 12)
    assert DL85Classifier(max_depth=1).fit(names(codes), codes == 12).train_error_ == 0


def justified(X, y, **options):
    return DL85Regressor(level_sets="justified", **options).fit(X, y)


@pytest.mark.parametrize("seed", range(5))
def test_many_levels_of_noise_justify_no_set(seed):
    rng = np.random.default_rng(seed)
    X = names(rng.integers(40, size=2000)).assign(a=rng.normal(size=2000))
    y = 0.2 * X["a"] + rng.normal(size=2000)
    assert 0 in DL85Regressor(max_depth=2).fit(X, y).tree_.feature
    assert 0 not in justified(X, y, max_depth=2).tree_.feature


@pytest.mark.parametrize("sign", [1, -1])
def test_a_real_effect_justifies_its_set_at_any_node(sign):
    rng = np.random.default_rng(0)
    codes, side = rng.integers(40, size=4000), rng.integers(2, size=4000)
    y = np.where(side, 5 + np.isin(codes, [3, 9]), np.isin(codes, [5, 6, 20]))
    X = names(codes).assign(side=side)
    text = justified(X, sign * y + rng.normal(0, 0.5, 4000), max_depth=2).to_text()
    assert "x in {'n3', 'n9'}" in text and "x in {'n20', 'n5', 'n6'}" in text


def test_a_justified_set_is_short():
    rng = np.random.default_rng(0)
    codes = rng.integers(200, size=20_000)
    tree = justified(names(codes), rng.normal(size=200)[codes]).tree_
    sizes = [side.sum() for side in np.split(tree.level_goes_left, tree.level_offsets)]
    assert max(sizes) == 12


def test_with_justified_sets_an_order_is_only_cut():
    codes = np.arange(500) % 10
    X = pd.DataFrame({"x": pd.Categorical(codes, ordered=True)})
    tree = justified(X, codes % 2 + codes / 10).tree_
    sides = tree.level_goes_left.reshape(-1, 11).astype(int)
    assert len(sides) == 7 and (np.diff(sides) <= 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_category_that_repeats_a_number_offers_no_set(seed):
    rng = np.random.default_rng(seed)
    rate = rng.random(3000)
    X = pd.DataFrame({"rate": rate, "grade": [f"g{int(20 * x)}" for x in rate]})
    model = DL85Regressor(max_depth=2, level_sets="justified")
    assert "grade in" not in model.fit(X, rate + rng.normal(size=3000)).to_text()
