"""The weights and the target, as far as the choice of candidate splits needs them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.exact_sums import center

_MOST_COLUMNS = 8


class SplitTarget:
    """Class numbers of shape (rows,), or points of shape (rows, k), and their positive
    weights. A split is good for it if it lowers Gini impurity or squared error."""

    is_from_sums = True
    """Whether the search's loss follows from sums. Another takes far more memory."""

    def __init__(self, targets: NDArray[Any], weights: NDArray[np.float64]) -> None:
        self.targets = targets
        self.weights = weights
        self.has_classes = targets.ndim == 1

    @cached_property
    def n_slots(self) -> int:
        """The number of classes or of coordinates."""
        return int(
            self.targets.max() + 1 if self.has_classes else self.targets.shape[1]
        )

    def numeric_columns(self) -> Iterator[NDArray[np.float64]]:
        """The target as a few columns of numbers: its first coordinates, or 0/1 columns
        for its heaviest classes. Two classes need only one."""
        if not self.has_classes:
            for k in range(min(self.n_slots, _MOST_COLUMNS)):
                yield center(self.targets[:, k : k + 1], self.weights)[1][:, 0]
            return
        totals = np.bincount(self.targets, self.weights)
        count = _MOST_COLUMNS if np.count_nonzero(totals) > 2 else 1
        for label in np.argsort(-totals, kind="stable")[:count]:
            yield (self.targets == label).astype(np.float64)
