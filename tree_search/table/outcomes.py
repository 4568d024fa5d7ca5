"""Validate what is at stake: costs, rewards, and times to an event."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.table.containers import as_array, frame_library, take
from skgrove.tree_search.table.labels import read_numbers, required
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array


def read_costs(matrix: Any, classes: NDArray[Any]) -> NDArray[np.float64]:
    """``costs[true, predicted]``, in the order of the classes."""
    labels = classes.tolist()
    if frame_library(matrix) is not None:
        matrix = _in_class_order(matrix, labels)
    try:
        costs = check_array(matrix, dtype=np.float64, input_name="cost_matrix")
    except (TypeError, ValueError) as error:
        raise ValueError(f"cost_matrix cannot be used: {error}") from error
    if costs.shape != (len(labels),) * 2:
        raise ValueError(
            f"cost_matrix has shape {costs.shape}, but needs a row and a column for "
            f"each of the {len(labels)} classes of y."
        )
    if costs.min() < 0:
        raise ValueError(
            f"cost_matrix has a negative cost: {costs.min():g}. Subtract from each row "
            "its least cost, which changes no prediction."
        )
    return costs


def _in_class_order(frame: Any, labels: list[Any]) -> NDArray[Any]:
    """An axis is read by its names, unless they only count 0, 1, ...

    Rows without names are in the order of the columns.
    """
    columns = _names(frame)
    rows = list(getattr(frame, "index", columns))
    if rows == list(range(len(columns))) and set(rows) != set(columns):
        rows = columns
    positions = []
    for names in rows, columns:
        if set(labels) <= set(names) and len(set(names)) == len(names):
            positions.append([names.index(label) for label in labels])
        elif names == list(range(len(names))):
            positions.append(names)
        else:
            raise ValueError(
                f"cost_matrix is labelled {names}, but the classes of y are {labels}. "
                "Use those labels, or pass an array in their order."
            )
    if frame.shape[0] != len(rows):
        return np.asarray(frame)  # Its shape will be refused.
    return np.asarray(frame)[np.ix_(*positions)]


def read_rewards(
    estimator: BaseEstimator, y: Any
) -> tuple[NDArray[np.float64], NDArray[Any] | None]:
    """A column for each action, and the actions' names if ``y`` is a data frame."""
    rewards = _read_matrix(estimator, y, "a column of rewards for each action")
    if frame_library(y) is None:
        return rewards, None
    names = _names(y)
    is_text = not all(isinstance(name, int | float | np.number) for name in names)
    if is_text:
        names = [str(name) for name in names]
    if len(set(names)) < len(names):
        raise ValueError(f"The actions need different names, but y has {names}.")
    return rewards, np.array(names, dtype=object if is_text else None)


def read_lifetimes(
    estimator: BaseEstimator, y: Any
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Whether each row's event was seen, and the time of it or of the censoring."""
    wanted = "two columns or fields: the event, and then the time"
    columns = _read_matrix(estimator, y, wanted).T
    if len(columns) != 2:
        raise ValueError(f"y must have {wanted}; it has {len(columns)}.")
    events, times = columns
    strays = events[(events != 0) & (events != 1)]
    if len(strays):
        raise ValueError(
            "The event, which comes first in y, must be True or 1 where it was seen, "
            f"and False or 0 where the row is censored; got {strays[0]:g}."
        )
    if (times < 0).any():
        raise ValueError(f"The times in y must not be negative; got {times.min():g}.")
    return events == 1, times


def _names(frame: Any) -> list[Any]:
    is_arrow = frame_library(frame) == "pyarrow"
    return list(frame.column_names if is_arrow else frame.columns)


def _read_matrix(estimator: BaseEstimator, y: Any, wanted: str) -> NDArray[np.float64]:
    """The numbers of a frame, a matrix or a structured array."""
    if frame_library(required(estimator, y)) is not None and y.shape[1]:
        # One by one, as each has its own dtype.
        columns = [as_array(take(y, columns=[k]))[:, 0] for k in range(y.shape[1])]
    elif (y := as_array(y)).dtype.names:
        columns = [y[name] for name in y.dtype.names]
    elif y.ndim == 2 and y.shape[1]:
        return read_numbers(estimator, y.ravel()).reshape(y.shape)
    else:
        raise ValueError(f"y must have {wanted}; its shape is {y.shape}.")
    return np.column_stack([read_numbers(estimator, column) for column in columns])
