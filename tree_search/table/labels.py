"""Validate the target of a classifier or a regressor."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.table.cells import as_array, is_missing
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d


def read_labels(
    estimator: BaseEstimator, y: Any
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's position among them."""
    y = _as_vector(estimator, y)
    if y.dtype == object:
        y = _plain_labels(y)
    if not _are_whole_numbers(y):  # Those are always classes, and the check is slow.
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def read_numbers(estimator: BaseEstimator, y: Any) -> NDArray[np.float64]:
    """A regression target, in a new array."""
    y = _as_vector(estimator, y)
    if y.dtype.kind in "mM":
        raise ValueError(f"y must hold numbers; got values of type {y.dtype}.")
    try:
        y = y.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers: {error}") from error
    assert_all_finite(y, input_name="y")
    return y


def _plain_labels(y: NDArray[np.object_]) -> NDArray[Any]:
    """Unbox numbers and booleans, which stay objects after a frame's ``dropna``."""
    kinds = set(map(type, y))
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
    return np.array(y.tolist())


def _are_whole_numbers(y: NDArray[Any]) -> bool:
    if y.dtype.kind == "f":
        return bool(np.isfinite(y).all() and (y == np.rint(y)).all())
    return y.dtype.kind in "biu"


def _as_vector(estimator: BaseEstimator, y: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y "
            "is None."
        )
    # NumPy first, since scikit-learn would turn nullable labels into floats.
    y = as_array(y)
    if y.dtype.kind == "T":  # NumPy's newer strings, which scikit-learn cannot read.
        y = y.astype(object)
    if y.ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(y, warn=True)
    if y.dtype == object and any(map(is_missing, y)):
        raise ValueError("y holds missing values, such as None or NaN.")
    return y
