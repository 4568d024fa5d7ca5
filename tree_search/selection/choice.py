"""From the folds' scores to one size and one amount of shrinkage."""

import numpy as np
from numpy.typing import NDArray

SHRINKAGES = np.array([0.0, 3.0, 10.0, 30.0, 100.0, 300.0])
"""The amounts that are tried, in rows."""


def choose(scores: NDArray[np.float64]) -> tuple[int, int]:
    """The positions of a size and an amount, from (folds, sizes, amounts)."""
    size, amount = np.unravel_index(scores.mean(axis=0).argmax(), scores.shape[1:])
    return int(size), int(amount)


def weight_of_a_row(weights: NDArray[np.float64]) -> float:
    """Whole numbers from 1 up are counts of rows. Other weights have no unit."""
    are_counts = weights.min() == 1 and (weights == np.rint(weights)).all()
    return 1.0 if are_counts else float(weights.mean())
