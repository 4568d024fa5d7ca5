"""Columns beside the table: labels, groups and regression targets."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.table.arguments import check_weights
from skgrove.tree_search.table.containers import (
    as_array,
    check_length,
    frame_column,
    frame_library,
    row_slices,
    series_library,
)
from skgrove.tree_search.table.matching import as_levels, level_codes
from skgrove.tree_search.table.readers import read_column
from skgrove.tree_search.table.spelling import respellings
from skgrove.tree_search.table.values import is_missing, some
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
    if is_text:
        _check_spellings(classes.tolist(), "y")
    positions = np.empty(len(y), dtype=np.intp)
    position_of = {label: position for position, label in enumerate(classes.tolist())}
    for rows in blocks:
        if y.dtype == object:  # Hashing objects is far quicker than comparing them.
            positions[rows] = np.fromiter(map(position_of.get, y[rows]), np.intp)
        else:
            positions[rows] = np.searchsorted(classes, y[rows])
    return classes, positions


def encode_labels(
    y: Any, classes: NDArray[Any], argument: str = "y", allow_new: bool = False
) -> NDArray[np.intp]:
    """Each label's position among fitted classes, found as ``predict`` finds levels.

    A label that is no class is an error or, with ``allow_new``, ``len(classes)``.
    """
    y = _as_vector(y)
    cells = read_column(argument, y).factorized()
    codes = level_codes(cells, as_levels(classes, argument))
    if np.isnan(codes).any():
        raise _missing_error()
    if not allow_new and (is_new := codes == len(classes)).any():
        raise ValueError(
            f"{argument} holds {y[is_new][:1].tolist()[0]!r}, which is not one of the "
            f"classes {some(classes.tolist(), 10)}."
        )
    return codes.astype(np.intp)


def accuracy(
    predicted: NDArray[np.intp], y: Any, classes: NDArray[Any], sample_weight: Any
) -> float:
    """``predicted`` has places in ``classes``. A label that is new counts as wrong."""
    labels = encode_labels(y, classes, allow_new=True)
    check_length("y", labels, len(predicted))
    weights = check_weights(sample_weight, len(labels))
    return float(np.average(predicted == labels, weights=weights))


def read_groups(
    values: Any, argument: str, n_rows: int
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The groups that occur, in their order, and each row's position among them."""
    if frame_library(values) and values.shape[1] == 1:
        values = frame_column(values, 0)
    elif not series_library(values):
        array = as_array(values)
        if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
            got = repr(values) if array.ndim == 0 else f"shape {array.shape}"
            raise ValueError(
                f"{argument} must be one column, with each row's group; got {got}."
            )
        values = array.ravel()
    check_length(argument, values, n_rows)
    cells = read_column(argument, values).factorized()
    if None in (cells.distinct or ()):
        raise ValueError(
            f"{argument} holds missing values. Give those rows a group, or drop them."
        )
    _check_spellings(cells.texts, argument)
    levels = cells.levels()
    codes = level_codes(cells, levels).astype(np.intp)
    occurs = np.bincount(codes, minlength=len(levels)) > 0
    groups = as_array(list(levels))
    return groups[occurs], (occurs.cumsum(dtype=np.intp) - 1)[codes]


def _check_spellings(labels: list[str], argument: str) -> None:
    if not all(map(str.strip, labels)):
        raise ValueError(
            f"{argument} holds blank text, which stands for missing values. Name those "
            "rows' class or group, or drop them."
        )
    if alike := respellings(labels):
        raise ValueError(
            f"{argument} holds {some(alike, 12)}, which differ only in case, spaces or "
            "Unicode form. Spell each one way or, if they do differ, replace them with "
            "numbers or with names that differ more."
        )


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
    if not np.isfinite(y).all():
        if np.isnan(y).any():
            raise _missing_error()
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
    return np.array(list(set(y)), dtype=object) if y.dtype == object else np.unique(y)


def _are_whole_numbers(y: NDArray[Any]) -> bool:
    if y.dtype.kind == "f":
        return bool(np.isfinite(y).all() and (y == np.rint(y)).all())
    return y.dtype.kind in "biu"
