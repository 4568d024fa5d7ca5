"""A whole search: its stages, its best tree, and why it ended."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.driver.engine import Engine
from skgrove.tree_search.solver.driver.pass_scheduler import PassScheduler
from skgrove.tree_search.solver.driver.relaxation import budgets_at
from skgrove.tree_search.solver.objectives.objective import Objective
from skgrove.tree_search.solver.problem import LEAF, ScoredTree, Settings, Splits
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.search_rules import SearchRule

# The coarse splits get a little over half of the time.
_COARSE_SHARE = 0.55
_SECONDS_BETWEEN_REPORTS = 0.05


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
    on_progress: Callable[[float, int, float, float], None] | None
    next_report: float = 0.0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started


class Search:
    """Looks for the tree of least cost. After a stop, ``run`` takes it up again.

    ``coarse`` lists some of the splits. They are searched first, for a good tree early.
    """

    def __init__(
        self,
        splits: Splits,
        objective: Objective,
        settings: Settings,
        rules: Sequence[SearchRule] = (),
        coarse: NDArray[np.intp] | None = None,
        start: NDArray[np.int32] | None = None,
    ) -> None:
        self.status = "budget_exhausted"
        self.history: dict[str, list[float]] = {
            name: [] for name in ("seconds", "error", "lower_bound", "pass")
        }
        self._splits, self._settings, self._rules = splits, settings, rules
        self._objective = objective
        self._closed_counters: Counter[str] = Counter()
        self._duration = 0.0
        self._best: ScoredTree | None = None
        self._main = self._new_stage(splits, settings.max_memory * 2**20)
        if start is not None:
            self._main.offer(start)
        self._coarse: PassScheduler | None = None
        first, second = (budgets_at(rules, step) for step in (0, 1))
        is_fixed = first == second and min(first, default=math.inf) < math.inf
        if coarse is not None and settings.max_depth > 2 and not is_fixed:
            self._coarse_numbers = np.append(coarse, LEAF).astype(np.int32)
            self._coarse = self._new_stage(
                splits.keeping(coarse), self._main.engine.memory.left
            )

    def _new_stage(self, splits: Splits, room: float) -> PassScheduler:
        engine = Engine(splits, self._objective, self._settings, self._rules, room)
        return PassScheduler(engine, splits, self._rules)

    @property
    def tree(self) -> NDArray[np.int32]:
        """The best tree's splits in preorder."""
        return (self._best or self._main.tree).splits

    @property
    def lower_bound(self) -> float:
        best = self._best or self._main.tree
        bound = min(self._main.lower_bound(), best.cost)
        if not self._objective.resolves(bound):
            return 0.0
        return max(bound - self._objective.slack, 0) * self._objective.unit

    @property
    def statistics(self) -> dict[str, Any]:
        counters = self._closed_counters.copy()
        for stage in filter(None, (self._coarse, self._main)):
            counters.update(stage.engine.counters())
        return {
            **counters,
            "passes": self._n_passes,
            "duration": self._duration,
            "kernel": self._objective.kernel,
        }

    @property
    def _n_passes(self) -> int:
        return self._closed_counters["passes"] + (self._coarse or self._main).n_passes

    def run(
        self,
        started: float | None = None,
        max_time: float | None = None,
        max_error: float | None = None,
        n_threads: int = 1,
        on_improvement: Callable[[float, float], None] | None = None,
        on_progress: Callable[[float, int, float, float], None] | None = None,
    ) -> str:
        """Search until there is a status. Seconds count from ``started``.

        ``on_improvement(error, seconds)`` hears of each better tree, and
        ``on_progress(seconds, pass, error, lower_bound)`` is called now and then.
        """
        self._run = _Run(
            time.perf_counter() if started is None else started,
            math.inf if max_time is None else max_time,
            -math.inf if max_error is None else max_error,
            n_threads,
            on_improvement,
            on_progress,
        )
        self._earlier_seconds = self._duration
        self.status = "budget_exhausted"
        try:
            self._search()
        except OutOfTime:
            self.status = "time_limit"
        except _GoodEnough:
            self.status = "error_bound_reached"
        except KeyboardInterrupt:
            self.status = "interrupted"
            raise
        finally:
            self._duration += self._run.seconds
            del self._run
        if self._main.is_proven and self._resolves(self._main):
            self.status = "optimal"
        return self.status

    def close(self) -> None:
        """Give the memory back."""
        for stage in filter(None, (self._coarse, self._main)):
            stage.engine.close(self.status in ("time_limit", "interrupted"))

    def _search(self) -> None:
        self._refine()
        self._consider(self._main.tree)
        if self._coarse is not None:
            self._search_coarse(self._coarse)
        self._work_on(self._main, self._consider, 1)
        while self._refine():
            self._work_on(self._main, self._consider, 1)

    def _search_coarse(self, stage: PassScheduler) -> None:
        def consider(tree: ScoredTree) -> None:
            self._consider(tree._replace(splits=self._coarse_numbers[tree.splits]))

        try:
            if not self._main.is_proven:
                self._work_on(stage, consider, _COARSE_SHARE)
        except OutOfTime:
            pass
        self._main.offer(self.tree)
        self._coarse = None
        self._retire(stage)

    def _work_on(
        self, stage: PassScheduler, consider: Callable[[ScoredTree], None], share: float
    ) -> None:
        """Advance a stage to its end, or until this share of the time has gone."""
        deadline = self._run.started + share * self._run.max_time
        stage.engine.signals.deadline = deadline
        stage.engine.start_threads(self._run.n_threads)
        try:
            consider(stage.tree)
            while self._resolves(stage) and not (stage.is_proven or stage.is_exhausted):
                if time.perf_counter() >= deadline:
                    raise OutOfTime()
                self._report()
                stage.advance(consider, self._report)
        finally:
            stage.engine.stop_threads()

    def _retire(self, stage: PassScheduler) -> None:
        counters = stage.engine.counters() | {"cache_size": 0, "passes": stage.n_passes}
        self._closed_counters.update(counters)
        stage.engine.close()

    def _resolves(self, stage: PassScheduler) -> bool:
        return self._objective.resolves(stage.tree.cost)

    def _refine(self) -> bool:
        """Start again from the best tree if its cost is too small for the grid."""
        if self._resolves(self._main):
            return False
        tree = self.tree
        finer = self._objective.finer(self._main.tree.cost, len(tree))
        for stage in filter(None, (self._coarse, self._main)):
            self._retire(stage)
        self._objective, self._coarse = finer, None
        self._main = self._new_stage(self._splits, self._settings.max_memory * 2**20)
        self._main.offer(tree)
        if self._best is not None:
            self._best = self._main.tree
            self.history["error"][-1] = self._best.error * finer.unit
        self._refine()
        return True

    def _consider(self, tree: ScoredTree) -> None:
        """Keep a tree that is no worse; a later one of equal cost is the final word."""
        if self._best is not None and tree.cost > self._best.cost:
            return
        is_better = self._best is None or tree.cost < self._best.cost
        self._best = tree
        error = tree.error * self._objective.unit
        if is_better:
            seconds = self._run.seconds
            entry = (
                self._earlier_seconds + seconds,
                error,
                self.lower_bound,
                self._n_passes,
            )
            for column, value in zip(self.history.values(), entry, strict=True):
                column.append(value)
            if self._run.on_improvement is not None:
                self._run.on_improvement(error, seconds)
        self.history["error"][-1] = error
        is_good_enough = error <= self._run.max_error * (1 + 1e-12)
        if is_good_enough and self._objective.resolves(tree.cost):
            raise _GoodEnough()

    def _report(self) -> None:
        run = self._run
        if run.on_progress is not None and run.seconds >= run.next_report:
            run.next_report = run.seconds + _SECONDS_BETWEEN_REPORTS
            error = self.history["error"][-1]
            run.on_progress(run.seconds, self._n_passes, error, self.lower_bound)
