"""The exact search under a limited rate: fronts of subtrees, pruned by their excess."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.costs import MIB
from skgrove.tree_search.solver.driver.strategy import Run
from skgrove.tree_search.solver.jobs import ANY, Job, Path, Settings
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.problem import Problem
from skgrove.tree_search.solver.runtime.clock import Clock, Signals
from skgrove.tree_search.solver.runtime.memory import Memory
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.steering import Forced
from skgrove.tree_search.solver.strategies.labelled.fronts import (
    Frontier,
    ShallowFronts,
    cheapest_pair,
)
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    NO_TREES,
    Front,
    Nodes,
)
from skgrove.tree_search.solver.strategies.labelled.rate_limit import Relaxation
from skgrove.tree_search.solver.strategies.labelled.strategy import Weighting

# These are shares of max_memory. The rest is for the fronts of the open nodes.
_TABLE_SHARE = 0.35
_ENGINE_SHARE = 0.35
_KEPT_FRONTS_SHARE = 0.1
_ONE_FRONT_SHARE = 0.01
_BYTES_PER_KEPT_FRONT = 1000


class Subproblem(NamedTuple):
    """Some rows, and the limits on their subtree."""

    path: Path
    depth: int
    leaves: int
    forced: Forced | None = None

    @property
    def has_room(self) -> bool:
        """Whether the limits allow its forced splits."""
        forced = self.forced
        return not forced or (
            forced.depth <= self.depth and forced.n_leaves <= self.leaves
        )

    def limited(self, leaves: int) -> "Subproblem":
        """The same rows with at most so many leaves. Idle limits are dropped, so that
        equal subproblems have equal keys."""
        leaves = min(self.leaves, leaves)
        depth = min(self.depth, leaves - 1)
        return self._replace(depth=depth, leaves=ANY if leaves >= 2**depth else leaves)


class Branch(NamedTuple):
    """A split, with one way to share the leaves between its sides."""

    split: int
    left: Subproblem
    right: Subproblem


class FrontSearch:
    """Builds each node's front from those of its children, leaving out every subtree
    whose excess (see rate_limit.py) is too high for it to be part of a better tree.

    With ``is_bounded``, a weighted search gives each node's least excess. Otherwise the
    penalty of one leaf stands for it, which is quicker on a small problem.
    """

    def __init__(
        self, relaxation: Relaxation, problem: Problem, is_bounded: bool
    ) -> None:
        splits, settings = problem.splits, problem.settings
        self.relaxation, self._limit = relaxation, relaxation.limit
        self._problem = problem
        forced = problem.steering.forced if problem.steering else None
        self.root = Subproblem((), settings.max_depth, ANY, forced).limited(
            settings.max_leaves or ANY
        )
        rows, penalty = self._limit.rows, self._limit.penalty
        self._room = room = settings.max_memory * MIB
        self._signals = Signals()
        self._clock = Clock(self._signals)
        self._frontier = Frontier(self._limit.width, _ONE_FRONT_SHARE * room)
        self._kept: dict[Subproblem, tuple[float, Front]] = {}
        self._kept_bytes = 0
        self._counters: Counter[str] = Counter()

        # The shallow fronts read only the sums, so this loss needs no error.
        summed, measures = relaxation.measured_rows()
        config = SearchConfig(
            splits,
            Loss(summed.statistics(), from_sums=True),
            Settings(min_sup=settings.min_sup, heuristic="none"),
            False,
            Memory(_TABLE_SHARE * room),
        )
        self._shallow = ShallowFronts(
            splits,
            config,
            self._clock,
            measures,
            summed.sizes / (settings.min_weight or math.inf),
            penalty,
            self._limit.width,
            _ONE_FRONT_SHARE * room,
        )
        self._engine: Engine | None = None
        if is_bounded:
            weighting = Weighting(relaxation.prices, penalty, settings.max_leaves)
            weighted = weighting.applied_to(problem, rows)
            settings = replace(weighted.settings, all_sizes=self.root.leaves != ANY)
            self._weighted = replace(weighted, settings=settings, rules=tuple)
            loss = weighted.new_loss()
            self._engine = Engine(splits, loss, settings, (), _ENGINE_SHARE * room)

    @contextmanager
    def running(self, run: Run) -> Iterator[None]:
        """The methods that search must be called within this."""
        self._signals.deadline, self._poll = run.control.deadline, run.report
        self._clock.call_regularly(run.report, 0)
        engine = self._engine
        try:
            with run.working(engine, self._weighted) if engine else nullcontext():
                yield
        finally:
            self._clock.call_regularly(None, 0)
            del self._poll

    def counters(self) -> Counter[str]:
        counters = self._counters.copy()
        counters.update(self._engine.counters() if self._engine else {})
        return counters

    def close(self) -> None:
        self._kept.clear()
        if self._engine is not None:
            self._engine.close()

    def branches(self, node: Subproblem) -> Iterator[Branch]:
        below = node.forced.sides if node.forced else (None, None)
        for split in self._splits_at(node):
            left, right = (
                Subproblem(
                    (*node.path, (split, side)), node.depth - 1, ANY, below[side]
                )
                for side in (0, 1)
            )
            if node.leaves == ANY:
                yield Branch(split, left, right)
                continue
            most = min(2**left.depth, node.leaves - 1)
            for share in range(node.leaves - most, most + 1):
                sides = left.limited(share), right.limited(node.leaves - share)
                if all(side.has_room for side in sides):
                    yield Branch(split, *sides)

    def _splits_at(self, node: Subproblem) -> Iterator[int]:
        if not (node.depth and node.has_room):
            return
        if node.forced is None:
            yield from self._shallow.splits_at(node.path)
            return
        # The shallow fronts might drop a forced split as the duplicate of another.
        splits, settings = self._problem.splits, self._problem.settings
        sizes, rows = (
            self._limit.rows.worth(self._limit.rows.sizes),
            np.arange(splits.n_rows),
        )
        for split, side in node.path:
            rows = rows[splits.goes_left(split, rows) != side]
        for split in node.forced.tests or ():
            goes_left = splits.goes_left(split, rows)
            if all(
                len(own) >= settings.min_sup and sizes[own].sum() >= settings.min_weight
                for own in (rows[goes_left], rows[~goes_left])
            ):
                yield split

    def least_excesses(self, branch: Branch, bound: float) -> tuple[float, float]:
        """The least excess of each side. Both are exact if their sum is in bound."""
        penalty = self._limit.penalty
        left = self._least_excess(branch.left, bound - penalty)
        if left + penalty > bound:
            return math.inf, penalty
        return left, self._least_excess(branch.right, bound - left)

    def cheapest_tree(
        self, branch: Branch, least_right: float, bound: float
    ) -> Nodes | None:
        """The best feasible tree of a branch of the root, if its excess is in bound."""
        left, right = self._sides(branch, least_right, bound)
        cost, i, j = cheapest_pair(left, right, self._limit.low, self._limit.high)
        if cost == math.inf or left.measures[i, 2] + right.measures[j, 2] > bound:
            return None
        return np.array([branch.split, *left.tree(i), *right.tree(j)], dtype=np.int32)

    def _least_excess(self, node: Subproblem, bound: float) -> float:
        """The least excess of a node's subtrees; infinite if above the bound."""
        if self._engine is None:
            return self._limit.penalty
        config = self._engine.config
        # No subtree has a use for more levels or leaves than the whole tree has.
        node = Subproblem(node.path, min(node.depth, config.max_depth), node.leaves)
        node = node.limited(config.max_leaves)
        if self.root.forced and len(node.path) + node.depth > config.max_depth:
            return self._limit.penalty  # Forced splits lie deeper than the engine goes.
        upper = bound / config.loss.unit + config.loss.quantum
        job = Job(node.path, node.depth, node.leaves, upper, [math.inf])
        least = self._engine.run(job, _ignore, self._poll).budgeted_lower
        return least * config.loss.unit if least < upper else math.inf

    def _sides(
        self, branch: Branch, least_right: float, bound: float
    ) -> tuple[Front, Front]:
        left = self._front(branch.left, bound - least_right)
        if not len(left.trees):
            return NO_TREES, NO_TREES
        return left, self._front(branch.right, bound - left.least_excess)

    def _front(self, node: Subproblem, bound: float) -> Front:
        """The front of a node. It may also hold trees of excess above the bound."""
        if penalty := self._limit.penalty:
            node = node.limited(int(min(max(bound / penalty, 1), ANY)))
        key = node._replace(path=tuple(sorted(node.path)))
        kept_bound, front = self._kept.get(key, (-math.inf, NO_TREES))
        if kept_bound >= bound:
            self._counters["cache_hits"] += 1
            return front
        self._counters["nodes"] += 1
        if node.depth <= 2 and not node.forced:
            front = self._shallow.front(
                node.path, min(node.leaves, 2**node.depth), bound
            )
        else:
            front = (
                NO_TREES if node.forced else self._shallow.front(node.path, 1, bound)
            )
            for branch in self.branches(node):
                least = self.least_excesses(branch, bound)
                if sum(least) <= bound:
                    left, right = self._sides(branch, least[1], bound)
                    front = self._frontier.join(
                        front, branch.split, left, right, bound, self._clock
                    )
        self._keep(key, bound, front)
        return front

    def _keep(self, key: Subproblem, bound: float, front: Front) -> None:
        size = front.measures.nbytes + front.trees.nbytes + _BYTES_PER_KEPT_FRONT
        if self._kept_bytes + size > _KEPT_FRONTS_SHARE * self._room:
            self._counters["evictions"] += len(self._kept)
            self._kept.clear()
            self._kept_bytes = 0
        self._kept[key] = bound, front
        self._kept_bytes += size


def _ignore(tree: Nodes) -> None:
    pass
