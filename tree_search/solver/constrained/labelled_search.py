"""A series of weighted searches, which F1 and the limits on rates both need."""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.constrained.labelled_tree import (
    POSITIVE,
    LabelledTree,
    Nodes,
    Rows,
    SummedTree,
)
from skgrove.tree_search.solver.driver.search import Search
from skgrove.tree_search.solver.kernels.dispatch import active_kernel
from skgrove.tree_search.solver.objectives.leaf_losses import Misclassification
from skgrove.tree_search.solver.objectives.statistics import ClassWeights
from skgrove.tree_search.solver.problem import LEAF, PartialTree, Progress, Settings
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.search_rules import RankPrice, SearchRule
from skgrove.tree_search.solver.splits import Splits

_COUNTERS = (
    "passes",
    "nodes",
    "cache_hits",
    "depth_two_solves",
    "bound_prunes",
    "evictions",
)
# Labelling the trees of an unfinished search takes about one part in this of the time.
_SEARCH_PER_LABELLING = 5


class _GoodEnough(Exception):
    """The best tree has reached ``max_error``."""


class Weighting(NamedTuple):
    """An ordinary search, in which the rows of each kind have a price."""

    prices: tuple[float, ...]
    """What a positive label costs more than a negative one, per weight. Never zero."""
    leaf_penalty: float
    max_leaves: int | None
    is_quick: bool = False
    """Whether to take the greedy tree, with its last two levels solved."""

    def loss(self, rows: Rows) -> Misclassification:
        """A row that a positive label makes cheaper is a positive row."""
        prices = np.array(self.prices)
        labels = (prices < 0).astype(np.intp).take(rows.kinds)
        weights = np.abs(prices).take(rows.kinds) * rows.weights
        return Misclassification(ClassWeights(labels, 2, weights))


class Answer(NamedTuple):
    """The end of a weighted search."""

    tree: SummedTree
    lower_bound: float
    is_optimal: bool


@dataclass
class _Run:
    """The arguments of ``LabelledSearch.run``."""

    started: float
    max_time: float
    max_error: float
    n_threads: int
    on_improvement: Callable[[float, float], None] | None
    on_progress: Callable[[Progress], None] | None
    next_labelling: float = field(default=0.0, init=False)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started


class LabelledSearch(ABC):
    """Has the interface of ``Search``, and ``labels``.

    Only the trees of finished steps steer it, so a finished search does not depend on
    the clock or on threads. After a stop, ``run`` takes up the unfinished step.
    """

    def __init__(
        self,
        rows: Rows,
        splits: Splits,
        settings: Settings,
        rules: Sequence[SearchRule],
        coarse: NDArray[np.intp] | None,
        start: PartialTree | None,
    ) -> None:
        self._rows, self._splits, self._settings = rows, splits, settings
        self._rules, self._coarse, self._start = rules, coarse, start
        self.status, self.lacks_memory = "budget_exhausted", False
        self.history: dict[str, list[float]] = {
            name: [] for name in ("seconds", "error", "lower_bound", "pass")
        }
        self._counters = Counter(dict.fromkeys((*_COUNTERS, "weighted_searches"), 0))
        self._duration, self._lower = 0.0, settings.leaf_penalty
        self._is_proven = False
        self._open: tuple[Weighting, Search] | None = None
        self._last_labelled: tuple[SummedTree, LabelledTree] | None = None
        self._root = SummedTree(np.array([LEAF], dtype=np.int32), splits, rows)
        self._settled = self._best = self._label(self._root)
        """The best tree of the finished steps, and of all."""

    @abstractmethod
    def _label(self, tree: SummedTree) -> LabelledTree:
        """Good labels for a tree. They depend on the tree alone."""

    @abstractmethod
    def _search(self) -> None:
        """Go on until ``_is_proven``, or until a rule's limit leaves no way on."""

    @abstractmethod
    def _first_weighting(self) -> Weighting:
        """The one whose starting tree is returned if the search cannot begin."""

    @abstractmethod
    def _bound_from(self, weighting: Weighting, bound: float) -> float:
        """What a lower bound of that search proves of the cost."""

    @property
    def tree(self) -> PartialTree:
        """The best tree's splits in preorder."""
        return np.maximum(self._best.nodes, LEAF)

    @property
    def labels(self) -> NDArray[np.intp]:
        """The class of each of its leaves, from the left."""
        nodes = self._best.nodes
        return (nodes[nodes < 0] == POSITIVE).astype(np.intp)

    @property
    def lower_bound(self) -> float:
        return self._best.cost if self._is_proven else min(self._lower, self._best.cost)

    @property
    def statistics(self) -> dict[str, Any]:
        counters = self._live_counters()
        return {
            **counters,
            "passes": max(counters["passes"], 1),
            "cache_size": counters["cache_size"],
            "duration": self._duration,
            "kernel": active_kernel(),
        }

    def progress(self, seconds: float) -> Progress:
        n_passes, best = self.statistics["passes"], self._best
        return Progress(seconds, n_passes, best.error, best.cost, self.lower_bound)

    def run(
        self,
        started: float | None = None,
        max_time: float | None = None,
        max_error: float | None = None,
        n_threads: int = 1,
        on_improvement: Callable[[float, float], None] | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        client: Any = None,
        n_remote_threads: int | None = None,
    ) -> str:
        """As ``Search.run``, on this machine alone."""
        assert client is None
        self._run = _Run(
            time.perf_counter() if started is None else started,
            math.inf if max_time is None else max_time,
            -math.inf if max_error is None else max_error,
            n_threads,
            on_improvement,
            on_progress,
        )
        self.status, self.lacks_memory = "budget_exhausted", False
        try:
            self._search_to_a_status()
        except KeyboardInterrupt:
            self.status = "interrupted"
            raise
        finally:
            self._duration += self._run.seconds
            del self._run
        if self._is_proven:
            self.status = "optimal"
            if not self._best.beats(self._settled):
                self._best = self._settled
                self.history["error"][-1] = self._best.error
        return self.status

    def close(self) -> None:
        """Give the memory back."""
        if self._open is not None:
            (_, search), self._open = self._open, None
            self._counters.update({k: search.statistics[k] for k in _COUNTERS})
            search.close()

    def _search_to_a_status(self) -> None:
        if not self.history["error"]:
            self._add_to_history()
        try:
            self._check_error()
            if not self._is_proven:
                self._search()
            return
        except _GoodEnough:
            self.status = "error_bound_reached"
            return
        except OutOfTime:
            self.status = "time_limit"
        except OverBudget:
            self.lacks_memory = True
        if not self._counters["weighted_searches"]:
            # As in any search, it is an error if not even this fits in memory.
            self._consider_open(self._weighted_search(self._first_weighting()))

    def _live_counters(self) -> Counter[str]:
        counters = self._counters.copy()
        if self._open is not None:
            statistics = self._open[1].statistics
            counters.update({k: statistics[k] for k in (*_COUNTERS, "cache_size")})
        return counters

    def _solve(self, weighting: Weighting) -> Answer:
        """Run a weighted search to its end; settle on its tree if that is better."""
        run = self._run
        self._check_clock()
        search = self._weighted_search(weighting)

        def look_in(_: Progress) -> None:
            if (before := run.seconds) >= run.next_labelling:
                self._consider_open(search)
                pause = _SEARCH_PER_LABELLING * (run.seconds - before)
                run.next_labelling = run.seconds + pause
                self._check_error()
            self._report()

        try:
            search.run(run.started, run.max_time, None, run.n_threads, None, look_in)
        except KeyboardInterrupt:
            self._consider_open(search)
            raise
        summed, labelled = self._consider_open(search)
        if search.status == "time_limit":
            raise OutOfTime()
        if search.lacks_memory:
            raise OverBudget(0)
        answer = Answer(summed, search.lower_bound, search.status == "optimal")
        self._start = summed.nodes
        self.close()
        self._settle(labelled)
        return answer

    def _weighted_search(self, weighting: Weighting) -> Search:
        if self._open is not None and self._open[0] == weighting:
            return self._open[1]
        self.close()
        most = weighting.max_leaves
        settings = replace(
            self._settings,
            leaf_penalty=weighting.leaf_penalty,
            max_leaves=most,
            max_depth=min(self._settings.max_depth, (most or self._splits.n_rows) - 1),
        )
        search = Search(
            self._splits,
            weighting.loss(self._rows),
            settings,
            [RankPrice(lambda step: 0, True)] if weighting.is_quick else self._rules,
            self._coarse,
            self._start,
        )
        self._open = weighting, search
        self._counters["weighted_searches"] += 1
        return search

    def _consider_open(self, search: Search) -> tuple[SummedTree, LabelledTree]:
        """Take the bound and the tree that the open search has now."""
        assert self._open is not None
        self._raise_bound(self._bound_from(self._open[0], search.lower_bound))
        last = self._last_labelled
        if last is None or not np.array_equal(last[0].nodes, search.tree):
            summed = self._summed(search.tree)
            last = self._last_labelled = summed, self._label(summed)
        self._consider(last[1])
        return last

    def _summed(self, nodes: Nodes) -> SummedTree:
        return SummedTree(nodes, self._splits, self._rows)

    def _raise_bound(self, bound: float) -> None:
        self._lower = max(self._lower, bound)

    def _settle(self, tree: LabelledTree) -> None:
        if tree.beats(self._settled):
            self._settled = tree
        self._consider(tree)
        self._check_error()

    def _consider(self, tree: LabelledTree) -> None:
        if tree.beats(self._best):
            self._best = tree
            self._add_to_history()

    def _check_clock(self) -> None:
        if self._run.seconds >= self._run.max_time:
            raise OutOfTime()

    def _check_error(self) -> None:
        if self._best.error <= self._run.max_error * (1 + 1e-12):
            raise _GoodEnough()

    def _add_to_history(self) -> None:
        now = self.progress(self._run.seconds)
        entry = self._duration + now.seconds, now.error, now.lower_bound, now.n_passes
        for column, value in zip(self.history.values(), entry, strict=True):
            column.append(value)
        if self._run.on_improvement is not None:
            self._run.on_improvement(now.error, now.seconds)

    def _report(self) -> None:
        if self._run.on_progress is not None:
            self._run.on_progress(self.progress(self._run.seconds))
