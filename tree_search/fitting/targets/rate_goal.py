"""A limit on how many rows get one of two labels, for a classifier or a policy."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.targets.base import Partition
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    POSITIVE,
    SummedTree,
)
from skgrove.tree_search.solver.strategies.labelled.rate import Rate
from skgrove.tree_search.solver.strategies.labelled.rate_labels import rate_labels
from skgrove.tree_search.solver.strategies.labelled.rate_limit import RateLimit
from skgrove.tree_search.solver.strategies.labelled.rows import Floats, Rows


class RateGoal(NamedTuple):
    """The least error whose rate is in the window; the fields of ``RateLimit.of``.

    Its labels are 1 for the positive class, or for the action that is limited.
    """

    rows: Rows
    errors: Floats
    counted: NDArray[np.intp]
    window: tuple[float, float]

    def of_rows(self, rows: NDArray[np.intp]) -> "RateGoal":
        return self._replace(rows=self.rows.take(rows))

    def strategy(self, leaf_penalty: float) -> Callable[..., Any]:
        return partial(Rate, RateLimit.of(*self, leaf_penalty))

    def choose_labels(self, partition: Partition) -> NDArray[np.intp]:
        """Labels for given leaves that keep the limit at little cost."""
        limit = RateLimit.of(*self, 0.0)
        tree = SummedTree.of_leaves(partition.leaves, partition.ends, limit.rows)
        return (rate_labels(limit, tree)[partition.is_leaf] == POSITIVE).astype(np.intp)

    def counted_weights(self) -> dict[int, Floats]:
        """For each sign in ``counted``, the weight of each row in that share."""
        signs = [sign for sign in (1, -1) if sign in self.counted]
        return {sign: self.rows.worth(1.0 * (self.counted == sign)) for sign in signs}

    def rate(self, labels: NDArray[np.intp]) -> tuple[float, float]:
        """The rate if the rows get these labels, and its standard error."""
        rate = variance = 0.0
        for sign, weights in self.counted_weights().items():
            if not (total := weights.sum()):
                return math.nan, math.inf
            share = weights @ labels / total
            rate += sign * share
            variance += max(share * (1 - share), 0) * np.square(weights / total).sum()
        return float(rate), math.sqrt(variance)

    def held_out_error(self, labels: NDArray[np.intp]) -> float:
        """The total error of these labels, and the price of any breach of the limit.

        Without that price, the trees that overfit the limit would score best. It is
        what it costs to give just enough rows, at random, a label that keeps the limit.
        """
        own = float(np.vdot(self.errors, self.rows.sums_by(labels, 2)))
        (low, high), (rate, noise) = self.window, self.rate(labels)
        if low > -math.inf:
            # A gap between groups looks wider on few rows than it is.
            low, high = low - noise, high + noise
        if math.isnan(rate) or low <= rate <= high:
            return own
        safe_error, safe_rate = min(self.safe_leaves().values())
        share = (rate - min(max(rate, low), high)) / (rate - safe_rate)
        return own + share * max(safe_error - own, 0)

    def safe_leaves(self) -> dict[int, tuple[float, int]]:
        """The labels that keep the limit if all rows get them, with error and rate."""
        errors = (self.errors @ self.rows.totals()).tolist()
        rates = 0, sum(set(self.counted.tolist()))
        return {
            label: (errors[label], rates[label])
            for label in (0, 1)
            if self.window[0] <= rates[label] <= self.window[1]
        }
