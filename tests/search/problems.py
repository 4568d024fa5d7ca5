"""Seeded small problems, and what must hold of any tree that is fitted to one."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import oracle
import pytest
from skgrove import (
    DiscrepancyRule,
    DL85Classifier,
    DL85Cluster,
    DL85Regressor,
    GainRule,
    PurityRule,
    RestartRule,
    TopKRule,
)

ADDITIVE = ("classes", "regression", "squared", "gini", "log_loss")
OBJECTIVES = (*ADDITIVE, "distance", "user_counts", "user_rows")
WEIGHTS = ("none", "integer", "by_class", "real")
HEURISTICS = ("information_gain", "gini", "weighted_entropy", "none")
SWITCHES = ("always_sort", "fast_d2", "similarity_lb", "dynamic_branching")
STRATEGIES = ("monotonic", "exponential", "luby")
RULES = ("discrepancy", "topk", "gain", "purity", "restart")


def pick(rng, options):
    return options[rng.integers(len(options))]


def unruly_error(counts):
    """Breaks every bound: a further row may lower it, or raise it by any amount."""
    counts = np.asarray(counts)
    return float((counts.sum() - counts.max()) ** 2 + 5 / counts.sum()), counts.argmax()


def unruly_row_error(rows):
    return float(sum(rows) % 7 + len(rows) ** 2 / 10), 0


@dataclass
class Problem:
    objective: str
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    params: dict = field(default_factory=dict)

    @cached_property
    def error(self):
        if self.objective == "classes":
            return oracle.misclassification(self.y, self.weights)
        if self.objective in ("gini", "log_loss"):
            return getattr(oracle, self.objective)(self.y, self.weights)
        if self.objective == "user_counts":
            return lambda r: unruly_error(np.bincount(self.y[r], self.weights[r]))[0]
        if self.objective == "user_rows":
            return lambda rows: unruly_row_error(rows.tolist())[0]
        power = 1 if self.objective == "distance" else 2
        return oracle.scatter(self.y, self.weights, power)

    @cached_property
    def oracle(self):
        return oracle.Oracle(
            self.X, self.error, self.weights, self.min_sup, self.penalty
        )

    @cached_property
    def optimum(self):
        if self.max_leaves is None:
            return self.oracle.optimum(self.max_depth)
        return self.oracle.optimum_with_leaves(self.max_depth, self.max_leaves)

    @property
    def max_depth(self):
        return 64 if self.params["max_depth"] is None else self.params["max_depth"]

    @property
    def max_leaves(self):
        return self.params.get("max_leaf_nodes")

    @property
    def min_sup(self):
        return self.params.get("min_sup", 1)

    @property
    def penalty(self):
        return self.params.get("leaf_penalty", 0.0)

    def estimator(self, **params):
        params = {"max_thresholds": None} | self.params | params
        if self.objective in ("squared", "distance"):
            n_clusters = params.pop("max_leaf_nodes", None)
            return DL85Cluster(
                criterion=self.objective, n_clusters=n_clusters, **params
            )
        if self.objective == "regression":
            return DL85Regressor(**params)
        if self.objective == "user_counts":
            params["error_function"] = unruly_error
        elif self.objective == "user_rows":
            params["error_function"] = unruly_row_error
            params["error_function_input"] = "indices"
        elif self.objective != "classes":
            params["criterion"] = self.objective
        return DL85Classifier(**params)

    @property
    def data(self):
        target = "X_error" if self.objective in ("squared", "distance") else "y"
        return {"X": self.X, target: self.y, "sample_weight": self.weights}

    def fit(self, **params):
        return self.estimator(**params).fit(**self.data)

    def cost(self, model):
        """The cost that a tree really has, after checking what it says of itself."""
        kept = np.flatnonzero(self.weights)
        leaves = model.apply(self.X)[kept]
        groups = [kept[leaves == leaf] for leaf in np.unique(leaves)]
        assert len(groups) == model.get_n_leaves()
        assert model.max_depth is None or model.get_depth() <= model.max_depth
        assert self.max_leaves is None or len(groups) <= self.max_leaves
        assert len(groups) == 1 or min(map(len, groups)) >= self.min_sup
        error = sum(map(self.error, groups))
        assert model.train_error_ == close_to(error)
        if self.objective == "classes":
            assert self.weights @ (model.predict(self.X) != self.y) == close_to(error)
        return error + self.penalty * len(groups)

    def check_solved(self, **params):
        model = self.fit(**params)
        assert self.cost(model) == close_to(self.optimum)
        assert model.status_ == "optimal"
        assert model.lower_bound_ == close_to(self.optimum)
        self.check_bounds(model)
        return model

    def check_bounds(self, model):
        """Whatever the status, no bound that was ever given is above the optimum."""
        highest = max(model.lower_bound_, *model.history_["lower_bound"])
        assert highest <= self.optimum or highest == close_to(self.optimum)


def close_to(cost):
    return pytest.approx(cost, rel=1e-7, abs=0 if cost else 1e-20)


def draw_weights(rng, kind, labels):
    n_rows = len(labels)
    if kind == "integer":
        return np.append(1.0, rng.integers(0, 5, n_rows - 1))
    if kind == "by_class":
        return rng.choice([0.1, 1 / 3, 1, 2.5, np.pi], labels.max() + 1)[labels]
    return rng.lognormal(size=n_rows) if kind == "real" else np.ones(n_rows)


def draw_bits(rng, n_rows, n_columns):
    """Of mixed density; some columns repeat or negate the first."""
    X = rng.random((n_rows, n_columns)) < rng.uniform(0.15, 0.85, n_columns)
    if rng.random() < 0.2:
        X[:, -1] = X[:, 0] ^ pick(rng, (False, True))
    return X.astype(float)


def draw_numbers(rng, n_rows, n_columns, n_values):
    """With ties; some columns have missing values."""
    X = rng.integers(0, n_values, (n_rows, n_columns)).astype(float)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.2], n_columns)] = np.nan
    return X


def draw_problem(rng, objective, X, weights=None, **params):
    """Targets that partly follow ``X``, and every setting that is not given."""
    n_rows, n_classes = len(X), pick(rng, (2, 2, 3, 5, 11))
    signal = np.nan_to_num(X) @ rng.normal(size=X.shape[1])
    ranks = signal.argsort().argsort() * n_classes // n_rows
    is_noise = rng.random(n_rows) < pick(rng, (0.1, 0.5, 1))
    labels = y = np.where(is_noise, rng.integers(0, n_classes, n_rows), ranks)
    if objective in ("regression", "squared", "distance"):
        shape = n_rows if objective == "regression" else (n_rows, rng.integers(1, 4))
        y = (labels + pick(rng, (0, 1)) * rng.normal(size=shape).T).T
    drawn = {
        "min_sup": pick(rng, (1, 1, 1, 2, 3, 5)),
        "leaf_penalty": pick(rng, (0.0, 0.0, 0.0, 0.1, 0.5, 1.0, 2.5)),
        "heuristic": pick(rng, HEURISTICS),
        **{switch: bool(rng.random() < 0.6) for switch in SWITCHES},
    }
    row_weights = draw_weights(rng, weights or pick(rng, WEIGHTS), labels)
    return Problem(objective, X, y, row_weights, drawn | params)


def draw_binary_problem(rng, objective, **params):
    X = draw_bits(rng, rng.integers(2, 50), rng.integers(2, 7))
    params.setdefault("max_depth", pick(rng, (0, 1, 2, 2, 3, 3, 3, 4, 4, 5)))
    return draw_problem(rng, objective, X, **params)


def draw_numeric_problem(rng, objective, **params):
    depth = pick(rng, (1, 2, 2, 3, 3, 4))
    n_rows = rng.integers(4, 30 if depth < 3 else 18)
    X = draw_numbers(rng, n_rows, rng.integers(1, 4), pick(rng, (3, 6, 30)))
    return draw_problem(rng, objective, X, max_depth=depth, **params)


def draw_rules(rng, names):
    """Rules that go on to a proof, by their keywords."""
    steps = {"step_strategy": pick(rng, STRATEGIES), "base": pick(rng, (1, 1, 2, 3))}
    rules = {
        "discrepancy": DiscrepancyRule(pick(rng, (0, 0, 2)), **steps),
        "topk": TopKRule(pick(rng, (0, 0, 1)), **steps),
        "gain": GainRule(0.0, pick(rng, (1e-4, 0.05)), None, **steps),
        "purity": PurityRule(pick(rng, (0.0, 0.6)), pick(rng, (1e-4, 0.1))),
        "restart": RestartRule(pick(rng, (1e-9, 1e-5))),
    }
    return {name: rules[name] for name in names}


def noise(n_rows, n_columns, seed=0):
    """Random bits with random labels: nothing lets a search end early."""
    rng = np.random.default_rng(seed)
    return rng.integers(0, 2, (n_rows, n_columns)), rng.integers(0, 2, n_rows)


def shape_of(model):
    tree = model.tree_
    tests = tree.feature, tree.threshold, tree.missing_go_to_left
    return [array.tolist() for array in tests]
