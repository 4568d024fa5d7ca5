"""Exhaustive search: slow, plain, and sharing no code with the solver.

A set of rows is a Python integer with a bit for each row. So is a split: the rows that
it sends left. An error is a function of an array of row numbers.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

# Scores closer than this are tied, and the earlier split ranks first.
SCORE_STEP = 2.0**-28


def as_set(flags):
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def as_numbers(rows):
    packed = rows.to_bytes(rows.bit_length() // 8 + 1, "little")
    return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").nonzero()[
        0
    ]


def every_split(X):
    """Each threshold of each column, with the missing values on either side."""
    splits = []
    for column in np.asarray(X, dtype=float).T:
        missing = np.isnan(column)
        below = [as_set(column <= value) for value in np.unique(column[~missing])]
        splits += below
        if missing.any():
            splits += [rows | as_set(missing) for rows in below]
    return splits


def misclassification(labels, weights):
    def error(rows):
        return math.fsum(sorted(np.bincount(labels[rows], weights[rows]))[:-1])

    return error


def gini(labels, weights):
    def error(rows):
        counts = np.bincount(labels[rows], weights[rows])
        products = np.outer(counts, counts)[~np.eye(len(counts), dtype=bool)]
        return products.sum() / counts.sum()

    return error


def log_loss(labels, weights):
    def error(rows):
        counts = np.bincount(labels[rows], weights[rows])
        others = [math.fsum(np.delete(counts, k)) for k in range(len(counts))]
        pairs = zip(counts, others, strict=True)
        return math.fsum(own * math.log1p(rest / own) for own, rest in pairs if own)

    return error


def scatter(points, weights, power):
    """The weighted distances to the centroid, each raised to ``power``."""
    points = points.reshape(len(points), -1)

    def error(rows):
        w = weights[rows]
        # From the heaviest point, so that a common offset costs no digits.
        shifted = points[rows] - points[rows[w.argmax()]]
        squares = np.square(shifted - w @ shifted / w.sum()).sum(axis=1)
        return float(w @ squares ** (power / 2))

    return error


def least_cost(costs, weights):
    """``costs`` has a column for each action."""

    def error(rows):
        return min(math.fsum(weights[rows] * column[rows]) for column in costs.T)

    return error


def poisson(counts, exposures, weights, needs_count):
    def error(rows):
        y, e, w = counts[rows], exposures[rows], weights[rows]
        if not y.any():
            return math.inf if needs_count else 0.0
        expected = e * (w @ y / (w @ e))
        terms = zip(w, y, expected, strict=True)
        total = math.fsum(w * y * math.log(y / mean) for w, y, mean in terms if y)
        return 2 * total if total > 1e-14 * (w @ y) else 0.0

    return error


def pinball(y, weights, quantile):
    def error(rows):
        above = y[rows] - y[rows, None]
        losses = np.maximum(quantile * above, (quantile - 1) * above)
        return float((losses @ weights[rows]).min())

    return error


def class_score(labels, weights, heuristic):
    """The impurity that a split leaves, per unit of weight."""

    def impurity(rows):
        counts = np.bincount(labels[rows], weights[rows])
        shares = counts[counts > 0] / counts.sum()
        each = 1 - shares if heuristic == "gini" else -np.log2(shares)
        return counts.sum() * (shares @ each)

    def score(left, right):
        weight = weights[left].sum() + weights[right].sum()
        return (impurity(left) + impurity(right)) / weight

    return score


def squared_score(points, weights):
    """The share of a node's squared error that a split leaves."""
    error = scatter(points, weights, 2)

    def score(left, right):
        whole = error(np.concatenate([left, right]))
        return (error(left) + error(right)) / whole if whole else 0

    return score


class Choice(NamedTuple):
    """A split at a node, as a rule sees it."""

    rank: int
    loss: float
    rows: np.ndarray


class Limit(NamedTuple):
    """Only the choices whose ``price(choice)`` is within ``budget`` may be made."""

    price: object
    budget: float
    cumulative: bool


class Oracle:
    """The least error plus penalties of any tree on the rows of positive weight."""

    def __init__(self, X, error, weights, min_sup=1, leaf_penalty=0.0):
        self.root = as_set(weights > 0)
        self.splits = every_split(X)
        self.min_sup = min_sup
        self.leaf = cache(lambda rows: error(as_numbers(rows)) + leaf_penalty)
        self.divisions = cache(self._divisions)

    def _divisions(self, rows):
        """The different ways to divide these rows, in the order of the splits."""
        found = {}
        for split in self.splits:
            left, right = rows & split, rows & ~split
            if min(left.bit_count(), right.bit_count()) >= self.min_sup:
                found.setdefault(min(left, right), (left, right))
        return list(found.values())

    def optimum_with_leaves(self, max_depth, max_leaves):
        @cache
        def best(rows, depth, leaves):
            cost = self.leaf(rows)
            for left, right in self.divisions(rows) if depth and cost else ():
                for share in range(1, leaves):
                    rest = leaves - share
                    cost = min(
                        cost,
                        best(left, min(depth - 1, share - 1), share)
                        + best(right, min(depth - 1, rest - 1), rest),
                    )
            return cost

        return best(self.root, max_depth, max_leaves)

    def optimum(self, max_depth):
        @cache
        def best(rows, depth):
            cost = self.leaf(rows)
            for left, right in self.divisions(rows) if depth and cost else ():
                cost = min(cost, best(left, depth - 1) + best(right, depth - 1))
            return cost

        return best(self.root, max_depth)

    def optimum_within(self, limits, max_depth, score, free_levels=0):
        """The same under limits, which do not hold on the last ``free_levels``."""

        @cache
        def ranked(rows):
            scored = [
                (round(score(*map(as_numbers, sides)) / SCORE_STEP), number, sides)
                for number, sides in enumerate(self.divisions(rows))
            ]
            scored.sort()
            numbers = as_numbers(rows)
            return [
                (Choice(rank, (steps - scored[0][0]) * SCORE_STEP, numbers), sides)
                for rank, (steps, _, sides) in enumerate(scored)
            ]

        @cache
        def best(rows, depth, budgets):
            cost = self.leaf(rows)
            for choice, sides in ranked(rows) if depth and cost else ():
                rest = (
                    budgets if depth <= free_levels else _pay(limits, budgets, choice)
                )
                if rest is not None:
                    cost = min(cost, sum(best(side, depth - 1, rest) for side in sides))
            return cost

        return best(self.root, max_depth, tuple(limit.budget for limit in limits))


def _pay(limits, budgets, choice):
    """The budgets below a choice; None if it cannot be afforded."""
    rest = []
    for limit, budget in zip(limits, budgets, strict=True):
        price = limit.price(choice)
        if price > budget:
            return None
        rest.append(budget - price if limit.cumulative else budget)
    return tuple(rest)
