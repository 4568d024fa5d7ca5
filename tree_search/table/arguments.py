"""Arguments that refer to a table's columns or rows."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.table.containers import as_array, series_library
from skgrove.tree_search.table.source import Source
from skgrove.tree_search.table.values import some


def column_index(key: Any, columns: Columns | Source, argument: str) -> int:
    """The position of the column that ``key`` names or numbers.

    An integer is a position, as in scikit-learn. One that is too large for that may be
    a header, such as 2024.
    """
    is_integer = isinstance(key, Integral) and not isinstance(key, bool)
    if is_integer and 0 <= key < len(columns):
        return int(key)
    names = columns.names or columns.other_names or ()
    if str(key) in names:
        return names.index(str(key))
    known = f"names are {some(list(names), 10)}" if names else "columns have no names"
    raise ValueError(
        f"{argument} refers to the column {key!r}, which X does not have. Its {known}, "
        f"and its positions are 0 to {len(columns) - 1}."
    )


def per_column(
    values: Any, columns: Columns | Source, argument: str, default: Any
) -> list[Any]:
    """An entry for each column, from a list in their order or a mapping by label.

    A pandas Series is a mapping. Columns that a mapping leaves out get ``default``.
    """
    is_series = series_library(values) == "pandas"
    if not is_series and not isinstance(values, Mapping):
        is_list = isinstance(values, Collection) or series_library(values)
        if not is_list or isinstance(values, str | set) or len(values) != len(columns):
            raise ValueError(
                f"{argument} must be a list with an entry for each of the "
                f"{len(columns)} columns of X, or a dict by column; got {values!r}."
            )
        return _entries(values)
    names = columns.names or columns.other_names or ()
    headers = {name: column for column, name in enumerate(names)}
    # The index of a Series holds headers, also where those are small integers.
    by_header = is_series and all(str(key) in headers for key in values.index)
    entries: dict[int, Any] = {}
    for key, value in values.items():
        column = (
            headers[str(key)] if by_header else column_index(key, columns, argument)
        )
        if column in entries:
            raise ValueError(f"{argument} refers to the column {key!r} twice.")
        entries[column] = value
    return [entries.get(column, default) for column in range(len(columns))]


def chosen_columns(
    choice: Any, columns: Columns | Source, argument: str
) -> NDArray[np.bool_]:
    """A mask, from names and positions or from a boolean for each column."""
    entries = list(choice.values()) if isinstance(choice, Mapping) else _entries(choice)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        return np.array(per_column(choice, columns, argument, False))
    if isinstance(choice, Mapping) and entries:
        raise ValueError(f"{argument} must map columns to booleans; got {choice!r}.")
    mask = np.zeros(len(columns), dtype=bool)
    mask[[column_index(entry, columns, argument) for entry in entries]] = True
    return mask


def check_weights(
    weights: Any,
    n_rows: int,
    argument: str = "sample_weight",
    allow_large_sum: bool = False,
) -> NDArray[np.float64]:
    """A new array of finite weights, none negative and not all zero."""
    if weights is None:
        return np.ones(n_rows)
    try:
        array = (
            np.full(n_rows, weights) if isinstance(weights, Real) else as_array(weights)
        )
        if array.dtype.kind not in "biufO":
            raise TypeError(f"got dtype {array.dtype}")
        array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{argument} must hold real numbers: {error}") from error
    if array.shape != (n_rows,):
        raise ValueError(f"{argument} has shape {array.shape}; expected ({n_rows},).")
    with np.errstate(over="ignore", invalid="ignore"):
        total = array.sum()
    if not np.isfinite(total):
        if not np.isfinite(array).all():
            raise ValueError(f"{argument} must be finite, but holds NaN or infinity.")
        if not allow_large_sum:
            raise ValueError(f"The sum of {argument} overflows. Scale it down.")
    if (array < 0).any():
        raise ValueError(f"{argument} must not be negative; got {array.min():g}.")
    if not total:
        raise ValueError(f"{argument} must not be all zero: every weight is zero.")
    return array


def _entries(values: Any) -> list[Any]:
    return as_array(values).tolist() if series_library(values) else list(values)
