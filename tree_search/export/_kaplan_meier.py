"""Kaplan-Meier curves, in a size that does not grow with the number of rows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from skgrove.tree_search._format import PlainPickle
from skgrove.tree_search.export._intervals import Vector

_MAX_STEPS = 200


@dataclass(frozen=True, eq=False)
class KaplanMeier(PlainPickle):
    """The chance of no event yet, from each of ``times`` on.

    The times run from zero to the last at which a row was seen. ``variances`` are
    Greenwood's, of the logarithms of the chances. ``events`` counts rows.
    """

    times: Vector
    chances: Vector
    variances: Vector
    events: int
    median: float
    """The first time at which the chance is down to a half; infinite if none."""

    @classmethod
    def of(cls, events: Vector, times: Vector, weights: Vector) -> "KaplanMeier":
        """The curve of one or more rows, whose weights are above zero."""
        distinct, places = np.unique(times, return_inverse=True)
        weights = weights / weights.max()
        seen = np.bincount(places, weights * events)
        at_risk, squares = (
            np.bincount(places, w)[::-1].cumsum()[::-1] for w in (weights, weights**2)
        )
        left = np.maximum(at_risk - seen, 0)
        chances = np.cumprod(left / at_risk)
        # The last factor is one for equal weights, and counts unequal ones for fewer.
        terms = seen / at_risk / np.where(left > 0, left, np.inf) * (squares / at_risk)
        is_step = np.append(seen[:-1] > 0, True)
        return cls(
            np.append(0.0, distinct[is_step]),
            np.append(1.0, chances[is_step]),
            np.append(0.0, terms.cumsum()[is_step]),
            int(np.count_nonzero(events)),
            float(distinct[chances <= 0.5 + 1e-12].min(initial=np.inf)),
        )

    def thinned(self) -> "KaplanMeier":
        """Exact at the steps that it keeps, and within 1/200 of the fall between."""
        if len(self.times) <= _MAX_STEPS:
            return self
        fall = (1 - self.chances) / (1 - self.chances[-1])
        _, kept = np.unique(np.floor(fall * _MAX_STEPS), return_index=True)
        kept = np.union1d(kept, [len(fall) - 1])
        return replace(
            self,
            times=self.times[kept],
            chances=self.chances[kept],
            variances=self.variances[kept],
        )

    def band(self, confidence: float) -> tuple[Vector, Vector]:
        """The interval at each time, which is symmetric in log(-log(chance))."""
        is_open = (self.chances > 0) & (self.chances < 1)
        logs = np.log(np.where(is_open, self.chances, 0.5))
        margin = stats.norm.isf((1 - confidence) / 2) * np.sqrt(self.variances) / logs
        power = np.exp(np.where(is_open, margin, 0))
        return self.chances ** (1 / power), self.chances**power


def leaf_curves(
    leaves: NDArray[np.intp], events: Vector, times: Vector, weights: Vector
) -> dict[int, KaplanMeier]:
    """The curve of each leaf that a row with weight reaches."""
    curves = {}
    for leaf in np.unique(leaves[weights > 0]).tolist():
        rows = (leaves == leaf) & (weights > 0)
        curves[leaf] = KaplanMeier.of(events[rows], times[rows], weights[rows])
    return curves
