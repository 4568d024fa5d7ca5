"""Turn a user's table into codes, at ``fit`` and at ``predict``."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import (
    BOOLEAN,
    CATEGORICAL,
    DATE,
    DATETIME,
    DAY,
    NUMERIC,
    TEMPORAL,
    Columns,
)
from skgrove.tree_search.table import doubts
from skgrove.tree_search.table.cells import Cells
from skgrove.tree_search.table.containers import EXACT_INTEGERS, row_slices
from skgrove.tree_search.table.matching import level_codes
from skgrove.tree_search.table.source import Source
from skgrove.tree_search.table.table import Table
from skgrove.tree_search.table.values import infinity_error
from sklearn.base import BaseEstimator


def read_table(
    estimator: BaseEstimator, X: Any, categorical_features: Any
) -> tuple[Table, Columns]:
    """Read a training table, and set the estimator's feature names and count."""
    source = Source(estimator, X, reset=True)
    listed = _listed_columns(categorical_features, source)
    from_dtype = isinstance(categorical_features, str)
    kinds = np.full(source.n_columns, NUMERIC, dtype=np.uint8)
    unread = np.arange(source.n_columns)
    if source.number_types is not None:  # Wide tables cost no work per column.
        kinds[:] = [BOOLEAN if t.kind == "b" else NUMERIC for t in source.number_types]
        unread = unread[listed]

    codes, levels, zones, ordered, rounded = {}, {}, {}, set(), set()
    for column in unread.tolist():
        cells = source.cells(column)
        if listed[column] or (from_dtype and cells.looks_categorical):
            kinds[column] = CATEGORICAL
            levels[column], codes[column] = _read_levels(cells, listed[column])
            if cells.order is not None:
                ordered.add(column)
            continue
        if cells.is_temporal:
            kinds[column], zone, codes[column] = _read_times(cells)
            if zone is not None:
                zones[column] = zone
        else:
            kinds[column] = BOOLEAN if cells.is_boolean else NUMERIC
            codes[column] = cells.numbers()
        if cells.is_rounded(codes[column]):
            rounded.add(column)

    table = source.table(codes, by_column=True)
    has_missing = _check_finite(table, source)
    rounded.update(c for c in _rounded_numbers(table, source) if not listed[c])
    for column in sorted(rounded):
        if kinds[column] == NUMERIC:
            doubts.warn_of_rounding(source.title(column))
    return table, Columns(
        source.names,
        kinds,
        has_missing,
        levels,
        frozenset(ordered),
        zones,
        frozenset(rounded),
        source.other_names,
    )


def encode_table(
    estimator: BaseEstimator, X: Any, columns: Columns, needed: NDArray[np.intp]
) -> Table:
    """Read new rows as in training.

    Only the ``needed`` categories and times are converted; the codes of the others
    mean nothing.
    """
    source = Source(estimator, X, reset=False)
    _check_other_names(source, columns)
    is_needed = np.zeros(len(columns), dtype=bool)
    is_needed[needed[needed >= 0]] = True
    is_number = (columns.kinds == NUMERIC) | (columns.kinds == BOOLEAN)
    is_read = np.where(is_number, source.number_types is None, is_needed)
    codes = {
        column: _encode(source.cells(column), columns, column)
        for column in np.flatnonzero(is_read).tolist()
    }
    table = source.table(codes, by_column=False)
    if table.is_float_rows:
        table.pending_check = partial(_check_finite, Table(table.matrix), source)
    else:
        _check_finite(table, source)
    if source.number_types != [np.dtype(bool)]:
        booleans = np.flatnonzero(is_needed & (columns.kinds == BOOLEAN))
        _check_booleans(table, booleans, source)
    return table


def _read_levels(cells: Cells, is_listed: bool) -> tuple[tuple[Any, ...], NDArray[Any]]:
    cells = cells.factorized()
    is_declared = is_listed or cells.has_category_dtype
    if not is_declared:
        doubts.warn_of_unparsed(cells)
    doubts.warn_of_respellings(cells, is_declared)
    levels = cells.levels()
    return levels, level_codes(cells, levels)


def _read_times(cells: Cells) -> tuple[int, str | None, NDArray[np.float64]]:
    kind, zone = cells.time_kind()
    codes = cells.times(kind, zone)
    # By the values and not the dtype, since pandas holds dates as datetimes.
    has_clock = (np.any(codes[rows] % DAY > 0) for rows in row_slices(len(codes)))
    is_date = kind == DATETIME and zone is None and not any(has_clock)
    return DATE if is_date else kind, zone, codes


def _encode(cells: Cells, columns: Columns, column: int) -> NDArray[Any]:
    kind = int(columns.kinds[column])
    if kind in TEMPORAL:
        return cells.times(kind, columns.time_zones.get(column))
    if kind != CATEGORICAL:
        return cells.numbers()
    cells = cells.factorized()
    if not columns.has_missing[column]:
        doubts.warn_of_new_missing(cells, columns.levels[column])
    return level_codes(cells, columns.levels[column])


def _listed_columns(categorical_features: Any, source: Source) -> NDArray[np.bool_]:
    """The columns that ``categorical_features`` names, numbers or marks."""
    listed = np.zeros(source.n_columns, dtype=bool)
    if categorical_features is None or isinstance(categorical_features, str):
        return listed
    entries = list(categorical_features)
    are_marks = all(isinstance(entry, bool | np.bool_) for entry in entries)
    if are_marks and len(entries) == len(listed):
        return np.array(entries)
    for entry in entries:
        is_position = isinstance(entry, Integral) and not isinstance(entry, bool)
        known = range(len(listed)) if is_position else source.names or ()
        if not (is_position or isinstance(entry, str)) or entry not in known:
            raise ValueError(
                f"categorical_features must hold names of columns of X, positions "
                f"below {len(listed)}, or one boolean per column; got {entry!r}."
            )
        listed[known.index(entry)] = True
    return listed


def _rounded_numbers(table: Table, source: Source) -> list[int]:
    """Of a table of NumPy's numbers, the columns in which float64 merges values."""
    types = source.number_types or []
    is_wide = [t.itemsize >= 8 and t != np.float64 for t in types]
    if not any(is_wide):
        return []
    suspects = np.broadcast_to(is_wide, source.n_columns)
    if not any(t.itemsize > 8 for t in types):
        large = table.columns_where(lambda x: np.abs(x, dtype=float) >= EXACT_INTEGERS)
        suspects = suspects & large
    cells = {c: source.cells(c) for c in np.flatnonzero(suspects).tolist()}
    return [column for column, x in cells.items() if x.is_rounded(x.array)]


def _check_other_names(source: Source, columns: Columns) -> None:
    """scikit-learn checks only names that are strings.

    Names such as 0 and 1 are often just positions, so only the same names in another
    order are refused.
    """
    fitted, given = columns.other_names, source.other_names
    if fitted is None or given is None or set(given) != set(fitted):
        return
    for found, wanted in zip(given, fitted, strict=True):
        if found != wanted:
            raise ValueError(
                "The columns of X must be in the same order as they were in fit. "
                f"Found column {found} where fit had column {wanted}."
            )


def _check_finite(table: Table, source: Source) -> NDArray[np.bool_]:
    """Refuse infinity, and say which columns have missing values."""
    if table.dtype.kind != "f":
        return np.zeros(table.n_columns, dtype=bool)
    not_finite = table.columns_where(lambda x: ~np.isfinite(x))
    if not_finite.any() and (infinite := table.columns_where(np.isinf)).any():
        raise infinity_error(source.title(int(infinite.argmax())))
    return not_finite


def _check_booleans(table: Table, booleans: NDArray[np.intp], source: Source) -> None:
    for _, block, positions in table.row_blocks(booleans) if len(booleans) else ():
        values = block[:, positions]
        is_odd = (values != 0) & (values != 1) & (values == values)
        if is_odd.any():
            row, column = np.argwhere(is_odd)[0]
            raise ValueError(
                f"{source.title(booleans[column])} holds {values[row, column]:g}, but "
                "held booleans in fit. Give true and false, or 1 and 0."
            )
