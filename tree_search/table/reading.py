"""Turn a user's table into codes, at ``fit`` and at ``predict``."""

from functools import partial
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
from skgrove.tree_search._messages import warn
from skgrove.tree_search.table.arguments import chosen_columns
from skgrove.tree_search.table.cells import Cells
from skgrove.tree_search.table.containers import EXACT_INTEGERS, row_slices
from skgrove.tree_search.table.matching import level_codes
from skgrove.tree_search.table.source import Source
from skgrove.tree_search.table.spelling import respellings
from skgrove.tree_search.table.table import Table
from skgrove.tree_search.table.text_forms import text_form, with_numbered_levels
from skgrove.tree_search.table.values import infinity_error, some
from sklearn.base import BaseEstimator


def read_table(
    estimator: BaseEstimator, X: Any, categorical_features: Any
) -> tuple[Table, Columns]:
    """Read a training table, and set the estimator's feature names and count."""
    source = Source(estimator, X, None)
    from_dtype = isinstance(categorical_features, str)
    listed = np.zeros(source.n_columns, dtype=bool)
    if not from_dtype and categorical_features is not None:
        listed = chosen_columns(categorical_features, source, "categorical_features")
    kinds = np.full(source.n_columns, NUMERIC, dtype=np.uint8)
    unread = np.arange(source.n_columns)
    if source.number_types is not None:  # Wide tables cost no work per column.
        kinds[:] = [BOOLEAN if t.kind == "b" else NUMERIC for t in source.number_types]
        unread = unread[listed]

    codes, levels, zones, forms, ordered, rounded = {}, {}, {}, {}, set(), set()
    for column in unread.tolist():
        cells = source.cells(column)
        is_categorical = listed[column] or (from_dtype and cells.has_category_dtype)
        if from_dtype and not is_categorical:
            cells = with_numbered_levels(cells)
        if cells.is_text and not is_categorical:
            form = text_form(cells, may_be_categories=from_dtype)
            is_categorical = form is None
            if form is not None:
                forms[column] = form
                cells = cells if form == "number" else cells.with_parsed_times()
        if is_categorical:
            kinds[column] = CATEGORICAL
            levels[column], codes[column] = _read_levels(cells)
            if cells.order is not None:
                ordered.add(column)
        elif cells.is_temporal:
            kinds[column], zone, codes[column] = _read_times(cells)
            if zone is not None:
                zones[column] = zone
            if cells.is_rounded(codes[column]):
                rounded.add(column)
        else:
            kinds[column] = BOOLEAN if cells.is_boolean else NUMERIC
            codes[column] = cells.numbers()
            _check_digits(cells, codes[column])

    table = source.table(codes, by_column=True)
    has_missing = _check_finite(table, source)
    for column in _columns_of_wide_numbers(table, source):
        if not listed[column]:
            _check_digits(cells := source.cells(column), cells.array)
    return table, Columns(
        source.names,
        kinds,
        has_missing,
        levels,
        frozenset(ordered),
        zones,
        frozenset(rounded),
        source.other_names,
        forms,
    )


def encode_table(
    estimator: BaseEstimator, X: Any, columns: Columns, needed: NDArray[np.intp]
) -> Table:
    """Read new rows as in training.

    Only the ``needed`` columns are converted. The codes of the others mean nothing,
    and they may hold anything but infinity in a column of floats.
    """
    source = Source(estimator, X, columns)
    codes, booleans = {}, []
    has_numbers = source.number_types is not None
    if not has_numbers or columns.kinds.any():  # Else all is NUMERIC, as in fit.
        is_needed = np.zeros(len(columns), dtype=bool)
        is_needed[needed[needed >= 0]] = True
        is_number = (columns.kinds == NUMERIC) | (columns.kinds == BOOLEAN)
        is_read = is_needed & ~is_number if has_numbers else is_needed | is_number
        codes = {
            column: _encode(source.cells(column), columns, column)
            for column in np.flatnonzero(is_read).tolist()
            if is_needed[column] or source.has_float_dtype(column)
        }
        booleans = np.flatnonzero(is_needed & (columns.kinds == BOOLEAN)).tolist()
    table = source.table(codes, by_column=False)
    if table.is_float_rows:
        table.pending_check = partial(_check_finite, Table(table.matrix), source)
    else:
        _check_finite(table, source)
    if booleans and source.number_types != [np.dtype(bool)]:
        _check_booleans(table, np.array(booleans, dtype=np.intp), source)
    return table


def _read_levels(cells: Cells) -> tuple[tuple[Any, ...], NDArray[Any]]:
    cells = cells.factorized().with_blanks_missing()
    if alike := respellings(cells.texts):
        warn(
            f"{cells.title} holds {some(alike, 6)}, which count as different "
            "categories. If some are one, spell them alike."
        )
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
    had_missing = bool(columns.has_missing[column])
    return level_codes(cells.factorized(), columns.levels[column], had_missing)


def _check_digits(cells: Cells, codes: NDArray[Any]) -> None:
    if cells.is_rounded(codes):
        raise ValueError(
            f"{cells.title} holds numbers that differ only in digits that float64 does "
            "not keep. Subtract a constant from them, convert them to floats if those "
            "digits do not matter, or list the column in categorical_features."
        )


def _columns_of_wide_numbers(table: Table, source: Source) -> list[int]:
    """Of a table of NumPy's numbers, the columns in which float64 may merge values."""
    types = source.number_types or []
    is_wide = [t.itemsize >= 8 and t != np.float64 for t in types]
    if not any(is_wide):
        return []
    suspects = np.broadcast_to(is_wide, source.n_columns)
    if not any(t.itemsize > 8 for t in types):
        large = table.columns_where(lambda x: np.abs(x, dtype=float) >= EXACT_INTEGERS)
        suspects = suspects & large
    return np.flatnonzero(suspects).tolist()


def _check_finite(table: Table, source: Source) -> NDArray[np.bool_]:
    """Refuse infinity, and say which columns have missing values."""
    if table.dtype.kind != "f":
        return np.zeros(table.n_columns, dtype=bool)
    not_finite = table.columns_where(lambda x: ~np.isfinite(x))
    if not_finite.any() and (infinite := table.columns_where(np.isinf)).any():
        raise infinity_error(source.title(int(infinite.argmax())))
    return not_finite


def _check_booleans(table: Table, booleans: NDArray[np.intp], source: Source) -> None:
    for _, block, positions in table.row_blocks(booleans):
        values = block[:, positions]
        is_odd = (values != 0) & (values != 1) & (values == values)
        if is_odd.any():
            row, column = np.argwhere(is_odd)[0]
            raise ValueError(
                f"{source.title(booleans[column])} holds {values[row, column]:g}, but "
                "held booleans in fit. Give true and false, or 1 and 0."
            )
