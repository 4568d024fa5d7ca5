"""What ``solve`` is given, and what it gives back."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import PartialTree, Settings
from skgrove.tree_search.solver.objectives.leaf_losses import UserError
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.solver.splits import Splits
from skgrove.tree_search.solver.steering import Steering


@dataclass(frozen=True)
class Problem:
    """Which tree is wanted. It is plain data, so it can go to another process.

    Compiled losses and rules do not pickle, so it holds functions that make them.
    """

    splits: Splits
    loss: Callable[[], Loss]
    settings: Settings
    strategy: Callable[..., Any]
    """Makes the ``Strategy``, given this problem and a deadline for setting it up."""
    rules: Callable[[], Sequence[SearchRule]] = tuple
    start: PartialTree | None = None
    """The tree to start from; by default, the greedy one."""
    coarse: NDArray[np.intp] | None = None
    """Some of the splits. They are searched first, to find a good tree early."""
    rescalings: tuple[float, ...] = ()
    """The costs for which the driver has rescaled the loss, in order."""
    steering: Steering | None = None
    """What the tests must obey, and what they cost. The strategy must heed it."""

    @property
    def least_leaves(self) -> int:
        """The size of the smallest tree that has the forced splits."""
        forced = self.steering and self.steering.forced
        return forced.n_leaves if forced else 1

    def new_loss(self) -> Loss:
        loss = self.loss()
        for cost in self.rescalings:
            finer = loss.rescaled(cost)
            loss = finer or UserError(loss.measure, loss.statistics, False, cost)
        return loss

    def with_max_leaves(self, max_leaves: int | None) -> "Problem":
        depth = min(self.settings.max_depth, (max_leaves or self.splits.n_rows) - 1)
        settings = replace(
            self.settings, max_depth=depth, max_leaves=max_leaves, all_sizes=False
        )
        return replace(self, settings=settings)


class Progress(NamedTuple):
    """How far a search has got, in the user's units."""

    seconds: float
    error: float
    objective: float
    """The error with the penalties and fees."""
    lower_bound: float
    share_done: float
    """How much of the proof is done, from 0 to 1."""


@dataclass(frozen=True)
class Control:
    """How long a search may run, where it runs, and who hears of it.

    Moments are readings of ``time.perf_counter``.
    """

    started: float = field(default_factory=time.perf_counter)
    """The moment from which the history counts its seconds."""
    deadline: float = math.inf
    max_error: float = -math.inf
    """Stop at the first tree whose error is no higher."""
    n_threads: int = 1
    on_improvement: Callable[[float, float], None] | None = None
    """Hears the error of each better tree, and the seconds that have gone."""
    on_progress: Callable[[Progress], None] | None = None
    client: Any = None
    """A Dask client whose workers share the long jobs."""
    n_remote_threads: int | None = None
    """For each of those workers: None for all its threads; below 0 as ``n_jobs``."""

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.perf_counter()

    def with_share_of_time(self, share: float) -> "Control":
        """The same, but its deadline comes after this share of the time left."""
        now = time.perf_counter()
        return replace(self, deadline=now + share * (self.deadline - now))


class Found(NamedTuple):
    """A tree that a search has found, scored in the user's units."""

    tree: PartialTree
    """Split numbers in preorder, with ``LEAF`` at the leaves."""
    error: float
    objective: float
    """The error with the penalties and fees."""
    labels: NDArray[np.intp] | None = None
    """The class of each leaf from the left, if the search chose them. Otherwise each
    leaf predicts what is best for its own rows."""


class Solution(NamedTuple):
    """The best tree of a search, with the fields of ``Found``, and what is proven."""

    tree: PartialTree
    error: float
    objective: float
    labels: NDArray[np.intp] | None
    status: str
    """As the estimators' ``status_``."""
    lower_bound: float
    lacks_memory: bool
    """Whether the search ended because it did not fit in ``max_memory``."""
    history: dict[str, list[float]]
    statistics: dict[str, Any]

    @property
    def found(self) -> Found:
        return Found(*self[:4])
