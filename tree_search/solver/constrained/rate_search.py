"""The tree of least cost whose rate lies in a window.

Weighted searches find the best multiplier by cutting planes. They give good feasible
trees and a lower bound. The fronts then close the gap between the two.
"""

import math
from collections import Counter
from typing import Any

import numpy as np
from skgrove.tree_search.solver.constrained.front_search import Branch, FrontSearch
from skgrove.tree_search.solver.constrained.labelled_search import (
    LabelledSearch,
    Weighting,
)
from skgrove.tree_search.solver.constrained.labelled_tree import (
    Floats,
    LabelledTree,
    SummedTree,
)
from skgrove.tree_search.solver.constrained.rate_labels import Flips, knapsack_labels
from skgrove.tree_search.solver.constrained.rate_problem import RateProblem, Relaxation

# A multiplier will do once no other could close more than this share of the gap.
_SHARE_LEFT_OPEN = 0.25
_MOST_MULTIPLIERS = 12
# Fronts grow fast with the gap, so a deep search first tries these shares of it.
_SHARES_OF_GAP = (1 / 16, 1 / 4, 1.0)
# Up to this many cells in all depth-two tables, bounds cost more than they save.
_FEW_CELLS = 50_000


class RateSearch(LabelledSearch):
    """The further arguments are those of ``Search``, less its loss."""

    def __init__(self, problem: RateProblem, *arguments: Any) -> None:
        self._problem = problem
        super().__init__(problem.rows, *arguments)
        self._known = self._leaf
        """The costs and rates of the trees seen, feasible or not."""
        depth = self._settings.max_depth
        n_cells = self._splits.n_splits ** min(depth, 16) * 2 ** max(depth - 2, 0)
        self._is_bounded = n_cells > _FEW_CELLS or bool(self._rules)
        self._stages = [False] if self._is_bounded else []
        """For each series of weighted searches to come, whether they are quick ones."""
        if self._is_bounded and depth > 2 and not self._rules:
            self._stages.insert(0, True)
        self._tried: list[float] = []
        self._relaxation = self._current = Relaxation(problem, 0.0)
        """The one of the best bound, and that of the open search."""
        self._dual_bound = -math.inf
        self._fronts: FrontSearch | None = None
        self._shares = list(_SHARES_OF_GAP if self._is_bounded and depth > 3 else [1.0])
        self._unbounded: list[Branch] = []
        self._queue: list[tuple[float, float, Branch]] = []
        """Branches of the root, with their least excess and their right side's."""
        self._position, self._ceiling = 0, math.inf
        """The next of them, and the highest cost that this visit of them looks for."""

    def close(self) -> None:
        super().close()
        if self._fronts is not None:
            self._counters.update(self._fronts.counters())
            del self._counters["cache_size"]
            self._fronts.close()
            self._fronts = None

    def _live_counters(self) -> Counter[str]:
        counters = super()._live_counters()
        counters.update(self._fronts.counters() if self._fronts else {})
        return counters

    def _label(self, tree: SummedTree) -> LabelledTree:
        problem = self._problem
        options = [tree.labelled(np.array(label)) for label in (False, True)]
        if len(tree.nodes) > 1:
            flips = Flips(problem, tree)
            options.append(flips.greedy_labels())
            multiplier, _ = problem.best_multiplier(
                np.vstack([self._leaf, flips.hull()])
            )
            if multiplier:
                nodes = knapsack_labels(Relaxation(problem, multiplier), tree)
                options += [] if nodes is None else [nodes]
        best = min(options, key=lambda nodes: problem.error_of(tree.confusion(nodes)))
        return tree.pruned(best, problem.error_of, problem.penalty)

    @property
    def _leaf(self) -> Floats:
        """The costs and rates of the two single leaves."""
        problem = self._problem
        costs = problem.errors @ problem.totals + problem.penalty
        return np.column_stack([costs, problem.rates @ problem.totals])

    def _first_weighting(self) -> Weighting:
        self._current = Relaxation(self._problem, 0.0)
        return self._weighting(is_quick=False)

    def _weighting(self, is_quick: bool) -> Weighting:
        penalty, most = self._problem.penalty, self._settings.max_leaves
        return Weighting(self._current.prices, penalty, most, is_quick)

    def _bound_from(self, weighting: Weighting, bound: float) -> float:
        return self._current.least_cost(bound)

    def _raise_bound(self, bound: float) -> None:
        if self._problem.resolves(bound):
            super()._raise_bound(self._problem.rounded_up(bound))

    @property
    def _goal(self) -> float:
        return self._problem.cost_to_reach(self._settled.cost)

    @property
    def _has_gap(self) -> bool:
        # Any better tree has two leaves at least.
        least = max(self._dual_bound, 2 * self._problem.penalty)
        return self._goal >= least and self._settled.cost > 0

    def _search(self) -> None:
        while self._stages and self._has_gap:
            if not self._try_multiplier():
                return
        if self._has_gap and self._shares and self._settings.max_depth:
            self._close_gap()
        self._is_proven = self._problem.resolves(self._settled.cost)

    def _try_multiplier(self) -> bool:
        """False if a rule's limit has ended the search."""
        problem, is_quick = self._problem, self._stages[0]
        multiplier, _ = problem.best_multiplier(self._known)
        self._current = relaxation = Relaxation(problem, multiplier)
        answer = self._solve(self._weighting(is_quick))
        self._tried.append(multiplier)
        hull = Flips(problem, answer.tree).hull()
        self._known = np.vstack([self._known, hull])
        bound = relaxation.least_cost(answer.lower_bound)
        if not is_quick and bound > self._dual_bound:
            self._dual_bound, self._relaxation = bound, relaxation

        # No multiplier can prove more than `hope`.
        following, hope = problem.best_multiplier(self._known)
        reached = max(relaxation.bound_among(self._known), self._dual_bound)
        if (
            hope - reached > _SHARE_LEFT_OPEN * (self._settled.cost - reached)
            and following not in self._tried
            and len(self._tried) < _MOST_MULTIPLIERS
        ):
            return True
        if not (is_quick or answer.is_optimal):
            return not self._has_gap
        self._stages.pop(0)
        self._tried.clear()
        return True

    def _close_gap(self) -> None:
        run = self._run
        self._check_clock()
        if self._fronts is None:
            fronts = FrontSearch(
                self._relaxation, self._splits, self._settings, self._is_bounded
            )
            self._unbounded = list(fronts.branches(fronts.root))[::-1]
            self._queue, self._position = [], 0
            self._counters["passes"] += 1
            # Last, or a search resumed after Ctrl-C could find no branch to visit.
            self._fronts = fronts
        fronts = self._fronts
        with fronts.running(run.started + run.max_time, run.n_threads, self._report):
            self._bound_branches(fronts)
            while self._shares and self._has_gap:
                self._visit_branches(fronts, self._shares[0])
                self._shares, self._position = self._shares[1:], 0

    def _bound_branches(self, fronts: FrontSearch) -> None:
        bound = self._relaxation.most_excess(self._goal)
        while self._unbounded:
            self._check_clock()
            least = fronts.least_excesses(self._unbounded[-1], bound)
            if sum(least) <= bound:
                self._queue.append((sum(least), least[1], self._unbounded[-1]))
            self._unbounded.pop()
        self._queue.sort()

    def _visit_branches(self, fronts: FrontSearch, share: float) -> None:
        """Find the best tree, if it lies within this share of the gap."""
        problem, relaxation = self._problem, self._relaxation
        floor = max(self._dual_bound, 0)
        if self._position == 0:
            self._ceiling = self._goal - (1 - share) * (self._goal - floor)
        while self._position < len(self._queue):
            excess, least_right, branch = self._queue[self._position]
            goal = min(self._goal, self._ceiling)
            if excess > relaxation.most_excess(goal):
                break
            self._raise_bound(min(relaxation.least_cost(excess), goal))
            self._check_clock()
            bound = relaxation.most_excess(goal)
            nodes = fronts.cheapest_tree(branch, least_right, bound)
            if nodes is not None:
                tree = self._summed(nodes)
                self._settle(tree.pruned(nodes, problem.error_of, problem.penalty))
            self._position += 1
        self._raise_bound(min(self._goal, self._ceiling))
        if self._goal <= self._ceiling:
            del self._shares[1:]
