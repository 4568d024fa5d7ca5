"""Random steered problems, and exhaustive search for their optima.

Each ``check_*`` draws one and compares a fit with it. Its further ``params`` go to the
estimator, and must not change the optimum.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import oracle
import pandas as pd
import pytest
from goals import f1_error, holds, is_monotone, predicts_monotonely, rate
from search.problems import RULES, SWITCHES, draw_rules, draw_weights, pick
from search.problems import unruly_row_error as unruly
from skgrove import (
    DemographicParity,
    DL85Classifier,
    DL85Cluster,
    DL85Policy,
    DL85Regressor,
    MinRecall,
)

LOSSES = (
    "misclassification",
    "gini",
    "log_loss",
    "cost_matrix",
    "squared_error",
    "quantile",
    "poisson",
    "policy",
    "distance",
    "user_rows",
)


def splits_of(column):
    """Every test of one column, as the set of rows that it sends left."""
    if column.dtype != "category":
        return oracle.every_split(column.to_numpy()[:, None])
    levels = column.cat.categories
    return [
        oracle.as_set(column.isin(chosen))
        for size in range(1, len(levels))
        for chosen in itertools.combinations(levels, size)
    ]


@dataclass
class Request:
    """A table and the three parameters. Rows beyond the weights are not fitted."""

    X: pd.DataFrame
    weights: np.ndarray
    forced_splits: dict | None
    interaction_cst: object
    feature_costs: dict | None

    def __post_init__(self):
        self.splits = {name: splits_of(column) for name, column in self.X.items()}

    @property
    def params(self):
        names = "forced_splits", "interaction_cst", "feature_costs"
        return {name: getattr(self, name) for name in names}

    def may_share(self, used):
        given = self.interaction_cst
        if given is None or isinstance(given, str):
            return len(used) <= {"pairwise": 2, "no_interactions": 1}.get(given, 99)
        rest = set(self.X).difference(*given)
        return any(used <= set(group) for group in (*given, rest))

    def forced_tests(self, forced):
        column = self.X[forced["column"]]
        if "levels" in forced:
            return [oracle.as_set(column.isin(forced["levels"]))]
        if "threshold" in forced:
            below = oracle.as_set(column <= forced["threshold"])
            divides = 0 < below.bit_count() < column.count()
            return [below, below | oracle.as_set(column.isna())] if divides else []
        return self.splits[forced["column"]]

    def forced_at(self, route):
        forced = self.forced_splits
        for side in route:
            forced = forced and forced.get(side)
        return forced

    def choices(self, rows, used, route, min_sup):
        """Each allowed test's fee, and its sides as (rows, used, route)."""
        forced, training = self.forced_at(route), oracle.as_set(self.weights > 0)
        weight = self.weights[oracle.as_numbers(rows & training)].sum()
        for name in [forced["column"]] if forced else self.X:
            cost = 0 if name in used else (self.feature_costs or {}).get(name, 0)
            tests = self.forced_tests(forced) if forced else self.splits[name]
            below = used | {name}
            for left in (
                {rows & test for test in tests} if self.may_share(below) else ()
            ):
                sides = {"left": left, "right": rows & ~left}
                if (
                    min((own & training).bit_count() for own in sides.values())
                    >= min_sup
                ):
                    yield (
                        cost * weight,
                        *(
                            (own, below, (*route, side) if forced else route)
                            for side, own in sides.items()
                        ),
                    )

    def optimum(self, error, max_depth, max_leaf_nodes, min_sup, leaf_penalty):
        leaf = cache(lambda rows: error(oracle.as_numbers(rows)) + leaf_penalty)

        @cache
        def best(rows, used, route, depth, leaves):
            cost = math.inf if self.forced_at(route) else leaf(rows)
            shares = [(k, leaves - k) for k in range(1, leaves)] or [(0, 0)][
                : not leaves
            ]
            for fee, left, right in (
                self.choices(rows, used, route, min_sup) if depth else ()
            ):
                for a, b in shares:
                    both = best(*left, depth - 1, a) + best(*right, depth - 1, b)
                    cost = min(cost, fee + both)
            return cost

        root = oracle.as_set(self.weights > 0)
        return best(root, frozenset(), (), max_depth, max_leaf_nodes or 0)

    def fees_of(self, model):
        """What the rows pay in a fitted tree, after checking that it obeys."""
        tree, X = model.tree_, self.X[: len(self.weights)]
        reaches = model.decision_path(X).toarray().astype(bool)
        training = oracle.as_set(self.weights > 0)

        def walk(node, used, forced):
            if tree.is_leaf[node]:
                assert not forced
                assert self.may_share(used)
                price = sum((self.feature_costs or {}).get(name, 0) for name in used)
                return price * self.weights[reaches[:, node]].sum()
            name, children = (
                X.columns[tree.feature[node]],
                (node + 1, tree.children_right[node]),
            )
            if forced:
                rows, left = (
                    oracle.as_set(reaches[:, k]) & training for k in (node, node + 1)
                )
                assert name == forced["column"]
                assert left in {rows & test for test in self.forced_tests(forced)}
                # Below a like split, a threshold may set only the missing values apart.
                if "threshold" in forced:
                    assert tree.threshold[node] in (forced["threshold"], np.inf)
            return sum(
                walk(child, used | {name}, forced and forced.get(side))
                for child, side in zip(children, ("left", "right"), strict=True)
            )

        return walk(0, frozenset(), self.forced_splits)


def draw_table(rng, n_rows, sizes):
    """Numbers with gaps, often a category, and often a copy of a column."""
    X = pd.DataFrame(
        {
            name: rng.permutation(np.arange(n_rows) % size).astype(float)
            for name, size in zip("abcd", sizes, strict=False)
        }
    )
    if rng.random() < 0.3:
        X.loc[rng.random(n_rows) < 0.2, "b"] = np.nan
    if "d" in X and rng.random() < 0.4:
        X["d"] = pd.Categorical(
            rng.permutation(np.array(list("xyz"))[np.arange(n_rows) % 3])
        )
    if rng.random() < 0.3:
        X["c"] = X["a"]
    return X


def draw_forced(rng, X, depth):
    if depth == 0 or rng.random() < 0.5:
        return None
    name = pick(rng, list(X))
    forced = {"column": name}
    if rng.random() < 0.6 and X[name].dtype == "category":
        forced["levels"] = pick(rng, (["x"], ["y"], ["y", "z"]))
    elif rng.random() < 0.6 and X[name].dtype != "category":
        forced["threshold"] = rng.integers(X[name].max()) + pick(rng, (0, 0.3))
    return forced | {side: draw_forced(rng, X, depth - 1) for side in ("left", "right")}


def draw_request(rng, X, weights, depth, error_per_weight):
    groups = [
        [name for name in X if rng.random() < 0.55] for _ in range(rng.integers(1, 4))
    ]
    costs = {
        name: error_per_weight * pick(rng, (0, 0, 0.01, 0.05, 0.15, 2)) for name in X
    }
    return Request(
        X,
        weights,
        draw_forced(rng, X, min(depth, 2)),
        pick(rng, (None, None, groups, groups, groups, "pairwise", "no_interactions")),
        pick(rng, (None, costs, costs)),
    )


def draw_task(rng, loss, X, weights):
    """An estimator, its target, and the oracle's error."""
    signal = X["a"].to_numpy() * (X["b"].to_numpy() > 0) + rng.normal(size=len(X))
    labels = np.digitize(signal, np.quantile(signal, pick(rng, ([0.5], [0.3, 0.7]))))
    if loss in ("misclassification", "gini", "log_loss"):
        return (
            DL85Classifier(criterion=loss),
            labels,
            getattr(oracle, loss)(labels, weights),
        )
    if loss == "cost_matrix":
        size = labels.max() + 1
        matrix = rng.integers(1, 5, (size, size)) * (1 - np.eye(size))
        return (
            DL85Classifier(cost_matrix=matrix),
            labels,
            oracle.least_cost(matrix[labels], weights),
        )
    if loss == "user_rows":
        model = DL85Classifier(error_function=unruly, error_function_input="indices")
        return model, labels, lambda rows: unruly(rows.tolist())[0]
    if loss == "quantile":
        model = DL85Regressor(criterion=loss, quantile=0.3)
        return model, signal, oracle.pinball(signal, weights, 0.3)
    if loss == "poisson":
        error = oracle.poisson(labels, np.ones(len(X)), weights, True)
        return DL85Regressor(criterion=loss), labels, error
    if loss == "policy":
        rewards = np.column_stack([signal, rng.normal(size=(len(X), 2))])
        regrets = rewards.max(axis=1, keepdims=True) - rewards
        return DL85Policy(), rewards, oracle.least_cost(regrets, weights)
    if loss == "distance":
        return (
            DL85Cluster(criterion=loss),
            signal[:, None],
            oracle.scatter(signal, weights, 1),
        )
    return DL85Regressor(), signal, oracle.scatter(signal, weights, 2)


def draw_limits(rng, depth, root_error):
    return {
        "max_depth": depth,
        "max_leaf_nodes": pick(rng, (None, None, min(rng.integers(3, 7), 2**depth))),
        "min_sup": pick(rng, (1, 1, 2, 3)),
        "leaf_penalty": root_error * pick(rng, (0, 0, 0, 0.02, 0.1, 0.6, 3)),
    }


def draw_options(rng):
    options = {switch: bool(rng.random() < 0.75) for switch in SWITCHES}
    rules = draw_rules(rng, [name for name in RULES if rng.random() < 0.08])
    return options | rules | {"n_jobs": pick(rng, (1, 1, 1, 2)), "max_thresholds": None}


def check_steered(rng, loss, with_path=False, **params):
    depth = pick(rng, (1, 2, 3, 3, 4, 5))
    X = draw_table(rng, int(rng.integers(10, 40 if depth < 4 else 20)), (6, 3, 2, 2))
    weights = draw_weights(rng, pick(rng, ("none", "none", "real")), X)
    weights = weights * pick(rng, (1, 1, rng.integers(1, 4, len(X))))
    model, y, error = draw_task(rng, loss, X, weights)
    root_error = error(np.arange(len(X)))
    request = draw_request(rng, X, weights, depth, root_error / weights.sum())
    limits = draw_limits(rng, depth, root_error)
    expected = request.optimum(error, **limits)

    own, data = limits.copy(), {"y": y, "sample_weight": weights}
    if loss == "distance":
        own["n_clusters"], data["X_error"] = own.pop("max_leaf_nodes"), data.pop("y")
    model.set_params(**own | request.params | draw_options(rng) | params)
    if expected == math.inf:
        with pytest.raises(ValueError, match="forced_splits"):
            model.fit(X, **data)
        return

    def objective(fitted):
        leaves = fitted.apply(X)
        groups = [np.flatnonzero(leaves == leaf) for leaf in np.unique(leaves)]
        assert len(groups) == fitted.get_n_leaves() <= (limits["max_leaf_nodes"] or 99)
        assert fitted.get_depth() <= depth
        assert min(map(len, groups)) >= limits["min_sup"]
        assert fitted.train_error_ == close_to(sum(map(error, groups)))
        penalties = limits["leaf_penalty"] * len(groups)
        return fitted.train_error_ + penalties + request.fees_of(fitted)

    model.fit(X, **data)
    assert model.status_ == "optimal"
    assert objective(model) == close_to(expected)
    assert model.lower_bound_ == close_to(expected)
    assert model.history_["lower_bound"].max() <= expected * (1 + 1e-7) + 1e-9
    assert model.history_["error"][-1] == close_to(model.train_error_)
    if with_path:
        path = model.size_path(X, **data)
        for size in range(path.n_leaves[0], min(limits["max_leaf_nodes"] or 6, 6) + 1):
            found = path.estimators[np.searchsorted(path.n_leaves, size, "right") - 1]
            least = request.optimum(error, **limits | {"max_leaf_nodes": size})
            assert objective(found) == close_to(least)


def check_steered_monotone(rng, **params):
    """Lists every tree that obeys, and checks each on all the cells of a grid."""
    depth, n_rows = pick(rng, (1, 2, 2, 3)), int(rng.integers(15, 50))
    X = draw_table(rng, n_rows, (3, 2, 2) if depth == 3 else (5, 3, 2))
    X["c"] = X["c"].clip(upper=1)
    axes = [np.unique(column) for _, column in X.items()]
    grid = pd.DataFrame(itertools.product(*axes), columns=X.columns)
    weights = pick(rng, (np.ones(n_rows), rng.random(n_rows) + 0.1))
    model, y, error = draw_task(rng, "squared_error", X, weights)
    signs, root_error = [1, *rng.integers(-1, 2, 2)], error(np.arange(n_rows))
    both = pd.concat([X, grid], ignore_index=True)
    request = draw_request(rng, both, weights, depth, root_error / weights.sum())
    limits, training = draw_limits(rng, depth, root_error), (1 << n_rows) - 1

    @cache
    def leaf(cells):
        rows = oracle.as_numbers(cells & training)
        value = np.average(y[rows], weights=weights[rows])
        return (
            error(rows) + limits["leaf_penalty"],
            value,
            oracle.as_numbers(cells >> n_rows),
        )

    @cache
    def trees(cells, used, route, depth):
        found = [] if request.forced_at(route) else [(leaf(cells)[0], (cells,))]
        for fee, *sides in (
            request.choices(cells, used, route, limits["min_sup"]) if depth else ()
        ):
            pairs = itertools.product(*(trees(*side, depth - 1) for side in sides))
            found += [(fee + a[0] + b[0], a[1] + b[1]) for a, b in pairs]
        return found

    def is_in_order(parts):
        values = np.empty(len(grid))
        for part in parts:
            values[leaf(part)[2]] = leaf(part)[1]
        return is_monotone(values.reshape([len(a) for a in axes]), axes, signs, 1e-12)

    def size_of(forced):
        return size_of(forced["left"]) + size_of(forced["right"]) if forced else 1

    every = sorted(trees((1 << len(both)) - 1, frozenset(), (), depth))
    every = [tree for tree in every if len(tree[1]) <= (limits["max_leaf_nodes"] or 99)]
    least = size_of(request.forced_splits)
    model.set_params(
        monotonic_cst=signs, **limits | request.params | draw_options(rng) | params
    )
    if not any(is_in_order(parts) for _, parts in every if len(parts) == least):
        with pytest.raises(ValueError, match="forced_splits"):
            model.fit(X, y, weights)
        return
    expected = next(cost for cost, parts in every if is_in_order(parts))
    model.fit(X, y, weights)
    penalties = limits["leaf_penalty"] * model.get_n_leaves()
    assert model.status_ == "optimal"
    assert model.train_error_ + penalties + request.fees_of(model) == close_to(expected)
    assert model.history_["lower_bound"].max() <= expected * (1 + 1e-7)
    assert predicts_monotonely(model, axes, signs, X)


def check_steered_labels(rng, **params):
    """F1 with forced splits and interactions, or a rate with forced splits."""
    depth, n_rows = pick(rng, (1, 2, 3, 3)), int(rng.integers(10, 17))
    X = draw_table(rng, n_rows, (4, 3, 2))
    weights = pick(rng, (np.ones(n_rows), rng.random(n_rows) + 0.1))
    y, groups = (rng.permutation(np.arange(n_rows) % 2) for _ in range(2))
    request, limits = (
        draw_request(rng, X, weights, depth, 0),
        draw_limits(rng, depth, 0.3),
    )
    request.feature_costs, given = None, {}
    constraint = pick(rng, (None, MinRecall(0.8), DemographicParity(0.1)))
    if constraint:
        request.interaction_cst = None
        request.forced_splits = request.forced_splits or {"column": "b"}
    if isinstance(constraint, DemographicParity):
        given["sensitive_features"] = groups

    @cache
    def labellings(rows, used, route, depth):
        """Each set of positive rows, with the fewest leaves that give it."""
        found = {} if request.forced_at(route) else {0: 1, rows: 1}
        for _, *sides in (
            request.choices(rows, used, route, limits["min_sup"]) if depth else ()
        ):
            both = (labellings(*side, depth - 1).items() for side in sides)
            for (a, m), (b, n) in itertools.product(*both):
                found[a | b] = min(found.get(a | b, m + n), m + n)
        return found

    def cost_of(predicted, leaves):
        penalties = limits["leaf_penalty"] * leaves
        if not constraint:
            return f1_error(predicted, y, weights) + penalties
        is_met = holds(constraint, rate(constraint, predicted, y, groups, weights))
        return np.where(is_met, (predicted != y) @ weights + penalties, np.inf)

    every = labellings((1 << n_rows) - 1, frozenset(), (), depth).items()
    every = [each for each in every if each[1] <= (limits["max_leaf_nodes"] or 99)]
    criterion = "misclassification" if constraint else "f1"
    model = DL85Classifier(criterion=criterion, constraint=constraint, **request.params)
    model.set_params(**limits | draw_options(rng) | params)
    if not every:
        with pytest.raises(ValueError, match="forced_splits"):
            model.fit(X, y, weights, **given)
        return
    masks, leaves = np.array(every).T
    expected = cost_of(masks[:, None] >> np.arange(n_rows) & 1, leaves).min()
    model.fit(X, y, weights, **given)
    assert model.status_ == "optimal"
    assert request.fees_of(model) == 0
    assert cost_of(model.predict(X), model.get_n_leaves()) == close_to(expected)
    assert model.history_["lower_bound"].max() <= expected * (1 + 1e-7) + 1e-9


def close_to(cost):
    return pytest.approx(cost, rel=1e-7, abs=1e-9)
