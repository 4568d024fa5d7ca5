"""A series of weighted searches, which F1 and the limits on rates both need."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from skgrove.tree_search.solver.driver.search import Search
from skgrove.tree_search.solver.driver.strategy import Run, Strategy
from skgrove.tree_search.solver.jobs import LEAF
from skgrove.tree_search.solver.problem import Found, Problem, Progress, Solution
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.search_rules import RankPrice, SearchRule
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    Floats,
    LabelledTree,
    Nodes,
    SummedTree,
)
from skgrove.tree_search.solver.strategies.labelled.rows import Rows
from skgrove.tree_search.solver.strategies.steered.strategy import plain_strategy

_SEARCH_PER_LABELLING = 5
"""After labelling the tree of an unfinished search, search this many times as long."""


class Weighting(NamedTuple):
    """An ordinary search, in which each kind of amount (see ``Rows``) has a price."""

    prices: tuple[float, ...]
    """By kind, how much more a unit costs in a positive leaf than in a negative one."""
    leaf_penalty: float
    max_leaves: int | None
    is_quick: bool = False
    """Whether to take the greedy tree, with its last two levels solved."""

    def applied_to(self, problem: Problem, rows: Rows) -> Problem:
        settings = replace(problem.settings, leaf_penalty=self.leaf_penalty)
        return replace(
            problem,
            loss=partial(rows.priced, self.prices, settings.min_weight > 0),
            settings=settings,
            strategy=plain_strategy(problem),
            rules=_greedy_rules if self.is_quick else problem.rules,
        ).with_max_leaves(self.max_leaves)


def _greedy_rules() -> list[SearchRule]:
    return [RankPrice(lambda step: 0, True)]


class Answer(NamedTuple):
    """The result of a weighted search."""

    tree: SummedTree
    lower_bound: float
    is_optimal: bool


class Labelled(Strategy):
    """A search that also chooses the class of each leaf, of two.

    It works in steps, most of which are weighted searches; the one under way is *open*.
    The best tree of the finished steps is *settled*. Only that tree decides the next
    step, so a finished search does not depend on the clock or on threads. The open
    search's trees serve only if the time runs out.

    A subclass ends its ``__init__`` with ``_open_search``.
    """

    refuses: ClassVar = {
        "error_function": "the goal is defined by the numbers of right and wrong rows",
        "feature_costs": "its searches price errors alone",
    }

    is_proven = False

    def __init__(self, rows: Rows, problem: Problem) -> None:
        self.problem, self._rows, self._settings = problem, rows, problem.settings
        self._has_rules = bool(problem.rules())
        self._start = problem.start
        self._counters: Counter[str] = Counter()
        self._lower = problem.settings.leaf_penalty
        self._open: tuple[Weighting, Search] | None = None
        self._last_labelled: tuple[SummedTree, LabelledTree] | None = None
        self._next_labelling = 0.0
        self._root = self._summed(self._least_tree())
        self._settled = self._best = self._label(self._root)
        """The best tree of the finished steps, and the best with the open one's."""

    def _least_tree(self) -> Nodes:
        """One leaf, or the forced splits alone, as a weighted search starts."""
        if self.problem.least_leaves == 1:
            return np.array([LEAF], dtype=np.int32)
        weighting = Weighting(
            (1.0,) * self._rows.n_kinds, 0.0, self.problem.least_leaves
        )
        with closing(
            Search.of(weighting.applied_to(self.problem, self._rows))
        ) as search:
            return search.solution.tree

    def _pruned(
        self, tree: SummedTree, nodes: Nodes, error_of: Callable[[Floats], float]
    ) -> LabelledTree:
        steering = self.problem.steering
        forced = steering.forced_nodes(nodes) if steering else set()
        return tree.pruned(nodes, error_of, self._settings.leaf_penalty, forced)

    @abstractmethod
    def _label(self, tree: SummedTree) -> LabelledTree:
        """Good labels for a tree. They depend on the tree alone."""

    @abstractmethod
    def _take_steps(self, run: Run) -> None:
        """Go on until ``is_proven``, or until a rule's limit leaves no way on."""

    @abstractmethod
    def _bound_from(self, weighting: Weighting, bound: float) -> float:
        """What a lower bound of that weighted search proves of the cost."""

    @property
    def best(self) -> Found:  # type: ignore[override]
        return self._best.as_found()

    @property
    def lower_bound(self) -> float:
        return self._lower

    def counters(self) -> Counter[str]:
        counters = self._counters.copy()
        if self._open is not None:
            counters.update(_counters_of(self._open[1].solution))
        return counters

    def offer(self, found: Found) -> None:
        if (tree := LabelledTree.of(found)).beats(self._settled):
            self._settled = tree
        if tree.beats(self._best):
            self._best = tree

    def search(self, run: Run) -> None:
        self._next_labelling = 0.0
        if self._open is not None:
            self._consider_open(run)
        if not self.is_proven:
            self._take_steps(run)
        if self.is_proven and not self._best.beats(self._settled):
            self._best = self._settled
            run.note_best()

    def close(self) -> None:
        if self._open is not None:
            (_, search), self._open = self._open, None
            self._counters.update(_counters_of(search.solution))
            del self._counters["cache_size"]
            search.close()

    def _open_search(self, weighting: Weighting, deadline: float = math.inf) -> Search:
        if self._open is None or self._open[0] != weighting:
            self.close()
            problem = weighting.applied_to(self.problem, self._rows)
            search = Search.of(replace(problem, start=self._start), deadline)
            self._open = weighting, search
            self._counters["weighted_searches"] += 1
        return self._open[1]

    def _solve(self, run: Run, weighting: Weighting) -> Answer:
        """Run a weighted search to its end; settle on its tree if that is better."""

        def label_if_due(_: Progress) -> None:
            if (before := run.control.seconds) >= self._next_labelling:
                self._consider_open(run)
                now = run.control.seconds
                self._next_labelling = now + _SEARCH_PER_LABELLING * (now - before)
            run.report()

        run.check_clock()
        search = self._open_search(weighting)
        try:
            solution = search.run(run.for_inner_search(label_if_due))
        except KeyboardInterrupt:
            self._consider_open(run)
            raise
        summed, labelled = self._consider_open(run)
        if solution.status == "time_limit":
            raise OutOfTime()
        if solution.lacks_memory:
            raise OverBudget(0)
        self._start = summed.nodes
        self.close()
        self._settle(run, labelled)
        return Answer(summed, solution.lower_bound, solution.status == "optimal")

    def _consider_open(self, run: Run) -> tuple[SummedTree, LabelledTree]:
        """Take the bound and the tree that the open search has now."""
        assert self._open is not None
        weighting, now = self._open[0], self._open[1].solution
        self._raise_bound(self._bound_from(weighting, now.lower_bound))
        last = self._last_labelled
        if last is None or not np.array_equal(last[0].nodes, now.tree):
            summed = self._summed(now.tree)
            last = self._last_labelled = summed, self._label(summed)
        self._consider(run, last[1])
        return last

    def _summed(self, nodes: Nodes) -> SummedTree:
        return SummedTree.of_splits(nodes, self.problem.splits, self._rows)

    def _raise_bound(self, bound: float) -> None:
        self._lower = max(self._lower, bound)

    def _settle(self, run: Run, tree: LabelledTree) -> None:
        if tree.beats(self._settled):
            self._settled = tree
        self._consider(run, tree)

    def _consider(self, run: Run, tree: LabelledTree) -> None:
        if tree.beats(self._best):
            self._best = tree
            run.note_best()


def _counters_of(solution: Solution) -> dict[str, int]:
    return {k: x for k, x in solution.statistics.items() if isinstance(x, int)}
