"""What each row adds to the sums by which a labelled tree is judged."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.exact_sums import Weights, rounded
from skgrove.tree_search.solver.objectives.leaf_losses import (
    LeastCost,
    Misclassification,
)
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import (
    Channels,
    ClassWeights,
    Statistics,
)

Floats = NDArray[np.float64]


class Rows(NamedTuple):
    """Each row carries amounts of a few *kinds*, and a leaf is judged by their sums.

    A classifier's row has one amount: its weight, whose kind is the row's class and
    group. A policy's row has its weight, and what it gains or loses by the action.
    """

    amounts: Floats
    """Shape (kinds, rows), never negative. If rows mix kinds, the first is a weight."""
    sizes: Floats
    """For each kind, what a unit of it counts towards the least weight of a leaf."""

    @classmethod
    def of_kinds(
        cls, kinds: NDArray[np.intp], weights: Floats, sizes: Floats
    ) -> "Rows":
        """Rows that have one kind each."""
        return cls((kinds == np.arange(len(sizes))[:, None]) * weights, sizes)

    @property
    def n_kinds(self) -> int:
        return len(self.sizes)

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        return Rows(self.amounts.take(rows, axis=1), self.sizes)

    def totals(self) -> Floats:
        """The sum of each kind."""
        return self.amounts.sum(axis=1)

    def sums_by(self, places: NDArray[np.intp], n_places: int) -> Floats:
        """Shape (places, kinds): the sums, given each row's place, such as its leaf."""
        sums = [np.bincount(places, amounts, n_places) for amounts in self.amounts]
        return np.column_stack(sums).astype(float)

    def worth(self, prices: Floats | tuple[float, ...]) -> Floats:
        """What each row's amounts come to, at a price for each kind."""
        return np.einsum("k,kr->r", np.asarray(prices, dtype=float), self.amounts)

    def priced(self, prices: tuple[float, ...], keeps_sizes: bool) -> Loss:
        """The loss in which a positive label costs a row its ``worth`` more.

        A row's cheaper label costs nothing. With ``keeps_sizes``, the weight of a leaf
        in that loss is its size.
        """
        stakes = self.worth(prices)
        if keeps_sizes or not stakes.all():
            costs = np.column_stack([-stakes, stakes]).clip(min=0)
            return LeastCost(costs, self.worth(self.sizes))
        labels = (stakes < 0).astype(np.intp)
        return Misclassification(ClassWeights(labels, 2, np.abs(stakes)))

    def statistics(self) -> Statistics:
        """What makes the kernels sum each kind, exactly, and then count the rows."""
        amounts = self.amounts
        if np.count_nonzero(amounts) == amounts.shape[1]:
            # The kernels add a row of one kind to one sum, mostly by counting bits.
            kinds = amounts.argmax(axis=0)
            return ClassWeights(kinds, self.n_kinds, amounts.sum(axis=0))
        amounts = np.array([rounded(own, own.sum()) for own in amounts])
        return Channels(Weights(amounts[0], 1.0, False), amounts[1:], 0)
