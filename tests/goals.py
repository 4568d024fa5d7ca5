"""Random problems whose goals tie the leaves together: F1, rates, budgets, monotony.

Each ``check_*`` draws one, and compares a fit with a list of all the trees. Its further
``params`` go to the estimator, and must not change the optimum.
"""

import itertools
from functools import cache

import numpy as np
import oracle
import pandas as pd
import pytest
from oracle import every_split
from skgrove import (
    DemographicParity,
    DiscrepancyRule,
    DL85Classifier,
    DL85Policy,
    DL85Regressor,
    EqualOpportunity,
    GainRule,
    MinRecall,
    PurityRule,
    RestartRule,
    TopKRule,
)

CONSTRAINTS = [MinRecall, DemographicParity, EqualOpportunity]
RULES = [
    {"discrepancy": DiscrepancyRule()},
    {"topk": TopKRule()},
    {"purity": PurityRule()},
    {"gain": GainRule()},
    {"restart": RestartRule(1e-4)},
]


def every_labelling(X, max_depth, is_large):
    """Each tree's predictions, and the fewest leaves that give them."""
    splits, is_large = every_split(X), cache(is_large)

    @cache
    def reachable(rows, depth):
        masks, leaves = [np.array([0, rows])], [np.array([1, 1])]
        for left in {rows & split for split in splits} if depth else ():
            right = rows & ~left
            if is_large(left) and is_large(right):
                (a, m), (b, n) = reachable(left, depth - 1), reachable(right, depth - 1)
                masks.append((a[:, None] | b).ravel())
                leaves.append((m[:, None] + n).ravel())
        masks, leaves = np.concatenate(masks), np.concatenate(leaves)
        order = leaves.argsort()
        masks, firsts = np.unique(masks[order], return_index=True)
        return masks, leaves[order][firsts]

    masks, leaves = reachable((1 << len(X)) - 1, max_depth)
    return masks[:, None] >> np.arange(len(X)) & 1, leaves


def rate(constraint, predicted, y, groups, weights):
    def share(rows):
        return predicted[..., rows] @ weights[rows] / weights[rows].sum()

    if isinstance(constraint, MinRecall):
        return share(y == 1)
    counted = (y == 1) | isinstance(constraint, DemographicParity)
    return abs(share(counted & (groups == 0)) - share(counted & (groups == 1)))


def holds(constraint, rates):
    if isinstance(constraint, MinRecall):
        return rates >= constraint.limit - 1e-11
    return rates <= constraint.limit + 1e-11


def f1_error(predicted, y, weights):
    return (predicted != y) @ weights / ((predicted + y) @ weights)


def random_problem(rng):
    depth = int(rng.choice([0, 1, 2, 2, 3, 3, 3, 4, 4, 5]))
    n_rows = int(rng.integers(6, 40 if depth < 3 else 20 if depth == 3 else 14))
    X = rng.integers(0, rng.choice([2, 2, 3, 5], 4), (n_rows, 4)).astype(float)
    X[rng.random(n_rows) < rng.choice([0, 0.2]), 0] = np.nan
    groups = ((X[:, 1] > 0) ^ (rng.random(n_rows) < 0.2)).astype(int)
    y = (rng.random(n_rows) < 0.25 + 0.4 * groups).astype(int)
    y[:3], groups[:2] = (1, 1, 0), (0, 1)
    weights = [
        np.ones(n_rows),
        np.ones(n_rows),
        rng.integers(1, 5, n_rows) * rng.choice([1, 0.1]),
        rng.lognormal(0, 1, n_rows),
    ][rng.integers(4)]
    options = {
        "max_depth": depth,
        "min_sup": int(rng.choice([1, 1, 2, 3])),
        "max_leaf_nodes": [None, None, None, 2, 3, 4, 5, 6][rng.integers(8)],
        "min_weight_fraction_leaf": float(rng.choice([0, 0, 0.11, 0.23])),
        "shrinkage": float(rng.choice([0, 0, 20])),
        "pos_label": int(rng.random() < 0.7),
        "fast_d2": bool(rng.random() < 0.8),
        "class_weight": [None, None, {0: 1, 1: 3}, {0: 0.7, 1: 1.9}][rng.integers(4)],
    }
    if rng.random() < 0.2:
        options |= RULES[rng.integers(len(RULES))]
    factors = np.array(list((options["class_weight"] or {0: 1, 1: 1}).values()))
    # The checks work with 1 for the positive class; the estimator gets its own labels.
    labels = y if options["pos_label"] else 1 - y
    return X, y, labels, groups, weights, weights * factors[labels], options


def allowed_trees(X, weights, options):
    least = options["min_weight_fraction_leaf"] * weights.sum() * (1 - 1e-9)

    def is_large(rows):
        has_rows = rows.bit_count() >= options["min_sup"]
        return has_rows and weights[oracle.as_numbers(rows)].sum() >= least

    predicted, leaves = every_labelling(X, options["max_depth"], is_large)
    fits = leaves <= (options["max_leaf_nodes"] or np.inf)
    return predicted[fits], leaves[fits]


def flagged(model, X):
    (positive,) = getattr(model, "max_share", None) or [model.pos_label]
    return (model.predict(X) == positive).astype(int)


def check_optimal(model, X, cost_of, least):
    """``cost_of(predicted, leaves)`` is infinite if the constraint is broken."""
    tree, predicted = model.tree_, flagged(model, X)
    cost = cost_of(predicted, tree.n_leaves)
    assert model.status_ == "optimal"
    assert cost == pytest.approx(least, rel=1e-7, abs=1e-12)
    assert model.lower_bound_ == pytest.approx(cost)
    assert model.train_error_ == pytest.approx(cost_of(predicted, 0))
    assert model.history_["error"][-1] == pytest.approx(model.train_error_)
    assert model.history_["lower_bound"].max() <= least * (1 + 1e-7) + 1e-12
    assert tree.max_depth <= model.max_depth
    assert tree.n_leaves <= (model.max_leaf_nodes or np.inf)
    assert tree.n_node_samples.min() >= model.min_sup
    reaches = model.decision_path(X).toarray().astype(bool)
    for node in np.flatnonzero(~tree.is_leaf):
        n_leaves = tree.n_leaves - len(set(model.apply(X)[reaches[:, node]])) + 1
        for label in 0, 1:
            assert (
                cost_of(np.where(reaches[:, node], label, predicted), n_leaves) > cost
            )


def check_path(model, X, labels, weights, cost_of, trees, **params):
    """Each size of the path is the best of that size, and no better size is missing."""
    predicted, leaves = trees
    path = model.size_path(X, labels, weights, **params)
    costs = [cost_of(flagged(each, X), each.get_n_leaves()) for each in path.estimators]
    assert set(path.status) == {"optimal"}
    for size in range(1, leaves.max() + 1):
        least = cost_of(predicted[leaves <= size], leaves[leaves <= size]).min()
        found = costs[np.searchsorted(path.n_leaves, size, "right") - 1]
        assert found == pytest.approx(least, rel=1e-7, abs=1e-12)


def check_rate(rng, kind, with_path=False, **params):
    X, y, labels, groups, weights, error_weights, options = random_problem(rng)
    gap = float(rng.choice([0, 0.01, 0.05, 0.1, 0.25]))
    constraint = kind(1 - gap if kind is MinRecall else gap)
    penalty, costs = float(rng.choice([0, 0, 0, 0.3, 1])), 1 - np.eye(2)
    if rng.random() < 0.4:
        costs = rng.integers(0, 4, (2, 2)) * rng.choice(
            [1, 0.37]
        ) + costs * rng.integers(2)
        options["cost_matrix"] = costs if options["pos_label"] else costs[::-1, ::-1]

    def cost_of(predicted, leaves):
        cost = costs[y, predicted] @ error_weights + penalty * leaves
        rates = rate(constraint, predicted, y, groups, weights)
        return np.where(holds(constraint, rates), cost, np.inf)

    model = DL85Classifier(constraint=constraint, leaf_penalty=penalty, **options)
    given = {"sensitive_features": None if kind is MinRecall else groups}
    model.set_params(**params).fit(X, labels, weights, **given)
    trees = allowed_trees(X, error_weights, options)
    check_optimal(model, X, cost_of, cost_of(*trees).min())
    reached = rate(constraint, flagged(model, X), y, groups, weights)
    assert model.train_rate_ == pytest.approx(reached)
    if with_path:
        check_path(model, X, labels, weights, cost_of, trees, **given)
    return model


def check_budget(rng, with_path=False, **params):
    X, y, _, _, weights, _, options = random_problem(rng)
    rewards = rng.normal(size=(len(X), 2)) + np.outer(y, [0, 1])
    rewards = [rewards, np.rint(2 * rewards), 1e6 + np.rint(rewards) / 7][
        rng.integers(3)
    ]
    regrets = rewards.max(axis=1, keepdims=True) - rewards
    share = float(rng.choice([0, 0.1, 0.2, 0.25, 0.5, 0.9]))
    penalty, action = float(rng.choice([0, 0, 0.3, 1])), options.pop("pos_label")

    def cost_of(predicted, leaves):
        cost = regrets[np.arange(len(X)), predicted] @ weights + penalty * leaves
        is_within = predicted @ weights / weights.sum() <= share + 1e-11
        return np.where(is_within, cost, np.inf)

    trees = allowed_trees(X, weights, options | {"min_weight_fraction_leaf": 0})
    del options["class_weight"], options["min_weight_fraction_leaf"]
    model = DL85Policy(max_share={action: share}, leaf_penalty=penalty, **options)
    given = rewards if action else rewards[:, ::-1]
    model.set_params(**params).fit(X, given, weights)
    check_optimal(model, X, cost_of, cost_of(*trees).min())
    if with_path:
        check_path(model, X, given, weights, cost_of, trees)
    return model


def check_f1(rng, with_path=False, **params):
    X, y, labels, _, weights, error_weights, options = random_problem(rng)
    penalty = float(rng.choice([0, 0, 0.005, 0.02, 0.06]))

    def cost_of(predicted, leaves):
        return f1_error(predicted, y, error_weights) + penalty * leaves

    model = DL85Classifier(criterion="f1", leaf_penalty=penalty, **options)
    model.set_params(**params).fit(X, labels, weights)
    trees = allowed_trees(X, error_weights, options)
    check_optimal(model, X, cost_of, cost_of(*trees).min())
    if with_path:
        check_path(model, X, labels, weights, cost_of, trees)
    return model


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


def check_monotone(rng, **params):
    seed = int(rng.integers(60))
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
    if rng.random() < 0.4:
        model.set_params(**RULES[rng.integers(len(RULES))])
    model.set_params(**params).fit(X, y, weights)
    expected = best_monotone(X, y, weights, error, signs, *options.values(), mean)
    assert model.status_ == "optimal"
    assert model.lower_bound_ == pytest.approx(expected)
    axes = [np.append(np.arange(-1, n + 0.1, 0.25), np.nan) for n in sizes]
    assert predicts_monotonely(model, axes, signs)
    return model
