"""Targets and weights in the form that the losses take."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import losses
from .losses import Floats


class Target(NamedTuple):
    """``y`` as a loss takes it. A score of the model is ``origin + unit * score``."""

    loss: losses.Loss
    values: Floats
    """Shape (outputs, rows)."""
    for_folds: NDArray[Any]
    origin: float = 0.0
    unit: float = 1.0
    error_unit: float = 0.5
    """The user's error for a unit of the loss's deviance; the log loss is half."""
    factors: Floats | None = None
    """What each row's weight is multiplied by."""


def class_target(
    labels: NDArray[np.intp], n_classes: int, factors: Floats | None
) -> Target:
    """``labels`` are positions among the classes, and ``factors`` are by class."""
    is_binary = n_classes == 2
    loss = losses.Logistic() if is_binary else losses.Softmax()
    values = np.arange(int(is_binary), n_classes)[:, None] == labels
    by_row = None if factors is None else factors[labels]
    return Target(loss, values.astype(np.float64), labels, factors=by_row)


def count_target(y: Floats, weights: Floats) -> Target:
    """For the Poisson loss, with a mean of 1."""
    counted = _without_unweighted(y, weights)
    mean = float(counted @ (weights / weights.sum()))
    if counted.min() < 0 or not mean > 0:
        raise ValueError(
            "loss='poisson' needs counts or rates that are not all zero and never "
            f"negative, but y runs from {counted.min():g} to {counted.max():g}."
        )
    return Target(losses.Poisson(), counted[None] / mean, y, math.log(mean), 1.0, mean)


def number_target(y: Floats, weights: Floats) -> Target:
    """For squared error, with a mean of 0 and a variance of 1."""
    counted, shares = _without_unweighted(y, weights), weights / weights.sum()
    low, high = counted.min().item(), counted.max().item()
    if not high - low < 1e150:
        raise ValueError("The squares of y overflow. Scale it down.")
    if low == high:
        return Target(losses.SquaredError(), np.zeros((1, len(y))), y, low)
    values = (counted - low) / (high - low)
    mean = float(values @ shares)
    values -= mean
    spread = math.sqrt(np.square(values) @ shares) or 1.0
    origin, unit = low + mean * (high - low), spread * (high - low)
    return Target(
        losses.SquaredError(), values[None] / spread, y, origin, unit, unit**2
    )


def _without_unweighted(y: Floats, weights: Floats) -> Floats:
    """Rows of no weight must not decide the scale, so they get another row's value."""
    return np.where(weights > 0, y, y[weights.argmax()])


def as_counts(weights: Floats) -> Floats:
    """How many rows' worth of evidence each row is, which decides what beats chance.

    Whole multiples of the least weight are repeats, and so are whole numbers. Other
    weights add up to Kish's effective number of rows, whatever their unit.
    """
    largest = weights.max()
    least = weights[weights > 0].min()
    if largest < 1e9 * least:
        for counts in weights / least, weights:
            whole = np.rint(counts)
            if (np.abs(counts - whole) <= 1e-9 * whole).all() and whole.max() < 1e9:
                return whole
    shares = weights / largest
    return shares * (shares.sum() / np.square(shares).sum())
