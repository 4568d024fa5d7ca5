"""Times to an event, some of them censored, as a target."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.targets.base import Partition, Summary, Target
from skgrove.tree_search.solver.objectives.leaf_losses import (
    Poisson,
    deviance,
    deviance_terms,
)
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.splits import SplitTarget

_LEAST_RISK = 0.01

_DEVIANCE_OF_LEAF = 0.5
"""What a leaf must take off the held-out deviance of all the rows."""


class Lifetimes(Target):
    """Each leaf's hazard is a multiple, its risk, of the Nelson-Aalen estimate.

    ``baseline`` is that cumulative hazard, at the sorted distinct ``times``.
    """

    can_pool = True
    loss_sums_weights = False

    def __init__(
        self,
        events: NDArray[np.bool_],
        times: NDArray[np.float64],
        weights: NDArray[np.float64],
    ) -> None:
        super().__init__(np.column_stack([events, times]), weights)
        happened = self.targets[:, 0]
        if not happened.any():
            raise ValueError(
                "y has no events: every row that has weight is censored, so there is "
                "no hazard to estimate."
            )
        self.times, places = np.unique(self.targets[:, 1], return_inverse=True)
        seen = np.bincount(places, happened * self.weights)
        at_risk = np.bincount(places, self.weights)[::-1].cumsum()[::-1]
        self.baseline = (seen / at_risk).cumsum()
        self._hazards = self.baseline[places]
        # On the martingale residuals, a split's gain is close to its log-rank test.
        self.for_splits = SplitTarget((happened - self._hazards)[:, None], self.weights)

    def loss(self) -> Loss:
        return Poisson(*self._events(), self.weights, needs_count=False)

    def pooled_loss(self, groups: NDArray[np.intp]) -> Callable[[], Loss]:
        seen, expected, weights = (
            self.by_group(groups, x) for x in (self.targets[:, 0], self._hazards, 1.0)
        )
        return partial(Poisson, seen, expected, weights, needs_count=False)

    def summarize(self, partition: Partition) -> Summary:
        seen, expected = self._events()
        above, below = partition.totals(seen), partition.totals(expected)
        # Rows that all left before the first event tell nothing: they get the baseline.
        risk = np.divide(above, below, np.ones_like(above), where=below > 0)
        error = np.empty(partition.n_nodes)
        for leaf in np.flatnonzero(partition.is_leaf).tolist():
            rows = partition.rows(leaf)
            error[leaf] = deviance(seen[rows], expected[rows])
        # Any other node has its sides' deviance, and that of their risks from its own.
        tests = np.flatnonzero(~partition.is_leaf)[::-1]
        sides = np.stack([tests + 1, partition.ends[tests + 1]])
        between = deviance_terms(above[sides], below[sides] * risk[tests]).sum(axis=0)
        for test, left, right, own in zip(tests, *sides, between, strict=True):
            error[test] = error[left] + error[right] + own
        return risk[:, None, None], partition.no_labels, error

    def of_rows(self, rows: NDArray[np.intp]) -> Self:
        other = super().of_rows(rows)
        other._hazards = self._hazards[rows]
        return other

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        """The deviance. A leaf that saw no event gets a small risk in place of 0."""
        seen, expected = self._events()
        risks = value[:, 0, 0].clip(min=_LEAST_RISK)[leaves]
        return float(deviance_terms(seen, expected * risks).sum() / self.weights.sum())

    def handicaps(self, sizes: NDArray[np.intp], n_rows: float) -> NDArray[np.float64]:
        return _DEVIANCE_OF_LEAF * (sizes - 1) / n_rows

    def _events(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Those seen in each row, and those that the baseline expects, by weight."""
        return self.targets[:, 0] * self.weights, self._hazards * self.weights
