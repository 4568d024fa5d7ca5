"""Checks of predictions, labels and weights, and their clean forms."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search.table.containers import as_array, frame_library, take
from sklearn.utils import _safe_indexing

# Sums of values up to this size cannot overflow.
LARGEST_PREDICTION = 1e290
# How far rounding, in float32 too, may have pushed a probability out of [0, 1].
PROBABILITY_SLACK = 1e-6


@dataclass(frozen=True)
class Pool:
    """Finite, C-contiguous float arrays of one shape, and the range of each."""

    arrays: list[NDArray]
    lows: NDArray
    highs: NDArray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.arrays[0].shape

    @property
    def n_columns(self) -> int:
        return self.arrays[0].size // self.shape[0]

    @property
    def range(self) -> tuple[float, float]:
        return float(self.lows.min()), float(self.highs.max())

    def require_probabilities(self, scorer: str) -> None:
        outside = ~are_probabilities(self.lows, self.highs)
        if outside.any():
            j = outside.argmax()
            raise ValueError(
                f"{scorer} needs probabilities here, but member {j} has values from "
                f"{self.lows[j]:g} to {self.highs[j]:g}."
            )

    def blend(self, weights: NDArray) -> "Pool":
        """Return a pool whose one member is the weighted mean of this one's."""
        mean = np.zeros(self.shape)
        for j in np.flatnonzero(weights):
            mean += np.multiply(self.arrays[j], weights[j], dtype=np.float64)
        return check_pool([mean.clip(*self.range)])


def are_probabilities(low: Any, high: Any) -> Any:
    return (low >= -PROBABILITY_SLACK) & (high <= 1 + PROBABILITY_SLACK)


def as_floats(values: ArrayLike, name: str) -> NDArray:
    """Return an aligned C-contiguous array; float32 and float64 are not copied."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmMSU":
            raise TypeError(f"got dtype {array.dtype}")
        dtype = np.float32 if array.dtype == np.float32 else np.float64
        return np.require(array, dtype, ["C", "A"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from error


def finite_range(array: NDArray, name: str) -> tuple[float, float]:
    low, high = float(array.min()), float(array.max())
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError(f"{name} must be finite, but there is a NaN or an infinity.")
    if max(-low, high) > LARGEST_PREDICTION:
        raise ValueError(f"{name} must be within ±{LARGEST_PREDICTION:g}.")
    return low, high


def check_pool(predictions: Iterable[ArrayLike]) -> Pool:
    arrays: list[NDArray] = []
    ranges = []
    for j, values in enumerate(predictions):
        name = f"The predictions of member {j}"
        array = as_floats(values, name)
        if array.ndim not in (1, 2) or array.size == 0:
            raise ValueError(
                f"{name} have shape {array.shape}; expected (n_samples,) or "
                "(n_samples, n_classes), not empty."
            )
        if arrays and array.shape != arrays[0].shape:
            raise ValueError(
                f"{name} have shape {array.shape}, but those of member 0 have shape "
                f"{arrays[0].shape}."
            )
        arrays.append(array)
        ranges.append(finite_range(array, name))
    if not arrays:
        raise ValueError("The pool is empty: predictions needs at least one member.")
    lows, highs = np.transpose(ranges)
    return Pool(arrays, lows, highs)


def shape_of(X: Any) -> tuple[int, ...]:
    frame_library(X)  # This refuses a lazy frame.
    if hasattr(X, "shape"):
        return X.shape
    return np.asarray(X, dtype=object).shape  # Objects allow rows of unequal length.


def rows_of(X: Any, rows: NDArray) -> Any:
    """Take rows of any container. A list stays a list, as it may hold anything."""
    return take(X, rows) if frame_library(X) else _safe_indexing(X, rows)


def metadata_of_rows(
    params: dict[str, Any], rows: NDArray, n_rows: int
) -> dict[str, Any]:
    """Cut the values that have an entry for every row; the others stay whole."""

    def is_by_row(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return len(value) == n_rows
        return getattr(value, "shape", ())[:1] == (n_rows,)

    return {
        name: rows_of(value, rows) if is_by_row(value) else value
        for name, value in params.items()
    }


def check_count(value: Any, name: str, least: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) < 2**31:
        raise ValueError(
            f"{name} must be an integer of at least {least} (and below 2**31), "
            f"got {value!r}."
        )


def check_classes(classes: ArrayLike) -> NDArray:
    array = as_array(classes)
    if array.ndim != 1 or array.size == 0 or len(set(array.tolist())) < array.size:
        raise ValueError(f"classes must be a list of distinct labels, got {classes!r}.")
    return array


def columns_of(labels: ArrayLike, classes: NDArray, source: str) -> NDArray:
    """Return the position of each label in ``classes``."""
    column = {label: c for c, label in enumerate(classes.tolist())}
    try:
        found = [column[label] for label in np.ravel(labels).tolist()]
    except KeyError as error:
        raise ValueError(
            f"{source} has the class {error.args[0]!r}, which is not in "
            f"classes={classes.tolist()}."
        ) from None
    return np.array(found, dtype=np.intp)
