"""What every target supplies, and the rows of each node."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting import _nodes
from skgrove.tree_search.solver import Additive, Settings
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.splits import SplitTarget

Summary = tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.float64]]
"""The ``value``, ``label`` and ``error`` of a ``Tree``."""


class Partition:
    """The rows of each node, from each row's leaf.

    In preorder, the subtree of a node is the nodes from it up to ``ends[node]``.
    ``labels`` are those of the leaves from the left, if a search has chosen them.
    """

    def __init__(
        self,
        leaves: NDArray[np.intp],
        ends: NDArray[np.intp],
        labels: NDArray[np.intp] | None = None,
    ) -> None:
        self.leaves, self.ends, self.labels = leaves, ends, labels
        self.n_nodes = len(ends)
        self.is_leaf = ends == np.arange(1, self.n_nodes + 1)
        in_leaf = np.bincount(leaves, minlength=self.n_nodes)
        self._starts = np.zeros(self.n_nodes + 1, dtype=np.intp)
        in_leaf.cumsum(out=self._starts[1:])
        self.counts: NDArray[np.intp] = self._starts[ends] - self._starts[:-1]

    @property
    def no_labels(self) -> NDArray[np.intp]:
        """The ``label`` of a tree that predicts numbers."""
        return np.full(self.n_nodes, -1, dtype=np.intp)

    def rows(self, node: int) -> NDArray[np.intp]:
        return self._by_leaf[self._starts[node] : self._starts[self.ends[node]]]

    def totals(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """The weight of each node."""
        return self.add_up(np.bincount(self.leaves, weights, self.n_nodes))

    def add_up(self, sums: NDArray[Any]) -> NDArray[np.float64]:
        """Given the sums of the leaves, fill in those of the nodes above them."""
        sums = np.ascontiguousarray(sums, dtype=np.float64)
        _nodes.add_up(sums.reshape(self.n_nodes, -1), self.ends)
        return sums

    @cached_property
    def _by_leaf(self) -> NDArray[np.intp]:
        # Narrow integers are sorted by radix.
        narrow = self.leaves.astype(np.min_scalar_type(self.n_nodes))
        return np.argsort(narrow, kind="stable")


class Target(ABC):
    """What a tree is fitted to, for the rows of positive weight."""

    min_rows = 1
    """No leaf of fewer rows is allowed, whatever ``min_sup`` says."""

    min_weight = 0.0
    """No leaf of less weight is allowed."""

    error_function: Callable[..., Any] | None = None
    """The user's function, which may tell any two rows apart."""

    can_pool = False
    """Whether there is a ``pooled_loss``."""

    loss_sums_weights = True
    """Whether the solver's tables hold ``weights``, and so can keep a least weight."""

    is_squared = False
    """Whether ``mean_loss`` is a squared error."""

    def __init__(self, targets: NDArray[Any], weights: NDArray[np.float64]) -> None:
        with np.errstate(over="ignore"):
            if not 0 < weights.sum() < math.inf:
                raise ValueError(
                    "The weights of the rows must have a finite sum, and at least "
                    "one must be above zero."
                )
        if not weights.all():
            self.kept = weights.nonzero()[0]
            targets, weights = targets[self.kept], weights[self.kept]
        self.targets = np.ascontiguousarray(targets)
        self.weights = np.ascontiguousarray(weights)
        self.for_splits = SplitTarget(self.targets, self.weights)

    @cached_property
    def kept(self) -> NDArray[np.intp]:
        """The rows' numbers in the user's table. Most fits keep all, and never ask."""
        return np.arange(len(self.weights))

    @property
    def data(self) -> tuple[Any, ...]:
        """All that a search takes from the rows, to tell whether it can be resumed."""
        return self.kept, self.targets, self.weights

    @abstractmethod
    def loss(self) -> Loss:
        """What the solver minimises."""

    def pooled_loss(self, groups: NDArray[np.intp]) -> Callable[[], Loss]:
        """Makes a loss of one row for each group, which differs from ``loss`` by a
        constant on the trees that part no group."""
        raise NotImplementedError

    def by_group(self, groups: NDArray[np.intp], amounts: Any) -> NDArray[np.float64]:
        """The weighted sum of an amount of each row."""
        return np.bincount(groups, amounts * self.weights).astype(float, copy=False)

    def strategy(self, settings: Settings) -> Callable[..., Any]:
        """How to search. A goal that is not a sum over the leaves needs its own way."""
        return Additive

    def choose_labels(self, partition: Partition) -> NDArray[np.intp] | None:
        """Labels for given leaves, if the target's strategy chooses them."""
        return None

    @abstractmethod
    def mean_loss(
        self,
        value: NDArray[np.float64],
        label: NDArray[np.intp],
        leaves: NDArray[np.intp],
    ) -> float:
        """How badly a tree's values and labels predict the rows, which reach these
        leaves. Cross-validation takes it, negated, as its default score."""

    def handicaps(self, sizes: NDArray[np.intp], n_rows: float) -> NDArray[np.float64]:
        """By how much a tree of each size must lower the held-out ``mean_loss`` to be
        worth its leaves. Squared errors have a rule of their own."""
        return np.zeros(len(sizes))

    @abstractmethod
    def summarize(self, partition: Partition) -> Summary:
        """What each node predicts, and the error that it makes."""

    def of_rows(self, rows: NDArray[np.intp]) -> Self:
        """A copy for ``summarize`` and ``loss`` that holds just these rows, or repeats.

        A target that keeps more arrays by row must narrow those too.
        """
        other = copy.copy(self)
        other.kept, other.targets = self.kept[rows], self.targets[rows]
        other.weights = self.weights[rows]
        del other.for_splits
        return other

    def places_of(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Where some rows of the user's table, all of them kept, are in the target."""
        has_all_rows = self.kept[-1] + 1 == len(self.kept)
        return rows if has_all_rows else self.kept.searchsorted(rows)

    def node_errors(
        self, leaves: NDArray[np.intp], ends: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Each node's error as a leaf; the arguments are those of ``Partition``."""
        return self.summarize(Partition(leaves, ends))[2]

    def label_of(
        self, value: NDArray[np.float64], label: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        """Each node's label once its value has changed, given the label that it had."""
        return label

    def _mean(self, amounts: NDArray[np.float64]) -> float:
        return float(amounts @ (self.weights / self.weights.sum()))


def check_range(
    amounts: NDArray[np.float64], weights: NDArray[np.float64], name: str
) -> None:
    """That float64 holds the weighted sum of a matrix of amounts, none negative."""
    with np.errstate(over="ignore"):
        total = (amounts * weights[:, None]).sum()
    if total == math.inf:
        raise ValueError(f"The weighted sum of {name} overflows. Scale it down.")
    if total < np.finfo(float).tiny and amounts.any():
        raise ValueError(f"The weighted sum of {name} underflows. Scale it up.")


def call_error_function(function: Any, data: NDArray[Any]) -> tuple[float, Any]:
    # A list is what functions written for pytrees-rs expect, and is theirs to keep.
    result = function(data.tolist())
    try:
        error, prediction = result
    except (TypeError, ValueError):
        raise ValueError(
            f"error_function must return a pair (error, prediction); got {result!r}."
        ) from None
    if not isinstance(error, Real) or not 0 <= float(error) < math.inf:
        raise ValueError(
            "The error that error_function returns must be a finite number, not "
            f"negative and not NaN; got {error!r}."
        )
    return float(error), prediction
