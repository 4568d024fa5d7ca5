"""The best tree so far within some limits, and the jobs that improve its subtrees."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.core.tree_builder import pruned_splits
from skgrove.tree_search.solver.jobs import ANY, Job, Outcome, PartialTree, Path
from skgrove.tree_search.solver.scored_tree import ScoredTree


class Listener(NamedTuple):
    """Who hears of a job as it runs."""

    on_tree: Callable[[ScoredTree], None]
    poll: Callable[[], None]


class Incumbent:
    """Its tree changes only when a job ends, so any job can be stopped and redone."""

    def __init__(
        self, engine: Engine, start: PartialTree, depth: int, leaves: int
    ) -> None:
        self.engine, self.depth, self.leaves = engine, depth, leaves
        self.tree = self.within_limits(start)

    def within_limits(self, partial_tree: PartialTree) -> ScoredTree:
        """A tree from anywhere, completed, and cut back to the limits."""
        builder = self.engine.builder
        tree = builder.complete(partial_tree, self.depth)
        if tree.n_leaves <= self.leaves:
            return tree
        return builder.complete(pruned_splits(tree, self.leaves), self.depth)

    def offer(self, tree: ScoredTree) -> None:
        if tree.cost < self.tree.cost:
            self.tree = tree

    def improve(
        self,
        path: Path,
        budgets: Sequence[float],
        listener: Listener,
        *,
        depth: int = ANY,
        patience: float = math.inf,
        is_greedy_below: bool = False,
        takes_tie: bool = False,
    ) -> Outcome | None:
        """Replace a subtree by the best within the budgets, and within ``depth`` too.

        With ``takes_tie`` it is replaced even at equal cost, so that the result does
        not depend on the tree that was there. The outcome is None if there was nothing
        to search, and its ``lower`` is infinite if no tree at all beats the result.
        """
        tree, config = self.tree, self.engine.config
        nodes = tree.follow(path)
        if nodes is None or tree.costs[nodes[-1]] <= config.penalty:
            return None
        depth = min(depth, self.depth) - len(path)
        leaves = self.leaves
        if leaves != ANY:
            leaves -= tree.n_leaves - tree.leaves_under(nodes[-1])
        grafts: dict[bytes, ScoredTree] = {}

        def graft(partial_tree: PartialTree) -> ScoredTree:
            if (key := partial_tree.tobytes()) not in grafts:
                subtree = self.engine.builder.complete(partial_tree, depth, path)
                grafts[key] = tree.grafted(nodes, subtree)
            return grafts[key]

        # Scored afresh, a tree may differ from the search's cost by rounding.
        margin = config.loss.slack + takes_tie * config.loss.quantum
        upper = float(tree.costs[nodes[-1]]) + (margin if takes_tie else -margin)
        job = Job(path, depth, leaves, upper, budgets, patience, is_greedy_below)
        outcome = self.engine.run(
            job, lambda found: listener.on_tree(graft(found)), listener.poll
        )
        if outcome.partial_tree is not None:
            found = graft(outcome.partial_tree)
            if takes_tie or found.cost < tree.cost:
                self.tree = found
                listener.on_tree(found)
        cheapest = upper if outcome.partial_tree is None else outcome.budgeted_lower
        if outcome.lower >= cheapest:
            return outcome._replace(lower=math.inf)
        return outcome
