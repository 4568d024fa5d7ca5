"""The order of the jobs that solve one problem: subtree searches and passes."""

import math
import time
import weakref
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.core.worker import Restart
from skgrove.tree_search.solver.jobs import ANY, GREEDY, PartialTree
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.scored_tree import ScoredTree
from skgrove.tree_search.solver.search_rules import RankPrice, SearchRule
from skgrove.tree_search.solver.strategies.additive.incumbent import Incumbent, Listener
from skgrove.tree_search.solver.strategies.additive.relaxation import (
    LAST_STEP,
    budgets_at,
    next_useful_step,
)
from skgrove.tree_search.solver.strategies.additive.subtree_search import (
    Attempt,
    all_levels,
    deepen,
    improve_tree,
)

_LEVELS_FOR_TURNS = 3
"""From this many levels of branching, a penalty or a limit on leaves may bind before
the depth does. The kinds of search then take turns."""

_FIRST_TURN_SECONDS, _TURN_GROWTH = 5e-4, 1.5
"""The length of a pass's first turn, and how many times as long the next is."""

_MOST_SHARE, _LEAST_SHARE, _SHARE_DECAY = 4.0, 1 / 8, 0.5
"""The other turns, as multiples of a pass's. The subtree searches get the most while
they find better trees, and less after each turn that finds none."""


class _Queue:
    """Attempts, of which the first stays until it has been finished."""

    def __init__(self, attempts: Iterator[Attempt | None], n_rules: int) -> None:
        self._attempts, self._n_rules = attempts, n_rules
        self._first: Attempt | None = None

    def advance(self, listener: Listener) -> bool:
        """Do the first attempt; false if none is due."""
        self._first = attempt = self._first or next(self._attempts, None)
        if attempt is None:
            return False
        attempt.incumbent.improve(
            attempt.path,
            [attempt.budget] + [math.inf] * self._n_rules,
            listener,
            depth=attempt.depth,
            is_greedy_below=attempt.is_greedy_below,
        )
        self._first = None
        return True


class PassScheduler:
    """Usually the subtree searches come first, and then the passes.

    With a penalty or a leaf limit in a deep search, nobody can tell whether the
    proof is quick or hopeless. There the passes, the subtree searches and the searches
    of smaller depths take turns by the clock, and a last job picks the same one of the
    best trees each time.
    """

    def __init__(
        self,
        engine: Engine,
        rules: Sequence[SearchRule],
        start: PartialTree | None,
        max_leaves: int = ANY,
    ) -> None:
        config = engine.config
        leaves = min(max_leaves, config.max_leaves)
        if start is None:
            start = np.array([GREEDY], dtype=np.int32)
        self.engine = engine
        self._best = Incumbent(engine, start, min(config.max_depth, leaves - 1), leaves)
        self._lower = self._bound_by_leaves(2, self.tree.leaf_costs[0])
        if self._best.depth == 0 or self.is_finest:
            self._lower = self.tree.cost
        self.n_passes = 1
        self._share_done = self._bound_by_targets = 0.0
        self._is_exhausted = False
        self._rules = rules
        self._step = 0
        self._patience = 1.0
        self._at_last_restart = {"cache_size": 0, "evictions": 0}

        levels = _searched_levels(all_levels(self._best), rules)
        # A strong reference would keep the engine's memory until the next collection.
        this = weakref.proxy(self)
        self._subtree_searches = _Queue(
            improve_tree(self._best, levels, lambda: this._root_budget()), len(rules)
        )
        self._shallow_searches = _Queue(
            deepen(self._best, lambda depth: this._note_proven_depth(depth)), len(rules)
        )
        self._takes_turns = bool(
            levels
            and (config.penalty > 0 or leaves != ANY)
            and self._best.depth - config.free_levels >= _LEVELS_FOR_TURNS
        )
        self._depends_on_clock = False
        self._turn_seconds, self._search_share = _FIRST_TURN_SECONDS, 1.0
        self._shallow_depth = 2

    @property
    def tree(self) -> ScoredTree:
        return self._best.tree

    @property
    def is_proven(self) -> bool:
        return self._lower >= self.tree.cost

    @property
    def is_finest(self) -> bool:
        """Whether each leaf holds one distinct row. That is optimal on any grid."""
        engine = self.engine
        return (
            not engine.config.penalty and self.tree.n_leaves == engine.n_distinct_rows
        )

    @property
    def is_finished(self) -> bool:
        return self._is_exhausted or (self.is_proven and not self._depends_on_clock)

    def lower_bound(self) -> float:
        """Also counts what an unfinished job has shown."""
        best = self._best
        splitting = self.engine.bound_on_splitting(best.depth, best.leaves)
        by_leaves = self._bound_by_leaves(2, self.tree.leaf_costs[0])
        bound = max(self._lower, splitting, by_leaves, self._bound_by_targets)
        return min(bound, self.tree.cost)

    def bound_by_targets(self) -> None:
        """For a stop, raise the bound by the targets alone. That proves nothing."""
        config, best = self.engine.config, self._best
        error = config.loss.least_error(min(best.leaves, 2 ** min(best.depth, 30)))
        self._bound_by_targets = error / config.loss.unit + config.penalty

    def share_done(self) -> float:
        """How much of the proof is done, from 0 to 1. It never falls."""
        best = self._best
        share = 1 if self.is_proven else self.engine.share_done(best.depth, best.leaves)
        self._share_done = max(self._share_done, share)
        return self._share_done

    def offer(self, partial_tree: PartialTree) -> None:
        """Go on from this tree if it is no worse."""
        tree = self._best.within_limits(partial_tree)
        if tree.cost <= self.tree.cost:
            self._best.tree = tree

    def advance(self, listener: Listener) -> None:
        """Do the next job, or the next turn of each kind."""
        if self.is_proven:
            budgets = [math.inf] * (len(self._rules) + 1)
            self._best.improve((), budgets, listener, takes_tie=True)
            self._lower, self._depends_on_clock = self.tree.cost, False
        elif self._takes_turns:
            self._take_turns(listener)
        elif not self._subtree_searches.advance(listener):
            self._run_pass(listener)

    def _bound_by_leaves(self, n_leaves: int, cost_with_fewer: float) -> float:
        penalties = (n_leaves - 1) * self.engine.config.penalty
        return min(float(cost_with_fewer), self.engine.least_cost + penalties)

    def _note_proven_depth(self, depth: int) -> None:
        self._shallow_depth = depth + 1
        cost = self.tree.cost - self.engine.config.loss.slack
        self._lower = max(self._lower, self._bound_by_leaves(depth + 2, cost))

    def _root_budget(self) -> float:
        return min(budgets_at(self._rules, self._step), default=math.inf)

    def _take_turns(self, listener: Listener) -> None:
        def on_tree(tree: ScoredTree) -> None:
            self._best.offer(tree)
            listener.on_tree(tree)

        def run_pass(listener: Listener) -> bool:
            self._run_pass(listener)
            return True

        self._depends_on_clock = True
        cost, eager = self.tree.cost, listener._replace(on_tree=on_tree)
        self._take_turn(self._subtree_searches.advance, eager, self._search_share)
        self._search_share = max(self._search_share * _SHARE_DECAY, _LEAST_SHARE)
        if self.tree.cost < cost:
            self._search_share = _MOST_SHARE
        self._take_turn(self._shallow_searches.advance, eager, self._shallow_share())
        self._take_turn(run_pass, eager, 1.0)
        self._turn_seconds *= _TURN_GROWTH

    def _shallow_share(self) -> float:
        """A depth comes first while it binds: its proof is then far the quicker."""
        leaves = 2.0 * self._best.leaves
        if penalty := self.engine.config.penalty:
            leaves = min(leaves, (self.tree.cost - self.engine.least_cost) / penalty)
        return _MOST_SHARE if leaves > 0.75 * 2**self._shallow_depth else _LEAST_SHARE

    def _take_turn(
        self, advance: Callable[[Listener], bool], listener: Listener, share: float
    ) -> None:
        signals = self.engine.signals
        deadline = signals.deadline
        end = min(deadline, time.perf_counter() + share * self._turn_seconds)
        try:
            signals.deadline = end
            while not (self.is_proven or self._is_exhausted) and advance(listener):
                if time.perf_counter() >= end:
                    return
        except OutOfTime:
            if end == deadline:
                raise
        finally:
            signals.deadline = deadline

    def _run_pass(self, listener: Listener) -> None:
        budgets = [math.inf, *budgets_at(self._rules, self._step)]
        is_last_job = self._depends_on_clock and min(budgets) == math.inf
        try:
            outcome = self._best.improve(
                (), budgets, listener, patience=self._patience, takes_tie=is_last_job
            )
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
            lower = math.inf if outcome is None else outcome.lower
            self._lower = min(max(self._lower, lower), self.tree.cost)
            if outcome is None or self.is_proven:
                self._depends_on_clock &= not is_last_job
                return
            step = next_useful_step(self._rules, self._step, outcome.shortfalls[1:])
            if step is None:
                self._is_exhausted = True
                return
            self._step = step
        self.n_passes += 1


def _searched_levels(levels: range, rules: Sequence[SearchRule]) -> range:
    """Where subtrees are searched: with no rule that cuts, at all of these levels.

    A discrepancy or top-k rule without a limit keeps the root for its passes, and the
    subtrees are searched between them. Other rules get just what they ask for.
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
