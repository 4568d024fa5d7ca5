"""The best tree of a size for a sum's residuals, from the exact search.

That is a squared-error problem on the working residuals of Newton's method.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from skgrove.tree_search.solver import Additive, Control, Problem, Settings, solve
from skgrove.tree_search.solver.costs import default_max_memory
from skgrove.tree_search.solver.objectives.leaf_losses import SquaredError
from skgrove.tree_search.solver.objectives.statistics import Moments
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.strategies.monotone.strategy import Monotone, Ordering
from skgrove.tree_search.solver.strategies.steered.strategy import Steered
from skgrove.tree_search.splits import (
    DEFAULT_MAX_THRESHOLDS,
    Candidates,
    Question,
    SplitTarget,
    choose_candidates,
)
from skgrove.tree_search.splits.categories import MAX_SUBSET_LEVELS

from ._histograms import CHOICE_COST, SPLIT, Scan
from .grid import Grid, Rows
from .growth import INTERACTION_COST, row_statistics
from .limits import FORCED_TREE, Limits
from .losses import Floats
from .terms import Site, Split
from .values import Fit

_LEAST_SHARE = 2e-8
"""Of all weight, in a row. Lighter rows would send the solver to its slow grid."""

_MOST_SPLITS = 256 * DEFAULT_MAX_THRESHOLDS
"""The search takes time for each pair of columns. If they have more splits than this,
it gets the columns of the sum and those with the best stumps."""


class ExactSearch:
    """Finds trees for any residuals of the same rows, perhaps on some columns only."""

    def __init__(
        self, rows: Rows, limits: Limits, only: Collection[int] | None
    ) -> None:
        self.rows, self.limits, self._only = rows, limits, only
        self._candidates: Candidates | None = None
        self._widths = (np.diff(rows.grid.starts) - 2).clip(0, DEFAULT_MAX_THRESHOLDS)
        self._is_open = np.ones(rows.grid.n_columns, dtype=bool)
        if only is not None:
            self._is_open = np.isin(np.arange(rows.grid.n_columns), list(only))
        self._is_wide = self._widths[self._is_open].sum() > _MOST_SPLITS
        columns = rows.binned.columns
        self._sorts_levels = any(
            len(levels) > MAX_SUBSET_LEVELS
            for column, levels in columns.levels.items()
            if column not in columns.ordered
        )

    def best_tree(
        self,
        fit: Fit,
        residuals: Floats,
        number: int,
        n_splits: int,
        depth: int,
        lightest: float = math.inf,
    ) -> list[Split]:
        """For these residuals, which are multiplied by the fit's working weights.

        A leaf may be as light as ``lightest``, if that is less than the usual least.
        """
        least = min(lightest, self.rows.least_leaf(fit.working_weights))
        is_forced = number == FORCED_TREE and self.limits.n_forced > 0
        if depth == 1 and not is_forced:
            questions = self._best_stump(fit, residuals, least)
        else:
            settings = Settings(
                max_depth=depth,
                max_leaves=n_splits + 1,
                min_weight=least,
                max_memory=default_max_memory(),
            )
            questions = self._solve(fit, residuals, settings, is_forced)
        return _as_terms(questions, number, self.rows.grid)

    def _stumps(self, fit: Fit, residuals: Floats, least_weight: float) -> Scan:
        rows, grid = self.rows, self.rows.grid
        scan = Scan(
            grid,
            rows.histogram(row_statistics(fit.working_weights, residuals))[None],
            has_slope=np.zeros((1, rows.grid.n_columns), dtype=bool),
            node_costs=np.zeros(1),
            ridge=0.0,
            least_weight=least_weight,
            dispersion=fit.dispersion,
            is_exact=True,
        )
        scan.merits[0, ~self._is_open] = -np.inf
        return scan

    def _best_stump(
        self, fit: Fit, residuals: Floats, least_weight: float
    ) -> list[Question | None]:
        """One histogram holds every stump, which saves setting up a search."""
        grid, scan = self.rows.grid, self._stumps(fit, residuals, least_weight)
        merits = scan.merits[0, :, SPLIT]
        if not merits.max() > 0:
            return [None]
        column = int(np.argmax(merits >= merits.max() * (1 - 1e-10)))
        sides = scan.goes_left[0, grid.bins_of(column)]
        return [grid.question(column, sides), None, None]

    def _solve(
        self, fit: Fit, residuals: Floats, settings: Settings, is_forced: bool
    ) -> list[Question | None]:
        rows, limits, requests = self.rows, self.limits, self.limits.requests
        weights = np.maximum(
            fit.working_weights, _LEAST_SHARE * fit.working_weights.sum()
        )
        points = np.ascontiguousarray((residuals / weights).T)
        only = self._only
        if self._is_wide:
            only = self._promising_columns(fit, residuals, settings.min_weight)
        candidates = self._candidates_for(points, weights, only)
        if not (candidates.splits.n_splits or is_forced):
            return [None]
        strategy: Callable[..., Any] = Additive
        steering = None
        if requests and (is_forced or "interaction_cst" in requests.options):
            # The sum pays for a column as a whole, so no tree is charged.
            forced = requests.forced if is_forced else None
            own = replace(requests, forced=forced, costs=0 * requests.costs)
            strategy, steering = Steered, own.steering(candidates, weights)
        # Forced leaves may have means out of order. The fit of the values mends that.
        if rows.grid.signs.any() and not is_forced:
            strategy = partial(Monotone, _ordering(candidates, rows, points, weights))
        loss = partial(_squared_error, points, weights)
        problem = Problem(
            candidates.splits, loss, settings, strategy, steering=steering
        )
        control = Control(deadline=limits.deadline, n_threads=limits.n_threads)
        solution = solve(problem, control)
        if solution.status == "interrupted":
            raise KeyboardInterrupt
        if solution.status == "time_limit":
            raise OutOfTime()
        if solution.lacks_memory:
            raise MemoryError
        return candidates.questions(solution.tree)

    def _promising_columns(
        self, fit: Fit, residuals: Floats, least_weight: float
    ) -> set[int]:
        merits = self._stumps(fit, residuals, least_weight).merits[0, :, SPLIT]
        order = np.argsort(-merits.astype(np.float32), kind="stable")
        order = order[self._is_open[order]]
        best = order[self._widths[order].cumsum() <= _MOST_SPLITS]
        return {*best.tolist(), *(term.column for term in fit.terms)}

    def _candidates_for(
        self, points: Floats, weights: Floats, only: Collection[int] | None
    ) -> Candidates:
        """They are kept, unless the sets of levels or the columns suit one target."""
        if self._candidates is None or self._sorts_levels or self._is_wide:
            choose = partial(
                choose_candidates,
                self.rows.binned,
                SplitTarget(points, weights),
                Settings(max_depth=0, max_memory=math.inf),
                simple_sets=True,
                columns=only,
            )
            requests = self.limits.requests
            required = requests.questions if requests else []
            self._candidates = choose(required=required)
            if requests and (more := requests.mirror_images(self._candidates)):
                self._candidates = choose(required=required + more)
        return self._candidates


def _squared_error(points: Floats, weights: Floats) -> SquaredError:
    return SquaredError(Moments(points, weights))


def _ordering(
    candidates: Candidates, rows: Rows, points: Floats, weights: Floats
) -> Ordering:
    def mean(members: np.ndarray) -> float:
        return float(np.average(points[members, 0], weights=weights[members]))

    gaps = np.asarray(candidates.binned.has_missing)
    return Ordering(
        candidates.tests(), rows.grid.signs, gaps, points[:, 0], weights, mean
    )


def _as_terms(
    questions: Sequence[Question | None], number: int, grid: Grid
) -> list[Split]:
    """The splits of a tree that is given in preorder, with None for a leaf."""
    splits, waiting = [], [Site(number, ())]
    for question in questions:
        node = waiting.pop()
        if question is not None:
            n_bins, n_named = len(grid.edges[question.column]), len(question.levels)
            n_ways = (
                math.comb(n_bins, n_named) if n_named and n_bins > 2 else n_bins - 1
            )
            cost = CHOICE_COST * math.log(max(n_ways, 1)) + INTERACTION_COST * len(
                node.path
            )
            splits.append(Split(node, grid.settled(question), cost))
            waiting += reversed(splits[-1].children)
    return splits
