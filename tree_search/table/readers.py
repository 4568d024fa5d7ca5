"""From a column of NumPy, pandas, polars or pyarrow to ``Cells``.

Each library is read directly. A common layer such as narwhals takes a column of objects
for text on seeing its first rows, and hides the values of an Arrow dictionary.
"""

import sys
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.table.cells import Block, Cells
from skgrove.tree_search.table.containers import as_array, row_slices, series_library
from skgrove.tree_search.table.times import zone_name
from skgrove.tree_search.table.values import unsupported_error


def read_column(title: str, values: Any) -> Cells:
    """Read one column, whatever holds it."""
    readers = {"pandas": _read_pandas, "polars": _read_polars, "pyarrow": _read_pyarrow}
    library = series_library(values)
    return (
        readers[library](title, values)
        if library
        else _read_array(title, as_array(values))
    )


def _read_array(title: str, array: NDArray[Any]) -> Cells:
    if array.dtype.kind in "biufmM":
        return Cells(title, array)
    if array.dtype.kind not in "OUT":
        raise unsupported_error(title, array.dtype)
    blocks = (_objects(array[rows].tolist()) for rows in row_slices(len(array)))
    return Cells.of_blocks(title, len(array), blocks)


def _read_pandas(title: str, series: Any) -> Cells:
    pandas, dtype = sys.modules["pandas"], series.dtype
    # pandas hashes strings quicker than Python, but not all other objects as well.
    is_text = (
        dtype == np.dtype(object) and pandas.api.types.infer_dtype(series) == "string"
    )
    if isinstance(dtype, np.dtype | pandas.SparseDtype) and not is_text:
        return _read_array(title, np.asarray(series))
    if isinstance(dtype, pandas.ArrowDtype):
        return _read_pyarrow(title, sys.modules["pyarrow"].array(series.array))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        in_utc = series.dt.tz_convert(None).to_numpy()
        return Cells(title, in_utc, zone=zone_name(dtype.tz))
    if dtype.kind == "f":
        return Cells(title, series.to_numpy(dtype.type, na_value=np.nan))
    if dtype.kind in "biu":
        filled = series.to_numpy(dtype.type, na_value=dtype.type(0))
        missing = series.isna().to_numpy() if series.hasnans else None
        return Cells(title, filled, missing=missing)

    def block(rows: slice) -> Block:
        # Missing values stay out of the index: NaN would turn its integers to floats.
        positions, values = series.array[rows].factorize()
        return positions, values.tolist() + [None] * bool((positions < 0).any())

    is_category = isinstance(dtype, pandas.CategoricalDtype)
    blocks = map(block, row_slices(len(series)))
    cells = Cells.of_blocks(title, len(series), blocks, is_category)
    is_ordered = is_category and dtype.ordered
    return replace(cells, order=dtype.categories) if is_ordered else cells


def _read_polars(title: str, series: Any) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_nested():
        raise unsupported_error(title, dtype)
    if dtype.is_float() or dtype in (polars.Date, polars.Datetime, polars.Duration):
        zone = zone_name(getattr(dtype, "time_zone", None))
        return Cells(title, series.to_numpy(), zone=zone)
    if dtype == polars.Boolean or (dtype.is_integer() and "128" not in str(dtype)):
        if not series.has_nulls():
            return Cells(title, series.to_numpy())
        filled = series.fill_null(strategy="zero").to_numpy()
        return Cells(title, filled, missing=series.is_null().to_numpy())
    is_category = dtype in (polars.Categorical, polars.Enum)

    def block(rows: slice) -> Block:
        if not is_category and dtype != polars.String:
            return _objects(series[rows].to_list())
        text = series[rows].cast(polars.String)
        values = text.drop_nulls().unique(maintain_order=True)
        positions = text.cast(polars.Enum(values)).to_physical().cast(polars.Int64)
        values = values.to_list() + [None] * text.has_nulls()
        return positions.fill_null(-1).to_numpy(), values

    blocks = map(block, row_slices(len(series)))
    cells = Cells.of_blocks(title, len(series), blocks, is_category)
    return replace(cells, order=dtype.categories) if dtype == polars.Enum else cells


def _read_pyarrow(title: str, column: Any) -> Cells:
    pyarrow, dtype = sys.modules["pyarrow"], column.type
    types = pyarrow.types
    column = pyarrow.chunked_array(getattr(column, "chunks", [column]), dtype)
    numpy_holds = (
        types.is_floating,
        types.is_date,
        types.is_timestamp,
        types.is_duration,
    )
    if any(test(dtype) for test in numpy_holds):
        return Cells(
            title, column.to_numpy(), zone=zone_name(getattr(dtype, "tz", None))
        )
    if types.is_integer(dtype) or types.is_boolean(dtype):
        if not column.null_count:
            return Cells(title, column.to_numpy())
        filled = column.fill_null(pyarrow.scalar(0).cast(dtype)).to_numpy()
        return Cells(title, filled, missing=column.is_null().to_numpy())
    is_category = types.is_dictionary(dtype)

    def block(part: Any) -> Block:
        if is_category:
            used = part.indices.dictionary_encode("encode")
            values = part.dictionary
            if values.type == "string_view":  # pyarrow cannot take from those.
                values = values.cast(pyarrow.large_string())
            return used.indices.to_numpy(), values.take(used.dictionary).to_pylist()
        if str(dtype) in ("string", "large_string", "string_view"):
            used = part.cast(pyarrow.large_string()).dictionary_encode("encode")
            return used.indices.to_numpy(), used.dictionary.to_pylist()
        return _objects(part.to_pylist())

    parts = (chunk[rows] for chunk in column.chunks for rows in row_slices(len(chunk)))
    cells = Cells.of_blocks(title, len(column), map(block, parts), is_category)
    if is_category and dtype.ordered:
        declared = column.unify_dictionaries().chunk(0).dictionary
        return replace(cells, order=(value.as_py() for value in declared))
    return cells


def _objects(values: list[Any]) -> Block:
    try:
        distinct = dict.fromkeys(values)
    except TypeError:
        # Nothing that can be read is unhashable, so the error will name the type.
        return np.arange(len(values)), values
    if any(isinstance(value, datetime) and value.tzinfo for value in distinct):
        # When clocks go back, two different instants compare equal.
        return np.arange(len(values)), values
    position_of = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(position_of.get, values), np.intp, len(values)), distinct
