"""The search for a steered tree: narrow passes first, and then the proof."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from skgrove.tree_search.solver.core.worker import Restart
from skgrove.tree_search.solver.costs import MIB
from skgrove.tree_search.solver.driver.strategy import EngineStrategy, Run
from skgrove.tree_search.solver.jobs import ANY, LEAF, Job
from skgrove.tree_search.solver.problem import Found, Problem
from skgrove.tree_search.solver.strategies.additive.relaxation import (
    LAST_STEP,
    budgets_at,
    next_useful_step,
)
from skgrove.tree_search.solver.strategies.additive.strategy import Additive
from skgrove.tree_search.solver.strategies.steered.branching import SteeredSearch
from skgrove.tree_search.solver.strategies.steered.engines import Engines

_SHARE_FOR_ANSWERS = 1 / 4
"""The share of the memory for the steered search's cache; the engines have the rest."""

_PATHS_PER_NARROW_PATH = 10_000
"""A narrow pass is made only if the whole search has this many times its paths."""


class Steerer:
    """The steered search with its engines, which the strategies of all sizes share."""

    def __init__(self, problem: Problem, deadline: float) -> None:
        assert problem.steering is not None
        mebibytes = problem.settings.max_memory
        own = _SHARE_FOR_ANSWERS * mebibytes
        self.engines = Engines(problem, problem.steering, mebibytes - own, deadline)
        self.engine = self.engines.whole
        self.search = SteeredSearch(
            self.engine.leader, problem, self.engines.relax, own * MIB
        )

    @contextmanager
    def working(self, run: Run) -> Iterator[None]:
        clock = self.search.clock
        with self.engines.working(run):
            try:
                clock.set_deadline(run.control.deadline)
                clock.call_regularly(run.report, 0)
                yield
            finally:
                clock.set_deadline(math.inf)
                clock.call_regularly(_let_others_run, 0)

    def counters(self) -> Counter[str]:
        counters = self.engines.counters()
        counters.update(nodes=self.search.n_nodes + self.search.n_stumps)
        return counters

    def close(self) -> None:
        self.engines.close()
        self.search.forget()


def _let_others_run() -> None:
    """The clock hears Ctrl-C only while it has a function to call."""


class Steered(EngineStrategy):
    """Finds the least sum of errors, penalties and fees, among the trees that obey."""

    def __init__(self, problem: Problem, deadline: float) -> None:
        self._steerer = Steerer(problem, deadline)
        super().__init__(problem, self._steerer.engine)
        self._subtrees, self._rules = self._steerer.search, problem.rules()
        self._least_tree = self._subtrees.least_tree()
        self._begin(problem.settings.max_leaves or ANY)

    def _begin(self, max_leaves: int) -> None:
        self._leaves, self._cost = max_leaves, math.inf
        self._keep_if_better(self._least_tree)
        self._lower = self.engine.config.penalty * self.problem.least_leaves
        self._n_passes, self._patience, self._stride = 0, 1.0, 1
        self._step: int | None = 0
        """The step of the rules; None once they allow no more."""
        is_cut = min(budgets_at(self._rules, 0), default=math.inf) < math.inf
        self._discrepancies = [] if is_cut else list(self._narrow_budgets())

    def _narrow_budgets(self) -> Iterator[int]:
        """The discrepancies of the passes that find good trees before the proof."""
        depth, width = self.problem.settings.max_depth, max(self.engine.width, 2)
        n_levels = min(depth - self.engine.config.free_levels, 32)
        if n_levels > 0:
            yield 0
            budget, most = 1, width**n_levels // _PATHS_PER_NARROW_PATH
            while math.comb(budget + n_levels, n_levels) <= most:
                yield budget
                budget *= 2

    @property
    def lower_bound(self) -> float:
        return self._as_bound(min(self._lower, self._cost), self._subtrees.margin)

    @property
    def is_proven(self) -> bool:
        return self._has_no_gap and self._resolves(self._cost)

    @property
    def needs_finer_grid(self) -> bool:  # type: ignore[override]
        return not self._resolves(self._cost)

    @property
    def _has_no_gap(self) -> bool:
        return self._lower >= self._cost - 2 * self._subtrees.margin

    def _resolves(self, cost: float) -> bool:
        # A grid is made for trees that beat one leaf. Under a user's error a forced
        # tree may be far worse, so it needs a grid of its own.
        may_be_worse = not self._loss.laws["is_superadditive"]
        if may_be_worse and self.problem.least_leaves > 1:
            return bool(self.problem.rescalings) and super()._resolves(cost)
        return super()._resolves(cost)

    def counters(self) -> Counter[str]:
        counters = self._steerer.counters()
        counters.update(passes=self._n_passes)
        return counters

    def offer(self, found: Found) -> None:
        self._keep_if_better(tuple(found.tree.tolist()))

    def close(self) -> None:
        if self._owns_engine:
            self._steerer.close()

    def search(self, run: Run) -> None:
        def consider(tree: tuple[int, ...]) -> None:
            if self._keep_if_better(tree):
                run.note_best()

        with self._steerer.working(run):
            while self._step is not None and not (
                self._has_no_gap or self.needs_finer_grid
            ):
                run.check_clock()
                run.report()
                self._run_pass(self._step, consider)
                self._n_passes += 1

    def _run_pass(self, step: int, consider: Callable[[tuple[int, ...]], None]) -> None:
        settings, upper = self.problem.settings, self._cost - self._subtrees.margin
        discrepancy = self._discrepancies[0] if self._discrepancies else math.inf
        budgets = [discrepancy, *budgets_at(self._rules, step)]
        leaves = self._leaves
        job = Job((), settings.max_depth, leaves, upper, budgets, self._patience)
        try:
            answer, shortfalls = self._subtrees.run(job, consider)
        except Restart:
            self._step, self._patience = min(step + 1, LAST_STEP), 2 * self._patience
            return
        finally:
            self._lower = max(self._lower, self._subtrees.root_lower)
        consider(answer.tree or (LEAF,))
        self._lower = max(self._lower, answer.lower)
        if min(shortfalls) == math.inf:
            self._lower = self._cost
        elif self._discrepancies:
            del self._discrepancies[0]
            # A penalty or a limit on leaves may make a deep proof quick, so it must
            # not wait long behind passes that gain nothing.
            may_be_quick = settings.leaf_penalty or settings.max_leaves
            if may_be_quick and discrepancy > 1 and not self._cost < upper:
                self._discrepancies.clear()
        elif useful := next_useful_step(self._rules, step, shortfalls[1:]):
            # A pass repeats the last one's work, so one that gains nothing skips ahead.
            self._step = min(max(useful, step + self._stride), LAST_STEP)
            self._stride *= 1 if self._cost < upper else 2
        else:
            self._step = None

    def _keep_if_better(self, tree: tuple[int, ...]) -> bool:
        cost, fees = self._subtrees.price(tree)
        if not cost + fees < self._cost - self._subtrees.margin / 2:
            return False
        self.best = self._scored(np.array(tree, dtype=np.int32), cost, fees)
        self._cost = cost + fees
        return True


def plain_strategy(problem: Problem) -> type[Additive | Steered]:
    """The search for the least sum over the leaves, steered if the problem is."""
    return Additive if problem.steering is None else Steered
