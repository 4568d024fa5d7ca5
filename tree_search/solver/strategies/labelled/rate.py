"""The tree of least cost whose rate lies in a window.

There are two phases; rate_limit.py explains the terms.

1. Weighted searches try a series of multipliers, each the best one for the trees seen
   so far (Kelley's cutting planes). They give good feasible trees and a lower bound.
2. If a gap is left between the two, ``FrontSearch`` goes through the branches of the
   root, least excess first, until none can hold a better tree.
"""

import math
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from typing import ClassVar

import numpy as np
from skgrove.tree_search.solver import costs
from skgrove.tree_search.solver.driver.strategy import Run
from skgrove.tree_search.solver.problem import Problem
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.strategies.labelled.front_search import (
    Branch,
    FrontSearch,
)
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    LabelledTree,
    Nodes,
    SummedTree,
)
from skgrove.tree_search.solver.strategies.labelled.rate_labels import (
    Flips,
    rate_labels,
)
from skgrove.tree_search.solver.strategies.labelled.rate_limit import (
    RateLimit,
    Relaxation,
)
from skgrove.tree_search.solver.strategies.labelled.strategy import (
    Labelled,
    Weighting,
)

_SHARE_LEFT_OPEN = 0.25
"""A multiplier is good enough once no other could close this share of the gap."""

_MOST_MULTIPLIERS = 12

_SHARE_LOST_TO_REPAIR = 0.5
"""Repair a tree whose labels lose this share of what it could gain over one leaf."""

_DEPTH_OF_REPAIR = 3

_SHARES_OF_GAP = (1 / 16, 1 / 4, 1.0)
"""Fronts grow fast with the gap, so a deep search first tries these shares of it."""


class Rate(Labelled):
    """Finds the least cost among the trees that keep a rate within its limit."""

    refuses: ClassVar = {
        **Labelled.refuses,
        "interaction_cst": "its last two levels are solved over all the columns",
        "another criterion": "it gives the tree of fewest errors, or of least cost",
    }

    def __init__(self, limit: RateLimit, problem: Problem, deadline: float) -> None:
        self._limit = limit
        super().__init__(limit.rows, problem)
        self._known = limit.single_leaves
        """The costs and rates of the trees seen, feasible or not."""
        depth, n_splits = self._settings.max_depth, problem.splits.n_splits
        self._is_bounded = self._has_rules or not costs.are_fronts_small(
            n_splits, depth
        )
        self._stages = [False] if self._is_bounded else []
        """An entry for each series of multipliers still to try: whether its searches
        are greedy ones, which find a good multiplier cheaply but prove nothing."""
        if self._is_bounded and depth > 2 and not self._has_rules:
            self._stages.insert(0, True)
        self._tried: list[float] = []
        self._relaxation = Relaxation(limit, 0.0)
        """The relaxation that has given the best bound."""
        self._current = Relaxation(limit, limit.best_multiplier(self._known)[0])
        """The relaxation of the open search."""
        self._dual_bound = -math.inf
        self._fronts: FrontSearch | None = None
        self._shares = list(_SHARES_OF_GAP if self._is_bounded and depth > 3 else [1.0])
        self._unbounded: list[Branch] = []
        """Branches of the root whose least excess is not known yet."""
        self._queue: list[tuple[float, float, Branch]] = []
        """The other branches, each after its least excess and its right side's."""
        self._position, self._ceiling = 0, math.inf
        """The next branch in the queue, and the highest cost that this pass seeks."""
        self._open_search(self._weighting(any(self._stages)), deadline)

    def close(self) -> None:
        super().close()
        if self._fronts is not None:
            self._counters.update(self._fronts.counters())
            del self._counters["cache_size"]
            self._fronts.close()
            self._fronts = None

    def counters(self) -> Counter[str]:
        counters = super().counters()
        counters.update(self._fronts.counters() if self._fronts else {})
        return counters

    def _label(self, tree: SummedTree) -> LabelledTree:
        limit = self._limit
        return self._pruned(tree, rate_labels(limit, tree), limit.error_of)

    def _weighting(self, is_quick: bool) -> Weighting:
        penalty, most = self._limit.penalty, self._settings.max_leaves
        return Weighting(self._current.prices, penalty, most, is_quick)

    def _bound_from(self, weighting: Weighting, bound: float) -> float:
        return self._current.least_cost(bound)

    def _raise_bound(self, bound: float) -> None:
        if self._limit.resolves(bound):
            super()._raise_bound(self._limit.rounded_up(bound))

    @property
    def _goal(self) -> float:
        """The highest cost that would beat the settled tree."""
        return self._limit.cost_to_reach(self._settled.cost)

    @property
    def _has_gap(self) -> bool:
        # Any better tree has two leaves at least.
        least = max(self._dual_bound, 2 * self._limit.penalty)
        return self._goal >= least and self._settled.cost > 0

    def _take_steps(self, run: Run) -> None:
        while self._stages and self._has_gap:
            if not self._try_multiplier(run):
                return
        if self._has_gap and self._shares and self._settings.max_depth:
            self._close_gap(run)
        self.is_proven = self._limit.resolves(self._settled.cost)

    def _try_multiplier(self, run: Run) -> bool:
        """Run one weighted search. Returns False if a rule's limit bars a proof."""
        limit, is_quick = self._limit, self._stages[0]
        multiplier, _ = limit.best_multiplier(self._known)
        self._current = relaxation = Relaxation(limit, multiplier)
        answer = self._solve(run, self._weighting(is_quick))
        self._tried.append(multiplier)
        hull = Flips(limit, answer.tree).hull()
        self._known = np.vstack([self._known, hull])
        bound = relaxation.least_cost(answer.lower_bound)
        if not is_quick and bound > self._dual_bound:
            self._dual_bound, self._relaxation = bound, relaxation

        # No multiplier can prove more than `hope`.
        following, hope = limit.best_multiplier(self._known)
        reached = max(relaxation.bound_among(self._known), self._dual_bound)
        if (
            hope - reached > _SHARE_LEFT_OPEN * (self._settled.cost - reached)
            and following not in self._tried
            and len(self._tried) < _MOST_MULTIPLIERS
        ):
            return True
        if not (is_quick or answer.is_optimal):
            of_one_leaf = self._label(self._root).cost
            lost = self._settled.cost - reached
            if lost > _SHARE_LOST_TO_REPAIR * (of_one_leaf - reached):
                self._repair(run, answer.tree)
            return not self._has_gap
        self._stages.pop(0)
        self._tried.clear()
        return True

    def _repair(self, run: Run, tree: SummedTree) -> None:
        """Keep a tree's first test, and find the best feasible levels below it.

        A narrow window may hold no good labelling of the weighted searches' trees. If a
        rule's limit bars the second phase, this small part of it is done instead.
        """
        depth = min(self._settings.max_depth, _DEPTH_OF_REPAIR)
        problem = replace(
            self.problem, settings=replace(self._settings, max_depth=depth)
        )
        with (
            suppress(OverBudget),
            closing(FrontSearch(self._current, problem, False)) as fronts,
            fronts.running(run),
        ):
            for branch in fronts.branches(fronts.root):
                if branch.split == tree.nodes[0]:
                    bound = self._current.most_excess(self._goal)
                    self._settle_on(run, fronts.cheapest_tree(branch, 0.0, bound))

    def _settle_on(self, run: Run, nodes: Nodes | None) -> None:
        if nodes is not None:
            tree, limit = self._summed(nodes), self._limit
            self._settle(run, self._pruned(tree, nodes, limit.error_of))

    def _close_gap(self, run: Run) -> None:
        run.check_clock()
        super().close()
        if self._fronts is None:
            fronts = FrontSearch(self._relaxation, self.problem, self._is_bounded)
            self._unbounded = list(fronts.branches(fronts.root))[::-1]
            self._queue, self._position = [], 0
            self._counters["passes"] += 1
            # This comes last, so that Ctrl-C cannot leave fronts without branches.
            self._fronts = fronts
        fronts = self._fronts
        with fronts.running(run):
            self._bound_branches(run, fronts)
            while self._shares and self._has_gap:
                self._visit_branches(run, fronts, self._shares[0])
                self._shares, self._position = self._shares[1:], 0

    def _bound_branches(self, run: Run, fronts: FrontSearch) -> None:
        bound = self._relaxation.most_excess(self._goal)
        while self._unbounded:
            run.check_clock()
            least = fronts.least_excesses(self._unbounded[-1], bound)
            if sum(least) <= bound:
                self._queue.append((sum(least), least[1], self._unbounded[-1]))
            self._unbounded.pop()
        self._queue.sort()

    def _visit_branches(self, run: Run, fronts: FrontSearch, share: float) -> None:
        """Find the best tree, if it lies within this share of the gap."""
        relaxation, floor = self._relaxation, max(self._dual_bound, 0)
        if self._position == 0:
            self._ceiling = self._goal - (1 - share) * (self._goal - floor)
        while self._position < len(self._queue):
            excess, least_right, branch = self._queue[self._position]
            goal = min(self._goal, self._ceiling)
            if excess > relaxation.most_excess(goal):
                break
            self._raise_bound(min(relaxation.least_cost(excess), goal))
            run.check_clock()
            bound = relaxation.most_excess(goal)
            self._settle_on(run, fronts.cheapest_tree(branch, least_right, bound))
            self._position += 1
        self._raise_bound(min(self._goal, self._ceiling))
        if self._goal <= self._ceiling:
            del self._shares[1:]
