"""The search for a monotone tree: quick trees first, and then the proof."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.costs import MIB
from skgrove.tree_search.solver.driver.search import solve
from skgrove.tree_search.solver.driver.strategy import EngineStrategy, Run
from skgrove.tree_search.solver.jobs import ANY, LEAF, Job
from skgrove.tree_search.solver.problem import Found, Problem
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.steering import NoTreeObeys
from skgrove.tree_search.solver.strategies.additive.relaxation import allow_one_pass
from skgrove.tree_search.solver.strategies.listing.choices import ChoiceLister
from skgrove.tree_search.solver.strategies.monotone.growth import Grower
from skgrove.tree_search.solver.strategies.monotone.subtrees import (
    Priced,
    SubtreeSearch,
)
from skgrove.tree_search.solver.strategies.steered.strategy import (
    Steerer,
    plain_strategy,
)

_QUICK_LEVELS = 2
"""Subtrees of up to this many levels are solved exactly, whatever the rules."""

_WIDENINGS = (0, 1 / 16, 1 / 4, 1)
"""The proof looks for trees within these shares of the gap between the unconstrained
optimum and the best tree. A narrow search is quick, and raises the lower bound if it
finds nothing."""


class Ordering(NamedTuple):
    """Which leaves must be in order, and what their values are."""

    tests: Any
    """What each split tests, in the arrays of a ``Tree``."""
    signs: NDArray[np.intp]
    may_be_missing: NDArray[np.bool_]
    """By column, as ``signs`` is."""
    values: NDArray[np.float64]
    weights: NDArray[np.float64]
    value_of: Callable[[NDArray[np.intp]], float]
    """The value of a leaf with these rows. For a loss from sums it is not called, as
    that value is the weighted mean of ``values``."""


class Monotone(EngineStrategy):
    """Finds the best of the trees whose leaves are in order.

    Rules confine a search without the constraint, whose tree is mended and improved.
    The proof follows only if that search ends with one, and never after rules that
    allow just one pass.
    """

    refuses: ClassVar = {
        "error_function": "its predictions need not have an order",
    }

    def __init__(self, ordering: Ordering, problem: Problem, deadline: float) -> None:
        # Half of the memory is for the engine, and half for the nodes that are kept.
        half = replace(problem.settings, max_memory=problem.settings.max_memory / 2)
        plain, room = (
            replace(problem, settings=half, rules=tuple),
            half.max_memory * MIB,
        )
        self._steerer = problem.steering and Steerer(plain, deadline)
        if self._steerer:
            engine = self._steerer.engine
        else:
            engine = Engine(
                problem.splits, problem.new_loss(), half, (), room, deadline
            )
        super().__init__(problem, engine)
        self._engine_problem = plain
        leaves = problem.settings.max_leaves or 1
        if not self._steerer:
            leaves = 1 if engine.config.max_leaves == ANY else engine.config.max_leaves
        self._subtrees = SubtreeSearch(
            ChoiceLister(engine.leader, problem.splits, leaves),
            problem.splits,
            ordering,
            self._steerer.search if self._steerer else None,
            room,
        )
        self._least_tree = self._find_least_tree()
        self._begin(ANY)

    def _find_least_tree(self) -> Priced:
        """A leaf, or the forced splits alone."""
        steering = self.problem.steering
        if not (self._steerer and steering and (forced := steering.forced)):
            return self._subtrees.price((LEAF,))
        tree = self._subtrees.price(self._steerer.search.least_tree())
        if tree.cost < math.inf:
            return tree
        limits = forced.depth, forced.n_leaves
        if found := self._subtrees.improve((LEAF,), 0, *limits, math.inf):
            return found
        raise NoTreeObeys(
            "forced_splits cannot be met with monotonic_cst: the forced splits alone "
            "put their leaves out of order. Change the splits, or the column's sign."
        )

    def close(self) -> None:
        if self._owns_engine:
            (self._steerer or self.engine).close()

    def _begin(self, max_leaves: int) -> None:
        config, rules = self.engine.config, self.problem.rules()
        self._leaves = min(max_leaves, config.max_leaves)
        self._depth = min(config.max_depth, self._leaves - 1)
        if self.problem.least_leaves > 1:
            # The engine's limits may be too tight for the forced splits.
            self._leaves = self.problem.settings.max_leaves or ANY
            self._depth = self.problem.settings.max_depth
        self._keep(self._least_tree)
        self._lower = min(self.engine.least_cost, self._tree.cost)
        self._n_passes = self._n_levels = 1
        """The next round of growth solves subtrees of ``_n_levels`` levels."""
        self._may_prove = not rules or self._depth <= _QUICK_LEVELS
        self._must_ask_rules = not (self._may_prove or allow_one_pass(rules))
        self._is_pruned = False

    @property
    def lower_bound(self) -> float:
        return self._as_bound(min(self._lower, self._tree.cost), self._subtrees.margin)

    @property
    def is_proven(self) -> bool:
        return self._is_pruned and self._has_no_gap and not self.needs_finer_grid

    @property
    def needs_finer_grid(self) -> bool:  # type: ignore[override]
        return self._is_pruned and not self._resolves(self._tree.cost)

    @property
    def _has_no_gap(self) -> bool:
        return self._lower >= self._tree.cost - self._subtrees.margin

    def counters(self) -> Counter[str]:
        counters = Counter((self._steerer or self.engine).counters())
        counters.update(nodes=self._subtrees.n_visits, passes=self._n_passes)
        return counters

    def offer(self, found: Found) -> None:
        tree = self._subtrees.price(tuple(found.tree.tolist()))
        if tree.cost < self._tree.cost:
            self._keep(tree)

    def search(self, run: Run) -> None:
        def consider(tree: Priced) -> None:
            if tree.cost < self._tree.cost:
                self._keep(tree)
                run.note_best()

        clock = self.engine.leader.clock
        grower = Grower(self._subtrees, self._depth, self._leaves, consider)
        working = run.working(self.engine, self._engine_problem)
        with self._steerer.working(run) if self._steerer else working:
            try:
                clock.call_regularly(run.report, 0)
                self._grow(grower, _QUICK_LEVELS)
                if self._must_ask_rules and not self._has_no_gap:
                    self._search_within_rules(run, grower)
                if self._may_prove:
                    self._grow(grower, self._depth)
                    self._prove(run, consider)
            finally:
                clock.call_regularly(None, 0)
        # Stopping the threads has left the engine's clock stopped too.
        self.engine.signals.reset()
        self._keep(grower.pruned(self._tree))
        self._is_pruned = True
        run.note_best()

    def _keep(self, tree: Priced) -> None:
        splits = np.array(tree.splits, dtype=np.int32)
        cost, fees = tree.cost, 0.0
        if self._steerer:
            cost, fees = self._steerer.search.price(tree.splits)
        self.best, self._tree = self._scored(splits, cost, fees), tree

    def _grow(self, grower: Grower, most_levels: int) -> None:
        """Improve the tree by solving subtrees, with one more level in each round."""
        last = min(most_levels, self._depth - 1)
        while self._n_levels <= last and not self._has_no_gap:
            grower.grow(self._tree, self._n_levels)
            # Shallow subtrees cannot undo the top of a deep tree, so also start afresh.
            if self._n_levels > 1 and self._leaves == ANY:
                grower.grow(self._least_tree, self._n_levels)
            self._n_levels += 1
            self._n_passes += 1

    def _search_within_rules(self, run: Run, grower: Grower) -> None:
        """Search without the constraint, and grow on from the tree that it gives."""
        half = self._engine_problem.settings.max_memory
        settings = replace(self.problem.settings, max_memory=half)
        problem = replace(
            self.problem, settings=settings, strategy=plain_strategy(self.problem)
        )
        free = solve(problem, run.for_inner_search(lambda _: run.report()))
        if free.status == "time_limit":
            raise OutOfTime()
        steering = self.problem.steering
        forced = steering.forced_nodes(free.tree) if steering else set()
        mended = grower.mended(tuple(free.tree.tolist()), forced)
        if mended.cost < math.inf:
            grower.grow(mended, _QUICK_LEVELS)
        self._must_ask_rules, self._may_prove = False, free.status == "optimal"

    def _prove(self, run: Run, consider: Callable[[Priced], None]) -> None:
        if self._has_no_gap:
            return
        subtrees, (lower, tree) = self._subtrees, self._unconstrained_optimum(run)
        self.engine.leader.clock.call_regularly(run.report, 0)
        lower = self._lower = max(self._lower, lower)
        if tree is not None:
            consider(subtrees.price(tree))
        for share in _WIDENINGS:
            if self._has_no_gap:
                return
            best = self._tree.cost - subtrees.margin
            upper = min(lower + share * (best - lower) + subtrees.least_gain, best)
            upper = best if share == 1 else upper
            found = subtrees.improve(
                (LEAF,), 0, self._depth, self._leaves, upper, consider
            )
            if found:
                consider(found)
            self._lower = max(self._lower, found.cost if found else upper)
            self._n_passes += 1

    def _unconstrained_optimum(self, run: Run) -> tuple[float, tuple[int, ...] | None]:
        """A lower bound, and a tree of that cost if it beats the best."""
        job = Job((), self._depth, self._leaves, self._tree.cost, [math.inf])
        if self._steerer:
            answer, _ = self._steerer.search.run(job, lambda _: None)
            return answer.lower, answer.tree
        free = self.engine.run(job, lambda _: None, run.report)
        if free.partial_tree is None:
            return free.lower, None
        tree = self.engine.builder.complete(free.partial_tree, self._depth)
        return free.lower, tuple(tree.splits.tolist())
