"""What a tree is fitted to: the solver's loss, and what each node predicts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.exact_sums import center
from skgrove.tree_search.solver.objectives.gini import Gini, gini
from skgrove.tree_search.solver.objectives.log_loss import LogLoss, log_loss
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.misclassification import (
    Misclassification,
    misclassified,
)
from skgrove.tree_search.solver.objectives.scatter import Scatter
from skgrove.tree_search.solver.objectives.squared_error import SquaredError
from skgrove.tree_search.solver.objectives.statistics import ClassWeights, Moments
from skgrove.tree_search.solver.objectives.user_error import UserError
from skgrove.tree_search.splits import Guide

Summary = tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.float64]]
"""The ``value``, ``label`` and ``error`` of a ``Tree``."""


CLASS_CRITERIA: dict[str, tuple[Callable[[ClassWeights], Loss], Callable[..., Any]]] = {
    "misclassification": (Misclassification, misclassified),
    "gini": (Gini, gini),
    "log_loss": (LogLoss, log_loss),
}
"""Each criterion's loss, and its errors for an array of class weights."""


class Partition:
    """The rows of each node, from each row's leaf.

    In preorder, the subtree of a node is the nodes from it up to ``ends[node]``.
    """

    def __init__(self, leaves: NDArray[np.intp], ends: NDArray[np.intp]) -> None:
        self.leaves = leaves
        self.ends = ends
        self.n_nodes = len(ends)
        self.is_leaf = ends == np.arange(1, self.n_nodes + 1)
        in_leaf = np.bincount(leaves, minlength=self.n_nodes)
        self._starts = np.concatenate([[0], np.cumsum(in_leaf)])
        self.counts: NDArray[np.intp] = self._starts[ends] - self._starts[:-1]

    def rows(self, node: int) -> NDArray[np.intp]:
        return self._by_leaf[self._starts[node] : self._starts[self.ends[node]]]

    def totals(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """The weight of each node."""
        return self.add_up(np.bincount(self.leaves, weights, self.n_nodes))

    def add_up(self, sums: NDArray[Any]) -> NDArray[np.float64]:
        """Given the sums of the leaves, fill in those of the nodes above them."""
        for node in np.flatnonzero(~self.is_leaf)[::-1].tolist():
            sums[node] = sums[node + 1] + sums[self.ends[node + 1]]
        return sums

    @cached_property
    def _by_leaf(self) -> NDArray[np.intp]:
        # Narrow integers are sorted by radix.
        narrow = self.leaves.astype(np.min_scalar_type(self.n_nodes))
        return np.argsort(narrow, kind="stable")


class Target(ABC):
    """The rows of positive weight: ``kept`` has their numbers in the user's table."""

    min_rows = 1
    """No leaf of fewer rows is allowed, whatever ``min_sup`` says."""

    min_weight = 0.0
    """Nor one of less weight."""

    def __init__(self, targets: NDArray[Any], weights: NDArray[np.float64]) -> None:
        with np.errstate(over="ignore"):
            if not 0 < weights.sum() < math.inf:
                raise ValueError(
                    "The weights of the rows must have a finite sum, and at least "
                    "one must be above zero."
                )
        self.kept = np.flatnonzero(weights)
        if len(self.kept) < len(weights):
            targets, weights = targets[self.kept], weights[self.kept]
        self.targets = np.ascontiguousarray(targets)
        self.weights = np.ascontiguousarray(weights)
        self.guide = Guide(self.targets, self.weights)

    @abstractmethod
    def loss(self) -> Loss:
        """What the solver minimises."""

    @abstractmethod
    def summarize(self, partition: Partition) -> Summary:
        """What each node predicts, and the error that it makes."""

    def node_errors(
        self, leaves: NDArray[np.intp], ends: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Each node's error as a leaf; the arguments are those of ``Partition``."""
        return self.summarize(Partition(leaves, ends))[2]

    def label_of(self, value: NDArray[np.float64]) -> NDArray[np.intp]:
        """Each node's label, if ``value`` were its value. Shrinkage needs this."""
        raise NotImplementedError


class Classes(Target):
    """Class numbers, with a built-in criterion or the user's."""

    def __init__(
        self,
        labels: NDArray[np.intp],
        n_classes: int,
        weights: NDArray[np.float64],
        criterion: str,
        error_function: Callable[..., Any] | None,
        takes_counts: bool,
        min_weight_share: float,
    ) -> None:
        super().__init__(labels, weights)
        self.n_classes = n_classes
        self._loss_type, self._errors_of = CLASS_CRITERIA[criterion]
        self.error_function = error_function
        self.takes_counts = takes_counts
        # A little less, so that rounding refuses no leaf of exactly the least weight.
        min_weight = min_weight_share * self.weights.sum() * (1 - 1e-9)
        if min_weight > self.weights.min():
            rising = np.sort(self.weights)
            self.min_rows = 1 + int(rising[::-1].cumsum().searchsorted(min_weight))
            if rising[: self.min_rows].sum() < min_weight:
                self.min_weight = float(min_weight)

    def loss(self) -> Loss:
        classes = ClassWeights(self.targets, self.n_classes, self.weights)
        if self.error_function is None:
            return self._loss_type(classes)
        return UserError(lambda data: self._ask(data)[0], classes, self.takes_counts)

    def summarize(self, partition: Partition) -> Summary:
        nodes = np.arange(partition.n_nodes)
        cells = partition.leaves * self.n_classes + self.targets
        in_leaf = np.bincount(cells, self.weights, len(nodes) * self.n_classes)
        counts = partition.add_up(in_leaf.reshape(len(nodes), self.n_classes))
        shares = counts / counts.sum(axis=1, keepdims=True)
        label = shares.argmax(axis=1)
        if self.error_function is None:
            return shares[:, None], label, self._errors_of(counts)
        error = np.empty(len(nodes))
        for node in range(len(nodes)):
            data = counts[node] if self.takes_counts else np.sort(partition.rows(node))
            error[node], label[node] = self._ask(data)
        return shares[:, None], label, error

    def label_of(self, value: NDArray[np.float64]) -> NDArray[np.intp]:
        return value[:, 0].argmax(axis=1)

    @cached_property
    def _is_unweighted(self) -> bool:
        return bool((self.weights == 1).all())

    def _ask(self, data: NDArray[Any]) -> tuple[float, int]:
        if not self.takes_counts:
            data = self.kept[data]
        elif self._is_unweighted:
            data = data.astype(np.intp)
        error, label = _call_error_function(self.error_function, data)
        if not isinstance(label, Real | np.bool_) or label not in range(self.n_classes):
            raise ValueError(
                "The prediction that error_function returns must be a position in "
                f"classes_, from 0 to {self.n_classes - 1}; got {label!r}."
            )
        return error, int(label)  # type: ignore[arg-type]


class Values(Target):
    """Points of shape (rows, k), under squared error. ``name`` is for errors."""

    def __init__(
        self, points: NDArray[np.float64], weights: NDArray[np.float64], name: str
    ) -> None:
        super().__init__(points, weights)
        with np.errstate(over="ignore", invalid="ignore"):
            _, deviations = center(self.targets, self.weights)
            if not math.isfinite(total_error(deviations, self.weights, squared=True)):
                raise ValueError(
                    f"The squared error of {name} overflows float64. Scale it down."
                )

    def loss(self) -> Loss:
        return SquaredError(Moments(self.targets, self.weights))

    def summarize(self, partition: Partition) -> Summary:
        value = np.empty((partition.n_nodes, self.targets.shape[1], 1))
        error = np.empty(partition.n_nodes)
        for node in range(partition.n_nodes):
            rows = partition.rows(node)
            value[node, :, 0], deviations = center(
                self.targets[rows], self.weights[rows]
            )
            error[node] = self._error(rows, deviations)
        return value, self.label_of(value), error

    def label_of(self, value: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.full(len(value), -1, dtype=np.intp)

    def _error(self, rows: NDArray[np.intp], deviations: NDArray[np.float64]) -> float:
        return total_error(deviations, self.weights[rows], squared=True)


class Clusters(Values):
    """Points under either clustering criterion, or the user's error."""

    def __init__(
        self,
        points: NDArray[np.float64],
        weights: NDArray[np.float64],
        name: str,
        squared: bool,
        error_function: Callable[..., Any] | None,
    ) -> None:
        super().__init__(points, weights, name)
        self.squared = squared
        self.error_function = error_function

    def loss(self) -> Loss:
        moments = Moments(self.targets, self.weights)
        if self.error_function is not None:
            return UserError(self._ask, moments, False)
        return SquaredError(moments) if self.squared else Scatter(moments, False)

    def summarize(self, partition: Partition) -> Summary:
        value, label, error = super().summarize(partition)
        label[partition.is_leaf] = np.arange(partition.is_leaf.sum())
        return value, label, error

    def _error(self, rows: NDArray[np.intp], deviations: NDArray[np.float64]) -> float:
        if self.error_function is not None:
            return self._ask(np.sort(rows))
        return total_error(deviations, self.weights[rows], self.squared)

    def _ask(self, rows: NDArray[np.intp]) -> float:
        return _call_error_function(self.error_function, self.kept[rows])[0]


def total_error(
    deviations: NDArray[np.float64], weights: NDArray[np.float64], squared: bool
) -> float:
    """The weighted sum of the deviations' lengths, or of their squares."""
    squares = np.einsum("ij,ij->i", deviations, deviations)
    return float(((squares if squared else np.sqrt(squares)) * weights).sum())


def _call_error_function(function: Any, data: NDArray[Any]) -> tuple[float, Any]:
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
