"""A limit on how many rows get one of two labels, for a classifier or a policy."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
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
        return {x: self.rows.worth(1.0 * (self.counted == x)) for x in self._signs}

    def rate(self, labels: NDArray[np.intp]) -> float:
        """The rate if the rows get these labels; NaN if a share has no rows."""
        return self._rate_of(self.rows.sums_by(labels, 2))

    def held_out_error(self, labels: NDArray[np.intp]) -> float:
        """The total error of these labels, and the price of any breach of the limit.

        Without that price, the trees that overfit the limit would score best. It is the
        least that it costs to give one label to just enough random rows of one group.
        """
        sums = self.rows.sums_by(labels, 2)
        error, rate = float(np.vdot(self.errors, sums)), self._rate_of(sums)
        breach = rate - float(np.clip(rate, *self.window))
        # With two groups, each has two kinds in turn: one for each class.
        groups = np.split(np.arange(self.rows.n_kinds), len(self._signs))
        prices = []
        for kinds, label in product(groups, (0, 1)):
            repaired = sums.copy()
            repaired[:, kinds] = 0
            repaired[label, kinds] = sums[:, kinds].sum(axis=0)
            if (moved := rate - self._rate_of(repaired)) * breach > 0:
                prices.append((np.vdot(self.errors, repaired) - error) * breach / moved)
        return error + max(float(min(prices, default=0)), 0)

    def safe_labels(self) -> list[int]:
        """The labels that keep the limit if all rows get them."""
        low, high = self.window
        return [label for label in (0, 1) if low <= label * sum(self._signs) <= high]

    @property
    def _signs(self) -> list[int]:
        return [sign for sign in (1, -1) if sign in self.counted]

    def _rate_of(self, sums: Floats) -> float:
        """``sums`` are by label and kind."""
        rate = 0.0
        for sign in self._signs:
            others, flagged = sums[:, self.counted == sign].sum(axis=1).tolist()
            rate += sign * flagged / (others + flagged or math.nan)
        return rate
