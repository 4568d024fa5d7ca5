"""The class that probabilities lead to, when mistakes have costs."""

import numpy as np
from numpy.typing import NDArray

_TIE = 1e-14  # The trees take costs within this relative distance to be equal.


def negated_costs(proba: NDArray, costs: NDArray | None) -> NDArray:
    """Score each class of each row, so that the first highest is the one to predict.

    The scores are linear in the probabilities, so an ensemble can average its members'.
    Without costs, they are the probabilities.
    """
    if costs is None:
        return proba
    # A matrix product could round a leaf's row differently in predict and in an export.
    expected = np.zeros(proba.shape)
    for rates, row in zip(proba.T, costs, strict=True):
        expected += rates[:, None] * row
    least = expected.min(axis=1, keepdims=True)
    return 0 - np.where(expected <= least * (1 + _TIE), least, expected)
