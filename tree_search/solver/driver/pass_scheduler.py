"""The jobs that solve one problem: scouting and the passes of the rules."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from skgrove.tree_search.solver.core.rule_budgets import Restart
from skgrove.tree_search.solver.driver.engine import Engine, PartialTree
from skgrove.tree_search.solver.driver.relaxation import (
    LAST_STEP,
    budgets_at,
    next_useful_step,
)
from skgrove.tree_search.solver.driver.subtree_search import (
    Ladder,
    Path,
    Subtree,
    subtrees_at,
)
from skgrove.tree_search.solver.problem import GREEDY, Job, ScoredTree, Splits
from skgrove.tree_search.solver.search_rules import RankPrice, SearchRule

OnTree = Callable[[ScoredTree], None]
Poll = Callable[[], None]


class PassScheduler:
    """Its state moves on only when a job ends, so any job can be stopped and redone."""

    def __init__(
        self, engine: Engine, splits: Splits, rules: Sequence[SearchRule]
    ) -> None:
        self.engine = engine
        self.tree = engine.builder.complete(np.array([GREEDY], dtype=np.int32))
        self.lower = engine.config.penalty
        self.n_passes = 1
        self.is_exhausted = False
        self._rules = rules
        self._step = 0
        self._patience = 1.0
        self._at_last_restart = {"cache_size": 0, "evictions": 0}

        config = engine.config
        n_levels = config.max_depth - config.free_levels
        levels = range(n_levels + 1 if config.free_levels else n_levels)
        self._ladder = Ladder(splits.n_cuts, n_levels, _scouted_levels(levels, rules))
        self._rung_number = 0
        self._scouted: dict[Path, float] = {}

    @property
    def is_proven(self) -> bool:
        return self.lower >= self.tree.cost

    def lower_bound(self) -> float:
        """Also counts what an unfinished job has shown."""
        return min(max(self.lower, self.engine.bound_on_splitting()), self.tree.cost)

    def offer(self, partial_tree: PartialTree) -> None:
        """Start from this tree if it is no worse."""
        tree = self.engine.builder.complete(partial_tree)
        if tree.cost <= self.tree.cost:
            self.tree = tree

    def advance(self, on_tree: OnTree, poll: Poll) -> None:
        """Do the next rung of scouting, or else the next pass."""
        budget = min(budgets_at(self._rules, self._step), default=math.inf)
        rung = self._ladder.rung(self._rung_number, budget)
        if rung is None:
            self._run_pass(on_tree, poll)
            return
        # From the right, so that a graft leaves the other subtrees where they are.
        for subtree in list(subtrees_at(rung.level, self.tree.splits.tolist()))[::-1]:
            if self._scouted.get(subtree.path, -1) < rung.budget:
                budgets = [rung.budget] + [math.inf] * len(self._rules)
                self._improve(subtree, budgets, math.inf, on_tree, poll)
                self._scouted[subtree.path] = rung.budget
        self._rung_number += 1

    def _run_pass(self, on_tree: OnTree, poll: Poll) -> None:
        budgets = [math.inf, *budgets_at(self._rules, self._step)]
        root = Subtree((), 0, len(self.tree.splits))
        try:
            shortfalls = self._improve(root, budgets, self._patience, on_tree, poll)
        except Restart:
            # A pass that leaves nothing more in the cache could be repeated for ever.
            before, after = self._at_last_restart, self.engine.counters()
            if (
                after["cache_size"] <= before["cache_size"]
                or after["evictions"] > before["evictions"]
            ):
                self._patience *= 2
            self._at_last_restart = after
            self._step = min(self._step + 1, LAST_STEP)
        else:
            if self.is_proven:
                return
            step = next_useful_step(self._rules, self._step, shortfalls[1:])
            if step is None:
                self.is_exhausted = True
                return
            self._step = step
        self.n_passes += 1

    def _improve(
        self,
        subtree: Subtree,
        budgets: list[float],
        patience: float,
        on_tree: OnTree,
        poll: Poll,
    ) -> list[float]:
        """Replace a subtree by the best within the budgets; return the shortfalls."""
        splits = self.tree.splits
        grafts: dict[bytes, ScoredTree] = {}

        def graft(partial_tree: PartialTree) -> ScoredTree:
            if partial_tree.tobytes() not in grafts:
                whole = [splits[: subtree.start], partial_tree, splits[subtree.end :]]
                grafts[partial_tree.tobytes()] = self.engine.builder.complete(
                    np.concatenate(whole)
                )
            return grafts[partial_tree.tobytes()]

        upper = (
            float(self.tree.costs[subtree.start]) - self.engine.config.objective.slack
        )
        job = Job(subtree.path, upper, budgets, patience)
        outcome = self.engine.run(
            job, lambda partial_tree: on_tree(graft(partial_tree)), poll
        )
        if (
            outcome.partial_tree is not None
            and graft(outcome.partial_tree).cost < self.tree.cost
        ):
            self.tree = graft(outcome.partial_tree)
        if not subtree.path:
            # Scored afresh, a tree may differ from the search's cost by rounding.
            is_proven = outcome.lower >= (
                upper if outcome.partial_tree is None else outcome.floor
            )
            self.lower = self.tree.cost if is_proven else max(self.lower, outcome.lower)
        on_tree(self.tree)
        return outcome.shortfalls


def _scouted_levels(levels: range, rules: Sequence[SearchRule]) -> range:
    """With no rule that cuts, all of them.

    A discrepancy or top-k rule without a limit keeps the root for its passes, and the
    subtrees are scouted between them. Other rules get just what they ask for.
    """
    first_budgets = zip(rules, budgets_at(rules, 0), strict=True)
    cutting = [rule for rule, budget in first_budgets if budget < math.inf]
    if not cutting:
        return levels
    is_open = all(
        isinstance(rule, RankPrice) and rule.budget(LAST_STEP) == math.inf
        for rule in cutting
    )
    return levels[1:] if is_open else range(0)
