"""Monotone trees against exhaustive search, and on inputs that training never saw."""

import itertools
import pickle
from functools import cache

import numpy as np
import oracle
import pandas as pd
import pytest
from skgrove import DL85Classifier, DL85ClassifierCV, DL85Regressor, TopKRule
from sklearn.exceptions import ConvergenceWarning


def best_monotone(X, y, weights, error, signs, depth, leaves, min_sup, penalty, value):
    """The least objective of all trees, each checked on every cell of the grid."""
    axes = [np.unique(column) for column in X.T]
    grid = np.array(list(itertools.product(*axes)))
    both = np.vstack([X, grid])
    splits, training = oracle.every_split(both), (1 << len(X)) - 1

    @cache
    def leaf(cells):
        rows = oracle.as_numbers(cells & training)
        on_grid = oracle.as_numbers(cells >> len(X))
        return error(rows) + penalty, value(y[rows], weights[rows]), on_grid

    @cache
    def trees(cells, depth):
        found = [(leaf(cells)[0], (cells,))]
        for left in {cells & split for split in splits} if depth else ():
            sides = left, cells & ~left
            if min((side & training).bit_count() for side in sides) >= min_sup:
                pairs = itertools.product(*(trees(side, depth - 1) for side in sides))
                found += [(a[0] + b[0], a[1] + b[1]) for a, b in pairs]
        return found

    values = np.empty(len(grid))
    for cost, parts in sorted(trees((1 << len(both)) - 1, depth)):
        if len(parts) > (leaves or len(parts)):
            continue
        for part in parts:
            values[leaf(part)[2]] = leaf(part)[1]
        if is_monotone(values.reshape([len(a) for a in axes]), axes, signs, 1e-12):
            return cost


def is_monotone(values, axes, signs, noise=0.0):
    for axis, sign in enumerate(signs):
        known = values.compress(~pd.isna(axes[axis]), axis)
        if (sign * np.diff(known, axis=axis) < -noise).any():
            return False
    return True


def predicts_monotonely(model, axes, signs, frame=None):
    grid = pd.DataFrame(itertools.product(*axes))
    grid = grid.to_numpy() if frame is None else grid.set_axis(frame.columns, axis=1)
    is_regressor = isinstance(model, DL85Regressor)
    values = model.predict(grid) if is_regressor else model.predict_proba(grid)[:, 1]
    return is_monotone(values.reshape([len(a) for a in axes]), axes, signs)


def mean(y, weights):
    return np.average(y, weights=weights)


@pytest.mark.parametrize("seed", range(36))
def test_the_tree_is_the_best_monotone_one(seed):
    rng = np.random.default_rng(seed)
    n_rows, depth = int(rng.integers(12, 70)), (2, 3, 3, 1)[seed // 3 % 4]
    sizes = (3, 2, 2) if depth == 3 else (5, 4, 3)
    X = np.column_stack([rng.integers(0, n, n_rows) for n in sizes]).astype(float)
    if seed % 5 == 0:
        X[rng.random(n_rows) < 0.2, rng.integers(1, 3)] = np.nan
    signs = [1, *rng.integers(-1, 2, 2)]
    weights = rng.random(n_rows) + 0.1 if seed % 2 else np.ones(n_rows)
    options = {
        "max_depth": depth,
        "max_leaf_nodes": (None, None, 3, 5)[rng.integers(4)],
        "min_sup": int(rng.choice([1, 1, 3])),
        "leaf_penalty": float(rng.choice([0, 0, 0.2])),
    }
    y = rng.normal(size=n_rows) + 0.4 * X[:, 0]
    if seed % 3 == 0:
        model, error = DL85Regressor(), oracle.scatter(y, weights, 2)
    else:
        y, criterion = (
            (y > 0.4).astype(int),
            ("misclassification", "gini")[seed % 3 - 1],
        )
        model = DL85Classifier(criterion=criterion)
        error = getattr(oracle, criterion)(y, weights)
    model.set_params(monotonic_cst=signs, shrinkage=seed % 4 * 10, **options)
    model.fit(X, y, weights)
    expected = best_monotone(X, y, weights, error, signs, *options.values(), mean)
    assert model.status_ == "optimal"
    assert model.lower_bound_ == pytest.approx(expected)
    axes = [np.append(np.arange(-1, n + 0.1, 0.25), np.nan) for n in sizes]
    assert predicts_monotonely(model, axes, signs)


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "amount": rng.normal(size=300).round(2),
            "grade": pd.Categorical(rng.choice(list("CBAD"), 300), list("DCBA"), True),
            "home": rng.choice(["own", "rent", "other"], 300),
            "age": np.where(rng.random(300) < 0.2, np.nan, rng.integers(20, 70, 300)),
        }
    )
    risk = np.sin(2 * X["amount"]) - X["grade"].cat.codes % 3 + (X["home"] == "rent")
    axes = [
        np.append(np.linspace(-3, 3, 61), np.nan),
        np.array([*"DCBA", None]),
        np.array(["own", "rent", "other", "boat", None]),
        np.append(np.arange(18.0, 72, 3), np.nan),
    ]
    return X, (risk + rng.normal(size=300)).to_numpy(), axes


SIGNS = {"amount": 1, "grade": -1, "home": 0, "age": 1}


@pytest.mark.parametrize("shrinkage", [0, 40])
@pytest.mark.parametrize("max_time", [1e-9, 0.2])
def test_a_stopped_tree_is_monotone_on_a_raw_table(loans, shrinkage, max_time):
    X, y, axes = loans
    model = DL85Regressor(
        max_depth=7, monotonic_cst=SIGNS, shrinkage=shrinkage, max_time=max_time
    )
    with pytest.warns(ConvergenceWarning):
        model.fit(X, y)
    assert model.status_ == "time_limit" and model.lower_bound_ < model.train_error_
    model = pickle.loads(pickle.dumps(model))
    assert predicts_monotonely(model, axes, SIGNS.values(), X)


def test_shrinkage_that_breaks_the_order_is_mended():
    # The two rare leaves are in order, but are drawn to parents that are not.
    cells = [[0, 0], [0, 1], [1, 1], [1, 0]]
    X, y, weights = np.array(cells), np.array([0, 10, 11, 1]), np.array([1, 30, 1, 30])
    model = DL85Regressor(max_depth=2, shrinkage=100, heuristic="none")
    axes = [np.arange(2), np.arange(2)]
    assert not predicts_monotonely(model.fit(X, y, weights), axes, [1, 0])
    model.set_params(monotonic_cst=[1, 0]).fit(X, y, weights)
    assert model.train_error_ == 0
    assert predicts_monotonely(model, axes, [1, 0])


def test_each_size_of_a_path_is_that_of_a_fit(loans):
    X, y, _ = loans
    X = X.assign(amount=X["amount"].round(), age=X["age"] // 20)
    model = DL85Regressor(max_leaf_nodes=5, max_thresholds=None, monotonic_cst=SIGNS)
    path = model.size_path(X, y)
    assert set(path.status) == {"optimal"} and len(path.n_leaves) > 3
    for size, error in zip(path.n_leaves, path.errors, strict=True):
        model.set_params(max_leaf_nodes=size).fit(X, y)
        assert model.train_error_ == pytest.approx(error)


def test_cross_validation_takes_the_constraint(loans):
    X, y, axes = loans
    model = DL85ClassifierCV(cv=2, max_leaf_nodes=6, monotonic_cst=SIGNS).fit(
        X, y > -0.5
    )
    assert model.best_estimator_.get_n_leaves() > 1
    assert predicts_monotonely(model, axes, SIGNS.values(), X)


def test_an_outlier_does_not_blur_the_proof():
    X, y = np.arange(8.0)[:, None], np.array([0, 0.2, 3, 1, 1.1, 5, 5.2, 1e12])
    model = DL85Regressor(monotonic_cst=[1]).fit(X, y)
    assert model.status_ == "optimal"
    assert model.train_error_ == pytest.approx(3 * np.var([3, 1, 1.1]))


def test_a_warm_start_resumes_and_reports(loans):
    X, y, _ = loans
    model = DL85Regressor(max_depth=2, monotonic_cst=np.array([1, -1, 0, 1]))
    expected, heard = model.fit(X, y).train_error_, []
    model.set_params(warm_start=True, max_error=0.9 * y.var() * 300).fit(X, y)
    assert model.status_ == "error_bound_reached"
    model.set_params(max_error=None).fit_anytime(X, y, lambda e, *_: heard.append(e))
    assert model.train_error_ == expected == pytest.approx(heard[-1])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"monotonic_cst": {"home": 1}}, "'home', a category with no order"),
        ({"monotonic_cst": {"salary": 1}}, "'salary', which is not a column"),
        ({"monotonic_cst": [1, 0]}, "each of the 4 columns"),
        ({"monotonic_cst": [2, 0, 0, 0]}, "only -1, 0 and 1"),
        ({"monotonic_cst": SIGNS, "topk": TopKRule()}, "with topk"),
        ({"monotonic_cst": SIGNS, "error_function": min}, "with error_function"),
        ({"monotonic_cst": SIGNS}, "two classes, but y has 3"),
    ],
)
def test_bad_constraints_are_refused(loans, options, words):
    y = np.arange(300) % (3 if "classes" in words else 2)
    with pytest.raises(ValueError, match=words):
        DL85Classifier(**options).fit(loans[0], y)
