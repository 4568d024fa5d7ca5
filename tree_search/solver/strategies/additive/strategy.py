"""The plain search: passes of the branch and bound, on some splits and then on all."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.costs import MIB
from skgrove.tree_search.solver.driver.strategy import EngineStrategy, Run
from skgrove.tree_search.solver.jobs import ANY, LEAF
from skgrove.tree_search.solver.problem import Found, Problem
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.scored_tree import ScoredTree
from skgrove.tree_search.solver.strategies.additive.incumbent import Listener
from skgrove.tree_search.solver.strategies.additive.pass_scheduler import PassScheduler
from skgrove.tree_search.solver.strategies.additive.relaxation import allow_one_pass

_COARSE_SHARE = 0.55
"""The share of the time that the search of the coarse splits may take."""

_WEAK_BOUND = 0.5
"""A stop with a bound below this share of the cost tries one from the targets."""


class Additive(EngineStrategy):
    """Finds the least sum of the leaves' errors and penalties."""

    _coarse: NDArray[np.intp] | None
    """The splits to search first, until that has been done."""

    def __init__(self, problem: Problem, deadline: float) -> None:
        self._rules = rules = problem.rules()
        settings, loss = problem.settings, problem.new_loss()
        room = settings.max_memory * MIB
        super().__init__(
            problem, Engine(problem.splits, loss, settings, rules, room, deadline)
        )
        self._begin(ANY)
        if settings.max_depth > 2 and not allow_one_pass(rules):
            self._coarse = problem.coarse

    def _begin(self, max_leaves: int) -> None:
        start = self.problem.start
        self._main = PassScheduler(self.engine, self._rules, start, max_leaves)
        self._coarse = None
        self._coarse_counters: Counter[str] = Counter()
        self._keep(self._main.tree)

    @property
    def lower_bound(self) -> float:
        bound = min(self._main.lower_bound(), self._tree.cost)
        return self._as_bound(bound, self._loss.slack)

    @property
    def share_done(self) -> float:
        return self._main.share_done()

    @property
    def is_proven(self) -> bool:
        return self._main.is_proven and not self.needs_finer_grid

    @property
    def needs_finer_grid(self) -> bool:  # type: ignore[override]
        return not (self._resolves(self._main.tree.cost) or self._main.is_finest)

    def counters(self) -> Counter[str]:
        counters = self._coarse_counters.copy()
        counters.update(self.engine.counters(), passes=self._main.n_passes)
        return counters

    def offer(self, found: Found) -> None:
        self._main.offer(found.tree)
        if self._main.tree.cost <= self._tree.cost:
            self._keep(self._main.tree)

    def search(self, run: Run) -> None:
        def consider(tree: ScoredTree) -> None:
            # Of two trees of equal cost, the later is the search's final answer.
            if tree.cost <= self._tree.cost and tree is not self._tree:
                self._keep(tree)
                run.note_best()

        main = self._main
        try:
            if self._coarse is not None and not main.is_proven:
                self._search_coarse(run, self._coarse, consider)
            self._work_on(run, main, self._engine_problem, consider)
        except (OutOfTime, OverBudget, KeyboardInterrupt):
            if self.lower_bound < _WEAK_BOUND * self.best.objective:
                main.bound_by_targets()
            raise
        finally:
            # Rounding may make the proven tree look a little dearer than another.
            if self.is_proven and main.tree is not self._tree:
                self._keep(main.tree)
                run.note_best()
        if not (main.is_proven or self.needs_finer_grid):
            # A rule ended the search, so its bound must not depend on the clock.
            self.engine.bound_by_equal_rows(math.inf)

    def _keep(self, tree: ScoredTree) -> None:
        self.best, self._tree = self._scored(tree.splits, tree.cost), tree

    def _search_coarse(
        self,
        run: Run,
        numbers: NDArray[np.intp],
        consider: Callable[[ScoredTree], None],
    ) -> None:
        def renumber(tree: ScoredTree) -> None:
            consider(tree._replace(splits=renumbered[tree.splits]))

        run.check_clock()
        self._coarse = None
        renumbered = np.append(numbers, LEAF).astype(np.int32)
        start = self.problem.start
        if start is not None and np.isin(start, renumbered).all():
            start = np.where(start == LEAF, LEAF, numbers.searchsorted(start))
            start = start.astype(np.int32)
        else:
            start = None
        splits, settings = self.problem.splits.keeping(numbers), self.problem.settings
        problem = replace(self.problem, splits=splits, start=start, coarse=None)
        room = settings.max_memory * MIB - self.engine.memory.taken
        try:
            deadline = run.control.deadline
            engine = Engine(splits, self._loss, settings, self._rules, room, deadline)
        except OverBudget:
            return  # The coarse search is only a head start.
        coarse = PassScheduler(engine, self._rules, start)
        shorter = replace(run, control=run.control.with_share_of_time(_COARSE_SHARE))
        try:
            self._work_on(shorter, coarse, problem, renumber)
        except (OutOfTime, OverBudget):
            pass
        finally:
            self._coarse_counters.update(engine.counters(), passes=coarse.n_passes)
            self._coarse_counters["cache_size"] = 0
            engine.close()
        self._main.offer(self._tree.splits)

    def _work_on(
        self,
        run: Run,
        scheduler: PassScheduler,
        problem: Problem,
        consider: Callable[[ScoredTree], None],
    ) -> None:
        """Advance until the scheduler is finished, or its tree needs a finer grid."""

        def poll() -> None:
            self.engine.bound_by_equal_rows(run.control.seconds)
            run.report()

        consider(scheduler.tree)
        with run.working(scheduler.engine, problem):
            while self._resolves(scheduler.tree.cost) and not scheduler.is_finished:
                run.check_clock()
                poll()
                scheduler.advance(Listener(consider, poll))
        consider(scheduler.tree)
