"""Class labels as a target."""

from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.targets.base import (
    Partition,
    Summary,
    Target,
    call_error_function,
)
from skgrove.tree_search.solver.objectives.leaf_losses import (
    Gini,
    LogLoss,
    Misclassification,
    UserError,
    gini,
    log_loss,
    misclassified,
)
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import ClassWeights

CLASS_CRITERIA: dict[str, tuple[Callable[[ClassWeights], Loss], Callable[..., Any]]] = {
    "misclassification": (Misclassification, misclassified),
    "gini": (Gini, gini),
    "log_loss": (LogLoss, log_loss),
}
"""Each criterion's loss, and its errors for an array of class weights."""


class Classes(Target):
    """Class numbers, with a built-in criterion or the user's."""

    is_squared = True

    def __init__(
        self,
        labels: NDArray[np.intp],
        n_classes: int,
        weights: NDArray[np.float64],
        criterion: str = "misclassification",
        error_function: Callable[..., Any] | None = None,
        takes_counts: bool = True,
        min_weight_share: float = 0.0,
    ) -> None:
        super().__init__(labels, weights)
        self.n_classes = n_classes
        self.criterion = criterion
        self.error_function = error_function
        self.takes_counts = takes_counts
        self.for_splits.is_from_sums = error_function is None or takes_counts
        # The margin keeps rounding from refusing a leaf of exactly the least weight.
        min_weight = min_weight_share * self.weights.sum() * (1 - 1e-9)
        if min_weight > self.weights.min():
            rising = np.sort(self.weights)
            self.min_rows = 1 + int(rising[::-1].cumsum().searchsorted(min_weight))
            if rising[: self.min_rows].sum() < min_weight:
                self.min_weight = float(min_weight)

    def loss(self) -> Loss:
        classes = ClassWeights(self.targets, self.n_classes, self.weights)
        if self.error_function is None:
            return CLASS_CRITERIA[self.criterion][0](classes)
        return UserError(lambda data: self._ask(data)[0], classes, self.takes_counts)

    @property
    def data(self) -> tuple[Any, ...]:
        return *super().data, self.n_classes

    def class_weights(self, partition: Partition) -> NDArray[np.float64]:
        """The weight of each class at each node."""
        cells = partition.leaves * self.n_classes
        cells += self.targets
        in_leaf = np.bincount(cells, self.weights, partition.n_nodes * self.n_classes)
        return partition.add_up(in_leaf.reshape(partition.n_nodes, self.n_classes))

    def summarize(self, partition: Partition) -> Summary:
        counts = self.class_weights(partition)
        shares = counts / counts.sum(axis=1, keepdims=True)
        label = shares.argmax(axis=1)
        if self.error_function is None:
            return shares[:, None], label, CLASS_CRITERIA[self.criterion][1](counts)
        error = np.empty(partition.n_nodes)
        for node in range(partition.n_nodes):
            data = counts[node] if self.takes_counts else np.sort(partition.rows(node))
            error[node], label[node] = self._ask(data)
        return shares[:, None], label, error

    def label_of(
        self, value: NDArray[np.float64], label: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        return value[:, 0].argmax(axis=1)

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        """The Brier score, in which two classes count as one probability."""
        shares = value[:, 0]
        errors = np.square(shares).sum(axis=1, keepdims=True) + 1 - 2 * shares
        errors /= 2 if self.n_classes == 2 else 1
        return self._mean(errors.ravel().take(leaves * self.n_classes + self.targets))

    @cached_property
    def _is_unweighted(self) -> bool:
        return bool((self.weights == 1).all())

    def _ask(self, data: NDArray[Any]) -> tuple[float, int]:
        if not self.takes_counts:
            data = self.kept[data]
        elif self._is_unweighted:
            data = data.astype(np.intp)
        error, label = call_error_function(self.error_function, data)
        if not isinstance(label, Real | np.bool_) or label not in range(self.n_classes):
            raise ValueError(
                "The prediction that error_function returns must be a position in "
                f"classes_, from 0 to {self.n_classes - 1}; got {label!r}."
            )
        return error, int(label)  # type: ignore[arg-type]
