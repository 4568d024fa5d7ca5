"""The fewest errors subject to a rate, and the Lagrangian relaxation of that.

Cost and rate are both sums over the rows. For a multiplier m, give each row the label
of least cost + m * rate. A tree's *excess* is what its own labels add to that sum, with
its penalties: the cost of an ordinary weighted search. A feasible tree of low cost
must have a low excess.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.exact_sums import (
    TOLERANCE,
    grid_step,
    weights_on_grid,
)
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    ROUNDING,
    Floats,
    Rows,
)


@dataclass(frozen=True)
class RateLimit:
    """Arrays of shape (2, kinds) give what a unit of weight adds under each label."""

    rows: Rows
    totals: Floats
    """The weight of each kind."""
    errors: Floats
    rates: Floats
    low: float
    high: float
    """The window for the rate. It holds that of a single leaf."""
    penalty: float
    step: float
    """Every cost is a multiple of it; zero if there is no such number."""
    blur: float
    """The share of a sum's range by which the rounding of weights may move it."""

    @classmethod
    def of(
        cls,
        rows: Rows,
        costs: Floats,
        counted: NDArray[np.intp],
        window: tuple[float, float],
        penalty: float,
    ) -> "RateLimit":
        """``counted`` has, for each kind, 1, -1 or 0.

        The rate is the share of positive labels among the kinds with 1, less the same
        among those with -1. ``costs[class, label]`` is for a unit of weight.
        """
        totals = rows.totals()
        gridded = weights_on_grid(rows.weights)
        if gridded.are_integers:
            units, blur = np.full(rows.n_kinds, gridded.unit), 0.0
            rows = rows._replace(weights=gridded.values)
        else:
            # Each kind gets a total weight of 1, so that a light one keeps its digits.
            units, blur = totals, 2 * len(rows.kinds) * grid_step(rows.n_kinds)
            rows = rows._replace(weights=rows.weights / totals.take(rows.kinds))
        rows = rows._replace(sizes=rows.sizes * units)
        totals = rows.totals()

        errors = units * costs[np.arange(rows.n_kinds) % 2].T
        multiples = np.append(costs, penalty / gridded.unit)
        is_whole = gridded.are_integers and (multiples == np.rint(multiples)).all()

        # Over a common denominator, the rates of whole weights are whole and exact.
        rates, scale = np.zeros((2, rows.n_kinds)), 1.0
        if gridded.are_integers:
            scale = math.prod(totals[counted == sign].sum() or 1 for sign in (1, -1))
            units = np.ones(rows.n_kinds)
        for sign in set(counted.tolist()) - {0}:
            own = counted == sign
            rates[1, own] = sign * scale * (units[own] / (units * totals)[own].sum())
        if gridded.are_integers:
            rates = np.rint(rates)
        margin = ROUNDING + blur
        low, high = (window[0] - margin) * scale, (window[1] + margin) * scale
        step = gridded.unit if is_whole else 0.0
        return cls(rows, totals, errors, rates, low, high, penalty, step, blur)

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def single_leaves(self) -> Floats:
        """The cost and the rate of one negative leaf, and of one positive leaf."""
        costs = self.errors @ self.totals + self.penalty
        return np.column_stack([costs, self.rates @ self.totals])

    def error_of(self, confusion: Floats) -> float:
        """Infinite if the rate is outside the window."""
        if self.low <= np.vdot(self.rates, confusion) <= self.high:
            return float(np.vdot(self.errors, confusion))
        return math.inf

    def resolves(self, cost: float) -> bool:
        """Whether the rounding of weights is small beside this cost."""
        blurred = self.blur * float(np.vdot(self.errors.sum(axis=0), self.totals))
        return cost == 0 or blurred <= TOLERANCE * cost

    def cost_to_reach(self, cost: float) -> float:
        """The highest cost that counts as better than this one."""
        return cost - max(0.999 * self.step, cost * TOLERANCE / 10)

    def rounded_up(self, bound: float) -> float:
        """A lower bound, raised to a cost that a tree can have."""
        return math.ceil(bound / self.step - 1e-3) * self.step if self.step else bound

    def best_multiplier(self, points: Floats) -> tuple[float, float]:
        """The multiplier of the best bound if these were all the trees, and that bound.

        ``points`` has a cost and a rate in each row, and one of them is feasible.
        """
        costs, rates = points.T
        beyond = int(costs.argmin())
        if self.low <= rates[beyond] <= self.high:
            return 0.0, float(costs[beyond])
        sign, edge = (1, self.high) if rates[beyond] > self.high else (-1, self.low)
        over = sign * (rates - edge)
        within = int(np.where(over <= 0, costs, np.inf).argmin())
        # Find the edge of the lower hull that crosses the end of the window.
        for _ in range(len(points)):
            slope = (costs[within] - costs[beyond]) / (over[beyond] - over[within])
            values = costs + slope * over
            lowest = int(values.argmin())
            if lowest in (within, beyond) or values[lowest] >= values[within]:
                break
            within, beyond = (within, lowest) if over[lowest] > 0 else (lowest, beyond)
        return sign * float(slope), float(values[lowest])


class Relaxation:
    """The Lagrangian relaxation of a limit, under one multiplier."""

    def __init__(self, limit: RateLimit, multiplier: float) -> None:
        # A price near zero would make the weighted search's rounding matter.
        is_moved = multiplier * limit.rates[1] != 0
        while (
            np.abs(np.diff(limit.errors + multiplier * limit.rates, axis=0))
            < 1e-5 * limit.errors.sum(axis=0) * is_moved
        ).any():
            multiplier *= 1.0001
        self.limit, self.multiplier = limit, multiplier
        values = limit.errors + multiplier * limit.rates
        self.prices = tuple((values[1] - values[0]).tolist())
        """As in ``Weighting``."""
        self._excesses = values - values.min(axis=0)
        self._edge = edge = limit.high if multiplier >= 0 else limit.low
        self._offset = float(values.min(axis=0) @ limit.totals) - multiplier * edge
        size = float(np.abs(values).sum(axis=0) @ limit.totals)
        self._margin = size * (ROUNDING + limit.blur)

    @cached_property
    def measures(self) -> Floats:
        """Shape (2, kinds, 3): the cost, rate and excess of a unit of weight."""
        return np.stack([self.limit.errors, self.limit.rates, self._excesses], -1)

    def bound_among(self, points: Floats) -> float:
        """The bound that it would prove if these costs and rates were all the trees."""
        return float(
            (points[:, 0] + self.multiplier * (points[:, 1] - self._edge)).min()
        )

    def least_cost(self, excess: float) -> float:
        """Of a feasible tree with at least this excess."""
        return excess + self._offset - self._margin

    def most_excess(self, cost: float) -> float:
        """Of a feasible tree with at most this cost."""
        return cost - self._offset + self._margin
