"""What the driver asks of a strategy, and what it lends one while it runs."""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.distributed.job_sharing import sharing_jobs
from skgrove.tree_search.solver.jobs import LEAF, PartialTree
from skgrove.tree_search.solver.problem import Control, Found, Problem, Progress
from skgrove.tree_search.solver.runtime.clock import OutOfTime

_LEAST_SHARE_OF_SCALE = 1 / 16
"""Rescale the loss again once the best cost is below this fraction of the cost that set
the scale."""


@dataclass(frozen=True)
class Run:
    """One call of ``Search.run``, as its strategy sees it."""

    control: Control
    note_best: Callable[[], None]
    """Call it whenever ``Strategy.best`` changes. It raises at ``max_error``."""
    report: Callable[[], None]
    """Call it often; it reports progress when that is due."""

    def check_clock(self) -> None:
        if time.perf_counter() >= self.control.deadline:
            raise OutOfTime()

    def for_inner_search(self, on_progress: Callable[[Progress], None]) -> Control:
        """The control of a search whose trees and errors are only a means."""
        return replace(
            self.control,
            max_error=-math.inf,
            on_improvement=None,
            on_progress=on_progress,
        )

    @contextmanager
    def working(self, engine: Engine, problem: Problem) -> Iterator[None]:
        """Give an engine the deadline, the threads and the cluster.

        The cluster's workers build their own engines from ``problem``, so it must be
        the one that this engine was built from.
        """
        control = self.control
        is_alone = control.client is None
        with nullcontext() if is_alone else sharing_jobs(engine, problem, control):
            engine.signals.deadline = control.deadline
            engine.start_threads(control.n_threads)
            try:
                yield
            finally:
                engine.stop_threads()
                engine.signals.deadline = math.inf


class Strategy(ABC):
    """A way to search for one kind of goal. Its figures are in the user's units.

    A subclass is made as ``cls(..., problem, deadline)``. It then has a valid tree, or
    has raised ``OverBudget`` or, after the deadline, ``OutOfTime``.
    """

    refuses: ClassVar[Mapping[str, str]] = {}
    """The estimators' options that it cannot honour, each with the reason."""

    problem: Problem
    best: Found

    needs_finer_grid = False
    """Whether the best tree's error is too small for the rounding of the loss. The
    driver then goes on with a new strategy, on a loss that is rescaled for that
    tree."""

    @property
    @abstractmethod
    def lower_bound(self) -> float: ...

    @property
    @abstractmethod
    def is_proven(self) -> bool: ...

    @property
    def share_done(self) -> float:
        """How much of the proof is done, from 0 to 1."""
        return self.lower_bound / self.best.objective if self.best.objective else 1.0

    @abstractmethod
    def counters(self) -> Counter[str]:
        """The engines' counters, and ``passes``."""

    @abstractmethod
    def search(self, run: Run) -> None:
        """Go on until the best tree is proven, or a rule's limit leaves no way on.

        Any exception may stop it, and a later call takes up the unfinished step.
        """

    def finish(self, run: Run) -> None:  # noqa: B027
        """Do any work that needs the final tree."""

    @abstractmethod
    def offer(self, found: Found) -> None:
        """Go on from a tree that this strategy found before, if that is better."""

    def with_max_leaves(self, max_leaves: int) -> "Strategy":
        """A strategy for a smaller tree. It may share this one's cache."""
        problem = self.problem.with_max_leaves(max_leaves)
        smaller: Strategy = problem.strategy(problem, math.inf)
        return smaller

    @abstractmethod
    def close(self) -> None:
        """Give the memory back."""


class EngineStrategy(Strategy):
    """A strategy that has one engine, and so counts costs on the grid of its loss."""

    def __init__(self, problem: Problem, engine: Engine) -> None:
        self.problem = self._engine_problem = problem
        self.engine, self._owns_engine = engine, True
        self._loss = loss = engine.config.loss
        last = problem.rescalings[-1] if problem.rescalings else math.inf
        self._least_resolved = _LEAST_SHARE_OF_SCALE * last / loss.unit

    @abstractmethod
    def _begin(self, max_leaves: int) -> None:
        """Make afresh all the state that strategies on one engine do not share."""

    def with_max_leaves(self, max_leaves: int) -> Self:
        other = copy.copy(self)
        other.problem = self.problem.with_max_leaves(max_leaves)
        other._owns_engine = False
        other._begin(max_leaves)
        return other

    def close(self) -> None:
        if self._owns_engine:
            self.engine.close()

    def _resolves(self, cost: float) -> bool:
        """Whether the grid is fine enough to tell trees of this cost apart."""
        return cost >= self._least_resolved or self._loss.resolves(cost)

    def _scored(self, tree: PartialTree, cost: float, fees: float = 0.0) -> Found:
        """A tree whose leaves have this cost, and whose tests have these fees.

        If the grid is too coarse, the rows give its error.
        """
        settings, n_leaves = self.problem.settings, (len(tree) + 1) // 2
        if self._resolves(cost):
            error = (cost - self.engine.config.penalty * n_leaves) * self._loss.unit
        else:
            error = math.fsum(map(self._loss.measure, self._leaf_rows(tree)))
        error += settings.forced_error
        extras = settings.leaf_penalty * n_leaves + fees * self._loss.unit
        return Found(tree, error, error + extras)

    def _leaf_rows(self, tree: PartialTree) -> Iterator[NDArray[np.intp]]:
        splits = self.problem.splits
        waiting = [np.arange(splits.n_rows)]
        for split in tree.tolist():
            rows = waiting.pop()
            if split == LEAF:
                yield rows
            else:
                goes_left = splits.goes_left(split, rows)
                waiting += rows[~goes_left], rows[goes_left]

    def _as_bound(self, cost: float, margin: float) -> float:
        """A lower bound on the grid, less what rounding may have added to it."""
        cost = max(cost - margin, 0) if self._resolves(cost) else 0
        return cost * self._loss.unit + self.problem.settings.forced_error
