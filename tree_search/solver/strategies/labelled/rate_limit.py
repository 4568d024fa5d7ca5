"""The least cost subject to a limit on a rate, and its Lagrangian relaxation.

Cost and rate are both sums over the rows, and depend on the rows' labels. For a
multiplier m, each row has a label of least cost + m * rate. A tree's *excess* is how
much more its own labels come to, with its penalties. An ordinary weighted search finds
the least excess. A feasible tree of low cost must have a low excess, so that search
gives a lower bound, and rules subtrees out.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.exact_sums import (
    TOLERANCE,
    amounts_on_grid,
    grid_step,
)
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import ROUNDING
from skgrove.tree_search.solver.strategies.labelled.rows import Floats, Rows


@dataclass(frozen=True)
class RateLimit:
    """The problem, in units that keep its sums exact or nearly so.

    ``errors[label, kind]`` and ``rates[label, kind]`` are what a unit of that kind adds
    to the tree's cost and rate, in a leaf of that label.
    """

    rows: Rows
    totals: Floats
    """The sum of each kind."""
    errors: Floats
    rates: Floats
    low: float
    high: float
    """The window for the rate. A tree of one leaf can always meet it."""
    penalty: float
    step: float
    """Every cost is a multiple of it; zero if there is no such number."""
    blur: float
    """The share of a sum's range by which the rounding of weights may move it."""

    @classmethod
    def of(
        cls,
        rows: Rows,
        errors: Floats,
        counted: NDArray[np.intp],
        window: tuple[float, float],
        penalty: float,
    ) -> "RateLimit":
        """``counted`` has, for each kind, 1, -1 or 0.

        The rate is the share of positive labels among the kinds with 1, less the same
        among those with -1. The rest is as in the class, but in the user's units.
        """
        totals, gridded = rows.totals(), amounts_on_grid(rows.amounts)
        if gridded.are_integers:
            units, blur = np.full(rows.n_kinds, gridded.unit), 0.0
            amounts = gridded.values
        else:
            # Each kind is scaled to a sum of 1, so that a light one keeps its digits.
            units = np.where(totals > 0, totals, 1.0)
            amounts = rows.amounts / units[:, None]
            blur = 2 * amounts.shape[1] * grid_step(rows.n_kinds)
        rows = Rows(amounts, rows.sizes * units)
        totals = rows.totals()

        multiples = np.append(errors, penalty / gridded.unit)
        is_whole = gridded.are_integers and (multiples == np.rint(multiples)).all()
        errors = units * errors * (totals > 0)

        # Over a common denominator, the rates of whole weights are whole and exact.
        rates, scale = np.zeros((2, rows.n_kinds)), 1.0
        if gridded.are_integers:
            scale = math.prod(totals[counted == sign].sum() or 1 for sign in (1, -1))
            units = np.ones(rows.n_kinds)
        for sign in set(counted.tolist()) - {0}:
            own = counted == sign
            rates[1, own] = sign * scale * (units[own] / (units * totals)[own].sum())
        rates *= totals > 0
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
        """The error of sums by label and kind; infinite if the rate is off limits."""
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
        # The multiplier is nudged until no price is near zero, since such a price would
        # be lost in the rounding of the weighted search.
        is_moved = multiplier * limit.rates[1] != 0
        while (
            np.abs(np.diff(limit.errors + multiplier * limit.rates, axis=0))
            < 1e-5 * limit.errors.sum(axis=0) * is_moved
        ).any():
            multiplier *= 1.0001
        self.limit, self.multiplier = limit, multiplier
        values = limit.errors + multiplier * limit.rates
        self.prices = tuple((values[1] - values[0]).tolist())
        """By kind, how much more a unit costs under the positive label."""
        self._least = values.min(axis=0)
        self._excesses = values - self._least
        self._edge = limit.high if multiplier >= 0 else limit.low
        size = float(np.abs(values).sum(axis=0) @ limit.totals)
        self._margin = size * (ROUNDING + limit.blur)

    @cached_property
    def measures(self) -> Floats:
        """Shape (2, kinds, 3): the cost, rate and excess of a unit, by label and kind.

        The excess is that of a row with no other kind; see ``measured_rows``.
        """
        return np.stack([self.limit.errors, self.limit.rates, self._excesses], -1)

    def measured_rows(self) -> tuple[Rows, Floats]:
        """Rows and ``measures`` whose products give the true excess of any rows.

        Where a row's kinds favour different labels, ``measures`` charges it under both.
        A further kind takes the lesser charge back.
        """
        rows = self.limit.rows
        if not self._overcharges.any():
            return rows, self.measures
        amounts = np.vstack([rows.amounts, self._overcharges])
        refund = np.broadcast_to([0.0, 0.0, -1.0], (2, 1, 3))
        measures = np.concatenate([self.measures, refund], axis=1)
        return Rows(amounts, np.append(rows.sizes, 0)), measures

    @cached_property
    def _overcharges(self) -> Floats:
        return np.minimum(*map(self.limit.rows.worth, self._excesses))

    @cached_property
    def _offset(self) -> float:
        """The cost of a tree of no excess whose rate is at the window's edge."""
        least = self._least @ self.limit.totals + self._overcharges.sum()
        return float(least) - self.multiplier * self._edge

    def bound_among(self, points: Floats) -> float:
        """The bound that it would prove if these costs and rates were all the trees."""
        return float(
            (points[:, 0] + self.multiplier * (points[:, 1] - self._edge)).min()
        )

    def least_cost(self, excess: float) -> float:
        """The least cost of a feasible tree that has at least this excess."""
        return excess + self._offset - self._margin

    def most_excess(self, cost: float) -> float:
        """The most excess of a feasible tree that has at most this cost."""
        return cost - self._offset + self._margin
