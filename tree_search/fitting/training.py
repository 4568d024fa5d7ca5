"""A table and its target made ready for searches, and what a search gives back."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.fitting.merging import merge_rows
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.solver import AnySearch, Search, Settings
from skgrove.tree_search.solver.distributed.recipe import Recipe
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.splits import Candidates, cut_candidates_back
from skgrove.tree_search.table import Table


class Result(NamedTuple):
    """A tree of split numbers, and what is known of it."""

    tree: NDArray[np.int32]
    status: str
    lower_bound: float
    history: dict[str, list[float]]
    statistics: dict[str, Any]
    labels: NDArray[np.intp] | None = None
    """The class of each leaf, if the search chose them."""


@dataclass(frozen=True)
class Training:
    """All that a fit works out before it searches. Many searches can use it."""

    whole: Table
    table: Table
    """The rows of positive weight."""
    target: Target
    candidates: Candidates
    settings: Settings
    rules: Sequence[SearchRule]
    started: float
    """By ``time.perf_counter``."""
    max_time: float
    """Seconds from then; none if choosing the candidates was stopped."""
    make_rules: Callable[[], Sequence[SearchRule]]
    """Makes ``rules`` again, in any process."""

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def new_search(
        self,
        settings: Settings | None = None,
        *,
        keeps_rows: bool = False,
        may_stop: bool = False,
    ) -> AnySearch:
        """With ``keeps_rows``, the solver's rows are sure to be those of ``table``.

        With ``may_stop``, a long setting up raises ``OutOfTime`` at ``max_time``.
        """
        if monotonicity := self.target.monotonicity:
            return monotonicity.new_search(self, settings or self.settings)
        candidates, settings = self.candidates, settings or self.settings
        splits, rules, coarse = candidates.splits, self.rules, candidates.coarse
        # A rule's limit says how far from the heuristic's tree to look.
        start = candidates.greedy if rules else candidates.start
        if own := self.target.own_search(splits, settings, rules, coarse, start):
            return own
        loss: Callable[[], Loss] = self.target.loss
        if not (keeps_rows or rules):  # A rule is told how many rows a node has.
            splits, loss, settings = merge_rows(splits, self.target, settings)
        recipe = Recipe(loss, self.make_rules)
        may_stop = may_stop and start is not None and not candidates.stopped
        deadline = self.started + self.max_time if may_stop else math.inf
        return Search(splits, loss(), settings, rules, coarse, start, recipe, deadline)

    def cut_back(self, columns: Columns, status: str) -> "Training":
        """No more than is needed to return the first tree, with this status."""
        candidates = cut_candidates_back(
            self.candidates,
            self.table,
            columns,
            self.target.guide,
            self.settings,
            status,
        )
        return replace(self, candidates=candidates, max_time=0.0)

    def result_of(self, search: AnySearch) -> Result:
        """If the choice of candidates was stopped, the search proves nothing."""
        status, bound, history = search.status, search.lower_bound, search.history
        if self.candidates.stopped:
            status, bound = self.candidates.stopped, 0.0
            history = history | {"lower_bound": [0.0] * len(history["error"])}
        return Result(
            search.tree, status, bound, history, search.statistics, search.labels
        )


def describe_gap(objective: float, lower_bound: float) -> str:
    """How far from the optimum an unproven tree may be."""
    gap = (objective - lower_bound) / objective if objective else 0.0
    return f"lower bound {lower_bound:.6g}, gap {math.ceil(1000 * max(gap, 0)) / 10:g}%"
