"""What a fitted tree keeps of the columns of its table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._format import PlainPickle

NUMERIC, BOOLEAN, CATEGORICAL = range(3)
"""The kinds of column. The numbers are part of the pickle format."""


@dataclass(frozen=True, eq=False)
class Columns(PlainPickle):
    """What a tree needs to know about the table that it was fitted on.

    A tree reads each cell as one float64, its *code*: a number is itself, a boolean is
    0 or 1, a category is its position in ``levels[column]``, a category that training
    never saw is ``len(levels[column])``, and a missing value of any kind is NaN.

    Attributes
    ----------
    names : tuple of str or None
        The columns' names, if the table had any.
    kinds : ndarray of uint8, shape (n_columns,)
        ``NUMERIC``, ``BOOLEAN`` or ``CATEGORICAL``.
    has_missing : ndarray of bool, shape (n_columns,)
        Whether the column had missing values in training.
    levels : dict of int to tuple
        For the categorical columns only, their levels as plain Python values.
    """

    names: tuple[str, ...] | None
    kinds: NDArray[np.uint8]
    has_missing: NDArray[np.bool_]
    levels: dict[int, tuple[Any, ...]]

    def __len__(self) -> int:
        return len(self.kinds)
