"""Validate what is at stake: costs, rewards, and times to an event."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import DAY, DURATION
from skgrove.tree_search.table.containers import (
    as_array,
    column_names,
    frame_column,
    frame_library,
)
from skgrove.tree_search.table.labels import read_numbers, required
from skgrove.tree_search.table.readers import read_column
from skgrove.tree_search.table.text_forms import text_form
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

# Names under which a true value may as well mean that no event was seen.
_NOT_AN_EVENT = re.compile(
    r"(?<!un)(?<!not)(?<!not.)(?<!non.)(censor|cnsr|cens(?![a-z])|alive|surviv(ed|or))",
    re.IGNORECASE,
)
# The events of scikit-survival's own data sets, where true means seen.
_EVENT_FIELDS = ("cens", "censor")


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
    columns = column_names(frame) or []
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
    columns = _columns_of(estimator, y, "a column of rewards for each action")
    rewards = np.column_stack([read_numbers(estimator, column) for column in columns])
    if (names := column_names(y)) is None:
        return rewards, None
    is_text = not all(isinstance(name, int | float | np.number) for name in names)
    if is_text:
        names = [str(name) for name in names]
    if len(set(names)) < len(names):
        raise ValueError(f"The actions need different names, but y has {names}.")
    return rewards, np.array(names, dtype=object if is_text else None)


def read_outputs(
    estimator: BaseEstimator, y: Any
) -> tuple[NDArray[np.float64], NDArray[np.object_] | None]:
    """A column for each regression target, and their names if a frame has several."""
    names = column_names(required(estimator, y))
    if names is None and (y := as_array(y)).ndim < 2:
        return read_numbers(estimator, y)[:, None], None
    columns = _columns_of(estimator, y, "a column for each target")
    outputs = np.column_stack([read_numbers(estimator, column) for column in columns])
    if names is None or len(names) == 1:
        return outputs, None
    if len(set(map(str, names))) < len(names):
        raise ValueError(f"The targets need different names, but y has {names}.")
    return outputs, np.array(list(map(str, names)), dtype=object)


def in_fitted_order(
    matrix: NDArray[np.float64],
    names: NDArray[Any] | None,
    n_fitted: int,
    fitted_names: NDArray[Any] | None,
    noun: str,
) -> NDArray[np.float64]:
    """The columns of a held-out ``y`` in the order of ``fit``, if both have names."""
    if matrix.shape[1] != n_fitted:
        raise ValueError(f"y has {matrix.shape[1]} {noun}, but fit saw {n_fitted}.")
    if names is None or fitted_names is None:
        return matrix
    given, wanted = names.tolist(), fitted_names.tolist()
    if set(given) != set(wanted):
        raise ValueError(f"y has the {noun} {given}, but fit saw {wanted}.")
    return matrix[:, [given.index(name) for name in wanted]]


def read_lifetimes(
    estimator: BaseEstimator, y: Any
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Whether each row's event was seen, and the time of it or of the censoring.

    Durations become numbers of days.
    """
    wanted = "two columns or fields: the event, and then the time"
    columns = _columns_of(estimator, y, wanted)
    if len(columns) != 2:
        raise ValueError(f"y must have {wanted}; it has {len(columns)}.")
    _check_event_name(y)
    events = read_numbers(estimator, _in_days(columns[0]))
    times = read_numbers(estimator, _in_days(columns[1]))
    strays = events[(events != 0) & (events != 1)]
    if len(strays):
        raise ValueError(
            "The event, which comes first in y, must be True or 1 where it was seen, "
            f"and False or 0 where the row is censored; got {strays[0]:g}."
        )
    if (times < 0).any():
        raise ValueError(f"The times in y must not be negative; got {times.min():g}.")
    return events == 1, times


def _check_event_name(y: Any) -> None:
    fields = getattr(getattr(y, "dtype", None), "names", None)
    name = str((fields or column_names(y) or [""])[0])
    is_standard = fields and name in _EVENT_FIELDS and y.dtype[0].kind == "b"
    if _NOT_AN_EVENT.search(name) and not is_standard:
        raise ValueError(
            f"The event column of y is called {name!r}, so a true value could mean "
            "that the event was seen, or that it was not. Call it 'event', and make it "
            "true where the event was seen and false where the row is censored."
        )


def _in_days(column: Any) -> NDArray[Any]:
    cells = read_column("y", column)
    if cells.is_temporal or (cells.is_text and text_form(cells, False) != "number"):
        return cells.times(DURATION, None) / DAY
    return cells.numbers()


def _columns_of(estimator: BaseEstimator, y: Any, wanted: str) -> list[Any]:
    """The columns of a frame, a matrix or a structured array, each in its own dtype."""
    if frame_library(required(estimator, y)) is not None and y.shape[1]:
        return [frame_column(y, column) for column in range(y.shape[1])]
    if (y := as_array(y)).dtype.names:
        return [y[name] for name in y.dtype.names]
    if y.ndim != 2 or not y.shape[1]:
        raise ValueError(f"y must have {wanted}; its shape is {y.shape}.")
    return list(y.T)
