"""A whole search: its best tree, its history, and why it ended."""

import copy
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.distributed.job_sharing import sharing_jobs
from skgrove.tree_search.solver.distributed.recipe import Recipe, Variant, on_finer_grid
from skgrove.tree_search.solver.distributed.team import Cluster
from skgrove.tree_search.solver.driver.engine import Engine
from skgrove.tree_search.solver.driver.incumbent import Listener
from skgrove.tree_search.solver.driver.pass_scheduler import PassScheduler
from skgrove.tree_search.solver.driver.relaxation import budgets_at
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.problem import (
    ANY,
    LEAF,
    PartialTree,
    Progress,
    Settings,
)
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.scored_tree import ScoredTree
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.solver.splits import Splits

# The coarse splits get a little over half of the time.
_COARSE_SHARE = 0.55
_SECONDS_BETWEEN_REPORTS = 0.05
# A grid that was made for one cost serves down to this share of it.
_LEAST_SHARE_OF_SCALE = 1 / 16


class _GoodEnough(Exception):
    """The best tree has reached ``max_error``."""


@dataclass
class _Run:
    """The arguments of ``Search.run``."""

    started: float
    max_time: float
    max_error: float
    n_threads: int
    on_improvement: Callable[[float, float], None] | None
    on_progress: Callable[[Progress], None] | None
    cluster: Cluster | None
    next_report: float = 0.0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def check_clock(self, share: float = 1) -> None:
        if self.seconds >= share * self.max_time:
            raise OutOfTime()


class Search:
    """Looks for the tree of least cost. After a stop, ``run`` takes it up again.

    ``coarse`` lists some of the splits. They are searched first, for a good tree early.
    ``start`` is the tree to start from; by default, the greedy one. ``recipe`` makes
    this very loss and these rules again, for the workers of a cluster. ``deadline``
    is for setting up, as in ``Engine``.
    """

    labels: NDArray[np.intp] | None = None
    """None, as each leaf predicts what is best for its own rows."""

    def __init__(
        self,
        splits: Splits,
        loss: Loss,
        settings: Settings,
        rules: Sequence[SearchRule] = (),
        coarse: NDArray[np.intp] | None = None,
        start: PartialTree | None = None,
        recipe: Recipe | None = None,
        deadline: float = math.inf,
    ) -> None:
        self._splits, self._settings, self._rules = splits, settings, rules
        self._loss, self._start, self._recipe = loss, start, recipe
        self._rescalings: tuple[float, ...] = ()
        self._least_resolved = math.inf
        first, second = (budgets_at(rules, step) for step in (0, 1))
        is_fixed = first == second and min(first, default=math.inf) < math.inf
        self._coarse = None if is_fixed or settings.max_depth <= 2 else coarse
        self._begin(self._new_engine(splits, deadline=deadline), ANY)

    def with_max_leaves(self, max_leaves: int) -> "Search":
        """A search for a smaller tree on the same cache; see ``Settings.all_sizes``.

        This search must not have been run. Close both.
        """
        assert self._main is not None
        other = copy.copy(self)
        other._coarse = None
        other._begin(self._main.engine, max_leaves)
        other._owns_engine = False
        return other

    def _begin(self, engine: Engine, max_leaves: int) -> None:
        self.status = "budget_exhausted"
        self.history: dict[str, list[float]] = {
            name: [] for name in ("seconds", "error", "lower_bound", "pass")
        }
        self.lacks_memory = False
        self._max_leaves, self._owns_engine = max_leaves, True
        self._closed_counters: Counter[str] = Counter()
        self._duration = 0.0
        self._is_perfect = False
        main = PassScheduler(engine, self._rules, self._start, max_leaves)
        self._best = main.tree
        # None only if a finer grid did not fit in memory.
        self._main: PassScheduler | None = main
        self._active: PassScheduler | None = None

    def _new_engine(
        self, splits: Splits, taken: float = 0, deadline: float = math.inf
    ) -> Engine:
        room = self._settings.max_memory * 2**20 - taken
        return Engine(splits, self._loss, self._settings, self._rules, room, deadline)

    def offer(self, tree: PartialTree) -> None:
        """Go on from this tree if it is no worse."""
        if self._main is not None:
            self._main.offer(tree)

    @property
    def engine(self) -> Engine | None:
        """The engine and its cache, unless the search has moved on to a finer grid."""
        is_first_grid = self._least_resolved == math.inf
        return self._main.engine if self._main and is_first_grid else None

    @property
    def tree(self) -> PartialTree:
        """The best tree's splits in preorder."""
        return self._best.splits

    @property
    def lower_bound(self) -> float:
        if self._main is None:
            return self._settings.leaf_penalty
        bound = min(self._main.lower_bound(), self._best.cost)
        bound = max(bound - self._loss.slack, 0) if self._resolves(bound) else 0
        return bound * self._loss.unit + self._settings.forced_error

    @property
    def statistics(self) -> dict[str, Any]:
        counters = self._closed_counters.copy()
        if self._main is not None:
            counters.update(self._main.engine.counters())
        return {
            **counters,
            "passes": self._n_passes,
            "duration": self._duration,
            "kernel": self._loss.kernel,
        }

    @property
    def _n_passes(self) -> int:
        scheduler = self._active or self._main
        return self._closed_counters["passes"] + (
            scheduler.n_passes if scheduler else 0
        )

    def progress(self, seconds: float) -> Progress:
        error = self.history["error"][-1]
        objective = error + self._settings.leaf_penalty * self._best.n_leaves
        bound = objective if self.status == "optimal" else self.lower_bound
        return Progress(seconds, self._n_passes, error, objective, bound)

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
        """Search until there is a status. Seconds count from ``started``.

        ``on_improvement(error, seconds)`` hears of each better tree, and
        ``on_progress`` is called now and then. The last two arguments are those of a
        ``Cluster``.
        """
        cluster = None
        if client is not None:
            if self._recipe is None:
                raise ValueError("This kind of search cannot use a 'client'.")
            cluster = Cluster(
                client, n_remote_threads, self._splits, self._settings, self._recipe
            )
        self._run = _Run(
            time.perf_counter() if started is None else started,
            math.inf if max_time is None else max_time,
            -math.inf if max_error is None else max_error,
            n_threads,
            on_improvement,
            on_progress,
            cluster,
        )
        self._earlier_seconds = self._duration
        self.status = "budget_exhausted"
        try:
            self._search()
        except OutOfTime:
            self.status = "time_limit"
        except _GoodEnough:
            self.status = "error_bound_reached"
        except OverBudget:
            self.lacks_memory = True
        except KeyboardInterrupt:
            self.status = "interrupted"
            raise
        finally:
            self._duration += self._run.seconds
            del self._run
            if cluster is not None:
                cluster.close()
        main = self._main
        if main and (
            self._is_perfect or (main.is_proven and self._resolves(main.tree.cost))
        ):
            self.status, self._best = "optimal", main.tree
        return self.status

    def close(self) -> None:
        """Give the memory back."""
        if self._main is not None and self._owns_engine:
            self._main.engine.close()

    def _search(self) -> None:
        while self._main is not None:
            self._consider(self._best)
            self._consider(self._main.tree)
            if self._coarse is not None and not self._main.is_proven:
                self._search_coarse(self._main, self._coarse)
            with self._sharing(self._main.engine, None):
                self._work_on(self._main, self._consider, 1)
            if self._resolves(self._main.tree.cost):
                if not self._main.is_proven:
                    # A rule ended it, so its bound must not depend on the clock.
                    self._main.engine.bound_by_equal_rows(math.inf)
                return
            cost = self._measure(self._main.tree)
            cost += self._settings.leaf_penalty * self._main.tree.n_leaves
            self._is_perfect = cost == 0
            if self._is_perfect:
                return
            self._run.check_clock()
            self._rescale(cost)

    def _search_coarse(self, main: PassScheduler, numbers: NDArray[np.intp]) -> None:
        def consider(tree: ScoredTree) -> None:
            self._consider(tree._replace(splits=renumbered[tree.splits]))

        self._run.check_clock()
        self._coarse = None
        renumbered = np.append(numbers, LEAF).astype(np.int32)
        start = None
        if self._start is not None and np.isin(self._start, renumbered).all():
            start = np.where(
                self._start == LEAF, LEAF, numbers.searchsorted(self._start)
            )
            start = start.astype(np.int32)
        try:
            splits = self._splits.keeping(numbers)
            deadline = self._run.started + self._run.max_time
            engine = self._new_engine(splits, main.engine.memory.taken, deadline)
        except OverBudget:
            return  # It was only to be a head start.
        coarse = self._active = PassScheduler(engine, self._rules, start)
        try:
            with self._sharing(engine, numbers):
                self._work_on(coarse, consider, _COARSE_SHARE)
        except (OutOfTime, OverBudget):
            pass
        finally:
            self._active = None
            self._retire(coarse)
            engine.close()
        main.offer(self.tree)

    def _sharing(
        self, engine: Engine, kept_splits: NDArray[np.intp] | None
    ) -> AbstractContextManager[None]:
        if self._run.cluster is None:
            return nullcontext()
        variant = Variant(kept_splits, self._rescalings)
        return sharing_jobs(self._run.cluster, engine, variant)

    def _work_on(
        self,
        scheduler: PassScheduler,
        consider: Callable[[ScoredTree], None],
        share: float,
    ) -> None:
        """Advance to the end, or until this share of the time has gone."""
        engine, listener = scheduler.engine, Listener(consider, self._report)
        engine.signals.deadline = self._run.started + share * self._run.max_time
        consider(scheduler.tree)
        engine.start_threads(self._run.n_threads)
        try:
            while self._resolves(scheduler.tree.cost) and not scheduler.is_finished:
                self._run.check_clock(share)
                self._report()
                scheduler.advance(listener)
        finally:
            engine.stop_threads()
        consider(scheduler.tree)

    def _retire(self, scheduler: PassScheduler) -> None:
        counters = scheduler.engine.counters()
        counters.update(cache_size=0, passes=scheduler.n_passes)
        self._closed_counters.update(counters)

    def _resolves(self, cost: float) -> bool:
        return cost >= self._least_resolved or self._loss.resolves(cost)

    def _measure(self, tree: ScoredTree) -> float:
        """A tree's error from the rows, for when the grid is too coarse to tell it."""
        assert self._main is not None
        leaves = self._main.engine.builder.leaf_rows(tree.splits)
        return math.fsum(map(self._loss.measure, leaves))

    def _rescale(self, cost: float) -> None:
        """Go on from the best tree, on a grid that is made for its true cost."""
        assert self._main is not None
        start = self._main.tree.splits
        self._loss = on_finer_grid(self._loss, cost)
        self._rescalings += (cost,)
        self._least_resolved = _LEAST_SHARE_OF_SCALE * cost / self._loss.unit
        self._retire(self._main)
        self.close()
        self._main = self._coarse = None  # This frees the memory for the new engine.
        engine, self._owns_engine = self._new_engine(self._splits), True
        self._main = PassScheduler(engine, self._rules, start, self._max_leaves)
        self._best = self._main.tree

    def _consider(self, tree: ScoredTree) -> None:
        """Keep a tree that is no worse; a later one of equal cost is the final word."""
        assert self._main is not None
        if tree.cost > self._best.cost:
            return
        is_better = tree.cost < self._best.cost or not self.history["error"]
        if is_better or tree is not self._best:
            self._best = tree
            if self._resolves(tree.cost):
                penalties = self._main.engine.config.penalty * tree.n_leaves
                error = (tree.cost - penalties) * self._loss.unit
            else:
                error = self._measure(tree)
            error += self._settings.forced_error
            if is_better:
                self._add_to_history(error)
            self.history["error"][-1] = error
        if self.history["error"][-1] <= self._run.max_error * (1 + 1e-12):
            raise _GoodEnough()

    def _add_to_history(self, error: float) -> None:
        seconds = self._run.seconds
        entry = self._earlier_seconds + seconds, error, self.lower_bound, self._n_passes
        for column, value in zip(self.history.values(), entry, strict=True):
            column.append(value)
        if self._run.on_improvement is not None:
            self._run.on_improvement(error, seconds)

    def _report(self) -> None:
        run = self._run
        if self._main is not None:
            self._main.engine.bound_by_equal_rows(run.seconds)
        if run.on_progress is not None and run.seconds >= run.next_report:
            run.next_report = run.seconds + _SECONDS_BETWEEN_REPORTS
            run.on_progress(self.progress(run.seconds))
