"""A whole search for a monotone tree: quick trees first, and then the proof."""

import copy
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.driver.engine import Engine
from skgrove.tree_search.solver.monotone.growth import Grower, count_leaves
from skgrove.tree_search.solver.monotone.leaf_order import LeafOrder
from skgrove.tree_search.solver.monotone.subtrees import Priced, SubtreeSearch
from skgrove.tree_search.solver.near_optimal.choices import ChoiceLister
from skgrove.tree_search.solver.objectives.leaf_losses import UserError
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.problem import (
    ANY,
    LEAF,
    Job,
    PartialTree,
    Progress,
    Settings,
)
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.splits import Splits

# Without a proof, subtrees of up to this many levels are solved.
_QUICK_REACH = 2
# The proof widens from the free optimum to the best tree by these shares of the gap. A
# narrow search is quick, and raises the lower bound if it finds nothing.
_WIDENINGS = (0, 1 / 16, 1 / 4, 1)
# A grid that was made for one cost serves down to this share of it.
_LEAST_SHARE_OF_SCALE = 1 / 16


class Ordering(NamedTuple):
    """Which leaves must be in order, and the first arguments of ``SubtreeSearch``."""

    order: LeafOrder
    values: NDArray[np.float64]
    weights: NDArray[np.float64]
    value_of: Callable[[NDArray[np.intp]], float] | None


class _GoodEnough(Exception):
    """The best tree has reached ``max_error``."""


class MonotoneSearch:
    """As ``Search``, among monotone trees. Unless it ``proves``, it only grows one."""

    labels: NDArray[np.intp] | None = None

    def __init__(
        self,
        splits: Splits,
        loss: Loss,
        settings: Settings,
        ordering: Ordering,
        proves: bool,
    ) -> None:
        self._splits, self._settings = splits, settings
        self._ordering, self._proves = ordering, proves
        self._least_resolved = math.inf
        self._build(loss)
        self._begin(ANY)

    def with_max_leaves(self, max_leaves: int) -> "MonotoneSearch":
        other = copy.copy(self)
        other._owns_engine = False
        other._begin(max_leaves)
        return other

    def _build(self, loss: Loss) -> None:
        # Half of the memory is for the engine, and half for the nodes that are kept.
        room = self._settings.max_memory * 2**19
        engine = Engine(self._splits, loss, self._settings, (), room)
        leaves = engine.config.max_leaves
        lister = ChoiceLister(
            engine.leader, self._splits, 1 if leaves == ANY else leaves
        )
        self._subtrees = SubtreeSearch(lister, *self._ordering, room)
        self._engine, self._loss, self._owns_engine = engine, loss, True

    def _begin(self, max_leaves: int) -> None:
        self.status, self.lacks_memory = "budget_exhausted", False
        self.history: dict[str, list[float]] = {
            name: [] for name in ("seconds", "error", "lower_bound", "pass")
        }
        self._max_leaves, self._duration, self._n_passes = max_leaves, 0.0, 1
        self._start_from((LEAF,))

    def _start_from(self, splits: tuple[int, ...]) -> None:
        config = self._engine.config
        self._leaves = min(self._max_leaves, config.max_leaves)
        self._depth = min(config.max_depth, self._leaves - 1)
        self._engine.signals.deadline = math.inf
        self._best = self._subtrees.price(splits)
        self._lower, self._reach = min(self._engine.least_cost, self._best.cost), 1

    def offer(self, tree: PartialTree) -> None:
        """Go on from a tree within the limits, if it is better and monotone."""
        self._engine.signals.deadline = math.inf
        self._best = min(
            self._best, self._subtrees.price(tuple(tree.tolist())), key=_cost
        )

    @property
    def tree(self) -> PartialTree:
        return np.array(self._best.splits, dtype=np.int32)

    @property
    def lower_bound(self) -> float:
        bound = min(self._lower, self._best.cost)
        if not self._resolves(bound):
            return 0.0
        return max(bound - self._subtrees.margin, 0) * self._loss.unit

    @property
    def statistics(self) -> dict[str, Any]:
        counters = self._engine.counters()
        counters["nodes"] += self._subtrees.n_visits
        own = {"passes": self._n_passes, "duration": self._duration}
        return {**counters, **own, "kernel": self._loss.kernel}

    def progress(self, seconds: float) -> Progress:
        error = self.history["error"][-1]
        objective = error + self._settings.leaf_penalty * count_leaves(self._best)
        bound = objective if self.status == "optimal" else self.lower_bound
        return Progress(seconds, self._n_passes, error, objective, bound)

    def run(
        self,
        started: float | None = None,
        max_time: float | None = None,
        max_error: float | None = None,
        n_threads: int = 1,
        on_improvement: Callable[[float, float], None] | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        client: Any = None,
        n_remote_threads: int | None = None,
    ) -> str:
        assert client is None
        self._started = time.perf_counter() if started is None else started
        self._deadline = self._started + (math.inf if max_time is None else max_time)
        self._max_error = -math.inf if max_error is None else max_error
        self._on_improvement, self._on_progress = on_improvement, on_progress
        self.status = "budget_exhausted"
        try:
            self._record()
            while not self._search(n_threads):
                pass
        except OutOfTime:
            self.status = "time_limit"
        except _GoodEnough:
            self.status = "error_bound_reached"
        except OverBudget:
            self.lacks_memory = True
        except KeyboardInterrupt:
            self.status = "interrupted"
            raise
        finally:
            self._engine.leader.clock.call_regularly(None, 0)
            self._engine.stop_threads()
            self._duration += self._seconds
            self._on_improvement = self._on_progress = None
        return self.status

    def close(self) -> None:
        if self._owns_engine:
            self._engine.close()

    @property
    def _seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def _is_proven(self) -> bool:
        return self._lower >= self._best.cost - self._subtrees.margin

    def _search(self, n_threads: int) -> bool:
        """False if it must start again, on a grid that is fine enough for its tree."""
        engine, subtrees = self._engine, self._subtrees
        engine.signals.deadline = self._deadline
        engine.start_threads(n_threads)
        engine.leader.clock.call_regularly(self._report, 0)
        grower = Grower(subtrees, self._depth, self._leaves, self._consider)
        last = self._depth if self._proves else min(self._depth, _QUICK_REACH + 1)
        while self._reach < last and not self._is_proven:
            grower.grow(self._best, self._reach)
            # Shallow subtrees cannot undo the top of a deep tree, so also start afresh.
            if self._reach > 1 and self._leaves == ANY:
                grower.grow(subtrees.price((LEAF,)), self._reach)
            self._reach += 1
            self._n_passes += 1
        if not self._is_proven and (self._proves or self._depth <= _QUICK_REACH):
            self._prove()
        engine.signals.deadline = math.inf
        self._best = grower.pruned(self._best)
        if self._resolves(self._best.cost):
            self.status = "optimal" if self._is_proven else "budget_exhausted"
            return True
        cost = self._measure() + self._settings.leaf_penalty * count_leaves(self._best)
        if cost == 0:
            self.status = "optimal"
            return True
        loss = self._loss
        self.close()
        self._build(
            loss.rescaled(cost) or UserError(loss.measure, loss.statistics, False, cost)
        )
        self._least_resolved = _LEAST_SHARE_OF_SCALE * cost / self._loss.unit
        self._start_from(self._best.splits)
        return False

    def _prove(self) -> None:
        engine, subtrees = self._engine, self._subtrees
        job = Job((), self._depth, self._leaves, self._best.cost, [math.inf])
        free = engine.run(job, lambda _: None, self._report)
        engine.leader.clock.call_regularly(self._report, 0)
        lower = self._lower = max(self._lower, free.lower)
        if free.partial_tree is not None:
            tree = engine.builder.complete(free.partial_tree, self._depth)
            self._consider(subtrees.price(tuple(tree.splits.tolist())))
        for share in _WIDENINGS:
            if self._is_proven:
                return
            best = self._best.cost - subtrees.margin
            upper = min(lower + share * (best - lower) + subtrees.least_gain, best)
            upper = best if share == 1 else upper
            found = subtrees.improve(
                (LEAF,), 0, self._depth, self._leaves, upper, self._consider
            )
            if found:
                self._consider(found)
            self._lower = max(self._lower, found.cost if found else upper)
            self._n_passes += 1

    def _resolves(self, cost: float) -> bool:
        return cost >= self._least_resolved or self._loss.resolves(cost)

    def _measure(self) -> float:
        """The best tree's error, in the user's units."""
        if self._resolves(self._best.cost):
            penalties = self._engine.config.penalty * count_leaves(self._best)
            return (self._best.cost - penalties) * self._loss.unit
        return math.fsum(
            map(self._loss.measure, self._engine.builder.leaf_rows(self.tree))
        )

    def _consider(self, tree: Priced) -> None:
        if tree.cost < self._best.cost:
            self._best = tree
            self._record()

    def _record(self) -> None:
        error, seconds = self._measure(), self._seconds
        if self.history["error"][-1:] != [error]:
            entry = self._duration + seconds, error, self.lower_bound, self._n_passes
            for column, value in zip(self.history.values(), entry, strict=True):
                column.append(value)
            if self._on_improvement is not None:
                self._on_improvement(error, seconds)
        if error <= self._max_error * (1 + 1e-12):
            raise _GoodEnough()

    def _report(self) -> None:
        if self._on_progress is not None:
            self._on_progress(self.progress(self._seconds))


def _cost(tree: Priced) -> float:
    return tree.cost
