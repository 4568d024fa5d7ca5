"""Labels for a given tree that keep its rate in the window at little cost."""

import math

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.runtime.clock import Clock, Signals
from skgrove.tree_search.solver.strategies.labelled.fronts import (
    Frontier,
    cheapest_pair,
)
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    NEGATIVE,
    NO_TREES,
    POSITIVE,
    Front,
    Nodes,
    SummedTree,
)
from skgrove.tree_search.solver.strategies.labelled.rate_limit import (
    RateLimit,
    Relaxation,
)
from skgrove.tree_search.solver.strategies.labelled.rows import Floats

# Choosing labels is a knapsack problem. These limits keep its work to a few
# milliseconds.
_MOST_LEAVES_TO_SOLVE = 64
_MOST_POINTS = 64


class Flips:
    """A tree with each leaf's cheaper label, and what flipping each label changes."""

    def __init__(self, limit: RateLimit, tree: SummedTree) -> None:
        self._limit, self._tree = limit, tree
        sums = tree.sums[tree.leaves]
        # points[leaf, label] holds the cost and the rate.
        points = np.stack([sums @ limit.errors.T, sums @ limit.rates.T], axis=-1)
        self._is_positive = points[:, 1, 0] < points[:, 0, 0]
        points[self._is_positive] = points[self._is_positive, ::-1]
        self._start = points[:, 0].sum(axis=0)
        self._start[0] += limit.penalty * len(sums)
        self._changes = points[:, 1] - points[:, 0]

    def hull(self) -> Floats:
        """The cost and rate of the labelling that is best under each multiplier."""
        paths = (self._changes[self._order(sign)].cumsum(axis=0) for sign in (1, -1))
        return self._start + np.vstack([np.zeros(2), *paths])

    def greedy_labels(self) -> Nodes:
        """Flip the leaves that move the rate most cheaply, never past the window."""
        low, high, rate = self._limit.low, self._limit.high, self._start[1]
        sign = 1 if rate < low else -1
        is_positive = self._is_positive.copy()
        for leaf in self._order(sign).tolist():
            if low <= rate <= high:
                break
            moved = rate + self._changes[leaf, 1]
            if moved <= high if sign > 0 else moved >= low:
                rate, is_positive[leaf] = moved, not is_positive[leaf]
        return self._tree.labelled(is_positive)

    def _order(self, sign: int) -> NDArray[np.intp]:
        """The leaves that move the rate this way, cheapest first."""
        costs, moves = self._changes[:, 0], sign * self._changes[:, 1]
        useful = np.flatnonzero(moves > 0)
        return useful[np.argsort(costs[useful] / moves[useful], kind="stable")]


def rate_labels(limit: RateLimit, tree: SummedTree) -> Nodes:
    """Good labels that keep the rate in its window; at worst, one label for all."""
    options = [tree.labelled(np.array(label)) for label in (False, True)]
    if len(tree.nodes) > 1:
        flips = Flips(limit, tree)
        options.append(flips.greedy_labels())
        known = np.vstack([limit.single_leaves, flips.hull()])
        if multiplier := limit.best_multiplier(known)[0]:
            nodes = _knapsack_labels(Relaxation(limit, multiplier), tree)
            options += [] if nodes is None else [nodes]
    return min(options, key=lambda nodes: limit.error_of(tree.confusion(nodes)))


def _knapsack_labels(relaxation: Relaxation, tree: SummedTree) -> Nodes | None:
    """The best labels, or good ones if a front has too many points. None if no
    feasible ones were found."""
    if not 1 < len(tree.leaves) <= _MOST_LEAVES_TO_SOLVE:
        return None
    limit = relaxation.limit
    frontier, clock = Frontier(limit.width, math.inf), Clock(Signals())
    labels = np.array([[NEGATIVE], [POSITIVE]], dtype=np.int32)

    fronts: dict[int, Front] = {}
    for node in range(len(tree.nodes) - 1, 0, -1):
        if tree.nodes[node] < 0:
            measures = tree.sums[node] @ relaxation.measures
            order = measures[:, 1].argsort()
            fronts[node] = Front(measures[order], labels[order])
            continue
        left, right = fronts.pop(node + 1), fronts.pop(tree.rights[node])
        front = frontier.join(NO_TREES, tree.nodes[node], left, right, math.inf, clock)
        kept = np.sort(front.measures[:, 2].argsort(kind="stable")[:_MOST_POINTS])
        fronts[node] = Front(front.measures[kept], front.trees[kept])

    left, right = fronts[1], fronts[tree.rights[0]]
    cost, i, j = cheapest_pair(left, right, limit.low, limit.high)
    if cost == math.inf:
        return None
    return np.concatenate([tree.nodes[:1], left.tree(i), right.tree(j)])
