"""Validate the target of a classifier or a regressor."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.table.containers import as_array, row_slices
from skgrove.tree_search.table.values import is_missing
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d


def read_labels(
    estimator: BaseEstimator, y: Any
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's position among them."""
    y = plain_labels(required(estimator, y))
    blocks = list(row_slices(len(y)))
    if len(blocks) == 1 and y.dtype.kind in "biu":  # The usual small case, and quick.
        classes = np.unique(y)
        return classes, classes.searchsorted(y)
    classes = np.unique(np.concatenate([y[:0], *(_distinct(y[s]) for s in blocks)]))
    # scikit-learn's check is slow. Of text, it only warns when most labels differ.
    is_text = len(y) and isinstance(y[0], str)
    if not _are_whole_numbers(classes) and (not is_text or 2 * len(classes) > len(y)):
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    positions = np.empty(len(y), dtype=np.intp)
    for rows in blocks:
        positions[rows] = np.searchsorted(classes, y[rows])
    return classes, positions


def plain_labels(y: Any) -> NDArray[Any]:
    """Labels of one type, none missing, with numbers and booleans in NumPy's dtypes.

    They stay objects after a frame's ``dropna``, which scikit-learn cannot score.
    """
    y = _as_vector(y)
    if y.dtype.kind in "fmM" and np.isnan(y).any():
        raise _missing_error()
    if y.dtype != object:
        return y
    kinds = _types(y)
    if all(issubclass(kind, str) for kind in kinds):
        return y
    if any(issubclass(kind, str) for kind in kinds):
        raise ValueError("y mixes strings with labels of other types.")
    if not all(issubclass(kind, Real | np.bool_) for kind in kinds):
        names = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise ValueError(
            f"Unknown label type: y holds {names}. Convert the labels to strings or "
            "integers."
        )
    return np.concatenate([np.array(y[s].tolist()) for s in row_slices(len(y))])


def read_numbers(estimator: BaseEstimator, y: Any) -> NDArray[np.float64]:
    """A regression target, in a new array."""
    y = _as_vector(required(estimator, y))
    if y.dtype.kind in "mM":
        raise ValueError(f"y must hold numbers; got values of type {y.dtype}.")
    try:
        y = y.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers: {error}") from error
    assert_all_finite(y, input_name="y")
    return y


def required(estimator: BaseEstimator, y: Any) -> Any:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y "
            "is None."
        )
    return y


def _as_vector(y: Any) -> NDArray[Any]:
    # NumPy first, since scikit-learn would turn nullable labels into floats.
    y = as_array(y)
    if y.dtype.kind == "T":  # NumPy's newer strings, which scikit-learn cannot read.
        y = y.astype(object)
    if y.ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(y, warn=True)
    if y.dtype == object and _types(y) != {str} and any(map(is_missing, y)):
        raise _missing_error()
    return y


def _missing_error() -> ValueError:
    return ValueError("y holds missing values: Input y contains NaN, None or null.")


def _types(y: NDArray[np.object_]) -> set[type]:
    return {kind for rows in row_slices(len(y)) for kind in set(map(type, y[rows]))}


def _distinct(y: NDArray[Any]) -> NDArray[Any]:
    # Hashing objects is far quicker than sorting them.
    return np.array(list(set(y)), dtype=object) if y.dtype == object else np.unique(y)


def _are_whole_numbers(y: NDArray[Any]) -> bool:
    if y.dtype.kind == "f":
        return bool(np.isfinite(y).all() and (y == np.rint(y)).all())
    return y.dtype.kind in "biu"
