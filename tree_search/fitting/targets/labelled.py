"""Two classes under a goal that ties the leaves together, so the search labels them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.fitting.targets.base import Partition, Summary
from skgrove.tree_search.fitting.targets.classes import Classes
from skgrove.tree_search.solver import Settings
from skgrove.tree_search.solver.strategies.labelled.f1 import F1, f1_error, f1_labels
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    POSITIVE,
    Nodes,
    Rows,
    SummedTree,
)
from skgrove.tree_search.solver.strategies.labelled.rate import Rate
from skgrove.tree_search.solver.strategies.labelled.rate_labels import rate_labels
from skgrove.tree_search.solver.strategies.labelled.rate_limit import RateLimit

Groups = tuple[NDArray[Any], NDArray[np.intp]]
"""The different values of ``sensitive_features``, and each row's place among them."""


class LabelledClasses(Classes):
    """``positive`` is the number of the positive class; ``name`` is for errors.

    The solver's rows and labels say 1 for the positive class, whichever that is.
    """

    is_squared = False

    def __init__(
        self,
        labels: NDArray[np.intp],
        weights: NDArray[np.float64],
        min_weight_share: float,
        positive: int,
        name: str,
    ) -> None:
        super().__init__(labels, 2, weights, min_weight_share=min_weight_share)
        if self.targets.min() == self.targets.max():
            raise ValueError(f"{name} needs rows of both classes, with weight.")
        self._flip = 1 - positive
        self._rows = Rows(self.targets ^ self._flip, self.weights, np.ones(2))

    def of_rows(self, rows: NDArray[np.intp]) -> Self:
        other = super().of_rows(rows)
        kinds, weights, sizes = self._rows
        other._rows = Rows(kinds[rows], weights[rows], sizes)
        return other

    def label_of(
        self, value: NDArray[np.float64], label: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        return label

    def choose_labels(self, partition: Partition) -> NDArray[np.intp]:
        nodes = self._best_labels(partition)
        return (nodes[partition.is_leaf] == POSITIVE).astype(np.intp)

    def _best_labels(self, partition: Partition) -> Nodes:
        raise NotImplementedError

    def _confusions(
        self, partition: Partition
    ) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.float64]]:
        """Each node's class shares, its label, and its weight of each class."""
        value, label, _ = super().summarize(partition)
        if partition.labels is not None:
            label[partition.is_leaf] = partition.labels ^ self._flip
        return value, label, self.class_weights(partition)


class F1Classes(LabelledClasses):
    """The errors of the leaves add up to 1 - F1."""

    def strategy(self, settings: Settings) -> Callable[..., Any]:
        return partial(F1, self._rows)

    def summarize(self, partition: Partition) -> Summary:
        value, label, counts = self._confusions(partition)
        # F1's denominator is the positive rows, and those that are predicted to be.
        is_flagged = partition.is_leaf & (label ^ self._flip == 1)
        half = counts[0, 1 - self._flip] / 2 + counts[is_flagged].sum() / 2
        return value, label, counts[np.arange(len(label)), 1 - label] / 2 / half

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        cells = 2 * (label ^ self._flip)[leaves] + self._rows.kinds
        confusion = np.bincount(cells, self.weights, 4).astype(float).reshape(2, 2)
        # Rows with nothing to find and nothing flagged score 0, as in scikit-learn.
        return (f1_error(confusion) if confusion.ravel()[1:].any() else 1.0) - 1

    def _best_labels(self, partition: Partition) -> Nodes:
        return f1_labels(
            SummedTree.of_leaves(partition.leaves, partition.ends, self._rows)
        )


class RateClasses(LabelledClasses):
    """``class_factors`` and ``costs[true, predicted]`` weigh only the errors."""

    def __init__(
        self,
        labels: NDArray[np.intp],
        weights: NDArray[np.float64],
        min_weight_share: float,
        positive: int,
        class_factors: NDArray[np.float64],
        costs: NDArray[np.float64],
        constraint: RateConstraint,
        groups: Groups | None,
    ) -> None:
        name = type(constraint).__name__
        weighted = weights * class_factors.take(labels)
        super().__init__(labels, weighted, min_weight_share, positive, name)
        self._costs, self._window = costs, constraint.window()
        order = [self._flip, 1 - self._flip]
        self._solver_costs = (class_factors[:, None] * costs)[order][:, order]
        kinds, self._counted = self._rows.kinds, np.array([-1, -1])
        if groups is not None:
            names, is_second = _two_groups(groups[0], groups[1][self.kept])
            kinds, self._counted = kinds + 2 * is_second, np.repeat([1, -1], 2)
            for group in () if constraint.counts_negatives else (0, 1):
                if not (kinds == 2 * group + 1).any():
                    raise ValueError(
                        f"{name} compares recalls, but the group {names[group]!r} of "
                        "sensitive_features has no row of the positive class."
                    )
        self._counted[::2] *= constraint.counts_negatives
        sizes = np.resize(class_factors[order], len(self._counted))
        self._rows = Rows(kinds, weights.take(self.kept), sizes)

    @property
    def data(self) -> tuple[Any, ...]:
        return *super().data, self._rows.kinds, self._rows.weights

    def strategy(self, settings: Settings) -> Callable[..., Any]:
        return partial(Rate, self._limit(settings.leaf_penalty))

    def summarize(self, partition: Partition) -> Summary:
        value, label, counts = self._confusions(partition)
        costs = counts @ self._costs
        label = np.where(partition.is_leaf, label, costs.argmin(axis=1))
        return value, label, costs[np.arange(len(label)), label]

    def rate(self, predicted: NDArray[np.intp]) -> float:
        """The recall, or the gap between the groups, if the rows get these classes."""
        return abs(self._signed_rate(predicted)[0])

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        """A tree that misses the limit by more than chance pays for that.

        It is scored as if just enough rows, at random, got the one label that keeps the
        limit by itself.
        """
        predicted, total = label[leaves], self.weights.sum()
        own = float(self._costs[self.targets, predicted] @ self.weights / total)
        rate, noise = self._signed_rate(predicted)
        low, high = self._window
        if low - noise <= rate <= high + noise:
            return own
        edge = high + noise if rate > high else low - noise
        by_label = self.weights @ self._costs[self.targets] / total
        # All rows positive give a recall of 1, and any single label gives no gap.
        safe_rate, safe = (
            (0, by_label.min())
            if high >= 0 >= low > -np.inf
            else (
                -1,
                by_label[1 - self._flip],
            )
        )
        share = (rate - edge) / (rate - safe_rate)
        return float(own + share * max(safe - own, 0))

    def _signed_rate(self, predicted: NDArray[np.intp]) -> tuple[float, float]:
        """The rate as the window measures it, and its standard error."""
        kinds, weights, _ = self._rows
        is_flagged, rate, variance = predicted ^ self._flip, 0.0, 0.0
        for sign in 1, -1:
            own = self._counted[kinds] == sign
            if own.any():
                shares = weights[own] / weights[own].sum()
                share = weights[own] @ is_flagged[own] / weights[own].sum()
                rate += sign * share
                variance += max(share * (1 - share), 0) * (shares @ shares)
            elif (self._counted == sign).any():
                return 0.0, np.inf
        return float(rate), float(np.sqrt(variance))

    def _limit(self, penalty: float) -> RateLimit:
        return RateLimit.of(
            self._rows, self._solver_costs, self._counted, self._window, penalty
        )

    def _best_labels(self, partition: Partition) -> Nodes:
        limit = self._limit(0.0)
        tree = SummedTree.of_leaves(partition.leaves, partition.ends, limit.rows)
        return rate_labels(limit, tree)


def _two_groups(
    names: NDArray[Any], places: NDArray[np.intp]
) -> tuple[list[Any], NDArray[np.bool_]]:
    """The first row's group and the other one, and whether each row is of the other."""
    present = np.flatnonzero(np.bincount(places))
    if len(present) != 2:
        listed = ", ".join(map(repr, names[present[:5]].tolist()))
        raise ValueError(
            "sensitive_features must have exactly two groups among the rows of "
            f"positive weight; it has {len(present)}: {listed}"
            f"{', ...' * (len(present) > 5)}."
        )
    order = present if present[0] == places[0] else present[::-1]
    return names[order].tolist(), places != places[0]
