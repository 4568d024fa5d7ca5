"""The search for all the trees within a bound: the best first, then the rest."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.costs import MIB
from skgrove.tree_search.solver.driver.strategy import Run
from skgrove.tree_search.solver.jobs import ANY
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.problem import Found, Problem
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.strategies.additive.strategy import Additive
from skgrove.tree_search.solver.strategies.listing.choices import (
    ChoiceLister,
    Explorer,
)

ROUNDING = 1e-12
"""Objectives that differ by less than this share are taken for equal."""

_FIRST_SHARE_OF_TIME = 0.6
"""The whole set gets this share of the time that is left."""

_FALLBACKS = (0, 1 / 256, 1 / 64, 1 / 16, *(eighths / 8 for eighths in range(1, 8)))
"""If the whole set fails, sets within these shares of its distance from the optimum are
tried, the smallest first."""

_CUTS_SHORT = "it would leave trees out of the set"


class Explored(NamedTuple):
    """The nodes and splits of every tree that may be within a bound."""

    explorer: Explorer
    loss: Loss
    bound: float
    depth: int
    n_roots: int
    """The explorer's first nodes: one for each number of leaves, if that is limited."""


class Collector(Protocol):
    """Says which trees are wanted, and turns what is explored into a set of them."""

    split_columns: NDArray[np.intp]

    def bounds(self, best: Found) -> tuple[float, float]:
        """The objective of the optimal tree, and the highest one that is wanted."""

    def skips_pure(self, loss: Loss) -> bool:
        """Whether no wanted tree splits rows that are all of one class."""

    def collect(self, explored: Explored, check_clock: Callable[[], None]) -> None:
        """Keep these trees, in place of those of any lower bound."""


class Listing(Additive):
    """It takes ``max_memory`` twice: once for the search, and once for the graph."""

    refuses: ClassVar = {
        "rules": _CUTS_SHORT,
        "max_error": _CUTS_SHORT,
        "client": "the set is listed from the cache of one machine",
    }

    def __init__(self, collector: Collector, problem: Problem, deadline: float) -> None:
        super().__init__(problem, deadline)
        self._collector = collector

    def finish(self, run: Run) -> None:
        optimum, wanted = self._collector.bounds(self.best)
        engine = self._engine_for(wanted)
        engine.memory.set_aside = 0
        most_shares = len(self._limits(engine, wanted)[1])
        columns = self._collector.split_columns
        lister = ChoiceLister(engine.leader, self.problem.splits, most_shares, columns)
        bounds = {optimum + share * (wanted - optimum) for share in _FALLBACKS}
        fallbacks = sorted(bound for bound in bounds if bound < wanted)
        share = _FIRST_SHARE_OF_TIME if fallbacks else 1
        try:
            first = replace(run, control=run.control.with_share_of_time(share))
            self._list(first, engine, lister, wanted)
        except OutOfTime:
            for bound in *fallbacks, wanted:
                self._list(run, engine, lister, bound)
        except OverBudget:
            with suppress(OutOfTime):
                for bound in fallbacks:
                    self._list(run, engine, lister, bound)
            raise

    def _engine_for(self, bound: float) -> Engine:
        """The search's own, unless its grid was made for the best tree alone."""
        if not self.problem.rescalings:
            return self.engine
        self.close()
        loss, settings = self.problem.loss(), self.problem.settings
        if bound > 0 and not loss.resolves(bound / loss.unit):
            loss = loss.rescaled(bound) or loss
        room = settings.max_memory * MIB
        return Engine(self.problem.splits, loss, settings, (), room)

    def _list(
        self, run: Run, engine: Engine, lister: ChoiceLister, bound: float
    ) -> None:
        loss, room = engine.config.loss, self.problem.settings.max_memory * MIB
        depth, sizes = self._limits(engine, bound * (1 + ROUNDING))
        explorer = Explorer(lister, room, self._collector.skips_pure(loss))
        alone = replace(run, control=replace(run.control, n_threads=1))
        with alone.working(engine, self.problem):
            try:
                lister.clock.call_regularly(run.check_clock, 0)
                # The solver's costs only narrow the graph down; the collector decides.
                budget = bound * (1 + ROUNDING) / loss.unit + lister.margin
                explorer.explore(depth, sizes, budget)
                explored = Explored(explorer, loss, bound, depth, len(sizes))
                self._collector.collect(explored, run.check_clock)
            finally:
                lister.clock.call_regularly(None, 0)

    def _limits(self, engine: Engine, bound: float) -> tuple[int, list[int]]:
        """The root's depth, and the numbers of leaves that it may have."""
        settings, splits = self.problem.settings, self.problem.splits
        depth, most = engine.config.max_depth, splits.n_rows // settings.min_sup
        if engine.config.prunes_by_penalty:
            # The engine's depth is then only what the best tree can need.
            depth = min(settings.max_depth, splits.n_splits)
        if settings.leaf_penalty:
            affordable = bound * (1 + 4 * ROUNDING) / settings.leaf_penalty
            most = max(math.floor(min(most, affordable)), 1)
        depth, limit = min(depth, most - 1), settings.max_leaves or ANY
        if limit >= min(most, 2**depth):
            return depth, [ANY]
        return depth, list(range(1, limit + 1))
